"""The values that a column held at fitting, which is all that evidence knows about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import polars as pl

from unsmudge.columns.base import Column, Hints
from unsmudge.columns.quantity import Quantity
from unsmudge.schema import PAIRS, Schema
from unsmudge.tables.memo import EachResult
from unsmudge.tables.spelling import FLAWS, PADDING, case_of

MOST_VALUES = 250_000
COMMON_QUANTITIES = 1_000
ESTABLISHED = 3
HABIT = 0.2
"""Spaces round this share of a column's cells are how the column is kept."""


@dataclass
class Vocabulary:
    column: Column
    counts: dict[str, int]
    """Commonest first. Values that no repair could need are left out."""
    cells: int
    closed: bool
    """Whether the column holds so few rare values that one never seen before is worth a report."""
    hints: Hints
    habits: Sequence[str] = PADDING
    """The kinds of padding that are no flaw here."""
    initials: str = ""
    """The letters and digits that its values start with."""

    @classmethod
    def fit(cls, column: Column, tally: pl.DataFrame, complete: bool, hints: Hints) -> "Vocabulary":
        """`complete` says whether the tally covers all the data or only a sample."""
        tally = tally.filter(~column.is_missing(tally["text"]))
        cells, singles = int(tally["count"].sum()), int((tally["count"] == 1).sum())
        padded = tally.filter(pl.col("text").str.contains(r"^\s|\s$"))
        # A text that also occurs bare is mended either way, so counting it would make a second run judge otherwise.
        only_padded = padded.filter(~pl.col("text").str.strip_chars().is_in(tally["text"].implode()))
        levels = padded["text"].str.contains(FLAWS["indent"]).sum() > 1
        habits = PADDING if only_padded["count"].sum() > HABIT * cells else ("indent",) * levels
        starts = tally.group_by(start=pl.col("text").str.extract(r"([\pL\d])").str.to_lowercase()).agg(pl.sum("count"))
        initials = "".join(sorted(starts.filter(pl.col("count") >= ESTABLISHED)["start"].drop_nulls()))
        if isinstance(column, Quantity):
            unreadable = pl.Series(column.read(tally["text"])).is_nan()
            tally = tally.filter(unreadable | (pl.int_range(pl.len()) < COMMON_QUANTITIES))
        elif column.kind in ("identifier", "empty"):
            tally = tally.clear()
        listed = column.kind in ("category", "code", "boolean", "constant") and not isinstance(column, Quantity)
        closed = listed and complete and len(tally) <= MOST_VALUES and singles <= 0.05 * cells
        if column.kind == "text" and tally.filter(pl.col("count") >= ESTABLISHED)["count"].sum() < 0.05 * cells:
            tally = tally.clear()
        return cls(column, dict(tally.head(MOST_VALUES).iter_rows()), cells, closed, hints, habits, initials)

    @cached_property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(
            [list(self.counts), list(self.counts.values())], {"text": pl.String, "count": pl.Int64}, orient="col"
        )

    @cached_property
    def established(self) -> list[str]:
        """The values that are common enough to be what another was meant to be."""
        return [value for value, count in self.counts.items() if count >= ESTABLISHED]

    @cached_property
    def usual_case(self) -> str | None:
        """The way with capitals that nearly all of its common values have."""
        usual = list({value.casefold(): value for value in reversed(self.established[:1_000])}.values())
        cases = Counter(case_of(value) for value in usual if value.lower() != value.upper())
        # One word can't show whether it starts a title or a sentence.
        if cases["sentence"] > sum(" " in value and case_of(value) == "title" for value in usual):
            cases["sentence"] += cases.pop("title", 0)
        return next((case for case, count in cases.items() if count >= 0.75 * cases.total()), None)

    @cached_property
    def changes(self) -> EachResult:
        """The changes between its texts that have been worked out."""
        return EachResult()

    def unpadded(self, text: pl.Series) -> pl.Series:
        """Without the spaces round it that aren't the column's habit."""
        if "space after" in self.habits:
            return text
        own = pl.first()
        indented = own.str.contains(FLAWS["indent"]) & ("indent" in self.habits)
        return (
            text.to_frame()
            .select(pl.when(indented).then(own.str.strip_chars_end()).otherwise(own.str.strip_chars()))
            .to_series()
        )

    def count_each(self, text: pl.Series) -> pl.Series:
        return pl.Series("count", list(map(self.counts.get, text.to_list(), repeat(0))), pl.Int64)


_HINTS = Schema(Hints, "decimal day_order likely_decimal likely_day_order")
VOCABULARY = Schema(Vocabulary, "counts cells closed hints habits initials", given="column", counts=PAIRS, hints=_HINTS)
