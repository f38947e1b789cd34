"""The values that a column held at fitting, which is all that evidence knows about it."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from unsmudge.columns.base import Column, Hints
from unsmudge.columns.quantity import Quantity
from unsmudge.schema import PAIRS, Schema

MOST_VALUES = 250_000
COMMON_QUANTITIES = 1_000
ESTABLISHED = 3


@dataclass
class Vocabulary:
    column: Column
    counts: dict[str, int]
    """Commonest first. Values that no repair could need are left out."""
    cells: int
    closed: bool
    """Whether the column holds so few rare values that one never seen before is worth a report."""
    hints: Hints

    @classmethod
    def fit(cls, column: Column, tally: pl.DataFrame, complete: bool, hints: Hints) -> "Vocabulary":
        """`complete` says whether the tally covers all the data or only a sample."""
        tally = tally.filter(~column.is_missing(tally["text"]))
        cells, singles = int(tally["count"].sum()), int((tally["count"] == 1).sum())
        if isinstance(column, Quantity):
            unreadable = pl.Series(column.read(tally["text"])).is_nan()
            tally = tally.filter(unreadable | (pl.int_range(pl.len()) < COMMON_QUANTITIES))
        elif column.kind in ("identifier", "empty"):
            tally = tally.clear()
        listed = column.kind in ("category", "code", "boolean", "constant") and not isinstance(column, Quantity)
        closed = listed and complete and len(tally) <= MOST_VALUES and singles <= 0.05 * cells
        if column.kind == "text" and tally.filter(pl.col("count") >= ESTABLISHED)["count"].sum() < 0.05 * cells:
            tally = tally.clear()
        return cls(column, dict(tally.head(MOST_VALUES).iter_rows()), cells, closed, hints)

    @cached_property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(
            [list(self.counts), list(self.counts.values())], {"text": pl.String, "count": pl.Int64}, orient="col"
        )

    @cached_property
    def established(self) -> list[str]:
        """The values that are common enough to be what another was meant to be."""
        return [value for value, count in self.counts.items() if count >= ESTABLISHED]

    def count_each(self, text: pl.Series) -> pl.Series:
        return text.to_frame("text").join(self.table, "text", "left", maintain_order="left")["count"].fill_null(0)


_HINTS = Schema(Hints, "decimal day_order likely_decimal likely_day_order")
VOCABULARY = Schema(Vocabulary, "counts cells closed hints", given="column", counts=PAIRS, hints=_HINTS)
