"""Blame among rival cells: where some cells contradict each other, any one of them could be the wrong one."""

import numpy as np


def share_blame(chance: np.ndarray | float, weight: np.ndarray | float, total: np.ndarray) -> np.ndarray:
    """The chance that a cell is wrong, given the `chance` that it or a rival is.

    `weight` is how well its being wrong explains the row, and `total` is the sum of that over it and its rivals.
    """
    return chance * weight / np.maximum(total, 1e-300)
