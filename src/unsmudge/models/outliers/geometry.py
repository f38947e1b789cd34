"""Distances and principal axes, in NumPy: they need no gradients, so they need no compiling either."""

from typing import Any

import numpy as np


def squared_distances(x: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(rows, reference rows), worked out in double precision and kept in single."""
    reference = reference.astype(np.float64)
    # Shrinking the lengths a little makes a row's distance to its duplicate exactly 0, however the product rounds.
    shrink = 1 - 1e-12
    squares = x @ (-2 * reference.T)
    squares += shrink * np.square(x, dtype=np.float64).sum(axis=1, keepdims=True)
    squares += shrink * np.einsum("ij,ij->i", reference, reference)
    return np.maximum(squares, 0, dtype=np.float32)


def distance_to_nearest(x: np.ndarray, reference: np.ndarray, draws: int, but_itself: bool = False) -> np.ndarray:
    """Each row's expected distance to the nearest of about `draws` rows picked at random from `reference`.

    Few draws rarely hit a small cluster, so its members can't vouch for each other (Sugiyama and Borgwardt, "Rapid
    Distance-Based Outlier Detection via Sampling"). If each reference row is picked with chance p, the k-th nearest is
    the nearest one picked with chance p (1 - p)^(k - 1), so nothing has to be drawn.

    `but_itself` passes over one reference row that equals the row, so that those rows score like any others.
    """
    return expected_nearest(squared_distances(x, reference), draws, but_itself)


def expected_nearest(squares: np.ndarray, draws: int, but_itself: bool = False) -> np.ndarray:
    """`distance_to_nearest`, from the `squared_distances`."""
    picked = min(draws / squares.shape[1], 0.5)
    chance = (1 - picked) ** np.arange(squares.shape[1] - but_itself)
    chance = chance[chance > 1e-4]
    nearest = np.sqrt(np.sort(squares, axis=1)[:, : len(chance) + but_itself])
    if but_itself:
        nearest = np.where(nearest[:, :1] == 0, nearest[:, 1:], nearest[:, :-1])
    return (nearest * (chance / chance.sum())).sum(axis=1)


def principal_axes(centred: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Up to `most` axes (as rows), the variance along each, and the mean variance in the directions left over."""
    from sklearn.utils.extmath import randomized_svd  # it takes a second, and pictures do without it

    centred = centred.astype(np.float32)
    rows, columns = centred.shape
    # Axes beyond half the rows describe the sample, and would leave no variance for the other directions.
    count = min(most, columns, max(rows // 2, 1))
    _, singular, axes = randomized_svd(centred, count, n_iter=2, flip_sign=False, random_state=rng.integers(2**31))
    variances = singular**2 / rows
    left_over = max(float(np.square(centred, dtype=np.float64).sum() / rows - variances.sum()), 0.0)
    return axes, variances, left_over / (columns - count) if count < columns else float(variances[-1])


def whitening(centred: np.ndarray, most_axes: int, ridge: float, rng: np.random.Generator) -> dict[str, Any]:
    """What `whitened` needs. `ridge` is added to the variance in every direction."""
    axes, variances, rest = principal_axes(centred, most_axes, rng)
    return {"axes": axes, "stretch": (variances + ridge) ** -0.5, "stretch_of_rest": (rest + ridge) ** -0.5}


def whitened(state: dict[str, Any], x: np.ndarray) -> np.ndarray:
    """`x` with the correlations taken out, rotated back so that each value still belongs to its column."""
    axes, rest = state["axes"], state["stretch_of_rest"]
    return x * rest + ((x @ axes.T) * (state["stretch"] - rest)) @ axes
