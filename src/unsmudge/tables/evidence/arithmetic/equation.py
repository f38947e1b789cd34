"""One equation, and which member of a row that breaks it is the wrong one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.models.core.blame import share_blame
from unsmudge.tables import formulas
from unsmudge.tables.claims import FILLED, RULE, about
from unsmudge.tables.rows import Rows
from unsmudge.tables.rules import name_in_a_rule
from unsmudge.tables.slips import SAME_DIGITS, slips_in_each

CAUSE = "arithmetic"
CLEAR = 0.95
"""The share of the blame that makes a member the clear culprit."""
FACTORS = [slip.factor for slip in SAME_DIGITS]
LEVELS = np.linspace(0, 1, 21)


@dataclass
class Equation:
    """The first member is what a formula of the others gives."""

    members: list[int]
    formula: formulas.Formula
    tolerance: float
    stated: bool = False
    exceptions: float = 0.0
    habits: list[float] = field(default_factory=list)
    """Differences and ratios by which several rows miss: a fee or a discount, not a slip."""
    leaning: int = 0
    """1 or -1 if rows miss on that side only."""
    error_rates: list[float] = field(default_factory=list)
    quantiles: list[list[float]] = field(default_factory=list)
    blank_shares: list[float] = field(default_factory=list)

    @classmethod
    def given(cls, cells: Rows, members: list[int], formula: formulas.Formula) -> "Equation":
        equation = cls(members, formula, min(_quantity(cells, members[0]).step, 1) * 0.5001, stated=True)
        equation.learn(cells)
        return equation

    def result(self, values: np.ndarray) -> np.ndarray:
        return formulas.evaluate(self.formula, values)

    def holds(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.abs(self.result(values) - values[:, 0]) <= self.tolerance + 1e-9 * np.abs(values[:, 0])

    def describe(self, names: Sequence[str]) -> str:
        terms = [names[position] for position in self.members]
        return f"{terms[0]} = {formulas.written(self.formula, terms).replace(' * ', ' × ').replace(' - ', ' − ')}"

    def as_rule(self, names: Sequence[str]) -> str:
        terms = [name_in_a_rule(names[position]) for position in self.members]
        return f"{terms[0]} = {formulas.written(self.formula, terms)}"

    def learn(self, cells: Rows) -> None:
        values = self._values(cells)
        complete = values[~np.isnan(values).any(1)]
        self.quantiles = np.nanquantile(complete if len(complete) else values, 0.005 + 0.99 * LEVELS, axis=0).T.tolist()
        self.blank_shares = np.isnan(values).mean(0).tolist()
        broken = complete[~self.holds(complete)]
        misses = self._misses(broken)
        slipped = np.isin(misses[:, 1], FACTORS)
        repeats = Counter(misses[~slipped].ravel().tolist())
        self.habits = [
            miss for miss, count in repeats.items() if np.isfinite(miss) and count >= max(3, 0.1 * len(broken))
        ]
        # Errors miss on both sides. Misses all one way are a term that the table lacks.
        sides = np.sign(misses[~slipped, 0])
        self.leaning = int(np.sign(sides.sum())) if len(sides) >= 6 and abs(sides.mean()) > 0.92 else 0
        self.exceptions = float((~slipped).sum() / max(len(complete), 1))
        # Until the data says more, a wrong row is taken to be wrong in its result, which is worked out last.
        prior = np.where(np.arange(len(self.members)) == 0, 1.5, 0.1)
        self.error_rates = prior.tolist()
        for _ in range(8):
            weights = self._weigh(cells, broken)[1]
            self.error_rates = (share_blame(1, weights, weights.sum(1, keepdims=True)).sum(0) + prior).tolist()

    def examine(self, cells: Rows, vouched: dict[int, np.ndarray]) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
        """Its claims, and those that it would make if it were stated."""
        values = self._values(cells)
        rows = np.flatnonzero((np.isnan(values).sum(1) <= 1) & ~self.holds(values))
        step, values = min(_quantity(cells, self.members[0]).step, 1), values[rows]
        # One digit off in the last place is what rounding each term before the result does.
        off = np.abs(self.result(values) - values[:, 0])
        rounding = off <= 2 * self.tolerance + 2 * step
        kept = ~(off <= self.tolerance + step * (step < 1) * 1.001)
        rows, values, rounding = rows[kept], values[kept], rounding[kept]
        unknown, misses = np.isnan(values), self._misses(values)
        implied, weights = self._weigh(cells, values)
        weights *= np.column_stack([vouched[at][rows] for at in self.members])
        blame = np.where(unknown.any(1)[:, None], unknown, share_blame(1, weights, weights.sum(1, keepdims=True)))
        modest = np.abs(np.log(np.abs(misses[:, 1]) + 1e-9)) < np.log(2.5)
        habitual = np.isin(misses, self.habits).any(1) | ((np.sign(misses[:, 0]) == self.leaning) & modest)
        relation = self.describe([column.name for column in cells.columns])
        usually = f"{relation} in {1 - self.exceptions:.1%} of rows".replace("100.0% of", "nearly all")

        found, stated, nothing = [], [], 0 if self.stated else self.tolerance + 2 * step * (step < 1)
        for slot, position in enumerate(self.members):
            missing, suggestion = cells.missing(position)[rows], _quantity(cells, position).write(implied[:, slot])
            # A blank among terms often means nothing was added, and a bound such as "<5" is no gap to fill.
            fillable = np.where(missing, np.abs(implied[:, slot]) > nothing, cells.doubtful(position)[rows])
            usable = ~np.isnan(implied[:, slot]) & (
                ~unknown[:, slot] | (fillable & self._plausible(cells, slot, implied[:, slot]))
            )
            share = blame[:, slot] * usable
            # A stated rule is broken whoever is to blame, so the likeliest member of each row is reported.
            chance = np.maximum(0.999 * share, 0.5 * ((blame.argmax(1) == slot) & ~unknown.any(1)))
            why = f"breaks the rule {relation}"
            stated.append(about(rows, position, suggestion, chance / (1 - chance), RULE, why, share < CLEAR))
            unusual = ~habitual & ~rounding & ~(missing & (self.blank_shares[slot] >= 0.5))
            chance = share * unusual / np.where(unknown[:, slot], 1.004 + self.exceptions, 1.002 + self.exceptions / 10)
            cause = np.where(missing, FILLED, CAUSE).tolist()
            found.append(about(rows, position, suggestion, chance / (1 - chance), cause, usually))
        found, stated = ([part.filter(pl.col("odds") > 0.05) for part in parts] for parts in (found, stated))
        return stated if self.stated else found, stated

    def kept_by_chance(self, cells: Rows) -> np.ndarray:
        """For each row, the chance that it would do as well by the equation if a member were wrong."""
        values = self._values(cells)
        return np.where(self.holds(values) & (formulas.only_adds(self.formula) | (values[:, 0] != 0)), 0.003, 1)

    def _values(self, cells: Rows) -> np.ndarray:
        return np.column_stack([cells.values(position) for position in self.members])

    def _misses(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            result = self.result(values)
            return np.column_stack([np.round(values[:, 0] - result, 6), np.round(values[:, 0] / result, 3)])

    def _implied(self, cells: Rows, values: np.ndarray, slot: int) -> np.ndarray:
        """The one value of a member that keeps the equation, or NaN."""
        column, trial = _quantity(cells, self.members[slot]), values.copy()
        if (solved := formulas.solved_for(slot, self.formula)) is None:
            return np.full(len(values), np.nan)
        with np.errstate(all="ignore"):
            exact = formulas.evaluate(solved, values)
            step = min(column.step, 10.0 ** np.floor(np.log10(column.step) + 1e-9), 1) if slot == 0 else column.step
            trial[:, slot] = np.sign(exact) * np.floor(np.abs(exact) / step + 0.5 + 1e-9) * step
            moved = np.abs(self.result(trial + step * np.eye(len(self.members))[slot]) - self.result(trial))
            unique = slot == 0 or formulas.only_adds(self.formula) or moved >= self.tolerance
        return np.where(self.holds(trial) & unique, trial[:, slot] + 0.0, np.nan)

    def _plausible(self, cells: Rows, slot: int, values: np.ndarray) -> np.ndarray:
        low, high = self.quantiles[slot][0], self.quantiles[slot][-1]
        return (
            ~_quantity(cells, self.members[slot]).detached(values)
            & ((values >= 0) | (low < 0))
            & (values < high + 5 * (high - low) + 1)
        )

    def _mass(self, cells: Rows, slot: int, values: np.ndarray) -> np.ndarray:
        """The chance of each value in its column, read off the quantiles."""
        column, knots = _quantity(cells, self.members[slot]), np.array(self.quantiles[slot])
        span = knots[-1] - knots[0] + column.step
        reach = max(column.step / 2, span / 200)
        inside = (np.interp(values + reach, knots, LEVELS) - np.interp(values - reach, knots, LEVELS)) / (2 * reach)
        beyond = np.maximum(knots[0] - values, values - knots[-1]).clip(0, 1e6 * span) / span
        tail = 0.03 / span / (1 + 20 * beyond) ** 2 * np.where((values < 0) & (knots[0] >= 0), 0.01, 1)
        return np.nan_to_num((inside + tail) * column.step * np.where(column.on_step(values), 1, column.off_step))

    def _weigh(self, cells: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each member: its implied value, and the weight of "this member, and no other, is wrong"."""
        implied = np.column_stack([self._implied(cells, values, slot) for slot in range(len(self.members))])
        weights = np.zeros(values.shape)
        for slot, (written, true) in enumerate(zip(values.T, implied.T, strict=True)):
            column, mass = _quantity(cells, self.members[slot]), self._mass(cells, slot, written)
            span = column.high - column.low + column.step
            with np.errstate(all="ignore"):
                noise = column.step / (np.pi * span * (1 + ((written - true) / span) ** 2))
                slipped = np.isin(np.round(written / true, 6), FACTORS)
                text = column.write(written).fill_null("")
                mistyped = (text.str.len_chars() > 2).to_numpy() & (slips_in_each(text, column.write(true)) == 1)
                chance = 0.4 * mass + 0.2 * noise + 0.04 * slipped + 0.003 * mistyped
                # The result follows from the terms, so only a term's own likelihood changes with its value.
                weights[:, slot] = (
                    self.error_rates[slot] * chance * (self._mass(cells, slot, true) / mass if slot else 1)
                )
        return implied, np.where(np.isnan(implied), 0, np.nan_to_num(weights))


def _quantity(cells: Rows, position: int) -> Any:
    column = cells.columns[position]
    assert isinstance(column, Quantity)
    return column
