"""Counts and searches many texts at once, through hashes. These are stored, so they must be the same on any machine."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from unsmudge.schema import Schema
from unsmudge.tables.codes import find
from unsmudge.tables.slips import slips_in_each

LONGEST = 48
"""Of a longer text, only the start is looked into."""
_BASE = 0x9E3779B97F4A7C15
_POWERS = np.array([pow(_BASE, power + 1, 1 << 64) for power in range(LONGEST + 2)], np.uint64)


def code_points(texts: pl.Series) -> np.ndarray:
    """(texts, characters), padded with 0."""
    characters = np.array([*texts.str.head(LONGEST).to_list(), " "], str)
    return characters.view(np.uint32).reshape(len(characters), -1)[:-1]


def hash_of_rows(points: np.ndarray) -> np.ndarray:
    """Over the last axis. Padding adds nothing."""
    return ((points * _POWERS[: points.shape[-1]]).sum(-1) >> np.uint64(32)).astype(np.uint32)


def hash_of_each(texts: pl.Series) -> np.ndarray:
    return np.fromiter((zlib.crc32(text.encode()) for text in texts.to_list()), np.uint32, len(texts))


def runs_in(points: np.ndarray, sizes: Sequence[int] = (1, 2, 3)) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size: whose each run of that many characters is, and its hash. A text's two ends count in runs."""
    lengths, padded = (points > 0).sum(1, keepdims=True), np.pad(points, ((0, 0), (2, 1)))
    for size in sizes:
        owners, places = np.nonzero(np.arange(points.shape[1] + 1) < lengths + (size > 1))
        yield owners, hash_of_rows(padded[owners[:, None], places[:, None] + np.arange(3 - size, 3)])


@dataclass(frozen=True)
class Counts:
    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, weights: np.ndarray) -> Self:
        distinct, where = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(where, weights, len(distinct)).astype(np.int32))

    def __getitem__(self, keys: np.ndarray) -> np.ndarray:
        return np.append(self.counts, 0)[find(self.keys, keys)]


COUNTS = Schema(Counts, "keys counts")


class NearTexts:
    """Finds a text one slip from another. Two such texts become equal when each loses at most one character."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts = texts
        owners, keys = _deletions(texts)
        order = np.argsort(keys, kind="stable")
        self._keys, self._owners = keys[order], owners[order]

    def near(self, queries: pl.Series, most: int = 4) -> tuple[np.ndarray, np.ndarray]:
        """The places of queries and of texts that are one slip apart. Each lost character gives at most `most`."""
        asking, keys = _deletions(queries if len(self._keys) else queries.clear())
        at = (np.searchsorted(self._keys, keys)[:, None] + np.arange(most)).clip(max=len(self._keys) - 1)
        hit, turn = np.nonzero(self._keys[at] == keys[:, None])
        asking, owners = asking[hit], self._owners[at[hit, turn]]
        near = slips_in_each(queries.gather(asking), self.texts.gather(owners)) == 1
        return asking[near], owners[near]

    def first_near(self, queries: pl.Series) -> np.ndarray:
        """For each query, the place of the earliest other text that is one slip from it, or -1."""
        found = np.full(len(queries), len(self.texts))
        np.minimum.at(found, *self.near(queries))
        return np.where(found < len(self.texts), found, -1)


def _deletions(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of each text whole and without each of its characters, and whose each is."""
    points = np.pad(code_points(texts), ((0, 0), (0, 1)))
    width = points.shape[1]
    before = np.cumsum(points * _POWERS[:width], 1) - points * _POWERS[:width]
    shifted = np.pad(points[:, 1:], ((0, 0), (0, 1))) * _POWERS[:width]
    keys = before + np.cumsum(shifted[:, ::-1], 1)[:, ::-1]
    owners, places = np.nonzero(np.arange(width) <= (points > 0).sum(1, keepdims=True))
    return owners, keys[owners, places]
