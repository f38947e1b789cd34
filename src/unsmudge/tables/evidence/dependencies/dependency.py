"""One column that one or two others determine, and what that says of a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unsmudge.tables.codes import combined, find
from unsmudge.tables.evidence.dependencies.exceptions import Exceptions
from unsmudge.tables.evidence.dependencies.tally import Tally
from unsmudge.tables.rules import name_in_a_rule

VOTE_KEPT = 0.5
"""What is left of a row's vote for each determined cell that it lacks. A sparse record is a careless one."""
CLEAR_VOTE = 0.8
"""The share of a group's other rows that must agree for their value to be beyond dispute."""


class Check(NamedTuple):
    """What a dependency says of each row."""

    expected: np.ndarray
    """The code of the group's usual value, or -1 for a group that is not known."""
    support: np.ndarray
    """How many other rows of the group have that value."""
    odds: np.ndarray
    """That the row is in error rather than a true exception; for a missing value, that `expected` is right."""
    clear: np.ndarray
    """Whether the group's vote for `expected` is beyond dispute."""


@dataclass(frozen=True)
class Dependency:
    determinants: list[int]
    dependent: int
    stated: bool
    sizes: list[int]
    """How many codes each determinant has, and then the dependent."""
    pairs: np.ndarray
    """Sorted: each group's number times the dependent's size, plus a code seen in that group."""
    counts: np.ndarray
    odds: np.ndarray
    groups: np.ndarray
    usual: np.ndarray
    """For each of the sorted `groups`, the place in `pairs` of its usual value."""
    fill_odds: np.ndarray
    rate: float
    """The share of rows that are exceptions."""
    error_rate: float
    looseness: float
    """How many true exceptions a group is expected to have that occur once."""
    clusters: int

    @classmethod
    def fit(
        cls,
        determinants: list[int],
        dependent: int,
        codes: dict[int, np.ndarray],
        votes: np.ndarray | None = None,
        ordered: bool = False,
    ) -> "Dependency":
        """`codes` are -1 where a value is missing. With `votes`, one a row, the dependency is taken as stated.

        `ordered` says that the determinant is a quantity, with its codes in order.
        """
        tally = Tally.of(determinants, dependent, codes, votes)
        exceptions = Exceptions.of(tally, codes, ordered)
        odds, fill_odds = _voted(tally) if votes is not None else (exceptions.odds(), exceptions.fill_odds(codes))
        return cls(
            determinants,
            dependent,
            votes is not None,
            tally.sizes,
            tally.pairs,
            tally.counts,
            odds * tally.exception,
            tally.groups,
            tally.usual,
            fill_odds,
            float(tally.rate),
            float(exceptions.error_rate),
            float(exceptions.looseness),
            round(exceptions.clusters),
        )

    @property
    def members(self) -> list[int]:
        return [*self.determinants, self.dependent]

    @cached_property
    def strict(self) -> bool:
        """Whether it is a law of the data, and not just a strong tendency."""
        usual, totals = self.counts[self.usual], self.totals
        groups = int((usual >= 3).sum())
        enough = groups >= (5 if self.sizes[-1] > 2 else 12) or (
            groups >= 3 and self.rate < 0.02 and self.sizes[-1] > 2
        )
        # Errors fall on all groups alike, where a tendency fails at its edges.
        trials = np.maximum(totals - 1, 1e-9)
        evenly = np.average((totals - usual) / trials, weights=np.minimum(trials, 10)) if len(totals) else 0
        # A flag that one big group fixes, such as "no messages, so no voice mail", is a tendency too.
        even = evenly <= 3 * self.rate + 0.005 and (self.sizes[-1] > 2 or totals.max(initial=0) <= 0.25 * totals.sum())
        tight = self.looseness <= 0.05 and self.clusters <= 0.03 * groups + 1 and self.rate <= 0.08
        return bool(self.stated or (enough and even and tight))

    @cached_property
    def usual_codes(self) -> np.ndarray:
        return self.pairs[self.usual] % self.sizes[-1]

    @cached_property
    def totals(self) -> np.ndarray:
        """How many rows each group has."""
        return np.bincount(np.searchsorted(self.groups, self.pairs // self.sizes[-1]), self.counts)

    def as_rule(self, names: Sequence[str]) -> str:
        *left, right = (name_in_a_rule(names[at]) for at in self.members)
        return f"{','.join(left)} -> {right}"

    def check(self, codes: dict[int, np.ndarray], unknown: np.ndarray) -> Check:
        """`unknown` marks the rows whose dependent is missing or unreadable."""
        value = codes[self.dependent]
        group = combined([codes[position] for position in self.determinants], self.sizes)
        if not len(self.groups):
            nothing = np.zeros(len(group), int)
            return Check(nothing - 1, nothing, nothing * 0.0, nothing > 0)
        at = find(self.groups, group)
        usual = self.usual[at]
        expected = np.where(at >= 0, self.usual_codes[at], -1)
        pair = find(
            self.pairs,
            np.where((at >= 0) & (value >= 0) & (value < self.sizes[-1]), group * self.sizes[-1] + value, -1),
        )
        # A pair that fitting never saw is weighed as if it had been seen once.
        if self.stated:
            unseen = self.fill_odds[at]
        else:
            unseen = np.minimum(self.error_rate * self.counts[usual] / self.looseness, self.counts[usual] ** 6.0 - 0.1)
        if not self.stated and (self.odds == 0).sum() > len(self.groups):
            unseen = np.minimum(unseen, 9)  # this table has true exceptions, and here may be one more
        odds = np.where(unknown, self.fill_odds[at], np.where(pair >= 0, self.odds[pair], unseen)) * (at >= 0)
        support = (self.counts[usual] - (value == expected)) * (at >= 0)
        others = self.totals[at] - (pair >= 0)
        # Rows that agree with each other against the rest may know better.
        alone = (pair < 0) | (self.counts[pair] <= 1 + support / 12)
        return Check(expected, support, odds, (support >= 2) & (support >= CLEAR_VOTE * others) & alone)


def _voted(tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    """The odds against each pair, and for filling a blank in each group, where the dependency is stated."""
    weights, best, usual = tally.weights, tally.best, tally.usual
    odds = 1.01 * (weights[best] / weights) ** 4.5 * np.where(tally.counts[best] > 1, 1, weights[best] > weights)
    rival = np.zeros(len(tally.groups))
    np.maximum.at(rival, tally.member, weights * tally.exception)
    return odds, 1.01 * (weights[usual] / np.maximum(rival, weights[usual] / 5)) ** 4.5
