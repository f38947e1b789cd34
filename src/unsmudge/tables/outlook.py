"""What a table shows of how it will go on: which columns count up, and which will gain new names."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from unsmudge.columns.labels import Labels, shape_of
from unsmudge.schema import Schema, each
from unsmudge.tables.rows import Rows
from unsmudge.tables.rules import scale_of

TRIED_ROWS = 500
AHEAD = 100
"""How many times its range so far a column may run on."""
MANY_NAMES = 30
UNSEEN = 0.003
"""The share of names that occur once is the chance that the next is new (Good and Turing). From this up, expect it."""


@dataclass(frozen=True)
class Serial:
    """A column of codes, whose digits may count on."""

    position: int
    outline: str
    highest: float
    farthest: float

    @classmethod
    def of(cls, position: int, text: pl.Series) -> Self | None:
        text = text.drop_nulls().unique()
        outlines = _outline(text)
        outline = outlines.mode().min()
        numbers = _number(text.filter(outlines == outline)) if outline else np.empty(0)
        if not len(numbers := numbers[np.isfinite(numbers)]):
            return None
        # A year or a month among the digits makes them jump, but not grow longer.
        as_long = 10.0 ** np.ceil(np.log10(numbers.max() + 1))
        return cls(position, str(outline), numbers.max(), max(as_long, numbers.max() + AHEAD * np.ptp(numbers)))

    def ahead(self, text: pl.Series) -> np.ndarray:
        numbers = _number(text)
        return (numbers > self.highest) & (numbers < self.farthest) & _outline(text).eq_missing(self.outline).to_numpy()


@dataclass(frozen=True)
class Outlook:
    rising: list[int] = field(default_factory=list)
    """The columns of numbers that count up from row to row, as years and invoice numbers do."""
    serials: list[Serial] = field(default_factory=list)
    open: list[int] = field(default_factory=list)
    """The columns of names that have not shown them all, as those of customers and suppliers."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        outlook = cls()
        for at, column in enumerate(rows.columns):
            if scale_of(column) == "number" and _rises(rows.values(at)):
                outlook.rising.append(at)
            if isinstance(column, Labels) and rows.vocabularies[at].closed and _is_open(rows.keys(at).drop_nulls()):
                outlook.open.append(at)
            if column.kind in ("identifier", "code") and (serial := Serial.of(at, rows.text[at])):
                outlook.serials.append(serial)
        return outlook


def _rises(values: np.ndarray) -> bool:
    """In a table that has its newest rows first, it falls."""
    values = values[:: -(-len(values) // TRIED_ROWS)]
    steps = np.sign(np.diff(values[np.isfinite(values)] / 2))
    return bool(np.count_nonzero(steps) >= 8 and abs(steps.sum()) >= 0.8 * np.count_nonzero(steps))


def _is_open(names: pl.Series) -> bool:
    """Of `names` whose slips are undone."""
    counts = names.unique_counts()
    rare = (counts <= 5).sum() >= max(0.2 * len(counts), 4) and (counts.is_between(2, 5)).sum() >= 2
    return bool(len(counts) > MANY_NAMES or rare or (counts == 1).sum() >= UNSEEN * len(names))


def _outline(text: pl.Series) -> pl.Series:
    return shape_of(text.str.head(41)).str.replace_all("9+", "9")


def _number(text: pl.Series) -> np.ndarray:
    return text.str.head(41).str.replace_all(r"\D", "").cast(pl.Float64, strict=False).to_numpy()


SERIAL = Schema(Serial, "position outline highest farthest")
OUTLOOK = Schema(Outlook, "rising serials open", serials=each(SERIAL))
