"""Measures each value against its own column and its language. It claims nothing: the judge weighs what it measures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.quantity import Quantity, numbers_in
from unsmudge.schema import Schema
from unsmudge.tables.claims import CLAIM, Claims, Measured, Proposal, about, cells_with, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.values.forms import FORMS, Forms
from unsmudge.tables.evidence.values.numbers import SPREAD, Spread
from unsmudge.tables.evidence.values.wording import MISSPELT, MOST_REPEATS, WORDING, Wording
from unsmudge.tables.memo import EachResult, LastResult
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

VAGUE = 0.01
"""The odds of an account that any other goes before."""
_NAMES_A_KEY = re.compile(r"(?i)(id|no|nr|num|number|code|key|zip)(\b|_)")
_AVERAGED = (
    *("single", "share", "length", "digits", "same shape", "same outline", "same length", "new triples", "new pairs"),
    *("near value is commoner", "near value differs in digits", "word unknown", "near word in column", "words"),
    *("same layout", "new characters", "precision", "word's rarest triple"),
)
"""A measure means little without what is usual for the column."""


@dataclass(frozen=True)
class ColumnValues:
    column: Column
    forms: Forms
    spread: Spread | None
    wording: Wording | None
    usual: dict[str, float]

    @classmethod
    def fit(cls, rows: Rows, position: int) -> Self | None:
        column, (texts, where) = rows.columns[position], rows.distinct(position)
        if texts.is_empty():
            return None
        counts, is_text = np.bincount(where + 1)[1:], not isinstance(column, Quantity)
        numbers = numbers_in(column, texts)[where[where >= 0]]
        is_numeric = np.isfinite(numbers).mean() > 0.6
        spread = Spread.fit(numbers[np.isfinite(numbers)], getattr(column, "step", 1.0)) if is_numeric else None
        wording = Wording.fit(texts, counts) if is_text else None
        fitted = cls(column, Forms.fit(texts, counts, is_text), spread, wording, {})
        some = slice(None, None, -(-len(texts) // 3_000))
        usual = _usual(fitted.measure(texts[some]), counts[some]) | {
            "cells": np.log(min(counts.sum(), 6_000)),
            "distinct": np.log(min(len(counts), 3_000)),
            "commonest": counts.max() / counts.sum(),
            "blanks": (where < 0).mean(),
            "in order": _in_order(numbers if is_numeric else texts.rank().to_numpy()[where[where >= 0]]),
            "named like a key": bool(_NAMES_A_KEY.search(column.name)),
            "text": is_text,
            "code": column.kind in ("code", "identifier"),
            "moment": isinstance(getattr(column, "format", 0), MomentFormat),
        }
        fitted.usual.update({name: float(value) for name, value in usual.items()})
        return fitted

    @cached_property
    def measure(self) -> LastResult[dict[str, np.ndarray]]:
        """Of distinct texts that aren't missing."""
        return LastResult(self._measure)

    def _measure(self, texts: pl.Series) -> dict[str, np.ndarray]:
        measured = self.forms.measure(texts)
        measured |= self.spread.measure(numbers_in(self.column, texts)) if self.spread else {}
        return measured | (self.wording.measure(texts, self.forms.count(texts)) if self.wording else {})

    def estimates(self, texts: list[str]) -> list[Proposal]:
        """Of distinct texts that aren't missing."""
        return self._estimated(texts, self._estimates)

    @cached_property
    def _estimated(self) -> EachResult[str, Proposal]:
        return EachResult()

    def _estimates(self, texts: list[str]) -> list[Proposal]:
        if self.spread and isinstance(self.column, Quantity):
            return list(_about_numbers(texts, self.column, self.spread))
        found = [
            Proposal(text, None, VAGUE, "unlikely", "is written unlike the rest of its column", True) for text in texts
        ]
        for at, suggestion, why in self._slips(pl.Series(texts)):
            found[at] = Proposal(texts[at], suggestion, 1e9, "typo", why)
        return found

    def _slips(self, texts: pl.Series) -> Iterator[tuple[int, str, str]]:
        """The place of each text that may be one, what was meant, and why. Of two accounts, the later is the better."""
        if not (is_rare := (seen := self.forms.count(texts)) <= MOST_REPEATS).any():
            return
        # The letters of a code are no words.
        if self.wording and all(" " in shape for shape in getattr(self.column, "shapes", ())):
            yield from (slip for slip in self.wording.respelt(texts, seen).iter_rows() if is_rare[slip[0]])
        near = self.forms.nearest(texts)
        theirs = self.forms.count(near.fill_null("")) * near.is_not_null().to_numpy()
        spelt = texts.str.replace_all(r"\d", "").ne_missing(near.str.replace_all(r"\d", "")).to_numpy()
        for at in np.flatnonzero((theirs >= 2 * seen) & (theirs > 0) & is_rare & spelt).tolist():
            yield at, near[at], f'one character off from "{near[at]}", which {cells_with(theirs[at])}'


@dataclass(frozen=True)
class Values(Evidence):
    name = "values"
    columns: list[ColumnValues | None]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows = lesson.measured_rows
        return cls([ColumnValues.fit(rows, at) for at in range(len(rows.text))]) if lesson.assisted else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        return Claims(measurers={self.name: partial(self._measured, rows)}, estimators=[partial(self._estimates, rows)])

    def state(self) -> dict[str, Any]:
        return {"columns": list(map(_COLUMN.dump, self.columns))}

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> Self:
        return cls(
            [_COLUMN.load(own, column=one.column) for own, one in zip(state["columns"], vocabularies, strict=True)]
        )

    def _measured(self, rows: Rows, position: int) -> Measured | None:
        texts, where = distinct = rows.distinct(position)
        if (known := self.columns[position]) is None or texts.is_empty():
            return None
        measured = dict(known.measure(texts))
        misspelt = measured.pop(MISSPELT, None)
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

        return Measured(
            distinct.spread(odd, False), at, None if misspelt is None else distinct.spread(misspelt > 0, False)
        )

    def _estimates(self, rows: Rows, wanted: np.ndarray, doubt: np.ndarray) -> pl.DataFrame:
        """Only for cells that are findings: for any other, it has no better value to offer."""
        parts = []
        for position, known in enumerate(self.columns):
            chosen = np.flatnonzero(doubt[:, position] >= 0.5)
            if known and len(chosen) and len(chosen := chosen[~rows.missing(position)[chosen]]):
                texts, places = rows.distinct(position)
                distinct, where = np.unique(places[chosen], return_inverse=True)
                found = list(zip(*known.estimates(texts.gather(distinct).to_list()), strict=True))[1:]
                fields = (
                    pl.Series(each, dtype=kind).gather(where) for each, kind in zip(found, CLAIM.values(), strict=True)
                )
                parts.append(about(chosen, position, *fields))
        return gathered(parts)


_COLUMN = Schema(
    ColumnValues, "forms spread wording usual", given="column", forms=FORMS, spread=SPREAD, wording=WORDING
)


def _about_numbers(texts: list[str], column: Quantity, spread: Spread) -> Iterator[Proposal]:
    usual, values = spread.usual(), column.format.read(pl.Series(texts))
    middle, low, high = column.write(usual)
    why = f"most of this column is {low}" if low == high else f"half of this column lies between {low} and {high}"
    is_central = np.abs(values - usual[0]) <= 1.5 * (usual[2] - usual[1])
    only_finer = is_central & ~column.on_step(values) & (column.off_step < 0.05)
    rounded = column.write(column.snap(np.where(only_finer, values, np.nan)))
    for text, own in zip(texts, rounded.to_list(), strict=True):
        if own is None:
            yield Proposal(text, middle, VAGUE, "unlikely", why, True)
        else:
            yield Proposal(text, own, 2.0, "unlikely", "is given more finely than the rest of its column", True)


def _usual(measured: dict[str, np.ndarray], counts: np.ndarray) -> dict[str, Any]:
    usual = {f"usual {name}": np.average(measured[name], weights=counts) for name in _AVERAGED if name in measured}
    # Where a column is damaged throughout, its rare values are alike in how they are odd.
    for name in ("word unknown", "near value is commoner", "new triples") if (rare := counts <= 2).any() else ():
        usual |= {f"{name} among rare values": measured[name][rare].mean()} if name in measured else {}
    # Slips lie near a common word far more often than names do.
    for name in ("near word in language", "word's rarest triple", "two words") if "word unknown" in measured else ():
        unknown = measured[name][measured["word unknown"] > 0]
        usual[f"{name} among unknown words"] = unknown.sum() / (len(unknown) + 1)
    return usual


def _in_order(values: np.ndarray) -> float:
    """From 0 for values in any order to 1 for values that only rise, or only fall."""
    steps = np.sign(np.diff(values[np.isfinite(values)].clip(-1e300, 1e300)))
    return float(abs(steps.sum()) / (np.abs(steps).sum() + 3))
