"""The Clean Subspace VAE (Eduardo 2022, 4.5), for rows of any `Observation`.

The latent code has a clean part and a dirty part. A clean row is decoded from its clean part and noise, a dirty row
from both parts, so decoding the clean part alone repairs a row.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from unsmudge.models.core import likelihoods
from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.checks import check_chance, check_positive
from unsmudge.models.core.layers import Weights, mlp, new_mlp
from unsmudge.models.core.observation import Observation
from unsmudge.models.core.training import in_chunks, train
from unsmudge.models.devices import compiled

SCORING_ROWS = 256


class Batch(NamedTuple):
    rows: ArrayLike
    trusted_clean: ArrayLike
    trusted_dirty: ArrayLike
    """1 for the rows with that label, and 0 for all others."""
    noise: ArrayLike
    """Standard normal: for the clean code, the dirty code, and what stands in for the dirty code."""
    dirty_weight: ArrayLike
    kl_weight: ArrayLike
    correlation_weight: ArrayLike


class Redrawn(NamedTuple):
    dirty_log_odds: np.ndarray
    clean_code: np.ndarray
    repair: np.ndarray
    """The decoder's mean, from the clean code alone (eq. 4.16)."""


@dataclass(frozen=True)
class CLSVAE:
    """The defaults are the thesis's settings for its set of faces."""

    epochs: int = 300
    batch_size: int = 128
    learning_rate: float = 1e-3
    hidden: tuple[int, ...] = (200, 100, 50)
    clean_size: int = 10
    dirty_size: int = 5
    alpha: float = 0.6
    """The prior chance that a row is clean."""
    beta: float = 1000.0
    """The weight of the trusted rows' cross-entropy."""
    clean_deviation: float = 0.2
    dirty_deviation: float = 5.0
    noise_deviation: float = 0.6
    correlation_penalty: float = 1000.0
    """λ, the final weight of the distance correlation between the two codes."""
    warm_up_epochs: int = 10
    """The KL weight and λ stay at 0 for this long, then rise over these shares of the remaining epochs."""
    kl_ramp: float = 0.2
    correlation_ramp: float = 0.5
    most_evidence: float = 10.0
    """The most nats by which a row's better redrawing can sway the classifier. The thesis has no limit."""

    def __post_init__(self) -> None:
        check_chance(self, "alpha")
        check_positive(self, "epochs", "batch_size", "clean_size", "dirty_size", "clean_deviation", "dirty_deviation")

    def learn(self, observation: Observation, rows: np.ndarray, labels: Mapping[int, bool], seed: int) -> Weights:
        """Train on `rows`. `labels` says of each trusted row whether it is dirty."""
        rng = np.random.default_rng(seed)
        steps_an_epoch = math.ceil(len(rows) / self.batch_size)
        return train(
            self.new_weights(observation, rng),
            partial(self.loss, observation),
            self._batches(rows, labels, steps_an_epoch, rng),
            optax.adam(self.learning_rate),
            self.epochs * steps_an_epoch,
        )

    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights:
        code_size = self.clean_size + self.dirty_size
        return (
            new_mlp(rng, "clean", (observation.width, *self.hidden, 2 * self.clean_size))
            | new_mlp(rng, "dirty", (observation.width, *self.hidden, 2 * self.dirty_size))
            | new_mlp(rng, "decoder", (code_size, *reversed(self.hidden), observation.width))
            | new_mlp(rng, "classifier", (code_size, 7, 5, 1))
            | observation.new_weights()
        )

    def loss(self, observation: Observation, weights: Weights, batch: Batch) -> tuple[Array, None]:
        """Eq. 4.14: the negative ELBO, the trusted rows' cross-entropy, and the distance correlation."""
        rows, trusted_clean, trusted_dirty, noise = map(jnp.asarray, batch[:4])
        clean_noise, dirty_noise, filler = jnp.split(noise, np.cumsum([self.clean_size, self.dirty_size]), axis=1)
        clean, dirty = encode(weights, "clean", rows), encode(weights, "dirty", rows)
        clean_code = likelihoods.sample_gaussian(*clean, clean_noise)
        dirty_code = likelihoods.sample_gaussian(*dirty, dirty_noise)
        logit = clean_logit(weights, jax.lax.stop_gradient(clean_code), dirty_code)

        codes = jnp.stack([jnp.hstack([clean_code, rest]) for rest in (self.noise_deviation * filler, dirty_code)])
        as_clean, as_dirty = observation.log_likelihood(weights, rows, mlp(weights, "decoder", codes)).sum(-1)
        trusted = trusted_clean + trusted_dirty
        is_clean = trusted_clean + (1 - trusted) * jax.nn.sigmoid(logit)
        label_prior = trusted_clean * math.log(self.alpha) + trusted_dirty * math.log1p(-self.alpha)
        divergence = (
            likelihoods.gaussian_kl(*clean, self.clean_deviation).sum(1)
            + likelihoods.gaussian_kl(*dirty, self.dirty_deviation).sum(1)
            + (1 - trusted) * likelihoods.bernoulli_kl(logit, self.alpha)
        )
        # Two codes redraw any row better than one, and by hundreds of nats once the variance has fallen. Unbounded,
        # that outweighs the labels: a clean row that is once taken for dirty stays so, and draws its like after it.
        belief, evidence = jax.lax.stop_gradient((is_clean, as_clean - as_dirty))
        sway = (is_clean - belief) * evidence.clip(-self.most_evidence, self.most_evidence)  # 0, but for its gradient
        elbo = belief * as_clean + (1 - belief) * as_dirty + sway + label_prior - batch.kl_weight * divergence

        surprise = trusted_clean * jax.nn.softplus(-logit) + batch.dirty_weight * trusted_dirty * jax.nn.softplus(logit)
        cross_entropy = surprise.sum() / jnp.maximum(trusted.sum(), 1)
        correlation = distance_correlation(clean_code, dirty_code)
        return -elbo.mean() + self.beta * cross_entropy + batch.correlation_weight * correlation, None

    def _batches(
        self, rows: np.ndarray, labels: Mapping[int, bool], steps_an_epoch: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        trusted = trusted_rows(labels, len(rows))
        dirty_weight = np.float32(max(1, trusted[0].sum() / max(1, trusted[1].sum())))
        for step, chosen in enumerate(shuffled_batches(rng, len(rows), self.batch_size)):
            noise = rng.standard_normal((len(chosen), self.clean_size + 2 * self.dirty_size), np.float32)
            kl_weight, share = (
                ramp(step // steps_an_epoch, self.warm_up_epochs, rise, self.epochs)
                for rise in (self.kl_ramp, self.correlation_ramp)
            )
            clean, dirty = trusted[:, chosen]
            yield Batch(rows[chosen], clean, dirty, noise, dirty_weight, kl_weight, self.correlation_penalty * share)


def trusted_rows(labels: Mapping[int, bool], rows: int) -> np.ndarray:
    """(2, rows): 1 for the rows labelled clean, then 1 for those labelled dirty."""
    trusted = np.zeros((2, rows), np.float32)
    trusted[np.array(list(labels.values()), int), list(labels)] = 1
    return trusted


def ramp(epoch: int, warm_up: int, share: float, epochs: int) -> np.float32:
    """0 during the warm-up, then rising to 1 over a `share` of the remaining epochs."""
    return np.float32(np.clip((epoch - warm_up) / max(1.0, share * (epochs - warm_up)), 0, 1))


def encode(weights: Weights, name: str, rows: Array) -> tuple[Array, Array]:
    """The mean and log variance of a code."""
    mean, log_variance = jnp.split(mlp(weights, name, jnp.nan_to_num(rows)), 2, axis=-1)
    return mean, log_variance


def clean_logit(weights: Weights, clean_code: Array, dirty_code: Array) -> Array:
    return mlp(weights, "classifier", jnp.hstack([clean_code, dirty_code]))[:, 0]


def distance_correlation(one: Array, other: Array) -> Array:
    """0 for independent codes, up to 1 (Székely et al. 2007)."""

    def centred_distances(codes: Array) -> Array:
        # The small extra gives the root a gradient on the diagonal.
        distances = jnp.sqrt(jnp.square(codes[:, None] - codes[None]).sum(-1) + 1e-10)
        return distances - distances.mean(0) - distances.mean(1, keepdims=True) + distances.mean()

    a, b = centred_distances(one), centred_distances(other)
    return jnp.sqrt(jnp.maximum((a * b).mean() / jnp.sqrt((a * a).mean() * (b * b).mean() + 1e-20), 1e-10))


def judge(observation: Observation, weights: Weights, rows: np.ndarray) -> Redrawn:
    """Score and repair rows at their posterior means (eqs. 4.15 and 4.16)."""
    return Redrawn(*in_chunks(partial(_judge, observation, jax.device_put(weights)), SCORING_ROWS, rows))


@partial(compiled, static_argnums=0)
def _judge(observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
    clean_code, dirty_code = encode(weights, "clean", rows)[0], encode(weights, "dirty", rows)[0]
    output = mlp(weights, "decoder", jnp.hstack([clean_code, jnp.zeros_like(dirty_code)]))
    return -clean_logit(weights, clean_code, dirty_code), clean_code, observation.mean(output)
