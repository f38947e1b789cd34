"""A chunk of rows, read in the light of what each cell's own text gives away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from unsmudge.columns.base import Column, places_among
from unsmudge.columns.encoding import modelled
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.vocabulary import Vocabulary

Reading = TypeVar("Reading")


class Distinct(NamedTuple):
    """A column's distinct texts, so that each is read once."""

    texts: pl.Series
    places: np.ndarray
    """Each cell's place among them, or -1."""

    @classmethod
    def of(cls, cells: pl.Series) -> "Distinct":
        texts = cells.unique(maintain_order=True) if len(cells) > 1 else cells
        texts = texts.drop_nulls() if texts.null_count() else texts
        return cls(texts, places_among(cells, texts))

    def spread(self, of_each: np.ndarray, otherwise: Any) -> np.ndarray:
        """From a value for each text to one for each cell."""
        return np.append(of_each, otherwise)[self.places]

    def without(self, unwanted: pl.Series) -> "Distinct":
        if not unwanted.any():
            return self
        kept = ~unwanted.to_numpy()
        return Distinct(self.texts.filter(kept), self.spread(np.where(kept, np.cumsum(kept) - 1, -1), -1))


@dataclass(frozen=True)
class Rows:
    vocabularies: Sequence[Vocabulary]
    text: Sequence[pl.Series]
    settled: Sequence[pl.Series]
    """`text` with each plain slip undone, and null where a cell is wrong in a way that can't be undone."""
    every_cell: bool = False
    """Whether a replacement is asked for even for cells that look right."""
    _readings: dict[tuple[str, int, int], tuple[pl.Series, Any]] = field(default_factory=dict, repr=False)
    """Shared with the rows that are made from these, most of whose columns are the same objects."""

    @cached_property
    def columns(self) -> list[Column]:
        return [vocabulary.column for vocabulary in self.vocabularies]

    @property
    def count(self) -> int:
        return len(self.text[0])

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, len(self.text)

    def written(self, position: int) -> Distinct:
        """All of a column's texts, with those that stand for a missing value."""
        return self._once("texts", position, self.text[position], Distinct.of)

    def distinct(self, position: int) -> Distinct:
        """A column's texts that aren't missing."""
        every, column = self.written(position), self.columns[position]
        return self._once("present", position, every.texts, lambda texts: every.without(column.is_missing(texts)))

    def keys(self, position: int) -> pl.Series:
        texts, places = self._settled(position)

        def of_each_cell(texts: pl.Series) -> pl.Series:
            return pl.concat([self.columns[position].keys(texts), texts.clear(1)])[places]

        return self._once("keys", position, texts, of_each_cell)

    def values(self, position: int) -> np.ndarray:
        column, settled = self.columns[position], self._settled(position)
        assert isinstance(column, Quantity)
        return self._once("values", position, settled.texts, lambda texts: settled.spread(column.read(texts), np.nan))

    def encoded(self) -> np.ndarray:
        """The settled cells as a model sees them."""
        seen = modelled(self.columns)
        cells = np.empty((self.count, len(seen)))
        for slot, position in enumerate(seen):
            if isinstance(column := self.columns[position], Quantity):
                cells[:, slot] = column.encode_values(self.values(position))
            else:
                cells[:, slot] = (settled := self._settled(position)).spread(column.encode(settled.texts), np.nan)
        return cells

    def doubtful(self, position: int) -> np.ndarray:
        """Which cells' text is itself suspect."""
        return self.text[position].ne_missing(self.settled[position]).to_numpy()

    def missing(self, position: int) -> np.ndarray:
        return self.distinct(position).places < 0

    def _settled(self, position: int) -> Distinct:
        return self._once("texts", position, self.settled[position], Distinct.of)

    def _once(self, name: str, position: int, text: pl.Series, read: Callable[[pl.Series], Reading]) -> Reading:
        if (key := (name, position, id(text))) not in self._readings:
            self._readings[key] = text, read(text)  # holding the text keeps its id from being used again
        return self._readings[key][1]
