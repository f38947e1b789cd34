"""The paper's neural baselines, on unsmudge's training loop, with the size and schedule of `woe`."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.nn import leaky_relu

from unsmudge.models import WOE
from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.layers import mlp, new_mlp
from unsmudge.models.core.training import train

SETTINGS = WOE()
SEPARATION_WEIGHT = 0.1
NOISE_DEVIATION = 0.5


def code_size(x):
    """Without a KL term to prune it, a code as wide as the data would copy it."""
    return min(SETTINGS.latent, max(x.shape[1] // 2, 1))


def reconstruction_error(weights, x):
    return ((x - mlp(weights, "decoder", mlp(weights, "encoder", x, leaky_relu), leaky_relu)) ** 2).mean(axis=1)


def autoencoder_loss(weights, batch):
    return reconstruction_error(weights, batch[0]).mean(), None


def discriminative_loss(weights, batch):
    """DRAE: split the errors in two, reconstruct the lower group, and push the groups apart."""
    errors = jnp.sort(reconstruction_error(weights, batch[0]))
    low = jnp.arange(1, len(errors))
    low_mean = jnp.cumsum(errors)[:-1] / low
    between = low / (len(errors) - low) * (low_mean - errors.mean()) ** 2
    split = between.argmax()
    return low_mean[split] + SEPARATION_WEIGHT * (1 - between[split] / (errors.var() + 1e-12)), None


def energy(weights, x):
    """A deep energy-based model: a quadratic bowl, less the outputs of two softplus layers."""
    features = jax.nn.softplus(mlp(weights, "energy", x, jax.nn.softplus))
    return 0.5 * ((x - weights["centre"]) ** 2).sum(axis=1) - features.sum(axis=1)


def score_matching_loss(weights, batch):
    """One step down the energy should undo added noise."""
    x, noise = batch
    noisy = x + NOISE_DEVIATION * noise
    slope = jax.grad(lambda point: energy(weights, point).sum())(noisy)
    return ((noisy - slope - x) ** 2).mean(), None


def new_autoencoder(x, rng):
    sizes = [x.shape[1], SETTINGS.hidden, code_size(x)]
    return new_mlp(rng, "encoder", sizes) | new_mlp(rng, "decoder", sizes[::-1])


def new_energy(x, rng):
    centre = np.zeros(x.shape[1], np.float32)
    return new_mlp(rng, "energy", [x.shape[1], SETTINGS.hidden, SETTINGS.hidden]) | {"centre": centre}


def fit_and_score(new_weights, loss, score, x, seed):
    """`x` is scaled to [0, 1]; like `woe`, the networks see it centred and multiplied by one factor."""
    rng = np.random.default_rng(seed)
    x = ((x - x.mean(axis=0)) / np.sqrt(x.var(axis=0).mean())).astype(np.float32)
    noisy = loss is score_matching_loss
    batches = (
        (x[rows], rng.standard_normal((len(rows), x.shape[1]), np.float32) if noisy else None)
        for rows in shuffled_batches(rng, len(x), SETTINGS.batch)
    )
    optimiser = optax.adam(optax.cosine_decay_schedule(SETTINGS.learning_rate, SETTINGS.steps))
    return np.asarray(score(train(new_weights(x, rng), loss, batches, optimiser, SETTINGS.steps), x))


autoencoder = partial(fit_and_score, new_autoencoder, autoencoder_loss, reconstruction_error)
discriminative_autoencoder = partial(fit_and_score, new_autoencoder, discriminative_loss, reconstruction_error)
energy_model = partial(fit_and_score, new_energy, score_matching_loss, jax.jit(energy))
