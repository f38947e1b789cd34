"""How one column's values fall into the groups of rows that share a key."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from unsmudge.schema import Schema
from unsmudge.tables.codes import combined, find

MISSING, RARE = -1, 0
"""The codes of a blank, and of any value that doesn't repeat. The others count from 1."""


class Company(NamedTuple):
    """For each row: the other rows in its group, and how many of those have its value and the likeliest other."""

    others: np.ndarray
    own: np.ndarray
    rival: np.ndarray
    usual: np.ndarray
    """The code of the group's commonest value."""

    @property
    def against(self) -> np.ndarray:
        return (self.rival - self.own).clip(0) / (self.others + 1)


@dataclass(frozen=True)
class Tie:
    keys: list[int]
    dependent: int
    strength: float
    """How much of the disagreement between any two rows is gone between two that share the keys."""
    sizes: list[int]
    """How many codes each key has, and then the dependent."""
    pairs: np.ndarray
    """Sorted: each group's number times the dependent's size, plus a code of the dependent that is seen in it."""
    counts: np.ndarray

    @classmethod
    def of(cls, keys: list[int], dependent: int, strength: float, codes: dict[int, np.ndarray]) -> Self:
        sizes = [int(codes[position].max()) + 1 for position in (*keys, dependent)]
        group = group_of([codes[key] for key in keys], sizes)
        pairs = (group * sizes[-1] + codes[dependent])[(group >= 0) & (codes[dependent] != MISSING)]
        pairs, counts = np.unique(pairs, return_counts=True)
        return cls(keys, dependent, strength, sizes, pairs, counts.astype(np.int32))

    def company(self, codes: dict[int, np.ndarray], rows: np.ndarray | slice) -> Company:
        groups, value = self._groups, codes[self.dependent][rows]
        number = np.where(value == MISSING, -1, group_of([codes[key][rows] for key in self.keys], self.sizes))
        group, pair = find(groups.numbers, number), find(self.pairs, number * self.sizes[-1] + value)
        known, seen = group >= 0, (group >= 0) & (pair >= 0)
        rival = np.where(groups.usual[group] == value, groups.second[group], groups.most[group])
        own = np.where(seen & (value != RARE), self.counts[pair] - 1, 0)
        return Company((groups.totals[group] - seen) * known, own, rival * known, groups.usual[group] * known)

    @cached_property
    def at_home(self) -> np.ndarray:
        """For each code of the dependent, the rows that hold it in groups where it is the usual one."""
        groups = self._groups
        return np.bincount(groups.usual, groups.most * (groups.usual != RARE), self.sizes[-1] + 1)

    @cached_property
    def character(self) -> dict[str, float]:
        """Of its exceptions. Errors fall evenly on all groups; true exceptions crowd into some, and belong there."""
        groups, value = self._groups, self.pairs % self.sizes[-1]
        exceptions = self.counts * (value != groups.usual[groups.of_pair])
        trials, count = np.maximum(groups.totals - 1, 0), exceptions.sum() + 0.5
        rate = min(count / (trials.sum() + 1), 0.99)
        large = groups.totals >= 3
        pure, by_chance = (groups.most == groups.totals)[large].sum(), ((1 - rate) ** trials[large]).sum()
        scatter = (groups.totals - groups.most - rate * trials) ** 2 / (rate * (1 - rate) * trials + 0.5)
        return {
            "strength": self.strength,
            "keys": len(self.keys) - 1,
            "groups": np.log1p(min(large.sum(), 300)),
            "exceptions": np.log(max(rate, 1e-4)),
            "pure groups": pure / (large.sum() + 1),
            "more pure groups than chance": np.arcsinh((pure - by_chance) / np.sqrt(by_chance + 1)),
            "uneven exceptions": np.log1p(min(scatter[large].sum() / (large.sum() + 1), 100)),
            "lone exceptions": exceptions[(self.counts == 1) | (value == RARE)].sum() / count,
            "exceptions at home elsewhere": exceptions[self.at_home[value] > 1].sum() / count,
            "usual values": len(np.unique(groups.usual[large])) / (large.sum() + 1),
        }

    @cached_property
    def _groups(self) -> "_Groups":
        number, value = np.divmod(self.pairs, self.sizes[-1])
        numbers, first, group, held = np.unique(number, True, True, True)
        counts = np.where(value == RARE, 1, self.counts)
        ranked = np.append(np.lexsort((value == RARE, -counts, group)), 0)
        top, second = ranked[first], ranked[first + 1]
        return _Groups(
            numbers, group, np.bincount(group, self.counts), value[top], counts[top], counts[second] * (held > 1)
        )


TIE = Schema(Tie, "keys dependent strength sizes pairs counts")


class _Groups(NamedTuple):
    numbers: np.ndarray
    of_pair: np.ndarray
    totals: np.ndarray
    usual: np.ndarray
    most: np.ndarray
    second: np.ndarray
    """The counts of each group's usual value, and of the runner-up."""


def group_of(keys: list[np.ndarray], sizes: list[int]) -> np.ndarray:
    """A number for each row's keys, or -1 where one of them is missing or doesn't repeat."""
    return combined([np.where(key > RARE, key, MISSING) for key in keys], sizes)
