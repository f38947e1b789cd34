"""What an image model is given, and what it can do once fitted.

Images are (images, height, width, channels), on a scale from 0 to 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class ImageSample:
    images: np.ndarray
    """In random order."""
    step: float
    """The gap between neighbouring values: 1/255 for 8 bits, 1 for binary images."""
    labels: Mapping[int, bool]
    """For the trusted images, whether each is dirty."""


@dataclass(frozen=True)
class Cause:
    """One way in which an image can be wrong."""

    name: str
    reason: str
    """What is wrong with such an image, in words that a person can check."""
    local: bool = True
    """Whether a repair touches only the damage."""
    picture: np.ndarray | None = None
    """For a mark: (height, width, channels + 1), its colour and then its opacity."""
    translucent: bool = False
    """Whether the picture was seen to show through, so that a repair recovers it and invents nothing."""


class FittedImageModel(Protocol):
    """Each image's result depends on that image alone."""

    @property
    def causes(self) -> list[Cause]: ...

    def log_odds(self, images: np.ndarray) -> np.ndarray:
        """(images, causes): that each cause has damaged each image."""

    def pixel_probability(self, images: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The chance that each value is wrong, given the (images, causes) `chances`."""

    def repair(self, images: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
        """Copies in which all damage with a chance of at least `least` is undone."""

    def embed(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each image's latent code, and how badly that code describes it."""

    def doubts(self, images: np.ndarray) -> np.ndarray:
        """(images, patterns): the chance of each pattern that only labels can show to be an error."""

    def state(self) -> dict[str, Any]: ...


class ImageModel(Protocol):
    @property
    def most_images(self) -> int: ...

    def fit(self, sample: ImageSample, seed: int) -> FittedImageModel: ...

    def restore(self, state: dict[str, Any]) -> FittedImageModel: ...
