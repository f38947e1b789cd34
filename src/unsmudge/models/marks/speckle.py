"""Scattered noise, such as salt and pepper, found pixel by pixel.

In a noisy image each value is, at that image's rate, an impulse that has nothing to do with its surroundings. A table
of how values go with their neighbours says how likely each one is to be natural instead.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from unsmudge.models.core.imagery import Cause
from unsmudge.models.marks.grid import blocks, smoothed_over

NOISE = Cause("noise", "has scattered pixels that are unlike all their neighbours")
LEVELS = 18
"""Black, sixteen greys, and white."""
CELLS = (4, LEVELS, LEVELS, LEVELS)
"""Whether one neighbour strays above the rest, or below; the dark neighbour; the bright one; the value."""
RATES = np.array([0, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35])
FAR = 6
"""A value this many levels from all its neighbours is an impulse, if there are any."""
LEAST_RATE = 2e-4
STRIPS = 4
MARGIN = 3.0
"""In log odds: the benefit of the doubt that a clean image gets, and the rarity of a speckled scene."""
MOST_VALUES = 1 << 22


@dataclass(frozen=True)
class Speckle:
    ratio: np.ndarray
    """For each of the `CELLS`: its chance as an impulse over its natural chance."""
    prior: np.ndarray
    """The share of images with each of `RATES`."""

    @classmethod
    def fit(cls, images: np.ndarray) -> "Speckle | None":
        """None unless lone outlying values turn up all over the picture, as noise does and detail doesn't."""
        if min(images.shape[1:3]) < 3:
            return None
        count = max(32, MOST_VALUES // images[0].size)
        levels = _levels(images[:count, :512, :512])
        impulse = _impulse_rates(levels)
        if not impulse.any():
            return None
        impulse /= impulse.sum()
        counts = _counts(_cells(levels))
        stray, dark, bright, value = np.indices(CELLS)
        alone = ((value - bright >= FAR) & (stray & 1 == 0)) | ((dark - value >= FAR) & (stray & 2 == 0))
        alone &= (bright - dark <= 2) & (impulse[value] > 0)
        seen = counts.sum(0).reshape(CELLS)
        # One or two odd pixels can be detail, so a noisy image has more.
        allowed = (RATES == 0) | (RATES * levels[0, ..., 0].size >= 3) | (RATES[-1] == RATES)
        natural, prior = seen, allowed / allowed.sum() + 1e-30
        for _ in range(20):
            # Without this anchor, noise that is in every image could be explained as nature.
            natural = np.where(alone, np.minimum(natural, 2e-5 * seen.sum(-1, keepdims=True)), natural)
            natural = natural + natural.sum((0, 1, 2)) / natural.sum() + 1e-4
            model = cls((impulse * natural.sum(-1, keepdims=True) / natural).ravel(), prior)
            rate_chances = softmax(model._log_joint(counts), axis=1)
            prior = (rate_chances.mean(0) + 1e-4) * allowed + 1e-30
            impulses = (counts.T @ rate_chances * model._impulse_chances()).sum(1).reshape(CELLS)
            # A chance surplus of impulses in a rare cell is not evidence of nature.
            natural = np.maximum(seen - impulses - 0.3 * np.sqrt(impulses), 0)
        return model

    def log_odds(self, images: np.ndarray) -> np.ndarray:
        """That each image is noisy all over, rather than clean or speckled in part by something in the scene."""
        strips = self._log_ratios(_counts(_cells(_levels(images)), STRIPS)).reshape(len(images), STRIPS, -1)[..., 1:]
        strips /= images.shape[-1]  # An impulse usually hits all channels at once, so they are one piece of evidence.
        clean, rates = np.log(self.prior[0]), np.log(self.prior[1:])
        all_over = logsumexp(strips.sum(1) + rates, axis=1)
        in_part = logsumexp((np.logaddexp(0, strips) - np.log(2)).sum(1) + rates, axis=1)
        return all_over - np.logaddexp(clean + MARGIN, in_part - MARGIN)

    def pixel_chances(self, images: np.ndarray) -> np.ndarray:
        """(images, height, width): that each pixel is an impulse, if its image is noisy."""
        cells = _cells(_levels(images))
        rate = (softmax(self._log_joint(_counts(cells))[:, 1:], axis=1) * RATES[1:]).sum(1)
        odds = self.ratio.astype(np.float32)[cells].max(-1) * (rate / (1 - rate)).astype(np.float32)[:, None, None]
        return odds / (1 + odds)

    def removed(self, images: np.ndarray) -> np.ndarray:
        """Copies without their likely impulses."""
        copies = images.copy()
        for block in blocks(np.arange(len(images)), images[0].size):
            noisy = block[self.log_odds(images[block]) >= 0]
            if len(noisy):
                copies[noisy] = smoothed_over(images[noisy], self.pixel_chances(images[noisy]) >= 0.5)
        return copies

    def _log_joint(self, counts: sparse.csr_array) -> np.ndarray:
        return self._log_ratios(counts) + np.log(self.prior)

    def _log_ratios(self, counts: sparse.csr_array) -> np.ndarray:
        """How much likelier the counts are at each rate than without noise."""
        return counts @ np.log(1 - RATES + RATES * self.ratio[:, None])

    def _impulse_chances(self) -> np.ndarray:
        return RATES * self.ratio[:, None] / (1 - RATES + RATES * self.ratio[:, None])


def _levels(images: np.ndarray) -> np.ndarray:
    return (np.ceil(images.clip(0, 1) * (LEVELS - 2)) + (images >= 1)).astype(np.int8)


def _neighbour_ranks(levels: np.ndarray) -> tuple[np.ndarray, ...]:
    """The darkest, second darkest, second brightest and brightest of each value's eight neighbours."""
    height, width = levels.shape[1:3]
    padded = np.pad(levels, ((0, 0), (1, 1), (1, 1), (0, 0)), "reflect")
    darkest = dark = np.full_like(levels, LEVELS)
    brightest = bright = np.zeros_like(levels)
    for top, left in product(range(3), repeat=2):
        if (top, left) != (1, 1):
            beside = padded[:, top : top + height, left : left + width]
            darkest, dark = np.minimum(darkest, beside), np.minimum(dark, np.maximum(darkest, beside))
            brightest, bright = np.maximum(brightest, beside), np.maximum(bright, np.minimum(brightest, beside))
    return darkest, dark, bright, brightest


def _cells(levels: np.ndarray) -> np.ndarray:
    # The second extremes, because a neighbour may be an impulse too.
    darkest, dark, bright, brightest = _neighbour_ranks(levels)
    stray = (brightest - bright >= 3) + 2 * (dark - darkest >= 3).astype(np.int32)
    return ((stray * LEVELS + dark) * LEVELS + bright) * LEVELS + levels


def _counts(cells: np.ndarray, strips: int = 1) -> sparse.csr_array:
    """(images · strips, cells): how often each strip of each image falls in each cell."""
    starts = np.arange(len(cells) * strips + 1) * cells[0].size // strips
    return sparse.csr_array((np.ones(cells.size), cells.ravel(), starts), (len(starts) - 1, np.prod(CELLS)))


def _impulse_rates(levels: np.ndarray) -> np.ndarray:
    """How often each level turns up alone in a calm neighbourhood far from it, where that is rarest."""
    darkest, _, _, brightest = _neighbour_ranks(levels)
    rows, columns = (np.arange(length) * 3 // length for length in levels.shape[1:3])
    ninth = (3 * rows[:, None] + columns).astype(np.int32)[..., None]
    cells = ((ninth * LEVELS + darkest) * LEVELS + brightest) * LEVELS + levels
    counts = np.bincount(cells.ravel(), minlength=9 * LEVELS**3).reshape(9, LEVELS, LEVELS, LEVELS)
    darkest, brightest = np.indices((LEVELS, LEVELS))
    calm = brightest - darkest <= 3
    rates = np.full(LEVELS, np.nan)
    for level in range(LEVELS):
        open_to = calm & ((darkest >= level + FAR) | (brightest <= level - FAR))
        places, hits = counts[:, open_to].sum((1, 2)), counts[:, open_to, level].sum(1)
        enough = places >= 300
        if enough.sum() >= 3 and hits.sum() >= 10:
            rates[level] = np.quantile(hits[enough] / places[enough], 0.25)
        elif enough.any():
            rates[level] = 0
    greys = np.nan_to_num(rates[1:-1])
    # Stars and glints are rarer the further out they lie. Noise is spread over all levels, or piles up at an end.
    even = np.nanmin(rates[1:-1]) if np.isfinite(rates[1:-1]).any() else 0
    impulse = np.full(LEVELS, even if even * LEVELS >= LEAST_RATE else 0.0)
    impulse[[0, -1]] /= 16
    for end, nearby in ((0, greys[:3]), (-1, greys[-3:])):
        if rates[end] >= max(LEAST_RATE, 5 * nearby.max()):
            impulse[end] = rates[end]
    if np.isnan(rates[[0, -1]]).any() and impulse.any():
        # Pepper can't be measured in dark images, nor salt in bright ones, but they usually come together.
        impulse[[0, -1]] = impulse[[0, -1]].max()
    return impulse
