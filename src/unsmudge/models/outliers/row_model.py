"""What every model of outlying rows offers, and the scale that their scores share."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from unsmudge.errors import UnsmudgeError
from unsmudge.models.core.batches import padded_chunks

State = dict[str, Any]
"""All that a fitted model knows: JSON values and NumPy arrays."""

CHUNK = 256
"""Rows are scored this many at a time, which bounds memory."""

_LEAST_SPREAD = 1e-3


class RowVerdict(NamedTuple):
    score: np.ndarray
    """(rows,), higher is more suspect."""
    parts: np.ndarray
    """(rows, parts), standardised."""
    blame: np.ndarray
    """(rows, columns), not negative: how far out each value is."""


class RowModel(Protocol):
    parts: ClassVar[tuple[str, ...]]

    def fit(self, x: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> tuple[State, np.ndarray]:
        """Learn from finite, roughly standardised rows, outliers included. Also returns their scores.

        `groups` marks the columns that say which group a row belongs to, such as a category's indicators.
        """

    def judge(self, state: State, x: np.ndarray) -> RowVerdict:
        """Score each row on its own, drawing nothing at random."""

    def embed(self, state: State, x: np.ndarray) -> np.ndarray:
        """The mean of each row's latent code."""


def by_chunks(function: Callable[[np.ndarray], Any], x: np.ndarray) -> Any:
    """Apply a row-wise `function`, which gives an array or a tuple of arrays, to `CHUNK` rows at a time."""
    results = [function(*chunk) for chunk in padded_chunks(CHUNK, x)]
    if isinstance(results[0], tuple):
        return [np.concatenate(parts)[: len(x)] for parts in zip(*results, strict=True)]
    return np.concatenate(results)[: len(x)]


def median_and_upper_spread(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For normal scores, their mean and standard deviation; the highest 16% have no say in either."""
    median, upper = np.quantile(scores, [0.5, 0.84], axis=0)
    return median, np.maximum(upper - median, _LEAST_SPREAD)


def require_positive(model: object, *settings: str) -> None:
    for name in settings:
        if not getattr(model, name) > 0:
            raise UnsmudgeError(f"Setting {name} cannot be {getattr(model, name)}. Give a number above 0.")
