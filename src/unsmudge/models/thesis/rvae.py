"""RVAE-CVI: a VAE in which each cell is either clean or drawn from a broad outlier distribution (Eduardo 2022, 3.5)."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.checks import check_chance, check_choice, check_positive
from unsmudge.models.core.layers import Weights
from unsmudge.models.thesis import pseudo_gibbs
from unsmudge.models.thesis.table_vae import Columns, Observed, Prediction, Scores, TableVAE, likelihood_scores

LEAST_PI = 1e-6
"""In a row's score. Without a floor, one true extreme outranks a row with several errors."""


def log_outlier(columns: Columns, rows: Observed, deviation: float) -> Array:
    """A broad Gaussian for numbers and a uniform distribution for categories (eqs. 3.8 and 3.9)."""
    numbers = likelihoods.gaussian(rows.values[:, : len(columns.means)], 0.0, 2 * math.log(deviation))
    categories = jnp.broadcast_to(-np.log(columns.sizes), (len(numbers), len(columns.sizes)))
    return jnp.concatenate([numbers, categories], 1) * rows.present


def clean_logit(clean: Array, outlier: Array, alpha: float) -> Array:
    """The log odds that each cell came from the clean component (eq. 3.10)."""
    return clean - outlier + math.log(alpha / (1 - alpha))


def mixture_bound(clean: Array, outlier: Array, logit: Array, alpha: float) -> Array:
    """Each cell's part of the ELBO (eq. 3.5), where π is sigmoid(logit)."""
    pi = jax.nn.sigmoid(logit)
    return pi * clean + (1 - pi) * outlier - likelihoods.bernoulli_kl(logit, alpha)


def best_bound(clean: Array, outlier: Array, alpha: float) -> Array:
    """The same, with π at its optimum and held fixed."""
    return mixture_bound(clean, outlier, jax.lax.stop_gradient(clean_logit(clean, outlier, alpha)), alpha)


def pi_scores(logit: Array, rows: Observed, prediction: Prediction) -> Scores:
    """Eq. 3.13."""
    return -logit, -(jnp.maximum(jax.nn.log_sigmoid(logit), math.log(LEAST_PI)) * rows.present).sum(1), prediction


@dataclass(frozen=True)
class RobustVAE(TableVAE):
    """The generative model. Its two kinds of inference differ in how they find π."""

    alpha: float = 0.95
    """The prior chance that a cell is clean."""
    outlier_deviation: float = 2.0
    scoring: str = "pi"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_chance(self, "alpha")
        check_positive(self, "outlier_deviation")
        check_choice(self, "scoring", "pi", "likelihood")


@dataclass(frozen=True)
class RVAE(RobustVAE):
    inference: str = "map"
    """The posterior mean, or one of the two pseudo-Gibbs samplers of section 3.8.7."""
    gibbs_steps: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice(self, "inference", "map", "one-stage", "two-stage")
        check_positive(self, "gibbs_steps")

    def loss(self, columns: Columns, weights: Weights, rows: Observed, noise: Array) -> Array:
        clean, divergence = self.elbo_terms(columns, weights, rows, noise)
        return divergence - best_bound(clean, log_outlier(columns, rows, self.outlier_deviation), self.alpha).sum(1)

    def score(self, columns: Columns, weights: Weights, rows: Observed) -> Scores:
        if self.inference == "map":
            prediction = self.decode(columns, weights, self.code(columns, weights, rows))
        else:
            prediction = pseudo_gibbs.one_stage(self, columns, weights, rows, self.gibbs_steps)
        outlier = log_outlier(columns, rows, self.outlier_deviation)
        logit = clean_logit(prediction.log_likelihood(rows), outlier, self.alpha)
        cell, row, _ = (
            pi_scores(logit, rows, prediction) if self.scoring == "pi" else likelihood_scores(columns, rows, prediction)
        )
        if self.inference == "two-stage":
            prediction = pseudo_gibbs.two_stage(self, columns, weights, rows, self.gibbs_steps, logit)
        return cell, row, prediction
