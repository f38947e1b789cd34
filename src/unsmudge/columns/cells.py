"""A chunk of rows, read in the light of what each cell's own text gives away."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.quantity import Quantity


class Cells:
    """`settled` is `text` with each plain slip undone, and null where a cell is wrong in a way that can't be undone.

    Only a cell's own text goes into settling it. Repairs that rest on other cells would snowball if fed back.
    """

    def __init__(self, columns: Sequence[Column], text: Sequence[pl.Series], settled: Sequence[pl.Series]) -> None:
        self.columns, self.text, self.settled = columns, text, settled
        self.rows = len(text[0])
        self._keys: dict[int, pl.Series] = {}
        self._values: dict[int, np.ndarray] = {}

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
