"""One column that one or two others determine, as counts of the values seen together.

An exception is either an error or true. True ones come in clusters that agree with each other (a second Portland, a
new price), while errors fall at random. So the clusters say how many lone exceptions to expect by right.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

LEAST_RATE = 0.003
NEARBY_COLUMNS = 40
MOST_BLANK = 0.35
VOTE_KEPT = 0.5
"""What is left of a row's vote for each determined cell that it lacks. A sparse record is a careless one."""


class Check(NamedTuple):
    """What a dependency says of each row."""

    expected: np.ndarray
    """The code of the group's usual value, or -1 for a group that is not known."""
    support: np.ndarray
    """How many other rows of the group have that value."""
    odds: np.ndarray
    """That the row is in error rather than a true exception; for a missing value, that `expected` is right."""
    late: np.ndarray
    """Whether this value came only after the last usual one, as the start of a change would."""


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
    late: np.ndarray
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
        sizes = [int(codes[position].max(initial=0)) + 1 for position in (*determinants, dependent)]
        group, value = group_numbers([codes[position] for position in determinants], sizes), codes[dependent]
        rows = np.flatnonzero((group >= 0) & (value >= 0))
        pairs, first, where, counts = np.unique(group[rows] * sizes[-1] + value[rows], True, True, True)
        last = np.zeros(len(pairs), int)
        last[where] = np.arange(len(rows))
        weights = counts if votes is None else np.bincount(where, votes[rows], len(pairs))
        groups, member = np.unique(pairs // sizes[-1], return_inverse=True)
        ranked = np.lexsort((-weights, member))
        usual = ranked[np.searchsorted(member[ranked], np.arange(len(groups)))]
        totals, best = np.bincount(member, counts, len(groups)), usual[member]
        exception, late = np.arange(len(pairs)) != best, first > last[best]
        covered = max(totals[totals > 1].sum(), 1)

        shares = np.bincount(value[rows], minlength=sizes[-1]) / max(len(rows), 1)
        chance = np.maximum(shares[pairs % sizes[-1]], 1 / sizes[-1]) / np.maximum(
            1 - shares[pairs[best] % sizes[-1]], 0.01
        )
        cluster = exception & (counts > 1) & (late | (last < first[best]) | (3 * counts >= counts[best]))
        excused = exception & (np.bincount(where, _set_apart(exception[where], rows, codes, dependent), len(pairs)) > 0)
        soft = False
        if ordered and len(groups) > 2 and (np.diff(pairs[usual] % sizes[-1]) == 0).mean() >= 0.4:
            # Where bands of a quantity go with a value, rows at the edge of a band can fall either way.
            beside = usual[(member[:, None] + [-2, -1, 1, 2]).clip(0, len(groups) - 1)]
            at_edge = exception & (pairs[beside] % sizes[-1] == pairs[:, None] % sizes[-1]).any(1)
            soft = counts[at_edge].sum() > max(0.5 * counts[exception].sum(), 2)
            excused |= at_edge
        cluster &= ~excused
        counts_in_doubt = counts * (exception & ~excused)
        for _ in range(3):
            expected = np.maximum(
                totals[member] * np.minimum(chance, 1) * counts_in_doubt[~cluster].sum() / covered, 1e-9
            )
            as_many = gammainc(counts, expected) / gammainc(1, expected)
            cluster |= (counts_in_doubt > 1) & (as_many < 0.05 / max(exception.sum(), 1))
        by_chance = (gammainc(2, expected) / gammainc(1, expected))[exception].sum()
        clusters = max(cluster.sum(), (counts_in_doubt > 1).sum() - by_chance - 2 * np.sqrt(by_chance))
        clusters = max(clusters, soft * len(groups))
        looseness = (clusters + 0.1) / (np.log(totals / 1.5).clip(0).sum() + 1)
        by_right = looseness * (totals > 1).sum()
        stray = counts_in_doubt[~cluster].sum() - by_right
        error_rate = max(stray / covered, LEAST_RATE / (1 + 10 * clusters))
        rate = counts[exception].sum() / covered

        if votes is None:
            odds = np.where(
                cluster | excused,
                0,
                np.minimum(error_rate * counts[best] / looseness, (counts[best] / counts) ** 6 - 0.1),
            )
            odds = np.minimum(odds, max(stray, 1) / by_right * (2 if clusters else 8)) if by_right else odds
            fill_odds = 1 / (looseness / counts[usual] + (rate if clusters else 0) / 2 + 0.002)
            blanks = np.bincount(_find(groups, group[value < 0]) + 1, minlength=len(groups) + 1)[1:]
            blank_share = float((value < 0).mean())
            # Blanks that crowd into some groups, or follow another column, mean "does not apply".
            by_design = (blanks >= totals) & (gammainc(blanks, blank_share * (blanks + totals)) < 0.01)
            lone = (counts[usual] < 2) & (rate > 0 or len(rows) - len(groups) < 50)
            explained = _set_apart(value < 0, np.arange(len(value)), codes, dependent) & (value < 0)
            by_design |= blank_share > MOST_BLANK or explained.sum() > 0.5 * (value < 0).sum()
            fill_odds[by_design | lone | (np.bincount(member, cluster | excused, len(groups)) > 0)] = 0
        else:
            odds = 1.01 * (weights[best] / weights) ** 4.5 * np.where(counts[best] > 1, 1, weights[best] > weights)
            rival = np.zeros(len(groups))
            np.maximum.at(rival, member, weights * exception)
            fill_odds = 1.01 * (weights[usual] / np.maximum(rival, weights[usual] / 5)) ** 4.5
        return cls(
            determinants,
            dependent,
            votes is not None,
            sizes,
            pairs,
            counts,
            odds * exception,
            late,
            groups,
            usual,
            fill_odds,
            float(rate),
            float(error_rate),
            float(looseness),
            round(clusters),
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

    @property
    def exceptionless(self) -> bool:
        """Whether it is firm enough to overrule a number. Flags and mostly-zero columns fall in line by chance."""
        spread = self.sizes[-1] >= 4 and self.totals.max(initial=0) <= 0.5 * self.totals.sum()
        return bool(self.strict and spread and self.clusters == 0 and self.rate <= 0.03)

    def check(self, codes: dict[int, np.ndarray], unknown: np.ndarray) -> Check:
        """`unknown` marks the rows whose dependent is missing or unreadable."""
        value = codes[self.dependent]
        group = group_numbers([codes[position] for position in self.determinants], self.sizes)
        if not len(self.groups):
            nothing = np.zeros(len(group), int)
            return Check(nothing - 1, nothing, nothing * 0.0, nothing > 0)
        at = _find(self.groups, group)
        usual = self.usual[at]
        expected = np.where(at >= 0, self.usual_codes[at], -1)
        pair = _find(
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
        return Check(expected, support, odds, self.late[pair] | (pair < 0))


def _set_apart(exception: np.ndarray, rows: np.ndarray, codes: dict[int, np.ndarray], dependent: int) -> np.ndarray:
    """Which of `rows` share a value of some other column whose rows are mostly exceptions, as a branch's may be."""
    apart = np.zeros(len(rows), bool)
    others = sorted(codes, key=lambda position: abs(position - dependent))[1 : NEARBY_COLUMNS + 1]
    for position in others if 3 <= exception.sum() <= MOST_BLANK * len(rows) else ():
        code = codes[position][rows] + 1
        exceptions, totals = np.bincount(code, exception), np.bincount(code)
        telling = (exceptions > 0.6 * totals) & (gammainc(exceptions, totals * exception.mean()) < 1e-3 / len(totals))
        apart |= telling[code]
    return apart


def group_numbers(codes: list[np.ndarray], sizes: list[int]) -> np.ndarray:
    """One number for each combination of codes, or -1 where any is missing or out of range."""
    number, known = np.zeros(len(codes[0]), np.int64), np.ones(len(codes[0]), bool)
    for code, size in zip(codes, sizes, strict=False):
        number, known = number * size + code, known & (code >= 0) & (code < size)
    return np.where(known, number, -1)


def _find(haystack: np.ndarray, needles: np.ndarray) -> np.ndarray:
    """Each needle's place in the sorted haystack, or -1."""
    if not len(haystack):
        return np.full(len(needles), -1)
    at = np.searchsorted(haystack, needles).clip(max=len(haystack) - 1)
    return np.where(haystack[at] == needles, at, -1)
