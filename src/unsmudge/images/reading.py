"""A fitted model applied to stored pixels, a bounded run of images at a time."""

import hashlib
from dataclasses import dataclass

import numpy as np

from unsmudge.files.images.formats import PixelFormat
from unsmudge.images.scale import Scale
from unsmudge.models.core.imagery import FittedImageModel

RUN_VALUES = 4_000_000
CERTAIN = 40.0
"""The log odds that a label stands for."""


def runs(rows: np.ndarray, layout: PixelFormat) -> list[np.ndarray]:
    size = int(np.clip(RUN_VALUES // np.prod(layout[:3]), 1, 4096))
    return np.split(rows, range(size, len(rows), size))


def fingerprint(pixels: np.ndarray) -> str:
    return hashlib.blake2b(pixels.tobytes(), digest_size=12).hexdigest()


@dataclass(frozen=True)
class Reader:
    layout: PixelFormat
    scale: Scale
    fitted: FittedImageModel
    confirmed: list[str]
    """The causes that labels have shown to be damage."""
    labels: dict[str, bool]
    """Whether each trusted image is dirty, by fingerprint: a label follows its image, whatever its row or name."""

    def judge(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (images, causes) log odds, and each image's label: 1 for dirty, 0 for clean, or -1."""
        odds = self.fitted.log_odds(self.scale.to_unit(pixels)).astype(float)
        labels = np.array([self.labels.get(fingerprint(image), -1) if self.labels else -1 for image in pixels], np.int8)
        odds[labels == 0] = np.minimum(odds[labels == 0], -CERTAIN)
        # A dirty label settles the likeliest cause, unless the image plainly doesn't show it.
        for row in np.flatnonzero((labels == 1) & (odds.max(1, initial=-np.inf) > -4)):
            odds[row, odds[row].argmax()] = max(CERTAIN, odds[row].max())
        return odds, labels

    def repair(self, pixels: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
        """`pixels`, with the very same values wherever the model changes nothing."""
        if not len(pixels):
            return pixels
        images = self.scale.to_unit(pixels)
        repaired = self.fitted.repair(images, chances, least)
        changed, result = repaired != images, pixels.copy()
        result[changed] = self.scale.to_pixels(repaired[changed], pixels.dtype)
        return result
