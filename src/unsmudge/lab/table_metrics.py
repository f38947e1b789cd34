"""How well a cleaner found and repaired a table's errors. Tables are frames of text, aligned by position."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from unsmudge.columns.missing import PLAIN_MARKERS, folded
from unsmudge.errors import UnsmudgeError


def numbers_of(text: pl.DataFrame) -> np.ndarray:
    return text.select(pl.all().cast(pl.Float64, strict=False)).to_numpy()


def differ(one: pl.DataFrame, other: pl.DataFrame) -> np.ndarray:
    """Which cells hold neither the same text, nor the same number, nor both a missing marker."""
    if one.shape != other.shape:
        raise UnsmudgeError(f"Cannot compare a table of {one.shape} rows and columns with one of {other.shape}.")

    def missing(text: pl.Series) -> pl.Series:
        return folded(text.fill_null("")).is_in(PLAIN_MARKERS)

    same = [left.eq_missing(right) | (missing(left) & missing(right)) for left, right in zip(one, other, strict=True)]
    return ~np.column_stack(same) & ~(numbers_of(one) == numbers_of(other))


def row_avpr(wrong: np.ndarray, row_score: np.ndarray) -> float:
    return float(average_precision_score(wrong.any(1), row_score))


def cell_avpr(wrong: np.ndarray, cell_score: np.ndarray) -> float:
    """Average precision in each column that has an error, averaged."""
    pairs = zip(wrong.T, cell_score.T, strict=True)
    return float(np.mean([average_precision_score(truth, score) for truth, score in pairs if truth.any()]))


def smse(truth: pl.DataFrame, suggested: pl.DataFrame, wrong: np.ndarray, real: Collection[str]) -> float:
    """Wrong cells' squared error of suggestion, relative to the column mean's, averaged over `real` columns."""
    true, guess = numbers_of(truth), numbers_of(suggested)
    ratios = [
        np.sum((guess[cells, at] - true[cells, at]) ** 2) / np.sum((true[cells, at] - np.nanmean(true[:, at])) ** 2)
        for at, (name, cells) in enumerate(zip(truth.columns, wrong.T, strict=True))
        if name in real and cells.any()
    ]
    return float(np.mean(ratios)) if ratios else np.nan


def accuracy(truth: pl.DataFrame, suggested: pl.DataFrame, wrong: np.ndarray, real: Collection[str]) -> float:
    """The share of wrong cells whose suggestion is right, averaged over the columns that aren't `real`."""
    right = ~differ(truth, suggested)
    shares = [
        right[cells, at].mean() for at, cells in enumerate(wrong.T) if truth.columns[at] not in real and cells.any()
    ]
    return float(np.mean(shares)) if shares else np.nan


def brier(true_codes: np.ndarray, chances: np.ndarray) -> float:
    """Half the mean squared distance between each row of `chances` and the true category (Eduardo 2022, eq. 3.17)."""
    return float(((chances - np.eye(chances.shape[1])[true_codes]) ** 2).sum(1).mean() / 2)


@dataclass(frozen=True)
class Hits:
    """Of the cells that a cleaner picked and the cells that were wrong, how many it got right."""

    right: int
    picked: int
    wrong: int

    @property
    def precision(self) -> float:
        return self.right / self.picked if self.picked else np.nan

    @property
    def recall(self) -> float:
        return self.right / self.wrong if self.wrong else np.nan

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.picked + self.wrong) if self.picked + self.wrong else np.nan

    def __add__(self, other: "Hits") -> "Hits":
        return Hits(self.right + other.right, self.picked + other.picked, self.wrong + other.wrong)


def detection(wrong: np.ndarray, flagged: np.ndarray) -> Hits:
    return Hits(int((wrong & flagged).sum()), int(flagged.sum()), int(wrong.sum()))


def repair(truth: pl.DataFrame, dirty: pl.DataFrame, cleaned: pl.DataFrame) -> Hits:
    changed = differ(dirty, cleaned)
    return Hits(int((changed & ~differ(truth, cleaned)).sum()), int(changed.sum()), int(differ(truth, dirty).sum()))
