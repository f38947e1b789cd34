"""The ranges and sets of values that the user has stated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.schema import Schema, each
from unsmudge.tables.claims import CERTAIN, RULE, Claims, about, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.rules import Limit
from unsmudge.tables.slips import within
from unsmudge.tables.spelling import fold
from unsmudge.tables.vocabulary import Vocabulary
from unsmudge.tables.words import COMMON, frequencies


@dataclass(frozen=True)
class Limits(Evidence):
    name = "limits"
    limits: list[Limit]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        return cls(lesson.rules.limits) if lesson.rules.limits else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        valid = {}
        for limit in (limit for limit in self.limits if limit.allowed):
            # A listed value is no error for being rare.
            rare = {*limit.allowed} - {*rows.vocabularies[limit.position].established}
            valid[limit.position] = rows.text[limit.position].is_in([*rare]).fill_null(False).to_numpy()
        return Claims(gathered([_broken(limit, rows) for limit in self.limits]), valid=valid)

    def objections(self, rows: Rows, cells: pl.DataFrame) -> np.ndarray:
        """To suggestions that break a limit, and to doubt about the spelling of a value that a set lists."""
        objected = np.zeros(len(cells), bool)
        for limit in self.limits:
            own = np.flatnonzero(cells["position"] == limit.position)
            listed = rows.text[limit.position].gather(cells["row"][own]).is_in(limit.allowed) & cells["settles"][own]
            objected[own] |= limit.broken_by(rows.columns[limit.position], cells["suggestion"][own])
            objected[own] |= listed.fill_null(False).to_numpy()
        return objected

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Limits":
        return _SCHEMA.load(state)


_SCHEMA = Schema(Limits, "limits", limits=each(Schema(Limit, "text position low high allowed")))


def _broken(limit: Limit, rows: Rows) -> pl.DataFrame:
    at = limit.position
    column, text, settled = rows.columns[at], rows.text[at], rows.settled[at]
    broken = np.flatnonzero(limit.broken_by(column, text if limit.allowed else settled.fill_null(text)))
    values, why = text.gather(broken), f"breaks the rule {limit.text}"
    nearest = {} if isinstance(column, Quantity) else {value: _nearest(limit, value) for value in values.unique()}
    suggestions = pl.Series([nearest.get(value) for value in values], dtype=pl.String)
    # "Iceland" may break a rule that lists "Ireland" without being a slip for it.
    respelt = (fold(values) != fold(suggestions)).fill_null(False).to_numpy()
    return about(
        broken,
        at,
        suggestions,
        CERTAIN,
        RULE,
        why,
        respelt & (frequencies(values.str.to_lowercase(), first_only=True) >= COMMON),
    )


def _nearest(limit: Limit, value: str) -> str | None:
    """The one allowed value that is written alike, or one slip away."""
    own, *others = fold(pl.Series([value, *limit.allowed]))
    near = within(0, own, others) or within(int(len(own) >= 4 and not re.search(r"\d", own)), own, others)
    return limit.allowed[others.index(near[0])] if len(near) == 1 else None
