"""RVAE-CVI: a VAE in which each cell is either clean or drawn from a broad outlier distribution (Eduardo 2022, 3.5)."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.errors import UnsmudgeError
from unsmudge.models import likelihoods
from unsmudge.models.layers import Weights
from unsmudge.models.table_vae import Columns, Prediction, Rows, TableVAE

LEAST_PI = 1e-6
"""In a row's score. Without a floor, one true extreme outranks a row with several errors."""


def log_outlier(columns: Columns, rows: Rows, deviation: float) -> Array:
    """A broad Gaussian for numbers and a uniform distribution for categories (eqs. 3.8 and 3.9)."""
    numbers = likelihoods.gaussian(rows.values[:, : len(columns.means)], 0.0, 2 * math.log(deviation))
    categories = jnp.broadcast_to(-np.log(columns.sizes), (len(numbers), len(columns.sizes)))
    return jnp.concatenate([numbers, categories], 1) * rows.present


def clean_logit(clean: Array, outlier: Array, alpha: float) -> Array:
    """The log odds that each cell came from the clean component (eq. 3.10)."""
    return clean - outlier + math.log(alpha / (1 - alpha))


@dataclass(frozen=True)
class RVAE(TableVAE):
    alpha: float = 0.95
    """The prior chance that a cell is clean."""
    outlier_deviation: float = 2.0

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise UnsmudgeError(f"Setting alpha cannot be {self.alpha}. Give a value between 0 and 1.")

    def loss(self, columns: Columns, weights: Weights, rows: Rows, noise: Array) -> Array:
        """The negative ELBO (eq. 3.5), with π at its optimum and held fixed."""
        mean, log_variance = self.encode(columns, weights, rows)
        code = likelihoods.sample_gaussian(mean, log_variance, noise)
        clean = self.decode(columns, weights, code).log_likelihood(rows)
        outlier = log_outlier(columns, rows, self.outlier_deviation)
        logit = jax.lax.stop_gradient(clean_logit(clean, outlier, self.alpha))
        pi = jax.nn.sigmoid(logit)
        cells = pi * clean + (1 - pi) * outlier - likelihoods.bernoulli_kl(logit, self.alpha)
        return likelihoods.gaussian_kl(mean, log_variance).sum(1) - cells.sum(1)

    def score(self, columns: Columns, weights: Weights, rows: Rows) -> tuple[Array, Array, Prediction]:
        """The π scores (eq. 3.13), at the posterior mean."""
        prediction = self.decode(columns, weights, self.encode(columns, weights, rows)[0])
        outlier = log_outlier(columns, rows, self.outlier_deviation)
        logit = clean_logit(prediction.log_likelihood(rows), outlier, self.alpha)
        return -logit, -(jnp.maximum(jax.nn.log_sigmoid(logit), math.log(LEAST_PI)) * rows.present).sum(1), prediction
