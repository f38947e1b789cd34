"""Fills each gap with what the rest of its row implies, so that a missing value doesn't make a row look odd."""

import numpy as np

from unsmudge.models.outliers.geometry import principal_axes

_FACTORS = 32
_ROUNDS = 8
_MOST_ROWS = 2000
_LEAST_NOISE = 0.01
_FARTHEST = 6.0


def fit_factors(x: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Probabilistic PCA of scaled rows with gaps: x = centre + loadings · factors + noise."""
    # Clipped, so that a few wild values don't claim the factors.
    x = x[rng.permutation(len(x))[:_MOST_ROWS]].clip(-_FARTHEST, _FARTHEST)
    complete = np.nan_to_num(x)
    for remaining in reversed(range(_ROUNDS if np.isnan(x).any() else 1)):
        centre = complete.mean(axis=0)
        axes, variances, rest = principal_axes(complete - centre, _FACTORS, rng)
        noise = max(rest, _LEAST_NOISE)
        loadings = axes.T * np.sqrt(np.maximum(variances - noise, 0))
        factors = {"centre": centre, "loadings": np.ascontiguousarray(loadings, np.float64), "noise": np.array(noise)}
        if remaining:
            complete = filled(factors, x)
    return factors


def filled(factors: dict[str, np.ndarray], x: np.ndarray) -> np.ndarray:
    """`x` with each NaN replaced by its expected value, given the values that its row has."""
    missing = np.isnan(x)
    if not missing.any():
        return x
    centre, loadings = factors["centre"], factors["loadings"]
    precision = loadings.T @ loadings + factors["noise"] * np.eye(loadings.shape[1])
    x = x.copy()
    for row in np.flatnonzero(missing.any(axis=1)):
        gaps = missing[row]
        hidden = loadings[gaps]
        # A wild value is judged in its own column, and is not passed on to the gaps beside it.
        known = np.where(gaps, 0, x[row].clip(-_FARTHEST, _FARTHEST) - centre)
        x[row, gaps] = centre[gaps] + hidden @ np.linalg.solve(precision - hidden.T @ hidden, known @ loadings)
    return x
