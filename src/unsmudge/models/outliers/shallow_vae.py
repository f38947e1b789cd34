"""The VAE that both row models train: one leaky-ReLU layer on each side, and a Gaussian with a variance a column.

It is so small that compiling it would take longer than training it in NumPy does.
"""

import math
from itertools import islice
from typing import Any

import numpy as np

from unsmudge.errors import DIVERGED, UnsmudgeError
from unsmudge.models.core.adamw import AdamW
from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.layers import Weights, dense, mlp, new_mlp
from unsmudge.progress import track

LEAST_VARIANCE = 0.02
"""Of the mean column variance. Without a floor, a column that is all but constant would drown out the rest."""

_LEAK = 0.01
_LOG_VARIANCES = (-8, 2)


def leaky_relu(x: Any) -> Any:
    return np.maximum(x, _LEAK * x)


def encode(weights: Weights, x: Any) -> tuple[Any, Any]:
    """The mean and log-variance of each row's code."""
    both = mlp(weights, "encoder", x, leaky_relu)
    latent = both.shape[-1] // 2
    return both[..., :latent], both[..., latent:].clip(*_LOG_VARIANCES)


def decode(weights: Weights, code: Any) -> Any:
    return mlp(weights, "decoder", code, leaky_relu)


def column_variance(weights: Weights) -> Any:
    return LEAST_VARIANCE + weights["deviation"] ** 2


def gradient(weights: Weights, x: np.ndarray, noise: np.ndarray) -> Weights:
    """Of the mean negative ELBO, with each row's code drawn by its standard normal `noise`."""
    encoded = leaky_relu(dense(weights, "encoder.0", x))
    mean, unclipped = np.split(dense(weights, "encoder.1", encoded), 2, axis=1)
    log_variance = unclipped.clip(*_LOG_VARIANCES)
    jitter = np.exp(0.5 * log_variance) * noise
    decoded = leaky_relu(dense(weights, "decoder.0", code := mean + jitter))
    miss, variance = dense(weights, "decoder.1", decoded) - x, column_variance(weights)

    def before(slope: np.ndarray, layer: str, hidden: np.ndarray) -> np.ndarray:
        return (slope @ weights[f"{layer}.kernel"].T) * np.maximum(hidden > 0, np.float32(_LEAK))

    at_output = miss / (variance * len(x))
    at_decoded = before(at_output, "decoder.1", decoded)
    at_code = at_decoded @ weights["decoder.0.kernel"].T
    at_log_variance = (at_code * jitter + np.expm1(log_variance) / len(x)) / 2 * (log_variance == unclipped)
    at_latent = np.hstack([at_code + mean / len(x), at_log_variance])
    slopes = {"deviation": weights["deviation"] * (1 - (miss * at_output).sum(axis=0)) / variance}
    for layer, inputs, slope in (
        ("decoder.1", decoded, at_output),
        ("decoder.0", code, at_decoded),
        ("encoder.1", encoded, at_latent),
        ("encoder.0", x, before(at_latent, "encoder.1", encoded)),
    ):
        slopes |= {f"{layer}.kernel": inputs.T @ slope, f"{layer}.bias": slope.sum(axis=0)}
    return slopes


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
    descent = AdamW(weights, decay=0)
    batches = track(islice(shuffled_batches(rng, len(x), settings.batch), steps), "Learning", steps)
    with np.errstate(all="ignore"):
        for step, rows in enumerate(batches):
            slopes = gradient(descent.weights, x[rows], rng.standard_normal((len(rows), latent), np.float32))
            descent.step(slopes, settings.learning_rate * math.cos(math.pi / 2 * step / steps) ** 2)
    if not all(np.isfinite(array).all() for array in descent.weights.values()):
        raise UnsmudgeError(DIVERGED)
    return {name: array.copy() for name, array in descent.weights.items()}
