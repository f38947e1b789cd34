"""Shared by the models that read an image as one flat row, and repair it by drawing it afresh."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from unsmudge.errors import UnsmudgeError
from unsmudge.models.core.imagery import Cause, ImageSample
from unsmudge.models.core.layers import Weights
from unsmudge.models.core.observation import Observation
from unsmudge.schema import Schema

MOST_VALUES = 128 * 128 * 3
"""These models have hundreds of weights for each value of an image."""


class WholeImageModel(ABC):
    """A subclass says how to learn from flat rows, and how to judge them."""

    classifies: ClassVar[bool] = True
    """Whether its score comes from a classifier, rather than from how badly it redraws an image."""

    @abstractmethod
    def learn(self, observation: Observation, rows: np.ndarray, labels: Any, seed: int) -> Weights: ...

    @abstractmethod
    def judge(self, observation: Observation, weights: Weights, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each row's log odds of being dirty, its code, and its repair."""

    def fit(self, sample: ImageSample, seed: int) -> "Redrawing":
        images = sample.images
        if images[0].size > MOST_VALUES:
            raise UnsmudgeError(
                f"Images of {images.shape[2]}x{images.shape[1]} are too large for a model that redraws them whole, "
                f"which takes {MOST_VALUES:,} values an image. Use model auto."
            )
        coding = Coding.of(sample)
        return Redrawing(self, coding, self.learn(coding.observation, coding.rows(images), sample.labels, seed))

    def restore(self, state: dict[str, Any]) -> "Redrawing":
        return Redrawing(self, _CODING.load(state["coding"]), state["weights"])


@dataclass(frozen=True)
class Coding:
    """Binary images are Bernoulli. Others are Gaussian, with one mean, deviation and learned variance for all."""

    size: int
    binary: bool
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, sample: ImageSample) -> "Coding":
        images = sample.images
        if sample.step == 1:
            return cls(images[0].size, True)
        return cls(images[0].size, False, float(images.mean(dtype=float)), float(images[:5000].std(dtype=float)) or 1.0)

    @property
    def observation(self) -> Observation:
        return Observation(binaries=self.size) if self.binary else Observation(reals=self.size)

    def rows(self, images: np.ndarray) -> np.ndarray:
        return (images.reshape(len(images), self.size).astype(np.float32) - self.mean) / self.deviation

    def images(self, rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return (rows * self.deviation + self.mean).reshape(shape)


@dataclass(frozen=True)
class Redrawing:
    model: WholeImageModel
    coding: Coding
    weights: Weights

    @property
    def causes(self) -> list[Cause]:
        by_labels = "is more like the images labelled dirty than the clean ones"
        reason = by_labels if self.model.classifies else "is redrawn far worse than most images"
        return [Cause("whole image", reason, local=False)]

    def log_odds(self, images: np.ndarray) -> np.ndarray:
        return self._judge(images)[0][:, None]

    def pixel_probability(self, images: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The image's chance, for values that the redrawing moves by a quarter of the range; less for the others."""
        moved = np.abs(self._judge(images)[2] - images)
        return chances[:, :, None, None] * np.minimum(1, np.square(4 * moved))

    def repair(self, images: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
        return np.where((chances >= least)[:, :, None, None], self._judge(images)[2], images)

    def embed(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, codes, redrawn = self._judge(images)
        return codes, np.square(redrawn - images).mean((1, 2, 3))

    def doubts(self, images: np.ndarray) -> np.ndarray:
        return np.zeros((len(images), 0))

    def state(self) -> dict[str, Any]:
        return {"coding": _CODING.dump(self.coding), "weights": self.weights}

    def _judge(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        odds, codes, repair = self.model.judge(self.coding.observation, self.weights, self.coding.rows(images))
        return odds, codes, self.coding.images(repair, images.shape)


_CODING = Schema(Coding, "size binary mean deviation")
