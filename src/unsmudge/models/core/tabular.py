"""What every table model is given, and what it answers."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

WORTH_A_LOOK = 0.02
"""Below this probability, a model need not propose a replacement for a cell unless asked to."""


@dataclass(frozen=True)
class Layout:
    """The columns of a matrix of cells. A cell is a number or a category's code, and NaN where it is missing."""

    sizes: np.ndarray
    """Each column's number of categories, or 0 for a column of numbers."""
    steps: np.ndarray
    """The gap between neighbouring values that a column of numbers can hold."""
    ordered: np.ndarray
    """Whether a column's categories are coded in their natural order."""

    @property
    def numbers(self) -> np.ndarray:
        return np.flatnonzero(self.sizes == 0)

    @property
    def categories(self) -> np.ndarray:
        return np.flatnonzero(self.sizes > 0)


@dataclass(frozen=True)
class Verdict:
    """A model's view of some rows. Each array but `row_score` has the shape of their cells."""

    probability: np.ndarray
    """The chance that the cell is wrong."""
    row_score: np.ndarray
    """Minus the log of the chance that the row is clean, or the model's own score."""
    estimate: np.ndarray
    """The best replacement, were the cell wrong."""
    low: np.ndarray
    high: np.ndarray
    """For numbers, the range that holds nine in ten of the values of rows like this one."""

    @classmethod
    def blank(cls, probability: np.ndarray, row_score: np.ndarray) -> "Verdict":
        """A verdict whose replacements are yet to be filled in."""
        return cls(probability, row_score, *np.full((3, *probability.shape), np.nan))


class FittedTableModel(Protocol):
    """What a table model's `fit(cells, layout, rng, labels)` returns, and its `restore(layout, state)` too.

    `labels` has 1 for a row trusted to be dirty, 0 for one trusted to be clean, and NaN for the rest.
    """

    def judge(self, cells: np.ndarray, wanted: np.ndarray | None = None) -> Verdict:
        """Replacements are proposed for the cells that look wrong, and for those marked in `wanted`."""

    def embed(self, cells: np.ndarray) -> np.ndarray: ...

    def state(self) -> dict[str, Any]: ...
