"""CCVAE: the first number of the code carries the label, and a repair resets it (Eduardo 2022, 2.5.4.1)."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.checks import check_chance
from unsmudge.models.core.layers import Weights, dense, mlp, new_dense
from unsmudge.models.core.observation import Observation
from unsmudge.models.thesis.clsvae import encode
from unsmudge.models.thesis.image_vae import FlatVAE, ImageBatch

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


@dataclass(frozen=True)
class CCVAE(FlatVAE):
    """Where an axis has length 2, it is the label: clean, then dirty."""

    latent: int = 16
    warm_up_epochs: int = 0
    kl_ramp: float = 0.0
    """Not annealed: the KL term has its full weight after the first epoch."""
    alpha: float = 0.6
    beta: float = 10_000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_chance(self, "alpha")

    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights:
        prior = {name: np.zeros(2, np.float32) for name in ("prior_mean", "prior_log_variance")}
        return self.new_autoencoder(observation, rng) | new_dense(rng, "classifier", 1, 1) | prior

    def loss(self, observation: Observation, weights: Weights, batch: ImageBatch) -> Array:
        """Eqs. 2.58 and 2.59, with the sum over an unknown label taken exactly."""
        mean, log_variance = encode(weights, "encoder", batch.rows)
        code = likelihoods.sample_gaussian(mean, log_variance, batch.noise)
        likelihood = observation.log_likelihood(weights, batch.rows, mlp(weights, "decoder", code)).sum(1)
        prior_log_variance = weights["prior_log_variance"]
        standardised = (mean[:, :1] - weights["prior_mean"]) * jnp.exp(-prior_log_variance / 2)
        divergence = likelihoods.gaussian_kl(standardised, log_variance[:, :1] - prior_log_variance)
        divergence += likelihoods.gaussian_kl(mean[:, 1:], log_variance[:, 1:]).sum(1, keepdims=True)
        given_code, given_image = _log_label(weights, code[:, 0]), _log_label_given_image(weights, mean, log_variance)
        bound = likelihood[:, None] - batch.kl_weight * divergence - given_code

        unlabelled = (jnp.exp(given_code) * (bound + np.log([self.alpha, 1 - self.alpha]))).sum(1)
        # A gradient that reached the encoder through this ratio would be mostly noise.
        ratio = jnp.exp(_log_label(weights, jax.lax.stop_gradient(code[:, 0])) - given_image)
        trusted = (jnp.column_stack([batch.clean, batch.dirty]) * ratio * bound).sum(1) + batch.label_prior(self.alpha)
        cross_entropy = batch.cross_entropy(given_image[:, 0] - given_image[:, 1])
        return self.beta * cross_entropy - (batch.unlabelled * unlabelled + trusted).mean()

    def score(self, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
        """Eq. 2.61, and the repair from the mean of the clean prior."""
        mean, log_variance = encode(weights, "encoder", rows)
        clean, dirty = _log_label_given_image(weights, mean, log_variance).T
        return dirty - clean, mean[:, 1:], mlp(weights, "decoder", mean.at[:, 0].set(weights["prior_mean"][0]))


def _log_label(weights: Weights, first: Array) -> Array:
    """log q(y | z_c)."""
    return jax.nn.log_sigmoid(dense(weights, "classifier", first[..., None]) * np.array([1, -1]))


def _log_label_given_image(weights: Weights, mean: Array, log_variance: Array) -> Array:
    """log q(y | x) (eq. 2.56). The integral has one dimension, so quadrature replaces sampling."""
    first = likelihoods.sample_gaussian(mean[:, :1], log_variance[:, :1], jnp.asarray(NODES))
    return jax.nn.logsumexp(_log_label(weights, first) + np.log(NODE_WEIGHTS / math.sqrt(2 * math.pi))[:, None], 1)
