"""The network and training that the thesis's baselines for images share (Eduardo 2022, 4.6.3.2)."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.checks import check_positive
from unsmudge.models.core.layers import Weights, new_mlp
from unsmudge.models.core.observation import Observation
from unsmudge.models.core.training import in_chunks, penalised_adam, train
from unsmudge.models.devices import compiled
from unsmudge.models.thesis.clsvae import SCORING_ROWS, ramp, trusted_rows
from unsmudge.models.thesis.whole_images import WholeImageModel

FAR_OUT = 3.0
"""A score without a scale of its own is a finding from this many deviations above the median of the training set."""


class ImageBatch(NamedTuple):
    rows: Any
    clean: Any
    dirty: Any
    """1 for the rows trusted to be so, and 0 for all others."""
    noise: Any
    kl_weight: Any

    @property
    def unlabelled(self) -> Array:
        return 1 - self.clean - self.dirty

    def label_prior(self, alpha: float) -> Array:
        """log p(y) for the trusted rows."""
        return self.clean * math.log(alpha) + self.dirty * math.log1p(-alpha)

    def cross_entropy(self, clean_logit: Array) -> Array:
        """The mean over the trusted rows (eq. 2.31)."""
        surprise = self.clean * jax.nn.softplus(-clean_logit) + self.dirty * jax.nn.softplus(clean_logit)
        return surprise.sum() / jnp.maximum((self.clean + self.dirty).sum(), 1)


@dataclass(frozen=True)
class FlatVAE(WholeImageModel):
    """The defaults of all its models are the thesis's settings for its set of faces."""

    epochs: int = 300
    batch_size: int = 128
    learning_rate: float = 1e-3
    hidden: tuple[int, ...] = (200, 100, 50)
    latent: int = 15
    l2: float = 0.0
    warm_up_epochs: int = 10
    """The KL weight stays at 0 for this long, then rises over a share `kl_ramp` of the remaining epochs."""
    kl_ramp: float = 0.2
    most_images: int = 100_000

    def __post_init__(self) -> None:
        check_positive(self, "epochs", "batch_size", "latent")

    @abstractmethod
    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights: ...

    @abstractmethod
    def loss(self, observation: Observation, weights: Weights, batch: ImageBatch) -> Array: ...

    @abstractmethod
    def score(self, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
        """Each row's score, its code, and the decoder's output for its repair."""

    def new_autoencoder(
        self, observation: Observation, rng: np.random.Generator, to_encoder: int = 0, to_decoder: int = 0
    ) -> Weights:
        """Each half may take some more inputs, for a label."""
        return (
            new_mlp(rng, "encoder", (observation.width + to_encoder, *self.hidden, 2 * self.latent))
            | new_mlp(rng, "decoder", (self.latent + to_decoder, *reversed(self.hidden), observation.width))
            | observation.new_weights()
        )

    def learn(self, observation: Observation, rows: np.ndarray, labels: Mapping[int, bool], seed: int) -> Weights:
        rng, trusted = np.random.default_rng(seed), trusted_rows(labels, len(rows))
        steps_an_epoch = math.ceil(len(rows) / self.batch_size)

        def batches() -> Iterator[ImageBatch]:
            for step, chosen in enumerate(shuffled_batches(rng, len(rows), self.batch_size)):
                noise = rng.standard_normal((len(chosen), self.latent), np.float32)
                kl_weight = ramp(step // steps_an_epoch, self.warm_up_epochs, self.kl_ramp, self.epochs)
                yield ImageBatch(rows[chosen], trusted[0, chosen], trusted[1, chosen], noise, kl_weight)

        weights = train(
            self.new_weights(observation, rng),
            lambda weights, batch: (self.loss(observation, weights, batch), None),
            batches(),
            penalised_adam(self.learning_rate, self.l2, self.batch_size),
            self.epochs * steps_an_epoch,
        )
        if self.classifies:
            return weights
        # The spread is taken below the median, where dirty images don't widen it.
        low, median = np.quantile(self.judge(observation, weights, rows)[0], [0.16, 0.5])
        deviation = max(median - low, 1e-6)
        return weights | {"score_scale": np.array([median + FAR_OUT * deviation, deviation], np.float32)}

    def judge(self, observation: Observation, weights: Weights, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        return in_chunks(partial(_judge, self, observation, jax.device_put(weights)), SCORING_ROWS, rows)


@partial(compiled, static_argnums=(0, 1))
def _judge(model: FlatVAE, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
    score, code, output = model.score(observation, weights, rows)
    threshold, deviation = weights.get("score_scale", (0.0, 1.0))
    return (score - threshold) / deviation, code, observation.mean(output)
