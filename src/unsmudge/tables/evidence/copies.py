"""Measures values that repeat in a column whose others occur once, as a value pasted or filled down too far does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.base import places_among
from unsmudge.columns.quantity import numbers_in
from unsmudge.schema import Schema, keyed
from unsmudge.tables.claims import Claims, Measured, about, gathered
from unsmudge.tables.codes import next_in_group
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.hashes import hash_of_each
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

LEAST_DISTINCT = 0.35
"""The share of its cells that a column's distinct values must make up."""
MOST_COMPARED = 40


@dataclass(frozen=True)
class Repeats:
    """Those of one column."""

    values: list[str]
    counts: np.ndarray
    witness: int
    """The other column that best tells rows apart."""
    originals: np.ndarray
    """For each value, the hash of the witness in the row where it first stood."""
    kinship: np.ndarray
    """For each value, how alike its rows are in the other columns, beyond chance. True repeats have a reason."""
    crowding: np.ndarray
    """For each number, how much closer its neighbours are than is usual. Numbers repeat by chance where they crowd."""
    usual: dict[str, float]

    @classmethod
    def fit(cls, rows: Rows, position: int, witness: int, codes: np.ndarray) -> Self | None:
        """`codes` are (rows, columns), for the columns to compare."""
        texts, where = rows.distinct(position)
        first, counts = np.unique(np.append(where, -1), return_index=True, return_counts=True)[1:]
        first, counts = first[1:], counts[1:]
        if len(texts) < max(LEAST_DISTINCT * counts.sum(), 10) or not (repeated := counts > 1).any():
            return None
        one, other = next_in_group(where)
        shuffled = codes[np.random.default_rng(0).permutation(len(codes))]
        by_chance = (shuffled[1:] == shuffled[:-1]).mean(0)
        agreeing = ((codes[one] == codes[other]) - by_chance).sum(1) / ((1 - by_chance).sum() + 0.5)
        kinship = np.bincount(where[one], agreeing, len(texts))[repeated] / (counts[repeated] - 1)
        crowding = _crowding(numbers_in(rows.columns[position], texts))[repeated]
        usual = {
            "repeats": np.log(len(one) / counts.sum()),
            "repeated values": np.log(min(repeated.sum(), 300)),
            "usual repeat": np.log(counts[repeated].mean() - 1).clip(max=5),
            "usual kinship": kinship.mean(),
            "repeats next in line": (other - one == 1).mean(),
            "repeats far apart": np.log(np.median(other - one) / len(where)),
            "just two repeats": (counts == 2).sum() / repeated.sum(),
            "repeats where numbers crowd": crowding.mean(),
        }
        originals, usual = _hashes(rows, witness, first[repeated]), {name: float(one) for name, one in usual.items()}
        return cls(texts.filter(repeated).to_list(), counts[repeated], witness, originals, kinship, crowding, usual)

    def codes(self, rows: Rows, position: int) -> np.ndarray:
        texts, where = rows.distinct(position)
        return np.append(places_among(texts, self.values), -1)[where]


@dataclass(frozen=True)
class Copies(Evidence):
    name = "copies"
    columns: dict[int, Repeats]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows = lesson.measured_rows
        if not lesson.assisted or len(rows.text) < 2:
            return None
        varied = sorted(range(len(rows.text)), key=lambda at: -len(rows.distinct(at)[0]))
        compared = varied[:: -(-len(varied) // MOST_COMPARED)]
        codes, columns = np.column_stack([rows.distinct(at)[1].astype(np.int32) for at in compared]), {}
        for position in range(len(rows.text)):
            witness, others = varied[varied[0] == position], np.not_equal(compared, position)
            if repeats := Repeats.fit(rows, position, witness, codes[:, others]):
                columns[position] = repeats
        return cls(columns) if columns else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        return Claims(measurers={self.name: partial(self._measured, rows)}, estimators=[partial(self._estimates, rows)])

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Copies":
        return _SCHEMA.load(state)

    def _measured(self, rows: Rows, position: int) -> Measured | None:
        if (repeats := self.columns.get(position)) is None:
            return None
        codes = repeats.codes(rows, position)

        def at(chosen: np.ndarray) -> dict[str, Any]:
            own, repeated = codes[chosen], codes[chosen] >= 0
            is_first = np.zeros(len(chosen), bool)
            is_first[repeated] = _hashes(rows, repeats.witness, chosen[repeated]) == repeats.originals[own[repeated]]
            return repeats.usual | {
                "first of its value": is_first,
                "later of its value": repeated & ~is_first,
                "crowding": repeats.crowding[own] * repeated,
                "kinship": repeats.kinship[own] * repeated,
            }

        return Measured(codes >= 0, at)

    def _estimates(self, rows: Rows, wanted: np.ndarray, doubt: np.ndarray) -> pl.DataFrame:
        parts = []
        for position, repeats in self.columns.items():
            if (found := doubt[:, position] >= 0.5).any():
                codes = repeats.codes(rows, position)
                chosen = np.flatnonzero(found & (codes >= 0))
                why = [
                    f"{count:,} rows have this value, in a column where most values occur once"
                    for count in repeats.counts[codes[chosen]].tolist()
                ]
                parts.append(about(chosen, position, None, 1e4, "repeated", why))
        return gathered(parts)


_REPEATS = Schema(Repeats, "values counts witness originals kinship crowding usual")
_SCHEMA = Schema(Copies, "columns", columns=keyed(_REPEATS))


def _crowding(numbers: np.ndarray) -> np.ndarray:
    numbers = numbers.clip(-1e300, 1e300)
    if len(ordered := np.unique(numbers[~np.isnan(numbers)])) < 10:
        return np.zeros(len(numbers))
    at = np.searchsorted(ordered, numbers).clip(2, len(ordered) - 3)
    room = np.log(ordered[at + 2] - ordered[at - 2])
    return (np.median(room) - room).clip(-4, 4) * ~np.isnan(numbers)


def _hashes(rows: Rows, position: int, chosen: np.ndarray) -> np.ndarray:
    return hash_of_each(rows.text[position].gather(chosen).fill_null(""))
