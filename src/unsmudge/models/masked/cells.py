"""Turns cells into what the masked network reads, along with each value's chance as an error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unsmudge.models.masked.error_rates import NOISE_SHAPES, noise_shapes, refit_noise
from unsmudge.models.masked.warp import Warp


class Encoded(NamedTuple):
    features: np.ndarray
    """(rows, columns, 3): a category's code, or a number's warped place, warped width and standardised value."""
    log_noise: np.ndarray
    present: np.ndarray


@dataclass(frozen=True)
class NumberScale:
    """One column of numbers: how its clean values spread, and how its wrong ones do."""

    warp: Warp
    span: float
    noise_shares: np.ndarray

    @classmethod
    def fit(
        cls, values: np.ndarray, clean: np.ndarray, wrong: np.ndarray, step: float, previous: "NumberScale | None"
    ) -> "NumberScale":
        """From sorted distinct `values`, and how many clean and wrong cells hold each."""
        warp = Warp.fit(values, clean + 1e-9, step)
        span = float(np.ptp(warp.standardise(values)))
        shares = previous.noise_shares if previous else np.full(NOISE_SHAPES, 1 / NOISE_SHAPES)
        shapes = noise_shapes(warp.standardise(values), step / warp.deviation, span)
        return cls(warp, span, refit_noise(shares, shapes, wrong))

    def encode(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features of `values`, and their log chance as errors."""
        standardised = self.warp.standardise(values)
        shapes = noise_shapes(standardised, self.warp.step / self.warp.deviation, self.span)
        features = np.column_stack([*self.warp.interval(values), standardised])
        return features, np.log((shapes * self.noise_shares).sum(1))


def encode(cells: np.ndarray, sizes: np.ndarray, scales: list[NumberScale]) -> Encoded:
    """Encode cells whose columns of numbers come first, one for each of `scales`."""
    present = ~np.isnan(cells)
    features = np.zeros((*cells.shape, 3), np.float32)
    log_noise = np.zeros(cells.shape, np.float32)
    for column, scale in enumerate(scales):
        values, where = np.unique(
            np.where(present[:, column], cells[:, column], scale.warp.centre), return_inverse=True
        )
        encoded, noise = scale.encode(values)
        features[:, column], log_noise[:, column] = encoded[where], noise[where]
    categories = slice(len(scales), None)
    features[:, categories, 0] = np.nan_to_num(cells[:, categories])
    log_noise[:, categories] = -np.log(np.maximum(sizes[categories] - 1, 1))
    return Encoded(features, log_noise, present)
