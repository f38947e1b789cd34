"""The plain VAE and VAE-L2 for images (Eduardo 2022, 2.5.1 and 2.5.2.1)."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.layers import Weights, mlp
from unsmudge.models.core.observation import Observation
from unsmudge.models.core.training import in_chunks
from unsmudge.models.devices import compiled
from unsmudge.models.thesis.clsvae import encode
from unsmudge.models.thesis.image_vae import FlatVAE, ImageBatch


@dataclass(frozen=True)
class ImageVAE(FlatVAE):
    classifies = False

    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights:
        return self.new_autoencoder(observation, rng)

    def loss(self, observation: Observation, weights: Weights, batch: ImageBatch) -> Array:
        """Eq. 2.8."""
        likelihood, divergence = elbo_terms(observation, weights, batch)
        return (batch.kl_weight * divergence - likelihood.sum(1)).mean()

    def score(self, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
        """Eqs. 2.9 and 2.12."""
        code = encode(weights, "encoder", rows)[0]
        output = mlp(weights, "decoder", code)
        return -observation.log_likelihood(weights, rows, output).sum(1), code, output

    def log_evidence(
        self, observation: Observation, weights: Weights, rows: np.ndarray, rng: np.random.Generator, draws: int = 250
    ) -> np.ndarray:
        """The importance-weighted (IWAE) bound on each row's log p(x)."""
        noise = rng.standard_normal((len(rows), draws, self.latent), np.float32)
        return in_chunks(partial(_log_evidence, observation, jax.device_put(weights)), 16, rows, noise)


@dataclass(frozen=True)
class ImageVAEL2(ImageVAE):
    l2: float = 100.0


def elbo_terms(observation: Observation, weights: Weights, batch: ImageBatch) -> tuple[Array, Array]:
    """Each pixel's log-likelihood under one draw of the code, and each image's KL term."""
    posterior = encode(weights, "encoder", batch.rows)
    output = mlp(weights, "decoder", likelihoods.sample_gaussian(*posterior, batch.noise))
    return observation.log_likelihood(weights, batch.rows, output), likelihoods.gaussian_kl(*posterior).sum(1)


@partial(compiled, static_argnums=0)
def _log_evidence(observation: Observation, weights: Weights, rows: Array, noise: Array) -> Array:
    posterior = encode(weights, "encoder", rows[:, None])
    codes = likelihoods.sample_gaussian(*posterior, noise)
    likelihood = observation.log_likelihood(weights, rows[:, None], mlp(weights, "decoder", codes)).sum(-1)
    ratio = (likelihoods.gaussian(codes, 0.0, 0.0) - likelihoods.gaussian(codes, *posterior)).sum(-1)
    return jax.nn.logsumexp(likelihood + ratio, 1) - jnp.log(noise.shape[1])
