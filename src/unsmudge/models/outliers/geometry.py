"""Distances and principal axes, in NumPy: they need no gradients, so they need no compiling either."""

import numpy as np


def distance_to_nearest(x: np.ndarray, reference: np.ndarray, draws: int, but_itself: bool = False) -> np.ndarray:
    """Each row's expected distance to the nearest of about `draws` rows picked at random from `reference`.

    Few draws rarely hit a small cluster, so its members can't vouch for each other (Sugiyama and Borgwardt, "Rapid
    Distance-Based Outlier Detection via Sampling"). If each reference row is picked with chance p, the k-th nearest is
    the nearest one picked with chance p (1 - p)^(k - 1), so nothing has to be drawn.

    `but_itself` passes over one reference row that equals the row, so that those rows score like any others.
    """
    reference = reference.astype(np.float64)
    # Shrinking the lengths a little makes a row's distance to its duplicate exactly 0, however the product rounds.
    shrink = 1 - 1e-12
    squares = x @ reference.T
    squares *= -2
    squares += shrink * np.square(x, dtype=np.float64).sum(axis=1, keepdims=True)
    squares += shrink * np.einsum("ij,ij->i", reference, reference)
    picked = min(draws / len(reference), 0.5)
    chance = (1 - picked) ** np.arange(len(reference) - but_itself)
    chance = chance[chance > 1e-4]
    nearest = np.sqrt(np.maximum(np.sort(squares.astype(np.float32), axis=1)[:, : len(chance) + but_itself], 0))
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
