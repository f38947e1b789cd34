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

LOOSE = 0.04


@dataclass(frozen=True)
class Arithmetic(Evidence):
    name = "arithmetic"
    equations: list[Equation]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        equations = [Equation.given(lesson.rows, *stated) for stated in lesson.rules.equations]
        found = find_equations(lesson.rows, lesson.file_order, lesson.searching) if lesson.assisted else []
        equations += [one for one in found if not any({*one.members} <= {*other.members} for other in equations)]
        return cls(equations) if equations else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        own: dict[int, np.ndarray] = {}
        for equation in self.equations:
            chance = equation.kept_by_chance(rows)
            own |= {position: own.get(position, 1) * chance for position in equation.members}
        by_chance = {position: earlier.by_chance.get(position, 1) * chance for position, chance in own.items()}
        names, parts, offers = [column.name for column in rows.columns], [], []
        for equation in self.equations:
            own_claims, if_stated = equation.examine(rows, by_chance)
            parts += own_claims
            offers += [] if equation.stated else [(equation.as_rule(names), gathered(if_stated))]
        loose = frozenset(at for one in self.equations if one.exceptions > LOOSE for at in one.members)
        return Claims(gathered(parts), by_chance=own, offers=offers, often_broken=loose)

    def relations(self, names: Sequence[str]) -> list[str]:
        return [equation.describe(names) for equation in self.equations]

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Arithmetic":
        return _SCHEMA.load(state)


_EQUATION = Schema(
    Equation, "members formula tolerance stated exceptions habits leaning error_rates quantiles blank_shares"
)
_SCHEMA = Schema(Arithmetic, "equations", equations=each(_EQUATION))
