"""Measures each cell against the rows that share a value with its row, however loosely the two columns are tied.

A dependency is found only where it nearly always holds. These ties still show when a third of a column is wrong, and
where just one value decides another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from unsmudge.schema import PAIRS, Schema, each
from unsmudge.tables.claims import Claims, Measured, about, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

MOST_ROWS = 30_000
SEARCH_ROWS = 3_000
MOST_KEYS = 100
TIES = 3
LEAST_STRENGTH = 0.15
MISSING, RARE = -1, 0


class Company(NamedTuple):
    """For each row: the other rows in its group, and how many of those have its value and the likeliest other."""

    others: np.ndarray
    own: np.ndarray
    rival: np.ndarray

    @property
    def against(self) -> np.ndarray:
        return (self.rival - self.own).clip(0) / (self.others + 1)


@dataclass(frozen=True)
class Tie:
    key: int
    dependent: int
    strength: float
    """How much of the disagreement between any two rows is gone between two that share the key."""
    size: int
    pairs: np.ndarray
    """Sorted: each key's code times `size`, plus a code of the dependent that is seen with it."""
    counts: np.ndarray

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each key's code: its rows, its commonest value, and the counts of that and of the runner-up."""
        group, value = np.divmod(self.pairs, self.size)
        counts = np.where(value == RARE, 1, self.counts)
        ranked, width = np.lexsort((value == RARE, -counts, group)), group.max() + 2
        first = np.searchsorted(group[ranked], np.arange(width))
        top, second = (np.append(ranked, [0, 0])[first + turn] for turn in (0, 1))
        held = np.bincount(group, minlength=width)
        return np.bincount(group, self.counts, width), value[top], counts[top] * (held > 0), counts[second] * (held > 1)

    def company(self, keys: np.ndarray, values: np.ndarray) -> Company:
        totals, usual, most, next_most = self._groups
        group, pair = np.where(values == MISSING, -1, keys.clip(max=len(totals) - 1)), keys * self.size + values
        at = np.searchsorted(self.pairs, pair).clip(max=len(self.pairs) - 1)
        seen = (self.pairs[at] == pair) & (group > RARE)
        own = np.where(seen & (values != RARE), self.counts[at] - 1, 0)
        return Company(totals[group] - seen, own, np.where(usual[group] == values, next_most[group], most[group]))

    def usual(self, keys: np.ndarray) -> np.ndarray:
        return self._groups[1][keys.clip(max=len(self._groups[1]) - 1)]


@dataclass(frozen=True)
class Groups(Evidence):
    name = "groups"
    values: dict[int, list[str]]
    """For each tied column, the values that repeat. Their codes count from 1."""
    ties: list[Tie]
    """For each dependent, the strongest first."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows, stride, values = lesson.rows, -(-lesson.rows.count // MOST_ROWS), {}
        for position in range(len(rows.text)) if lesson.assisted else ():
            texts, where = rows.distinct(position)
            repeats = np.bincount(where[::stride] + 1, minlength=len(texts) + 1)[1:] > 1
            if len(texts) > 1 and repeats.any():
                values[position] = texts.filter(repeats).sort().to_list()
        codes = {position: _codes(rows, position, known)[::stride] for position, known in values.items()}
        ties = []
        for key, dependent, strength in _strongest(codes) if len(codes) > 1 else ():
            size, usable = len(values[dependent]) + 1, (codes[key] > RARE) & (codes[dependent] != MISSING)
            pairs, counts = np.unique((codes[key] * size + codes[dependent])[usable], return_counts=True)
            ties.append(Tie(key, dependent, strength, size, pairs, counts.astype(np.int32)))
        tied = sorted({position for tie in ties for position in (tie.key, tie.dependent)})
        return cls({position: values[position] for position in tied}, ties) if ties else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        codes = {position: _codes(rows, position, known) for position, known in self.values.items()}
        against, support = np.zeros((2, len(rows.text), rows.count), np.float32)
        odd = np.zeros(against.shape, bool)
        for tie in self.ties:
            company = tie.company(codes[tie.key], codes[tie.dependent])
            clash, agreement = tie.strength * company.against, tie.strength * company.own / (company.others + 1)
            for position in (tie.key, tie.dependent):
                against[position] += clash
                support[position] += agreement
            odd[tie.key] |= clash > 0.35
            odd[tie.dependent] |= (clash > 0.2) | ((company.own < 0.01 * company.others) & (company.against > 0.7))
        measurer = partial(self._measured, codes, against, support, odd)
        return Claims(measurers=[measurer], estimators=[partial(self._estimates, rows, codes)])

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Groups":
        return _SCHEMA.load(state)

    def _measured(
        self, codes: dict[int, np.ndarray], against: np.ndarray, support: np.ndarray, odd: np.ndarray, position: int
    ) -> Measured:
        def at(chosen: np.ndarray) -> dict[str, Any]:
            measured = {
                "ties against": np.log1p(against[position, chosen]),
                "ties for": np.log1p(support[position, chosen]),
            }
            keyed = sorted((tie for tie in self.ties if tie.key == position), key=lambda tie: -tie.strength)[:2]
            for role, ties in (("key", [tie for tie in self.ties if tie.dependent == position]), ("dependent", keyed)):
                for rank, tie in enumerate(ties, start=1):
                    others, own, rival = tie.company(codes[tie.key][chosen], codes[tie.dependent][chosen])
                    other = tie.key if role == "key" else tie.dependent
                    measured |= {
                        f"{role} {rank} strength": tie.strength,
                        f"{role} {rank} group": np.log1p(others.clip(max=3_000)),
                        f"{role} {rank} agreeing": np.log1p(own.clip(max=3_000)),
                        f"{role} {rank} own share": own / (others + 1),
                        f"{role} {rank} rival share": rival / (others + 1),
                        f"{role} {rank} ties against": np.log1p(against[other, chosen]),
                        f"{role} {rank} ties for": np.log1p(support[other, chosen]),
                    }
            return measured

        return Measured(odd[position], at)

    def _estimates(
        self, rows: Rows, codes: dict[int, np.ndarray], wanted: np.ndarray, doubt: np.ndarray
    ) -> pl.DataFrame:
        parts, names = [], [column.name for column in rows.columns]
        for tie in self.ties:
            chosen = np.flatnonzero((doubt[:, [tie.key, tie.dependent]] >= 0.5).any(1))
            company, usual = (
                tie.company(codes[tie.key][chosen], codes[tie.dependent][chosen]),
                tie.usual(codes[tie.key][chosen]),
            )
            clear = (company.against > 0.3) & (usual != RARE)
            chosen, others, rival = chosen[clear], company.others[clear].astype(int), company.rival[clear]
            suggestion = pl.Series([self.values[tie.dependent][code - 1] for code in usual[clear]], dtype=pl.String)
            counts = pl.Series(
                [f"{some:,} of {every:,}" for some, every in zip(rival, others, strict=True)], dtype=pl.String
            )
            why = (
                counts
                + f" other rows with {names[tie.key]} "
                + rows.text[tie.key].gather(chosen)
                + " say "
                + suggestion
            )
            # A key that all but fixes the value knows better than a network does.
            odds = np.where((tie.strength > 0.8) & (rival > 0.8 * others), 1e12, 0.1) * tie.strength * rival / others
            parts.append(about(chosen, tie.dependent, suggestion, odds, "dependency", why))
            mismatch = (
                f"does not go with {names[tie.dependent]} " + rows.text[tie.dependent].gather(chosen) + ": " + why
            )
            parts.append(about(chosen, tie.key, None, 0.02, "dependency", mismatch))
        found = gathered(parts)
        return found.filter(doubt[found["row"], found["position"]] >= 0.5)


_SCHEMA = Schema(
    Groups, "values ties", values=PAIRS, ties=each(Schema(Tie, "key dependent strength size pairs counts"))
)


def _codes(rows: Rows, position: int, known: list[str]) -> np.ndarray:
    texts, where = rows.distinct(position)
    places = texts.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64) + 1
    return np.append(places.fill_null(RARE), MISSING)[where]


def _strongest(codes: dict[int, np.ndarray]) -> list[tuple[int, int, float]]:
    """For each column, the keys that say most about it, each with its strength."""
    positions, matrix = list(codes), np.column_stack(list(codes.values()))
    matrix = matrix[np.random.default_rng(0).permutation(len(matrix))[:SEARCH_ROWS]]

    def agreement(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        compared = ((one != MISSING) & (other != MISSING)).sum(0)
        return ((one == other) & (one > RARE)).sum(0) / np.maximum(compared, 1), compared

    by_chance, (strength, worth) = agreement(matrix[1:], matrix[:-1])[0], np.zeros((2, len(positions), len(positions)))
    for key in range(0, len(positions), -(-len(positions) // MOST_KEYS)):
        order = np.argsort(matrix[:, key], kind="stable")
        same = np.flatnonzero((np.diff(matrix[order, key]) == 0) & (matrix[order[1:], key] > RARE))
        agreeing, compared = agreement(matrix[order[same]], matrix[order[same + 1]])
        strength[key] = (agreeing - by_chance) / (1.001 - by_chance) * (np.arange(len(positions)) != key)
        worth[key] = strength[key] * compared / (compared + 5) * (compared / len(matrix)) ** 0.15
    return [
        (positions[key], positions[at], float(strength[key, at]))
        for at in range(len(positions))
        for key in np.argsort(-worth[:, at], kind="stable")[:TIES]
        if worth[key, at] >= LEAST_STRENGTH
    ]
