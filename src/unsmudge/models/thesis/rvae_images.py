"""RVAE for images: each pixel is either clean or drawn from a broad outlier distribution (Eduardo 2022, 3.5)."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.checks import check_chance, check_positive
from unsmudge.models.core.layers import Weights, mlp
from unsmudge.models.core.observation import Observation
from unsmudge.models.thesis.clsvae import encode
from unsmudge.models.thesis.image_vae import FlatVAE, ImageBatch
from unsmudge.models.thesis.rvae import best_bound, clean_logit
from unsmudge.models.thesis.vae_images import elbo_terms


@dataclass(frozen=True)
class ImageRVAE(FlatVAE):
    classifies = False

    alpha: float = 0.95
    """The prior chance that a pixel is clean."""
    outlier_deviation: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_chance(self, "alpha")
        check_positive(self, "outlier_deviation")

    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights:
        return self.new_autoencoder(observation, rng)

    def log_outlier(self, observation: Observation, rows: Array) -> Array:
        """A fair coin for binary pixels, and a broad Gaussian for others."""
        if observation.binaries:
            return jnp.full_like(rows, -math.log(2))
        return likelihoods.gaussian(rows, 0.0, 2 * math.log(self.outlier_deviation))

    def loss(self, observation: Observation, weights: Weights, batch: ImageBatch) -> Array:
        clean, divergence = elbo_terms(observation, weights, batch)
        bound = best_bound(clean, self.log_outlier(observation, batch.rows), self.alpha)
        return (batch.kl_weight * divergence - bound.sum(1)).mean()

    def score(self, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
        """Eq. 3.13."""
        code = encode(weights, "encoder", rows)[0]
        output = mlp(weights, "decoder", code)
        clean = observation.log_likelihood(weights, rows, output)
        logit = clean_logit(clean, self.log_outlier(observation, rows), self.alpha)
        return -jax.nn.log_sigmoid(logit).sum(1), code, output
