"""M2 and VAEGMM, which infer the label where it is not given (Eduardo 2022, 2.5.3.2 and 2.5.3.3)."""

from abc import abstractmethod
from dataclasses import dataclass

import jax
import numpy as np
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.checks import check_chance, check_positive
from unsmudge.models.core.layers import Weights, mlp, new_mlp
from unsmudge.models.core.observation import Observation
from unsmudge.models.thesis.clsvae import encode
from unsmudge.models.thesis.cvae import CLEAN, DIRTY, conditional_elbo, decode_as_clean, labelled
from unsmudge.models.thesis.image_vae import FlatVAE, ImageBatch


@dataclass(frozen=True)
class SemiSupervised(FlatVAE):
    alpha: float = 0.6
    """The prior chance that an image is clean."""
    beta: float = 1000.0
    """The weight of the trusted images' cross-entropy."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_chance(self, "alpha")

    @abstractmethod
    def elbo(self, observation: Observation, weights: Weights, batch: ImageBatch, label: float) -> Array:
        """The bound on log p(x | y)."""

    def new_classifier(self, observation: Observation, rng: np.random.Generator) -> Weights:
        return new_mlp(rng, "classifier", (observation.width, *self.hidden, 1))

    def loss(self, observation: Observation, weights: Weights, batch: ImageBatch) -> Array:
        """Eqs. 2.28 to 2.32."""
        logit = _clean_logit(weights, batch.rows)
        is_clean = batch.clean + batch.unlabelled * jax.nn.sigmoid(logit)
        as_clean, as_dirty = (self.elbo(observation, weights, batch, label) for label in (CLEAN, DIRTY))
        label_term = batch.label_prior(self.alpha) - batch.unlabelled * likelihoods.bernoulli_kl(logit, self.alpha)
        elbo = is_clean * as_clean + (1 - is_clean) * as_dirty + batch.kl_weight * label_term
        return self.beta * batch.cross_entropy(logit) - elbo.mean()


@dataclass(frozen=True)
class M2(SemiSupervised):
    """The decoder sees the label."""

    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights:
        autoencoder = self.new_autoencoder(observation, rng, to_encoder=1, to_decoder=1)
        return autoencoder | self.new_classifier(observation, rng)

    def elbo(self, observation: Observation, weights: Weights, batch: ImageBatch, label: float) -> Array:
        return conditional_elbo(observation, weights, batch, label, 1.0)

    def score(self, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
        """Eqs. 2.33 and 2.27."""
        return -_clean_logit(weights, rows), *decode_as_clean(weights, rows, DIRTY)


@dataclass(frozen=True)
class VAEGMM(SemiSupervised):
    """The label chooses between a narrow prior and a wide one."""

    clean_deviation: float = 0.6
    dirty_deviation: float = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive(self, "clean_deviation", "dirty_deviation")

    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights:
        return self.new_autoencoder(observation, rng, to_encoder=1) | self.new_classifier(observation, rng)

    def elbo(self, observation: Observation, weights: Weights, batch: ImageBatch, label: float) -> Array:
        """Eq. 2.42."""
        posterior = encode(weights, "encoder", labelled(batch.rows, label))
        output = mlp(weights, "decoder", likelihoods.sample_gaussian(*posterior, batch.noise))
        divergence = likelihoods.gaussian_kl(*posterior, self.clean_deviation if label else self.dirty_deviation)
        return observation.log_likelihood(weights, batch.rows, output).sum(1) - batch.kl_weight * divergence.sum(1)

    def score(self, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
        """Eqs. 2.46 and 2.48."""
        code = encode(weights, "encoder", labelled(rows, CLEAN))[0]
        return -_clean_logit(weights, rows), code, mlp(weights, "decoder", code)


def _clean_logit(weights: Weights, rows: Array) -> Array:
    return mlp(weights, "classifier", rows)[:, 0]
