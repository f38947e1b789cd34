"""A cheap first look at each row, which spares most of them the cell-by-cell one.

It hides a third of the cells at a time. Columns that tell on each other go in different thirds.
"""

import numpy as np

from unsmudge.models.core.tabular import Layout

GROUPS = 3
LEAST_COLUMNS = 8
LEAST_ROWS = 2_000
"""A model that learned from fewer rows is small and quick, so another graph to compile would not pay."""
MOST_COMPARED = 300
"""In wider tables the columns are dealt out in turn, which at least parts neighbours."""
BINS = 12


def column_groups(cells: np.ndarray, layout: Layout) -> np.ndarray | None:
    """Each column's group, or None where a first look would not pay."""
    rows, columns = cells.shape
    if rows < LEAST_ROWS or columns < LEAST_COLUMNS:
        return None
    if columns > MOST_COMPARED:
        return np.arange(columns) % GROUPS
    ties, groups = _association(cells[:LEAST_ROWS], layout) ** 2, np.full(columns, -1)
    for column in np.argsort(-ties.max(1), kind="stable"):
        members = groups == np.arange(GROUPS)[:, None]
        is_full = members.sum(1) >= columns / GROUPS
        groups[column] = np.where(is_full, np.inf, members @ (ties[column] + 1e-9)).argmin()
    return groups


def _association(cells: np.ndarray, layout: Layout) -> np.ndarray:
    """The square of Cramér's V for each pair of columns, and 0 for a column with itself."""
    rows, columns = cells.shape
    bins = np.column_stack([_binned(*each) for each in zip(cells.T, layout.sizes, strict=True)])
    held = np.eye(BINS, dtype=np.float32)[bins]
    shares = held.mean(0)
    scaled = ((held - shares) / np.sqrt(shares + 5 / rows)).reshape(rows, -1)
    contingency = np.square(scaled.T @ scaled / rows).reshape(columns, BINS, columns, BINS).sum((1, 3))
    freedom = np.maximum((shares > 0).sum(1) - 1, 1)
    return contingency / np.minimum(freedom, freedom[:, None]) * (1 - np.eye(columns))


def _binned(values: np.ndarray, size: int) -> np.ndarray:
    """Numbers by quantile, and categories by how common they are."""
    if size:
        codes = np.nan_to_num(values, nan=size).astype(int)
        return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes].clip(max=BINS - 1)
    return np.searchsorted(np.sort(values)[:: -(-len(values) // BINS)][1:], values)
