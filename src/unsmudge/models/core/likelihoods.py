"""Log densities and divergences shared by the models that run in JAX."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def gaussian(x: Array, mean: ArrayLike, log_variance: ArrayLike) -> Array:
    return -0.5 * ((x - mean) ** 2 * jnp.exp(-jnp.asarray(log_variance)) + log_variance + math.log(2 * math.pi))


def bernoulli(x: Array, logits: Array) -> Array:
    return x * logits - jax.nn.softplus(logits)


def sample_gaussian(mean: Array, log_variance: Array, noise: Array) -> Array:
    """A draw that gradients pass through, given standard normal `noise`."""
    return mean + jnp.exp(0.5 * log_variance) * noise


def gaussian_kl(mean: Array, log_variance: Array, prior_deviation: float = 1.0) -> Array:
    """KL(N(mean, variance) || N(0, prior_deviation²))."""
    log_ratio = log_variance - 2 * math.log(prior_deviation)
    return 0.5 * (jnp.exp(log_ratio) + (mean / prior_deviation) ** 2 - 1 - log_ratio)


def bernoulli_kl(logits: Array, prior: float) -> Array:
    """KL(Bernoulli(sigmoid(logits)) || Bernoulli(prior))."""
    yes, no = jax.nn.log_sigmoid(logits), jax.nn.log_sigmoid(-logits)
    return jnp.exp(yes) * (yes - math.log(prior)) + jnp.exp(no) * (no - math.log1p(-prior))


def categorical(codes: Array, logits: Array) -> Array:
    """Categories lie along the last axis of `logits`."""
    return (jax.nn.log_softmax(logits) * jax.nn.one_hot(codes.astype(int), logits.shape[-1])).sum(-1)
