"""Turns a proposed group of images into a mark, and puts the mark on trial.

Natural classes split the images too. What sets a mark apart is that it says nothing about the rest of the picture:
its carriers look just like other images with the mark pasted on.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from unsmudge.models.marks.detector import Detector
from unsmudge.models.marks.estimate import differ_sharply, estimate_mark
from unsmudge.models.marks.grid import blocks, evenly, gather, mask_of, thumbnails
from unsmudge.models.marks.holes import with_changing_part
from unsmudge.models.marks.mark import Mark

THUMBNAIL = 32
MOST_COMPARED = 1500
MOST_CONTROLS = 3000
LEAST_CARRIERS = 5
FEW = 64
"""Images of each kind, for measurements that need no more."""
SHIFTS = [(far * y, far * x) for far in (1, 2) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]


@dataclass(frozen=True)
class Candidate:
    mark: Mark
    detector: Detector
    chance: np.ndarray
    """That each image of the sample carries the mark."""
    controls: np.ndarray
    """Images without the mark, on which it would have been noticed."""
    noticed: float
    """The share of pasted copies that the detector notices."""
    fit: float
    """How far the carriers' edges have gone from those of clean images towards those of pasted ones: about 1."""

    @property
    def carriers(self) -> np.ndarray:
        return np.flatnonzero(self.chance >= 0.5)

    def is_clear(self, independence: float) -> bool:
        """Whether images plainly have it or lack it, rather than shading from one to the other.

        A true mark shades too where it has the background's colour, but it still says nothing about the picture.
        """
        share = 0.15 if independence >= 0.75 and self.fit >= 0.9 and self.mark.exact.any() else 0.4
        return (self.chance >= 0.95).sum() >= max(LEAST_CARRIERS, share * len(self.carriers)) and self.noticed >= 0.4


class Trial:
    """A sample of images in random order, on which marks are estimated and tested."""

    def __init__(self, images: np.ndarray, tolerance: float) -> None:
        self.images, self.tolerance = images, tolerance
        self.rows = np.arange(len(images))
        is_small = max(images.shape[1:3]) <= THUMBNAIL and images.dtype == np.float32
        self._small = images.reshape(len(images), -1) if is_small else self._thumbnails(self.rows)

    def first_guess(self, group: np.ndarray, others: np.ndarray, window: tuple[slice, slice]) -> Candidate | None:
        """The mark that `group` has, most typical image first, and `others` lack. It must show in `window`."""
        core, others = group[: max(20, 2 * len(group) // 3)], np.setdiff1d(others, group)
        if not len(others) or not differ_sharply(*(self.images[rows[:300], *window] for rows in (core, others))):
            return None
        chance = np.isin(self.rows, group).astype(float)
        return self._candidate(core, self._lookalikes(core, others, None), chance, loose=True)

    def refine(self, candidate: Candidate, others: np.ndarray, loose: bool) -> Candidate | None:
        """Estimate the mark afresh from the carriers found. While `loose`, a few wrong pixels rule no image out."""
        carriers = candidate.carriers
        controls = self._lookalikes(carriers, np.intersect1d(candidate.controls, others), candidate.mark)
        return self._candidate(carriers, controls, candidate.chance, loose)

    def independence(self, candidate: Candidate, others: np.ndarray) -> float:
        """About 1 if the carriers can't be told from `others` with the mark pasted on, and 0 if they stand apart."""
        carriers = candidate.carriers[:MOST_COMPARED]
        controls = np.intersect1d(candidate.controls, others)[:MOST_COMPARED]
        if min(len(carriers), len(controls)) < LEAST_CARRIERS:
            return 0.0
        whole = with_changing_part(candidate.mark, self.images[carriers[:FEW]], self.images[controls[:FEW]])
        mark, small = whole or candidate.mark, self._thumbnails(carriers, whole) if whole else self._small[carriers]
        # The mark is known only roughly, so small differences on it count for little.
        overall = _overlap(small, self._thumbnails(controls, mark), 0.03 + 0.2 * self._cover(mark))
        covered = mask_of(mark.pixels, self.images.shape[1:3])
        ring = evenly(np.flatnonzero(ndimage.maximum_filter(covered, 5) & ~covered), THUMBNAIL**2)
        nearby = (gather(self.images, rows, ring).reshape(len(rows), -1) for rows in (carriers, controls))
        return min(overall, _overlap(next(nearby), next(nearby), 0.03))

    def stays_put(self, candidate: Candidate, others: np.ndarray) -> bool:
        """Whether it is much commoner here than a little way off. A thing that wanders is part of the scene."""
        rest = np.setdiff1d(others, candidate.carriers)
        elsewhere = (self._odds_nearby(candidate.detector, rest) > 2).sum() / len(SHIFTS)
        elsewhere *= max(1, len(rest) / MOST_COMPARED)
        return len(candidate.carriers) >= LEAST_CARRIERS + 8 * np.sqrt(elsewhere) + 3 * elsewhere

    def calibrated(self, candidate: Candidate, others: np.ndarray) -> Detector:
        """Compression all but erases a mark from some images. They still score above any clean patch near it."""
        if candidate.mark.exact.any() or len(others) < 50:
            return candidate.detector
        highest = self._odds_nearby(candidate.detector, others).max()
        return replace(candidate.detector, doubted_from=float(np.clip(highest + 1, -6, 0)))

    def _odds_nearby(self, detector: Detector, rows: np.ndarray) -> np.ndarray:
        """The log odds of the mark in each of the `SHIFTS` from its place."""
        size, odds = self.images.shape[1:3], []
        for shift in SHIFTS:
            place = np.add(np.unravel_index(detector.probe.pixels, size), np.array(shift)[:, None])
            values = gather(self.images, rows[:MOST_COMPARED], np.ravel_multi_index(tuple(place), size, mode="clip"))
            odds.append(detector.log_odds(values, detector.possible(values, loose=True)))
        return np.concatenate(odds)

    def exact_matches(self, candidate: Candidate, rows: np.ndarray) -> int:
        """How many of `rows` surely carry the mark, with no allowance for a few pixels that differ."""
        values = candidate.detector.read(self.images, rows[candidate.chance[rows] >= 0.95])
        return int(candidate.detector.possible(values).sum())

    def _candidate(
        self, carriers: np.ndarray, controls: np.ndarray, chance: np.ndarray, loose: bool
    ) -> Candidate | None:
        if min(len(carriers), len(controls)) < LEAST_CARRIERS:
            return None
        mark = estimate_mark(self.images, carriers[:MOST_COMPARED], controls[:MOST_COMPARED], self.tolerance)
        detector = Detector.untrained(mark, self.images, controls, self.tolerance) if mark else None
        if mark is None or detector is None:
            return None
        values = detector.read(self.images, self.rows)
        detector = detector.trained(values, chance, loose)
        chance = expit(detector.log_odds(values, detector.possible(values, loose)))
        others = np.flatnonzero(chance < 0.5)[:MOST_CONTROLS]
        pasted, visible = detector.pasted(values[others])
        noticed = visible & (detector.log_odds(pasted, visible) >= 0)
        clean, real = values[others[noticed][:300]], values[chance >= 0.5][:300]
        if detector.sharpness(real) <= detector.sharpness(clean):
            return None  # A mark adds edges. This is the absence of something that the other images have.
        on_clean, on_real, on_pasted = (detector.gain(each) for each in (clean, real, pasted[noticed][:300]))
        fit = (on_real - on_clean) / max(on_pasted - on_clean, 1e-6)
        return Candidate(mark, detector, chance, others[noticed], noticed.sum() / max(1, visible.sum()), fit)

    def _lookalikes(self, carriers: np.ndarray, others: np.ndarray, mark: Mark | None) -> np.ndarray:
        """Those of `others` that are most like the carriers away from the mark, for a fair comparison."""
        carriers, others = carriers[: MOST_COMPARED // 4], others[:MOST_CONTROLS]
        if not len(carriers) or len(others) <= max(2 * len(carriers), 100):
            return others
        dirty, clean = self._small[carriers], self._small[others]
        shift = np.abs(dirty.mean(0) - clean.mean(0))
        away = (shift < 0.5 * shift.max()) & (self._cover(mark) == 0 if mark else True)
        dirty, clean = dirty.compress(away, axis=1), clean.compress(away, axis=1)
        distance = np.einsum("nd,nd->n", clean, clean) - 2 * dirty @ clean.T
        each = min(len(others) - 1, max(2, 500 // len(carriers)))
        return others[np.unique(np.argpartition(distance, each, axis=1)[:, :each])]

    def _thumbnails(self, rows: np.ndarray, mark: Mark | None = None) -> np.ndarray:
        parts = (self.images[block] for block in blocks(rows, self.images[0].size))
        small = np.concatenate([thumbnails(mark.paste(part) if mark else part, THUMBNAIL) for part in parts])
        return small.reshape(len(rows), -1)

    def _cover(self, mark: Mark) -> np.ndarray:
        """How much of each value of a thumbnail the mark touches."""
        covered = mask_of(mark.pixels, self.images.shape[1:3]).astype(np.float32)
        return thumbnails(covered[None, ..., None], THUMBNAIL).repeat(self.images.shape[-1])


def _overlap(one: np.ndarray, other: np.ndarray, least_deviation: np.ndarray | float) -> float:
    """Twice the share of `other` that lies beyond the middle of `one`, along the difference of their means."""
    centre, scale = other.mean(0), np.vstack([one, other]).std(0) + least_deviation
    one, other = (one - centre) / scale, (other - centre) / scale
    # Each image is projected on the difference as it would be without that image.
    ones = ((one.sum(0) - one) * one).sum(1) / (len(one) - 1)
    others = ((one.mean(0) + other / (len(other) - 1)) * other).sum(1)
    return 2 * float(np.mean(others >= np.median(ones)))
