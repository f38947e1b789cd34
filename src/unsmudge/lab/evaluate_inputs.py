"""What any tool may hand to `evaluate`, and the scores that tables and images share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from unsmudge.errors import UnsmudgeError
from unsmudge.files.safe_csv import unguarded
from unsmudge.lab.table_metrics import Hits, numbers_of
from unsmudge.lab.table_text import text_of


@dataclass(frozen=True)
class ToolOutput:
    cleaned: Any = None
    suggested: Any = None
    findings: Any = None
    cell_scores: Any = None
    row_scores: Any = None
    chances: Any = None
    threshold: float | None = None

    @property
    def is_given(self) -> bool:
        return any(value is not None for name, value in vars(self).items() if name != "threshold")


def check_shape(name: str, shape: tuple[int, ...], truth: tuple[int, ...]) -> None:
    if shape != truth:
        raise UnsmudgeError(
            f"The shape of {name} is {shape}, but the truth calls for {truth}. "
            "Give the same rows and columns in the same order, with no index column."
        )


def read_scores(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """An array, a table, or a file of either."""
    if given is None:
        return None
    is_file = isinstance(given, str | os.PathLike)
    try:
        if is_file and Path(given).suffix.lower() != ".npy":
            given = numbers_of(text_of(given))
        scores = np.asarray(np.load(given) if isinstance(given, str | os.PathLike) else given, float)
    except (OSError, ValueError, EOFError) as error:
        raise UnsmudgeError(f"Cannot read {name} as numbers: {error}") from None
    scores = scores[:, 0] if scores.shape == (*shape, 1) and len(shape) == 1 else scores
    check_shape(name, scores.shape, shape)
    if np.isnan(scores).any():
        raise UnsmudgeError(f"{name} has entries that are not numbers. Give a score for each, higher if more suspect.")
    return np.nan_to_num(scores)


def read_listing(name: str, given: Any, needed: tuple[str, ...], rows: int) -> pl.DataFrame:
    """A table with one line a cell or image. `row` becomes a number, and `probability` is 1 unless it is given."""
    listing = text_of(given)
    if lacking := [column for column in needed if column not in listing]:
        raise UnsmudgeError(f"{name} has no column {lacking[0]!r}. It needs the columns {', '.join(needed)}.")
    if isinstance(given, str | os.PathLike):
        listing = listing.with_columns(unguarded(pl.col(column)).alias(column) for column in listing.columns)
    probability = pl.col("probability").cast(pl.Float64, strict=False) if "probability" in listing else pl.lit(1.0)
    listing = listing.with_columns(probability=probability)
    if listing["probability"].has_nulls():
        raise UnsmudgeError(f"{name} has a probability that is not a number. Give one from 0 to 1 on each line.")
    if "row" not in listing:
        return listing
    row = listing["row"].cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    if len(beyond := listing["row"].filter(~row.is_between(0, rows - 1).fill_null(False))):
        raise UnsmudgeError(f"{name} names row {beyond[0]}, but the rows count from 0 to {rows - 1}.")
    return listing.with_columns(row)


def ranking(prefix: str, wrong: np.ndarray, scores: np.ndarray | None) -> dict[str, float]:
    """AVPR and AUC in each column that has both right and wrong entries, averaged."""
    if scores is None:
        return {}
    pairs = zip(wrong.reshape(len(wrong), -1).T, scores.reshape(len(wrong), -1).T, strict=True)
    mixed = [pair for pair in pairs if pair[0].any() and not pair[0].all()]
    measures = {"avpr": average_precision_score, "auc": roc_auc_score} if mixed else {}
    return {f"{prefix}_{name}": float(np.mean([one(*pair) for pair in mixed])) for name, one in measures.items()}


def rates(prefix: str, tally: Hits) -> dict[str, float]:
    return {f"{prefix}_{name}": getattr(tally, name) for name in ("precision", "recall", "f1")}
