"""Puts columns on one scale, in a way that the outliers themselves can't bend."""

import numpy as np

FARTHEST = 1e6
"""Scaled values stop here, so that their squares still fit in single precision."""

_LARGEST = 1e300
_NORMAL_IQR = 1.349
_NORMAL_MEAN_DEVIATION = 0.798


def centre_and_spread(column: np.ndarray) -> tuple[float, float]:
    """The median, and a spread that is the standard deviation if the column is normal.

    The quartiles say nothing about a column that mostly holds one value, so two floors back them up: half of the
    mean deviation's estimate, and half of the usual step between values, which keeps a rare flag from counting as a
    hundred deviations.
    """
    values = np.sort(column[~np.isnan(column)]).astype(np.float64).clip(-_LARGEST, _LARGEST)
    if not len(values):
        return 0.0, 1.0
    low, centre, high = np.quantile(values, [0.25, 0.5, 0.75])
    steps = np.diff(values)
    if not steps.any():
        return centre, abs(centre) / 2 or 0.5
    deviations = np.abs(values - centre)
    capped = np.minimum(deviations, 30 * np.median(deviations[deviations > 0]))
    return centre, max(
        (high - low) / _NORMAL_IQR, capped.mean() / _NORMAL_MEAN_DEVIATION / 2, np.median(steps[steps > 0]) / 2
    )


def scaled(x: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """`x` in spreads from the centre. Missing values stay missing; infinite ones become very far."""
    with np.errstate(over="ignore"):
        return ((x - centre) / spread).clip(-FARTHEST, FARTHEST)
