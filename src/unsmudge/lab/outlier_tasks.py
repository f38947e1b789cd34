"""Builds sets with known outlying rows out of ordinary tables, for designing and measuring the score of rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.mixture import GaussianMixture

Rng = np.random.Generator

LABEL = "label"
"""The column with the classes, if a table has any."""
MOST_ROWS, _FEWEST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 2000, 80, 300, 15


class Task(NamedTuple):
    x: np.ndarray
    is_outlier: np.ndarray


def build(table: pl.DataFrame, kind: str, rng: Rng) -> Task | None:
    """A random task of one of the `KINDS`, or None if this table doesn't give one."""
    table = table.sample(fraction=1, shuffle=True, seed=int(rng.integers(2**31))).head(5 * MOST_ROWS)
    share = float(np.exp(rng.uniform(np.log(0.01), np.log(0.35 if kind in ("class", "classes") else 0.12))))
    if kind in ("class", "classes"):
        parts = _by_class(table, kind == "classes", rng)
    elif (x := _numbers(table.drop(LABEL, strict=False), False)).shape[1] >= 3:
        parts = x[:MOST_ROWS], _GENERATED[kind](x[:MOST_ROWS], max(int(share * min(len(x), MOST_ROWS)), 8), rng)
    else:
        parts = None
    if parts is None:
        return None
    usual = parts[0][:MOST_ROWS]
    outliers = parts[1][: max(int(len(usual) * share / (1 - share)), 8)]
    if len(usual) < _FEWEST_ROWS or len(outliers) < 8 or usual.shape[1] < 3:
        return None
    order = rng.permutation(len(usual) + len(outliers))
    return Task(np.vstack([usual, outliers])[order], order >= len(usual))


def _numbers(table: pl.DataFrame, with_categories: bool) -> np.ndarray:
    """Gaps get their column's median, and a category an indicator for each value."""
    columns = [np.empty((len(table), 0))]
    for column in table:
        if column.dtype.is_numeric() and column.n_unique() > 1 and column.null_count() < 0.3 * len(table):
            if not (column.dtype.is_integer() and column.n_unique() > 0.98 * len(table)):  # an identifier
                columns.append(column.cast(pl.Float64).fill_null(column.median()).to_numpy()[:, None])
        elif with_categories and 1 < column.n_unique() <= _MOST_CLASSES:
            columns.append(column.to_dummies(drop_first=column.n_unique() == 2).to_numpy())
    return np.hstack(columns)[:, :_MOST_COLUMNS]


def _by_class(table: pl.DataFrame, many: bool, rng: Rng) -> tuple[np.ndarray, np.ndarray] | None:
    """A large class against the others or, with `many`, most classes against one."""
    if LABEL not in table.columns:
        return None
    classes = table[LABEL].cast(pl.String).fill_null("").to_numpy()
    names, counts = np.unique(classes, return_counts=True)
    if len(names) < 2 + many:
        return None
    if many:
        is_usual = classes != rng.choice(names[names != names[counts.argmax()]])
    else:
        is_usual = classes == rng.choice(names, p=counts**2 / (counts**2).sum())
    x = _numbers(table.drop(LABEL), _numbers(table, False).shape[1] < 4 or rng.random() < 0.25)
    return x[is_usual], x[~is_usual]


def _local(x: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    """From the data's own clusters, with their covariances widened (Han et al., "ADBench")."""
    centre, spread = x.mean(axis=0), x.std(axis=0) + 1e-9
    mixture = GaussianMixture(int(rng.integers(2, 9)), reg_covar=1e-4, max_iter=20, tol=0.1, random_state=0)
    mixture.fit((x - centre) / spread)
    points, clusters = mixture.sample(count)
    widened = mixture.means_[clusters] + (points - mixture.means_[clusters]) * rng.uniform(1.3, 2.2)
    return _as_written(x, rng.permutation(widened) * spread + centre)


def _global(x: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    """Real rows, with a few values drawn evenly from their columns' whole range."""
    rows = x[rng.integers(len(x), size=count)]
    hit = rng.random(rows.shape).argsort(axis=1) < rng.integers(1, x.shape[1] // 3 + 2)
    return np.where(hit, _as_written(x, rng.uniform(x.min(axis=0), x.max(axis=0), rows.shape)), rows)


def _dependency(x: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    """Each is part one real row and part another."""
    pairs: np.ndarray = x[rng.integers(len(x), size=(2, count))]
    return np.where(np.argsort(rng.random(pairs[0].shape), axis=1) < x.shape[1] // 2, pairs[0], pairs[1])


def _clustered(x: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    """The neighbours of one row, all moved the same way."""
    spread = x.std(axis=0) + 1e-9
    nearest = np.square((x - x[rng.integers(len(x))]) / spread).sum(axis=1).argsort()[: 3 * count]
    moved = np.argsort(rng.random(x.shape[1])) < max(x.shape[1] // 3, 1)
    return _as_written(x, x[rng.permutation(nearest)] + moved * rng.normal(0, rng.uniform(1, 3), x.shape[1]) * spread)


def _as_written(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whole where the column is, and not negative where it never is, so that their form doesn't give them away."""
    rows = np.where((x == x.round()).all(axis=0), rows.round(), rows)
    return np.where(x.min(axis=0) >= 0, rows.clip(0), rows)


_GENERATED: dict[str, Callable[[np.ndarray, int, Rng], np.ndarray]] = {
    "local": _local,
    "global": _global,
    "dependency": _dependency,
    "clustered": _clustered,
}
KINDS = ("class", "classes", *_GENERATED)
