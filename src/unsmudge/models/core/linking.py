"""Groups of linked items. Importing SciPy's graphs would take longer than a small job does."""

import numpy as np


def linked_groups(pairs: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` items, the number of its group. `pairs` is (2, links)."""
    first = np.arange(count)
    while (np.diff(ends := first[pairs], axis=0)).any():
        np.minimum.at(first, ends.max(0), ends.min(0))
        while ((further := first[first]) != first).any():
            first = further
    return np.unique(first, return_inverse=True)[1]
