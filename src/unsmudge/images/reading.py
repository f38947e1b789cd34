"""A fitted model applied to stored pixels, a bounded run of images at a time."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from unsmudge.files.images.pixels import PixelFormat
from unsmudge.files.images.sets import ImageSet
from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.images.scale import Scale
from unsmudge.models import devices
from unsmudge.models.core.imagery import FittedImageModel
from unsmudge.models.core.side_by_side import Result, side_by_side
from unsmudge.models.marks.photographs.model import Photographs
from unsmudge.models.marks.photographs.picture import Picture

RUN_VALUES = 4_000_000
CERTAIN = 40.0
"""The log odds that a label stands for."""


def runs(rows: np.ndarray, images: ImageSet) -> list[np.ndarray]:
    """`rows` in order, cut so that each run has one size and bounded memory."""
    parts = []
    for (height, width), alike in groupby(rows.tolist(), images.size_of):
        run, most = (
            np.array(list(alike)),
            int(np.clip(RUN_VALUES // (height * width * images.layout.channels), 1, 4096)),
        )
        parts += np.split(run, range(most, len(run), most))
    return parts


def fingerprint(pixels: np.ndarray) -> str:
    return hashlib.blake2b(np.ascontiguousarray(pixels).data, digest_size=12).hexdigest()


@dataclass(frozen=True)
class Reader(ABC):
    layout: PixelFormat
    scale: Scale
    fitted: Any
    confirmed: list[str]
    """The causes that labels have shown to be damage."""
    labels: dict[str, bool]
    """Whether each trusted image is dirty, by fingerprint: a label follows its image, whatever its row or name."""
    upright: bool = True
    """Whether the model learned from images the way up that they are shown."""

    def judge(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (images, causes) log odds, and each image's label: 1 for dirty, 0 for clean, or -1."""
        odds = self._log_odds(pixels).astype(float)
        labels = np.array([self.labels.get(fingerprint(image), -1) if self.labels else -1 for image in pixels], np.int8)
        odds[labels == 0] = np.minimum(odds[labels == 0], -CERTAIN)
        # A dirty label settles the likeliest cause, unless the image plainly doesn't show it.
        for row in np.flatnonzero((labels == 1) & (odds.max(1, initial=-np.inf) > -4)):
            odds[row, odds[row].argmax()] = max(CERTAIN, odds[row].max())
        return odds, labels

    @property
    def device(self) -> str:
        return devices.name()

    def each(self, work: Callable[[np.ndarray], Result], parts: list[np.ndarray], images: ImageSet) -> Iterator[Result]:
        """The `work` on each run of rows, in order."""
        return map(work, parts)

    @abstractmethod
    def repair(self, pixels: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
        """`pixels`, with the very same values wherever the model changes nothing."""

    @abstractmethod
    def pixel_probability(self, pixels: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The chance that each value is wrong."""

    @abstractmethod
    def describe(self, pixels: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The codes and misfits of the repaired images, and the chances of their doubtful patterns."""

    @abstractmethod
    def _log_odds(self, pixels: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class StackReader(Reader):
    """For a model of one size, which takes many images at once."""

    fitted: FittedImageModel

    def repair(self, pixels: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
        if not len(pixels):
            return pixels
        images = self.scale.to_unit(pixels)
        repaired = self.fitted.repair(images, chances, least)
        changed, result = repaired != images, pixels.copy()
        result[changed] = self.scale.to_pixels(repaired[changed], pixels.dtype)
        return result

    def pixel_probability(self, pixels: np.ndarray, chances: np.ndarray) -> np.ndarray:
        return self.fitted.pixel_probability(self.scale.to_unit(pixels), chances)

    def describe(self, pixels: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        images, local = self.scale.to_unit(pixels), chances * [cause.local for cause in self.fitted.causes]
        return *self.fitted.embed(self.fitted.repair(images, local, FINDING_PROBABILITY)), self.fitted.doubts(images)

    def _log_odds(self, pixels: np.ndarray) -> np.ndarray:
        return self.fitted.log_odds(self.scale.to_unit(pixels))


@dataclass(frozen=True)
class PhotographReader(Reader):
    """For a model of any size, which takes one picture at a time."""

    fitted: Photographs

    @property
    def device(self) -> str:
        return "cpu"

    def each(self, work: Callable[[np.ndarray], Result], parts: list[np.ndarray], images: ImageSet) -> Iterator[Result]:
        return side_by_side(work, parts, images.most_pixels)

    def repair(self, pixels: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
        repaired = pixels.copy("K")
        for picture, own in zip(self._pictures(repaired), chances, strict=True):
            self.fitted.repair(picture, own, least)
        return repaired

    def pixel_probability(self, pixels: np.ndarray, chances: np.ndarray) -> np.ndarray:
        wrong = np.array(list(map(self.fitted.pixel_probability, self._pictures(pixels), chances)))
        return wrong[..., None].repeat(pixels.shape[-1], -1)

    def describe(self, pixels: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        repaired = self._pictures(self.repair(pixels, chances, FINDING_PROBABILITY))
        codes, misfits = zip(*map(self.fitted.embed, repaired), strict=True)
        return np.array(codes), np.array(misfits), np.zeros((len(pixels), 0))

    def _log_odds(self, pixels: np.ndarray) -> np.ndarray:
        return np.array(list(map(self.fitted.log_odds, self._pictures(pixels))))

    def _pictures(self, pixels: np.ndarray) -> Iterator[Picture]:
        return (Picture(image, self.scale.to_unit, self.scale.to_pixels) for image in pixels)
