"""How well a judge does on the examples from tables that it never saw."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import average_precision_score

from unsmudge.lab.judge_cases import Examples
from unsmudge.lab.judge_training import first_look_at
from unsmudge.tables.judge.learned import error_counts, second_look
from unsmudge.tables.judge.weights import JudgeWeights

BANDS = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95])


def chances(judge: JudgeWeights, case: Examples) -> np.ndarray:
    """(cells, 2): that each is wrong, and that its suggestion is then right."""
    first = first_look_at(judge, case)
    return expit(second_look(judge, first, error_counts(first, case.shape[1]), case.shape[0]).log_odds)


def reliability(judge: JudgeWeights, cases: Sequence[Examples]) -> pl.DataFrame:
    """For bands of stated probability, the share that were so: of cells being wrong, and of suggestions being right."""
    parts = []
    for case in (case for case in cases if len(case.rows)):
        stated, sure = chances(judge, case), ~case.unsure
        parts += [
            pl.DataFrame({"about": "wrong", "stated": stated[sure, 0], "observed": case.wrong[sure]}),
            pl.DataFrame({"about": "suggestion", "stated": stated[case.wrong, 1], "observed": case.right[case.wrong]}),
        ]
    cells = pl.concat(parts)
    bands = cells.group_by("about", band=pl.Series(BANDS[np.searchsorted(BANDS, cells["stated"], "right") - 1]))
    return bands.agg(pl.len().alias("cells"), pl.mean("stated", "observed")).sort("about", "band")


def detection(judge: JudgeWeights, cases: Sequence[Examples]) -> dict[str, float]:
    """Averaged over cases: AVPR and F1 where errors were planted, and findings in 10,000 cells where none were."""
    scores = []
    for case in (case for case in cases if (~case.unsure).any()):
        chance, wrong = chances(judge, case)[~case.unsure, 0], case.wrong[~case.unsure]
        found, errors = chance >= 0.5, wrong.sum() + case.missed
        if not case.damaged:
            scores.append({"false alarms": 10_000 * found.sum() / np.prod(case.shape)})
        elif errors:
            ranked = average_precision_score(wrong, chance) * wrong.sum() / errors if wrong.any() else 0.0
            scores.append({"AVPR": ranked, "F1": 2 * (found & wrong).sum() / (found.sum() + errors)})
    return pl.DataFrame(scores, dict.fromkeys(("AVPR", "F1", "false alarms"), pl.Float64)).mean().row(0, named=True)
