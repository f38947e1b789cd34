"""The cells that the user requires, the patterns that they must fit, and how they must compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.schema import Schema, each
from unsmudge.tables.claims import CERTAIN, RULE, Claims, about, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.rules import Check
from unsmudge.tables.vocabulary import Vocabulary

SUSPECT = 0.1
"""Of two cells that compare wrongly, the first takes the blame unless the second is doubted by this much more."""


@dataclass(frozen=True)
class Checks(Evidence):
    name = "checks"
    checks: list[Check]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        return cls(lesson.rules.checks) if lesson.rules.checks else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        doubt, parts = np.nan_to_num(earlier.doubt_in(rows.shape)), []
        for check in self.checks:
            broken, why = np.flatnonzero(check.broken_in(rows)), f"breaks the rule {check.text}"
            if check.form != "comparison":
                parts.append(about(broken, check.members[0], None, CERTAIN, RULE, why))
                continue
            first, second = check.members
            swap = doubt[broken, second] > doubt[broken, first] + SUSPECT
            for blamed, other, chosen in ((first, second, broken[~swap]), (second, first, broken[swap])):
                beside = f"{why}, as {rows.columns[other].name} is " + rows.text[other].gather(chosen)
                parts.append(about(chosen, blamed, None, CERTAIN, RULE, beside))
        return Claims(gathered(parts))

    def objections(self, rows: Rows, cells: pl.DataFrame) -> np.ndarray:
        """To suggestions that would turn a cell which keeps a rule into one which breaks it."""
        objected = np.zeros(len(cells), bool)
        for check in (check for check in self.checks if check.form != "comparison"):
            (at,) = check.members
            own = np.flatnonzero((cells["position"] == at) & cells["suggestion"].is_not_null())
            before, after = rows.text[at].gather(cells["row"][own]), cells["suggestion"][own]
            objected[own] |= check.broken_by(rows.columns[at], after) & ~check.broken_by(rows.columns[at], before)
        return objected

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Checks":
        return _SCHEMA.load(state)


_SCHEMA = Schema(Checks, "checks", checks=each(Schema(Check, "text form members detail")))
