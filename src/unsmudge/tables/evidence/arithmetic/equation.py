"""One equation, and which member of a row that breaks it is the wrong one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.models.core.blame import share_blame
from unsmudge.tables.claims import FILLED, about
from unsmudge.tables.rows import Rows
from unsmudge.tables.slips import SAME_DIGITS, slips_in_each

CAUSE = "arithmetic"
MOST_EXCEPTIONS = 0.04
"""Above this share of unexplained rows, a relation is only a habit, and changes nothing under `sure`."""
FACTORS = [slip.factor for slip in SAME_DIGITS]
LEVELS = np.linspace(0, 1, 21)


@dataclass
class Equation:
    """The first member is the signed sum of the others, or their product."""

    members: list[int]
    signs: list[int]
    """One for each member after the first; none for a product."""
    tolerance: float
    exact: bool = True
    """Whether the tolerance is the result's own rounding, so that the other members give its very digits."""
    exceptions: float = 0.0
    habits: list[float] = field(default_factory=list)
    """Differences and ratios by which several rows miss: a fee or a discount, not a slip."""
    leaning: int = 0
    """1 or -1 if rows miss on that side only."""
    reversals: bool = False
    """Whether several rows hold the result with the opposite sign."""
    error_rates: list[float] = field(default_factory=list)
    quantiles: list[list[float]] = field(default_factory=list)
    blank_shares: list[float] = field(default_factory=list)

    def result(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return (values[:, 1:] * self.signs).sum(1) if self.signs else values[:, 1:].prod(1)

    def holds(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.abs(self.result(values) - values[:, 0]) <= self.tolerance + 1e-9 * np.abs(values[:, 0])

    def describe(self, names: Sequence[str]) -> str:
        terms = [names[position] for position in self.members]
        if not self.signs:
            return f"{terms[0]} = {terms[1]} × {terms[2]}"
        signed = " ".join(
            f"{'+' if sign > 0 else '−'} {term}" for sign, term in zip(self.signs, terms[1:], strict=True)
        )
        return f"{terms[0]} = {signed.removeprefix('+ ')}"

    def learn(self, cells: Rows) -> None:
        values = self._values(cells)
        complete = values[~np.isnan(values).any(1)]
        self.quantiles = np.quantile(complete, 0.005 + 0.99 * LEVELS, axis=0).T.tolist()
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
        self.reversals = bool((misses[:, 1] == -1).sum() >= 3)
        self.exceptions = float((~slipped).sum() / len(complete))
        # Until the data says more, a wrong row is taken to be wrong in its rightmost column, the one worked out last.
        prior = np.where(np.array(self.members) == max(self.members), 1.5, 0.1)
        self.error_rates = prior.tolist()
        for _ in range(8):
            weights = self._weigh(cells, broken)[1]
            self.error_rates = (share_blame(1, weights, weights.sum(1, keepdims=True)).sum(0) + prior).tolist()

    def examine(self, cells: Rows, vouched: dict[int, np.ndarray]) -> list[pl.DataFrame]:
        values = self._values(cells)
        unknown = np.isnan(values)
        rows = np.flatnonzero((unknown.sum(1) <= 1) & ~self.holds(values))
        values, unknown = values[rows], unknown[rows]
        implied, weights = self._weigh(cells, values)
        weights *= np.column_stack([vouched[at][rows] for at in self.members])
        blame = share_blame(1 / (1.002 + self.exceptions / 10), weights, weights.sum(1, keepdims=True))
        misses = self._misses(values)
        habitual = np.isin(misses, self.habits).any(1)
        modest = np.abs(np.log(np.abs(misses[:, 1]) + 1e-9)) < np.log(2.5)
        habitual |= (np.sign(misses[:, 0]) == self.leaning) & modest & (misses[:, 1] > 0)
        rounding = (
            np.abs(self.result(values) - values[:, 0])
            <= 2 * self.tolerance + 2 * _quantity(cells, self.members[0]).step
        )
        lawful = self.exact and self.exceptions <= MOST_EXCEPTIONS
        relation = self.describe([column.name for column in cells.columns])
        parts = []
        for slot, position in enumerate(self.members):
            missing = cells.missing(position)[rows]
            # A blank among terms often means nothing was added, and a bound such as "<5" is no gap to fill.
            fillable = (missing & (self.blank_shares[slot] < 0.5) & (implied[:, slot] != 0)) | (
                cells.doubtful(position)[rows] & ~missing
            )
            fill = unknown[:, slot] & fillable & self._plausible(cells, slot, implied[:, slot])
            odds = np.where(
                unknown.any(1),
                fill * 0.5 / (self.exceptions / 2 + 0.002),
                blame[:, slot] / (1 - blame[:, slot]),
            )
            odds = np.where((habitual | (rounding & ~unknown.any(1))) | np.isnan(implied[:, slot]), 0, odds)
            chosen = odds > 0.05
            safe = (lawful and (slot == 0 or bool(self.signs) or not self.habits)) & (unknown[:, slot] | (odds > 30))
            # Money given back often has a negative total beside a positive quantity.
            safe &= (misses[:, 1] != -1) | (bool(self.signs) and not self.reversals)
            cause = np.where(missing, FILLED, CAUSE)[chosen].tolist()
            suggestion = _quantity(cells, position).write(implied[chosen, slot])
            why = f"{relation} in {1 - self.exceptions:.1%} of rows".replace("100.0%", "nearly all").replace(
                "all of", "all"
            )
            parts.append(about(rows[chosen], position, suggestion, odds[chosen], cause, why, safe[chosen]))
        return parts

    def kept_by_chance(self, cells: Rows) -> np.ndarray:
        """For each row, the chance that it would do as well by the equation if a member were wrong."""
        values = self._values(cells)
        return np.where(self.holds(values) & (bool(self.signs) | (values[:, 0] != 0)), 0.003, 1)

    def _values(self, cells: Rows) -> np.ndarray:
        return np.column_stack([cells.values(position) for position in self.members])

    def _misses(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            result = self.result(values)
            return np.column_stack([np.round(values[:, 0] - result, 6), np.round(values[:, 0] / result, 3)])

    def _implied(self, cells: Rows, values: np.ndarray, slot: int) -> np.ndarray:
        """The one value of a member that keeps the equation, or NaN."""
        column, trial = _quantity(cells, self.members[slot]), values.copy()
        with np.errstate(all="ignore"):
            trial[:, slot] = 0 if self.signs else 1
            if slot == 0:
                exact = self.result(values)
            else:
                exact = (
                    (values[:, 0] - self.result(trial)) * self.signs[slot - 1]
                    if self.signs
                    else values[:, 0] / self.result(trial)
                )
            step = min(column.step, 10.0 ** np.floor(np.log10(column.step) + 1e-9), 1) if slot == 0 else column.step
            trial[:, slot] = np.sign(exact) * np.floor(np.abs(exact) / step + 0.5 + 1e-9) * step
            unique = slot == 0 or bool(self.signs) or np.abs(values[:, 3 - slot]) * step >= self.tolerance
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
                free = slot != 0 if not self.signs else self.members[slot] != max(self.members)
                weights[:, slot] = (
                    self.error_rates[slot] * chance * (self._mass(cells, slot, true) / mass if free else 1)
                )
        return implied, np.where(np.isnan(implied), 0, np.nan_to_num(weights))


def _quantity(cells: Rows, position: int) -> Any:
    column = cells.columns[position]
    assert isinstance(column, Quantity)
    return column
