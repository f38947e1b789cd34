"""Sums, differences and products that hold between columns of numbers, and the cells that break them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from unsmudge.schema import Schema, each
from unsmudge.tables.claims import Claims, gathered
from unsmudge.tables.evidence.arithmetic.equation import Equation
from unsmudge.tables.evidence.arithmetic.search import find_equations
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary


@dataclass(frozen=True)
class Arithmetic(Evidence):
    name = "arithmetic"
    equations: list[Equation]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        equations = find_equations(lesson.rows, lesson.searching) if lesson.assisted else []
        return cls(equations) if equations else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        own: dict[int, np.ndarray] = {}
        for equation in self.equations:
            chance = equation.kept_by_chance(rows)
            own |= {position: own.get(position, 1) * chance for position in equation.members}
        by_chance = {position: earlier.by_chance.get(position, 1) * chance for position, chance in own.items()}
        return Claims(
            gathered([part for one in self.equations for part in one.examine(rows, by_chance)]), by_chance=own
        )

    def relations(self, names: Sequence[str]) -> list[str]:
        return [equation.describe(names) for equation in self.equations]

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Arithmetic":
        return _SCHEMA.load(state)


_EQUATION = Schema(
    Equation, "members signs tolerance exact exceptions habits leaning reversals error_rates quantiles blank_shares"
)
_SCHEMA = Schema(Arithmetic, "equations", equations=each(_EQUATION))
