"""Counts which values of one column are seen with which values of others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsmudge.tables.codes import combined


@dataclass(frozen=True)
class Tally:
    """A group is the rows that share the determinants' values. A pair is a group and a value seen in it."""

    dependent: int
    sizes: list[int]
    group: np.ndarray
    """Each row's, or -1."""
    rows: np.ndarray
    """Those that have both a group and a value."""
    pair_of: np.ndarray
    """For each of `rows`."""
    pairs: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    first: np.ndarray
    last: np.ndarray
    """For each pair, where among `rows` it first and last occurs."""
    groups: np.ndarray
    member: np.ndarray
    """Each pair's place in `groups`."""
    usual: np.ndarray
    """Each group's weightiest pair."""

    @classmethod
    def of(
        cls, determinants: list[int], dependent: int, codes: dict[int, np.ndarray], votes: np.ndarray | None
    ) -> "Tally":
        sizes = [int(codes[position].max(initial=0)) + 1 for position in (*determinants, dependent)]
        group, value = combined([codes[position] for position in determinants], sizes), codes[dependent]
        rows = np.flatnonzero((group >= 0) & (value >= 0))
        pairs, first, pair_of, counts = np.unique(group[rows] * sizes[-1] + value[rows], True, True, True)
        last = np.zeros(len(pairs), int)
        last[pair_of] = np.arange(len(rows))
        weights = counts if votes is None else np.bincount(pair_of, votes[rows], len(pairs))
        groups, member = np.unique(pairs // sizes[-1], return_inverse=True)
        ranked = np.lexsort((-weights, member))
        usual = ranked[np.searchsorted(member[ranked], np.arange(len(groups)))]
        return cls(dependent, sizes, group, rows, pair_of, pairs, counts, weights, first, last, groups, member, usual)

    @cached_property
    def values(self) -> np.ndarray:
        return self.pairs % self.sizes[-1]

    @cached_property
    def totals(self) -> np.ndarray:
        """How many rows each group has."""
        return np.bincount(self.member, self.counts, len(self.groups))

    @cached_property
    def best(self) -> np.ndarray:
        """For each pair, the usual one of its group."""
        return self.usual[self.member]

    @cached_property
    def exception(self) -> np.ndarray:
        return np.arange(len(self.pairs)) != self.best

    @property
    def late(self) -> np.ndarray:
        return self.first > self.last[self.best]

    @property
    def covered(self) -> float:
        """How many rows share their group with another."""
        return max(self.totals[self.totals > 1].sum(), 1)

    @property
    def rate(self) -> float:
        return self.counts[self.exception].sum() / self.covered
