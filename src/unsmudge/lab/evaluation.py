"""`evaluate`: how well a cleaner did, against a known truth or against errors planted for the purpose."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.api.cleaning import clean
from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.recognising import holds_images
from unsmudge.files.output import check_output, publishing
from unsmudge.files.safe_csv import write_safe_csv
from unsmudge.lab.baselines import BASELINES, run_baseline
from unsmudge.lab.corrupt_tables import THESIS_NOISES
from unsmudge.lab.corruption import corrupt
from unsmudge.lab.evaluate_images import evaluate_images
from unsmudge.lab.evaluate_inputs import ToolOutput
from unsmudge.lab.evaluate_tables import evaluate_table
from unsmudge.models import registry

SCORES_FILE, BREAKDOWN_FILE = "scores.json", "breakdown.csv"


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, float]
    """Each figure that the output allows, by name."""
    breakdown: pl.DataFrame
    """Counts for each column and kind of error; for images, for each kind."""

    @property
    def by_column(self) -> pl.DataFrame:
        if "column" not in self.breakdown:
            raise UnsmudgeError("Images have no columns. Use by_kind.")
        return self.breakdown.drop("kind").group_by("column", maintain_order=True).sum()

    @property
    def by_kind(self) -> pl.DataFrame:
        errors = self.breakdown.filter(pl.col("errors") > 0).drop("column", "false_alarms", "spoiled", strict=False)
        return errors.group_by("kind").sum().sort("kind")

    def write(self, folder: str | os.PathLike[str]) -> None:
        with publishing(Path(folder)) as draft:
            (draft / SCORES_FILE).write_text(json.dumps(self.scores, indent=2) + "\n")
            write_safe_csv(self.breakdown, draft / BREAKDOWN_FILE)


def evaluate(
    data: Any,
    truth: Any = None,
    *,
    cleaned: Any = None,
    suggested: Any = None,
    findings: Any = None,
    cell_scores: Any = None,
    row_scores: Any = None,
    chances: Any = None,
    threshold: float | None = None,
    errors: str | Sequence[str] = (),
    share: float | None = None,
    kinds: Mapping[Any, str] | None = None,
    output: str | os.PathLike[str] | None = None,
    seed: int = 0,
    **cleaning: Any,
) -> Evaluation:
    """Score a tool's output against the truth. Without output, clean first; without the truth, plant errors first.

    Args:
        data: The dirty table or images; or, without `truth`, your own, which are then taken to be right.
        truth: The same data without errors. Everything is aligned by position.
        cleaned: The data as the tool left it.
        suggested: The tool's replacement for every cell, were it wrong. Default: `cleaned`.
        findings: What the tool flagged: `row`, for a table `column`, and optionally `probability` and `suggestion`.
        cell_scores, row_scores: Higher is more suspect. Arrays, tables or their files.
        chances: For the Brier score: `row`, `column`, `value` and `probability` of the categories.
        threshold: Scores from this up count as flagged. Default: the `findings`, or else what `cleaned` changes.
        errors, share: What to plant, as in `corrupt`.
        kinds: Kinds by column name, in place of the inferred ones.
        output: A folder for `scores.json` and `breakdown.csv`.
        cleaning: Options of `clean`. For a table, `model` may also name a classic baseline.
    """
    tool = ToolOutput(cleaned, suggested, findings, cell_scores, row_scores, chances, threshold)
    if tool.is_given and truth is None:
        raise UnsmudgeError("A tool's output can only be scored against the truth. Give that too, with --truth.")
    if tool.is_given and cleaning:
        raise UnsmudgeError(f"Nothing is cleaned when a tool's output is given. Leave out {', '.join(cleaning)}.")
    if truth is not None and (errors or share):
        raise UnsmudgeError("No errors are planted when the truth is given. Leave out errors and share, or the truth.")
    if output is not None:
        inputs = [Path(one) for one in (data, truth, *vars(tool).values()) if isinstance(one, str | os.PathLike)]
        check_output(Path(output), (SCORES_FILE, BREAKDOWN_FILE), inputs)

    is_images, planted = holds_images(data), None
    needs_labels = _needs_labels(cleaning.get("model", "auto"), is_images)
    if truth is None:
        is_noise = any(name in THESIS_NOISES for name in ([errors] if isinstance(errors, str) else errors))
        hints = kinds if is_noise and kinds else None
        corruption = corrupt(data, errors, share=share, seed=seed, keep=cleaning.get("ignore"), kinds=hints)
        data, truth, planted = corruption.dirty, corruption.truth, corruption.errors
        if needs_labels:
            cleaning = {"trusted": corruption.trusted} | cleaning

    def run_tool() -> ToolOutput:
        return tool if tool.is_given else _run(data, is_images, threshold, kinds=kinds, seed=seed, **cleaning)

    if is_images:
        scores, breakdown = evaluate_images(data, truth, run_tool, planted)
    else:
        scores, breakdown = evaluate_table(data, truth, run_tool, planted, kinds)
    evaluation = Evaluation({name: float(value) for name, value in scores.items() if np.isfinite(value)}, breakdown)
    if output is not None:
        evaluation.write(output)
    return evaluation


def _needs_labels(model: Any, is_images: bool) -> bool:
    if model in BASELINES and not is_images:
        return model == "ocsvm-marginals"
    try:
        return registry.entry_of(model, "images" if is_images else "tables").needs_labels
    except UnsmudgeError as error:
        raise UnsmudgeError(f"{error} The baselines for tables are: {', '.join(BASELINES)}.") from None


def _run(data: Any, is_images: bool, threshold: float | None, model: Any = "auto", **options: Any) -> ToolOutput:
    if model in BASELINES:
        if useless := [name for name in options if name not in ("kinds", "trusted", "settings", "seed")]:
            raise UnsmudgeError(f"Baseline {model} takes no {useless[0]}. Leave that out.")
        return ToolOutput(threshold=threshold, **run_baseline(model, data, **options))
    result = clean(data, model=model, **options)
    dense = {} if is_images else {"suggested": result.suggested, "cell_scores": result.cell_probability}
    findings = result.run.findings
    return ToolOutput(result.cleaned, findings=findings, row_scores=result.row_score, threshold=threshold, **dense)
