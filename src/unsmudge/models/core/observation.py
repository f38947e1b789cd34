"""How a decoder's output is read as a distribution over a row: the part that differs between images and tables."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.layers import Weights


@dataclass(frozen=True)
class Observation:
    """A row is `reals` standardised numbers, then `binaries` zeros and ones, then one one-hot slice a category.

    A missing value is NaN, and adds nothing to the likelihood.
    """

    reals: int = 0
    binaries: int = 0
    categories: tuple[int, ...] = ()
    shared_variance: bool = True
    log_variance_range: tuple[float, float] = (-10.0, 3.0)

    @property
    def width(self) -> int:
        return self.reals + self.binaries + sum(self.categories)

    def new_weights(self) -> Weights:
        return {"log_variance": np.zeros(1 if self.shared_variance else self.reals, np.float32)}

    def log_likelihood(self, weights: Weights, rows: Array, output: Array) -> Array:
        """(rows, width). A category's term stands at its value's place in its slice."""
        x = jnp.nan_to_num(rows)
        (real, binary, *slices), (mean, logits, *scores) = self._split(x), self._split(output)
        terms = [
            likelihoods.gaussian(real, mean, jnp.clip(weights["log_variance"], *self.log_variance_range)),
            likelihoods.bernoulli(binary, logits),
            *(hot * jax.nn.log_softmax(score) for hot, score in zip(slices, scores, strict=True)),
        ]
        return jnp.where(jnp.isnan(rows), 0, jnp.concatenate(terms, -1))

    def mean(self, output: Array) -> Array:
        mean, logits, *scores = self._split(output)
        return jnp.concatenate([mean, jax.nn.sigmoid(logits), *map(jax.nn.softmax, scores)], -1)

    def _split(self, rows: Array) -> list[Array]:
        return jnp.split(rows, np.cumsum([self.reals, self.binaries, *self.categories])[:-1], axis=-1)
