"""The distribution of a number and of a category, each with the slopes that training needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

COMPONENTS = 3
LOG_SCALE_RANGE = (-5.0, 2.0)
REACH = 30.0
"""Exponents stop here. Beyond it they add nothing, and arithmetic on the tiniest floats is a hundred times slower."""


class Fit(NamedTuple):
    log_likelihood: np.ndarray
    """(columns, rows)."""
    slopes: Callable[[np.ndarray], np.ndarray]
    """From a weight for each cell to the gradient of their weighted sum, as (outputs, rows)."""


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x.clip(-REACH, REACH)))


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x).clip(max=REACH)))


def categorical(codes: np.ndarray, logits: np.ndarray, sizes: np.ndarray) -> Fit:
    """`logits` has a line for each category of each column in turn."""
    starts, logits = np.cumsum(sizes) - sizes, logits.clip(-REACH, REACH)
    observed, odds = (starts[:, None] + codes, np.arange(codes.shape[1])), np.exp(logits)
    totals = np.empty(codes.shape, logits.dtype)
    for total, start, size in zip(totals, starts.tolist(), sizes.tolist(), strict=True):
        np.add.reduce(odds[start : start + size], out=total)

    def slopes(weight: np.ndarray) -> np.ndarray:
        gradient = np.repeat(-weight / totals, sizes, 0) * odds
        gradient[observed] += weight
        return gradient

    return Fit(logits[observed] - np.log(totals), slopes)


def logistic_mixture(middle: np.ndarray, width: np.ndarray, parameters: np.ndarray) -> Fit:
    """Of an interval, and exact far into the tails. `parameters` is (columns, 3, components, rows)."""
    logits, means, log_scales = parameters.swapaxes(0, 1)
    bounded_logits, bounded_scales = logits.clip(-15, 15), log_scales.clip(*LOG_SCALE_RANGE)
    inverse_scales, shares = np.exp(-bounded_scales), np.exp(bounded_logits)
    size = width[:, None] * inverse_scales
    low = (middle[:, None] - means) * inverse_scales - size / 2
    high, inside = low + size, -np.expm1(-size.clip(1e-20, REACH))
    joint = bounded_logits + np.log(inside) - _softplus(low) - _softplus(-high)
    most = joint.max(1, keepdims=True)
    parts = np.exp((joint - most).clip(-REACH))
    total, all_shares = parts.sum(1, keepdims=True), shares.sum(1, keepdims=True)

    def slopes(weight: np.ndarray) -> np.ndarray:
        credit, below, above = weight[:, None] * parts / total, sigmoid(low), sigmoid(-high)
        by_logit = (credit - weight[:, None] * shares / all_shares) * (logits == bounded_logits)
        by_scale = credit * (low * below - high * above - size * (1 - inside) / inside) * (log_scales == bounded_scales)
        gradient = np.stack([by_logit, credit * (below - above) * inverse_scales, by_scale], 1)
        return gradient.reshape(-1, weight.shape[1])

    return Fit((most + np.log(total / all_shares))[:, 0], slopes)
