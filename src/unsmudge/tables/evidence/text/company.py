"""Tells a rare true value from a repeated slip by the company that it keeps in other columns."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.tables.rows import Rows

NEARBY_COLUMNS = 25


class Company:
    def __init__(self, rows: Rows) -> None:
        self.rows, self._binned = rows, dict[int, np.ndarray]()

    def judge_of(self, position: int) -> Callable[[str, str], bool]:
        return partial(self._sets_apart, position)

    def _sets_apart(self, position: int, value: str, target: str) -> bool:
        """Whether the rows with a rare value are alike in another column, in a way that its lookalike's are not."""
        text = self.rows.text
        own, theirs = ((text[position] == one).arg_true().to_numpy() for one in (value, target))
        nearby = range(max(position - NEARBY_COLUMNS, 0), min(position + NEARBY_COLUMNS, len(text)))
        others = [at for at in nearby if at != position]
        for bins in map(self._bins, others) if len(own) > 1 else ():
            found, counts = np.unique(bins[own], return_counts=True)
            shared = found[counts.argmax()]
            if shared >= 0 and counts.max() >= 0.8 * len(own):
                beside = (bins[theirs] == shared).sum()
                by_chance = ((beside + 0.2) / (len(theirs) + 1)) ** (counts.max() - 0.5)
                # If nearly all other rows with that value hold the lookalike, it speaks for a typo, not against.
                if by_chance * len(others) < 0.02 and beside < 0.75 * ((bins == shared).sum() - counts.max()) + 2:
                    return True
        return False

    def _bins(self, position: int) -> np.ndarray:
        """A small number for each cell, equal for values that are alike; -1 where it is missing."""
        if position not in self._binned:
            column, text = self.rows.columns[position], self.rows.text[position]
            if isinstance(column, Quantity) and not column.levels:
                values = column.read(text)
                edges = np.nanquantile(values.clip(-1e300, 1e300), [0.2, 0.4, 0.6, 0.8])
                self._binned[position] = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
            else:
                self._binned[position] = column.keys(text).rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
        return self._binned[position]
