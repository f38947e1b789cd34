"""The VAE that both row models train: one leaky-ReLU layer on each side, and a Gaussian with a variance a column."""

from functools import lru_cache
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.layers import Weights, mlp, new_mlp
from unsmudge.models.core.likelihoods import gaussian, gaussian_kl, sample_gaussian
from unsmudge.models.core.training import train

LEAST_VARIANCE = 0.02
"""Of the mean column variance. Without a floor, a column that is all but constant would drown out the rest."""


def leaky_relu(x: Any) -> Any:
    """Written with operators, so that the same network runs in JAX to train and in NumPy to score."""
    return 0.505 * x + 0.495 * abs(x)


def encode(weights: Weights, x: Any) -> tuple[Any, Any]:
    """The mean and log-variance of each row's code."""
    both = mlp(weights, "encoder", x, leaky_relu)
    latent = both.shape[-1] // 2
    return both[..., :latent], both[..., latent:].clip(-8, 2)


def decode(weights: Weights, code: Any) -> Any:
    return mlp(weights, "decoder", code, leaky_relu)


def column_variance(weights: Weights) -> Any:
    return LEAST_VARIANCE + weights["deviation"] ** 2


def negative_elbo(weights: Weights, batch: tuple[Array, Array]) -> tuple[Array, None]:
    x, noise = batch
    mean, log_variance = encode(weights, x)
    expected = decode(weights, sample_gaussian(mean, log_variance, noise))
    likelihood = gaussian(x, expected, jnp.log(column_variance(weights))).sum(axis=-1)
    return (gaussian_kl(mean, log_variance).sum(axis=-1) - likelihood).mean(), None


@lru_cache(maxsize=4)
def decaying_adam(learning_rate: float, steps: int) -> optax.GradientTransformation:
    """The same object for the same settings, so that a second fit reuses the compiled step."""
    return optax.adam(optax.cosine_decay_schedule(learning_rate, steps))


def fit_vae(x: np.ndarray, rng: np.random.Generator, settings: Any, steps: int) -> Weights:
    """Train on centred rows with a mean column variance of about 1.

    `settings` is the model, which gives `hidden`, `latent`, `batch` and `learning_rate`.
    """
    x = x.astype(np.float32)
    columns, latent = x.shape[1], settings.latent
    weights = (
        new_mlp(rng, "encoder", [columns, settings.hidden, 2 * latent])
        | new_mlp(rng, "decoder", [latent, settings.hidden, columns])
        | {"deviation": np.full(columns, 0.6, np.float32)}
    )
    batches = (
        (x[rows], rng.standard_normal((len(rows), latent), np.float32))
        for rows in shuffled_batches(rng, len(x), settings.batch)
    )
    return train(weights, negative_elbo, batches, decaying_adam(settings.learning_rate, steps), steps)
