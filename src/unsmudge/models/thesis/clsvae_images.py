"""CLSVAE for images."""

from dataclasses import dataclass

import numpy as np

from unsmudge.models.core.layers import Weights
from unsmudge.models.core.observation import Observation
from unsmudge.models.thesis.clsvae import CLSVAE, Redrawn, judge
from unsmudge.models.thesis.whole_images import WholeImageModel


@dataclass(frozen=True)
class ImageCLSVAE(CLSVAE, WholeImageModel):
    most_images: int = 100_000
    """The most that it learns from."""

    def judge(self, observation: Observation, weights: Weights, rows: np.ndarray) -> Redrawn:
        return judge(observation, weights, rows)


@dataclass(frozen=True)
class ImageCLSVAENoDC(ImageCLSVAE):
    """Without the penalty on the distance correlation (eq. 4.13)."""

    correlation_penalty: float = 0.0
