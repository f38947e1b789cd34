"""One pass over a table that keeps all that fitting needs, in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from unsmudge.columns.infer import tally
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import LONGEST_CELL, Chunk, Source
from unsmudge.progress import track
from unsmudge.tables.vocabulary import MOST_VALUES

MOST_ROWS = 250_000
MOST_CELLS = 4_000_000
MOST_TALLIED = 2_000_000


@dataclass(frozen=True)
class Sample:
    text: pl.DataFrame
    """A uniform sample of the rows, in their own order, with the last row and those asked for."""
    rows: np.ndarray
    total: int
    tallies: list[pl.DataFrame | None]
    """Each column's values counted over the whole table, or None where it has too many."""


def draw_sample(
    source: Source,
    positions: list[int],
    always: np.ndarray,
    rng: np.random.Generator,
    mapped: Callable[[list[pl.Series]], list[pl.Series]] = list,
    tallied: bool = True,
) -> Sample:
    """Give every row a random ticket, and keep the lowest. The columns are taken as they are once `mapped`."""
    size = max(min(MOST_ROWS, MOST_CELLS // len(positions)), 2_000)
    most_values = min(MOST_VALUES, MOST_TALLIED // len(positions))
    kept, total = _Lowest(size), 0
    tallies: list[pl.DataFrame | None] = [tally(pl.Series([], dtype=pl.String)) if tallied else None] * len(positions)
    for chunk in track(source.chunks(), "Reading", source.expected_chunks):
        _refuse_long_cells(source, chunk)
        text = pl.DataFrame(mapped(chunk.text[:, positions].get_columns()))
        numbers = chunk.start + np.arange(len(text))
        total += len(text)
        drawn = np.where(np.isin(numbers, always), -1, rng.random(len(text)))
        kept.add(text, numbers, drawn)
        tallies = [_added(so_far, column, most_values) for so_far, column in zip(tallies, text, strict=True)]
    ranked = [None if one is None else one.sort(["count", "text"], descending=[True, False]) for one in tallies]
    return Sample(*kept.drawn()[:2], total, ranked)


class _Lowest:
    """The rows with the lowest tickets so far, and the last row."""

    def __init__(self, size: int) -> None:
        self._size, self._limit = size, np.inf
        self._parts: list[tuple[pl.DataFrame, np.ndarray, np.ndarray]] = []

    def add(self, text: pl.DataFrame, rows: np.ndarray, tickets: np.ndarray) -> None:
        self._parts.append(_taken((text, rows, tickets), tickets <= self._limit))
        # Thinning copies all that is kept, so it waits until there is much to drop.
        if sum(len(part[1]) for part in self._parts) > 1.5 * self._size:
            self._parts = [self.drawn()]

    def drawn(self) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
        if not self._parts:
            return pl.DataFrame(), np.empty(0, int), np.empty(0)
        texts, rows, tickets = zip(*self._parts, strict=True)
        whole = pl.concat(texts), np.concatenate(rows), np.concatenate(tickets)
        if len(whole[2]) > self._size:
            self._limit = np.partition(whole[2], self._size - 1)[self._size - 1]
        return _taken(whole, whole[2] <= self._limit)


def _taken(
    part: tuple[pl.DataFrame, np.ndarray, np.ndarray], chosen: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    chosen[-1:] = True
    if chosen.all():
        return part
    # Gathered strings still point into their chunk's buffers; copying them lets the chunk go.
    return part[0].filter(chosen).select(pl.all() + ""), part[1][chosen], part[2][chosen]


def _added(so_far: pl.DataFrame | None, text: pl.Series, most_values: int) -> pl.DataFrame | None:
    if so_far is None:
        return None
    counted = pl.concat([so_far, tally(text)]).group_by("text").sum()
    return counted if len(counted) <= most_values else None


def _refuse_long_cells(source: Source, chunk: Chunk) -> None:
    if chunk.text.estimated_size() <= LONGEST_CELL:
        return
    longest = chunk.text.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
    for name, column, size in zip(source.names, chunk.text, longest, strict=True):
        if size > LONGEST_CELL and (long := column.str.len_chars() > LONGEST_CELL).any():
            row = chunk.start + long.arg_true()[0]
            raise UnsmudgeError(
                f"{source.label}, row {row}: {name!r} is longer than the limit of {LONGEST_CELL:,} characters."
            )
