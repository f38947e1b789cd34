"""A chunk of rows, read in the light of what each cell's own text gives away."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from unsmudge.columns.base import Column, places_among
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.vocabulary import Vocabulary


@dataclass(frozen=True)
class Rows:
    vocabularies: Sequence[Vocabulary]
    text: Sequence[pl.Series]
    settled: Sequence[pl.Series]
    """`text` with each plain slip undone, and null where a cell is wrong in a way that can't be undone."""
    every_cell: bool = False
    """Whether a replacement is asked for even for cells that look right."""
    _keys: dict[int, pl.Series] = field(init=False, default_factory=dict)
    _values: dict[int, np.ndarray] = field(init=False, default_factory=dict)
    _distinct: dict[int, tuple[pl.Series, np.ndarray]] = field(init=False, default_factory=dict)

    @cached_property
    def columns(self) -> list[Column]:
        return [vocabulary.column for vocabulary in self.vocabularies]

    @property
    def count(self) -> int:
        return len(self.text[0])

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, len(self.text)

    def distinct(self, position: int) -> tuple[pl.Series, np.ndarray]:
        """A column's distinct texts that aren't missing, and each cell's place among them, or -1."""
        if position not in self._distinct:
            texts = self.text[position].unique(maintain_order=True)
            if (missing := self.columns[position].is_missing(texts)).any():
                texts = texts.filter(~missing)
            self._distinct[position] = texts, places_among(self.text[position], texts)
        return self._distinct[position]

    def keys(self, position: int) -> pl.Series:
        if position not in self._keys:
            self._keys[position] = self.columns[position].keys(self.settled[position])
        return self._keys[position]

    def values(self, position: int) -> np.ndarray:
        if position not in self._values:
            column = self.columns[position]
            assert isinstance(column, Quantity)
            self._values[position] = column.read(self.settled[position])
        return self._values[position]

    def doubtful(self, position: int) -> np.ndarray:
        """Which cells' text is itself suspect."""
        return self.text[position].ne_missing(self.settled[position]).to_numpy()

    def missing(self, position: int) -> np.ndarray:
        return self.columns[position].is_missing(self.text[position]).to_numpy()
