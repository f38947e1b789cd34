"""The conditional VAE: both halves see the label, and a repair is a change of label (Eduardo 2022, 2.5.3.1)."""

from collections.abc import Mapping
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from unsmudge.errors import UnsmudgeError
from unsmudge.models.core import likelihoods
from unsmudge.models.core.checks import check_positive
from unsmudge.models.core.layers import Weights, mlp
from unsmudge.models.core.observation import Observation
from unsmudge.models.thesis.clsvae import encode
from unsmudge.models.thesis.image_vae import FlatVAE, ImageBatch

CLEAN, DIRTY = 1.0, 0.0


def labelled(rows: Array, label: ArrayLike) -> Array:
    """`rows` with one more column, which holds one label for all, or one for each."""
    return jnp.column_stack([rows, jnp.broadcast_to(label, len(rows))])


def conditional_elbo(
    observation: Observation, weights: Weights, batch: ImageBatch, label: ArrayLike, deviation: float
) -> Array:
    """Eq. 2.22, under a prior of that standard deviation."""
    posterior = encode(weights, "encoder", labelled(batch.rows, label))
    output = mlp(weights, "decoder", labelled(likelihoods.sample_gaussian(*posterior, batch.noise), label))
    likelihood = observation.log_likelihood(weights, batch.rows, output).sum(1)
    return likelihood - batch.kl_weight * likelihoods.gaussian_kl(*posterior, deviation).sum(1)


def decode_as_clean(weights: Weights, rows: Array, label: float) -> tuple[Array, Array]:
    """The code of rows read under `label`, and the output for that code under the clean label."""
    code = encode(weights, "encoder", labelled(rows, label))[0]
    return code, mlp(weights, "decoder", labelled(code, CLEAN))


@dataclass(frozen=True)
class CVAE(FlatVAE):
    classifies = False

    deviation: float = 0.2
    """Of the code's prior."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive(self, "deviation")

    def learn(self, observation: Observation, rows: np.ndarray, labels: Mapping[int, bool], seed: int) -> Weights:
        if len(labels) < len(rows):
            raise UnsmudgeError(
                f"Model cvae needs a label for every image, but {len(rows) - len(labels):,} have none. "
                "Label them, or use a model that needs only a few: auto, clsvae, clsvae-nodc, m2, vaegmm, ccvae."
            )
        return super().learn(observation, rows, labels, seed)

    def new_weights(self, observation: Observation, rng: np.random.Generator) -> Weights:
        return self.new_autoencoder(observation, rng, to_encoder=1, to_decoder=1)

    def loss(self, observation: Observation, weights: Weights, batch: ImageBatch) -> Array:
        return -conditional_elbo(observation, weights, batch, batch.clean, self.deviation).mean()

    def score(self, observation: Observation, weights: Weights, rows: Array) -> tuple[Array, Array, Array]:
        """Eqs. 2.24 and 2.27."""
        as_clean = observation.log_likelihood(weights, rows, decode_as_clean(weights, rows, CLEAN)[1])
        return -as_clean.sum(1), *decode_as_clean(weights, rows, DIRTY)
