"""Measures each value against its own column and its language. It claims nothing: the judge weighs what it measures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.infer import tally
from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.schema import Schema, each
from unsmudge.tables.claims import Claims, Measured, about, cells_with, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.values.forms import FORMS, Forms
from unsmudge.tables.evidence.values.numbers import SPREAD, Spread
from unsmudge.tables.evidence.values.wording import WORDING, Wording
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

MOST_ROWS = 30_000
MOST_REPEATS = 30
"""A commoner value is not taken for a slip of the hand."""
_AVERAGED = (
    *("single", "share", "length", "digits", "same shape", "same outline", "same length", "new triples", "new pairs"),
    *("near value is commoner", "near value differs in digits", "word unknown", "near word in column", "words"),
)
"""A measure means little without what is usual for the column."""


@dataclass(frozen=True)
class ColumnValues:
    forms: Forms
    spread: Spread | None
    wording: Wording | None
    usual: dict[str, float]

    @classmethod
    def fit(cls, column: Column, text: pl.Series) -> Self | None:
        counted = tally(text.filter(~column.is_missing(text)))
        if counted.is_empty():
            return None
        texts, counts, is_text = counted["text"], counted["count"].to_numpy(), not isinstance(column, Quantity)
        numbers = np.repeat(_numbers(column, texts), counts)
        numbers, step = numbers[np.isfinite(numbers)], getattr(column, "step", 1.0)
        spread = Spread.fit(numbers, step) if len(numbers) > 0.6 * counts.sum() else None
        fitted = cls(Forms.fit(texts, counts, is_text), spread, Wording.fit(texts, counts) if is_text else None, {})
        some = slice(None, None, -(-len(texts) // 2_000))
        measured, rare = fitted.measure(column, texts[some]), counts[some] <= 2
        usual = {
            f"usual {name}": np.average(measured[name], weights=counts[some]) for name in _AVERAGED if name in measured
        }
        # Where a column is damaged throughout, its rare values are alike in how they are odd.
        among_rare = [name for name in ("word unknown", "near value is commoner", "new triples") if name in measured]
        usual |= {f"{name} among rare values": measured[name][rare].mean() for name in among_rare if rare.any()}
        usual |= {"cells": np.log(min(counts.sum(), 6_000)), "distinct": np.log(min(len(counts), 3_000))}
        usual |= {"commonest": counts[0] / counts.sum(), "blanks": 1 - counts.sum() / len(text), "text": is_text}
        usual |= {
            "code": column.kind in ("code", "identifier"),
            "moment": isinstance(getattr(column, "format", 0), MomentFormat),
        }
        return replace(fitted, usual={name: float(value) for name, value in usual.items()})

    def measure(self, column: Column, texts: pl.Series) -> dict[str, np.ndarray]:
        """Of distinct `texts` that aren't missing."""
        measured = self.forms.measure(texts)
        measured |= self.spread.measure(_numbers(column, texts)) if self.spread else {}
        return measured | (self.wording.measure(texts, self.forms.count(texts)) if self.wording else {})

    def estimates(self, column: Column, texts: pl.Series) -> pl.DataFrame:
        """For each of `texts`: any `suggestion`, its `odds`, `cause` and `why`, and if it is a `guess`."""
        seen = self.forms.count(texts)
        found = pl.DataFrame({"suggestion": pl.Series([None] * len(texts), dtype=pl.String)}).with_columns(
            odds=0.01, cause=pl.lit("unlikely"), why=pl.lit("is written unlike the rest of its column"), guess=True
        )
        if self.spread and isinstance(column, Quantity):
            middle, low, high = column.write(self.spread.usual())
            why = (
                f"most of this column is {low}" if low == high else f"half of this column lies between {low} and {high}"
            )
            return found.with_columns(suggestion=pl.lit(middle), why=pl.lit(why))
        found, slip = found.with_row_index("owner"), pl.DataFrame({"odds": 1e9, "cause": "typo", "guess": False})
        if (seen > MOST_REPEATS).all():
            return found.drop("owner")
        if self.wording:
            found = found.update(
                self.wording.respelt(texts, seen)
                .filter(pl.lit(pl.Series(seen)).gather("owner") <= MOST_REPEATS)
                .join(slip, how="cross"),
                on="owner",
            )
        near = self.forms.nearest(texts)
        theirs = self.forms.count(near.fill_null("")) * near.is_not_null().to_numpy()
        whys = [
            f'one character off from "{text}", which {cells_with(count)}'
            for text, count in zip(near, theirs, strict=True)
        ]
        closer = found.select("owner", suggestion=near, why=pl.Series(whys, dtype=pl.String)).join(slip, how="cross")
        spelt = texts.str.replace_all(r"\d", "").ne_missing(near.str.replace_all(r"\d", "")).to_numpy()
        return found.update(
            closer.filter((theirs >= 2 * seen) & (theirs > 0) & (seen <= MOST_REPEATS) & spelt), on="owner"
        ).drop("owner")


@dataclass(frozen=True)
class Values(Evidence):
    name = "values"
    columns: list[ColumnValues | None]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows, stride = lesson.rows, -(-lesson.rows.count // MOST_ROWS)
        texts = (text.gather_every(stride) for text in rows.text)
        return cls(list(map(ColumnValues.fit, rows.columns, texts))) if lesson.assisted else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        return Claims(measurers=[partial(self._measured, rows)], estimators=[partial(self._estimates, rows)])

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Values":
        return _SCHEMA.load(state)

    def _measured(self, rows: Rows, position: int) -> Measured | None:
        texts, where = rows.distinct(position)
        if (known := self.columns[position]) is None or texts.is_empty():
            return None
        measured = known.measure(rows.columns[position], texts)
        odd = (measured["same outline"] < np.log(0.03)) & (measured["share"] < np.log(0.03))
        if known.usual["text"]:
            odd |= (measured["count"] < np.log(3.5)) | (measured["near value is commoner"] > 1)
        if known.spread:
            far = np.maximum(measured["deviations"], measured["deviations in logarithms"]) > np.log1p(2)
            odd |= (far | (measured["same shape"] < np.log(0.01))) & (
                measured["share"] < np.log(0.02) + 3 / known.forms.cells**0.3
            )

        def at(chosen: np.ndarray) -> dict[str, Any]:
            own = where[chosen]
            return known.usual | {name: np.append(measure, 0)[own] for name, measure in measured.items()}

        return Measured(np.append(odd, False)[where], at)

    def _estimates(self, rows: Rows, wanted: np.ndarray, doubt: np.ndarray) -> pl.DataFrame:
        """Only for cells that are findings: for any other, it has no better value to offer."""
        parts = []
        for position, known in enumerate(self.columns):
            chosen = np.flatnonzero((doubt[:, position] >= 0.5) & (rows.distinct(position)[1] >= 0))
            if known and len(chosen):
                distinct, where = np.unique(rows.distinct(position)[1][chosen], return_inverse=True)
                found = known.estimates(rows.columns[position], rows.distinct(position)[0].gather(distinct))[where]
                parts.append(about(chosen, position, *found["suggestion", "odds", "cause", "why", "guess"]))
        return gathered(parts)


_COLUMN = Schema(ColumnValues, "forms spread wording usual", forms=FORMS, spread=SPREAD, wording=WORDING)
_SCHEMA = Schema(Values, "columns", columns=each(_COLUMN))


def _numbers(column: Column, texts: pl.Series) -> np.ndarray:
    if isinstance(column, Quantity):
        return np.where(texts.is_in(column.codes), np.nan, column.format.read(texts))
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)
