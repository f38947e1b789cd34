"""Finds rows that lie inside the data's bounds, but where there are no others."""

import numpy as np

from unsmudge.models.outliers.geometry import squared_distances, whitened, whitening
from unsmudge.models.outliers.row_model import State, by_chunks

_MOST_ROWS, _NEIGHBOURS, _WIDER = 1024, 10, 15
_RIDGE = 0.05


def fit_neighbourhood(x: np.ndarray, axes: int, rng: np.random.Generator) -> State:
    """From rows in random order. None is trimmed: a small group is less odd than a row on its own."""
    # A rare flag or an all but constant column keeps the small spread that it has.
    state: State = {"centre": x.mean(axis=0), "unit": np.maximum(x.std(axis=0), 1)}
    centred = (x - state["centre"]) / state["unit"]
    state |= whitening(centred, axes, _RIDGE, rng)
    state["rows"] = whitened(state, centred[:_MOST_ROWS]).astype(np.float32)
    state["damped"] = _damped(x[:_MOST_ROWS])
    gaps = by_chunks(lambda chunk: _nearest(state["rows"], chunk, _NEIGHBOURS)[0], state["rows"])
    # The floor keeps a heap of identical rows from making any row beside it infinitely lonely.
    return state | {"gaps": gaps, "least_gap": 0.1 * float(np.median(gaps)) + 1e-3}


def gap_and_loneliness(state: State, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean distance to the nearest rows, and how many times their own gaps that is (Breunig et al., "LOF")."""
    gap, nearest = _nearest(state["rows"], whitened(state, (x - state["centre"]) / state["unit"]), _NEIGHBOURS)
    return gap, (gap + state["least_gap"]) / (state["gaps"][nearest].mean(axis=1) + state["least_gap"])


def sparseness(state: State, x: np.ndarray) -> np.ndarray:
    """The mean distance to the nearest rows with long tails drawn in, so that no one skewed column decides it."""
    return _nearest(state["damped"], _damped(x), _WIDER)[0]


def _damped(x: np.ndarray) -> np.ndarray:
    return np.arcsinh(x).astype(np.float32)


def _nearest(stored: np.ndarray, x: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    squares, count = squared_distances(x.astype(np.float32), stored), min(most, len(stored) // 3)
    # A stored row is no neighbour of itself, so that it scores like a new one.
    closest = np.arange(len(x)), squares.argmin(axis=1)
    squares[closest] = np.where(squares[closest] < 1e-8, np.inf, squares[closest])
    nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
    return np.sqrt(np.take_along_axis(squares, nearest, axis=1)).mean(axis=1, dtype=float), nearest
