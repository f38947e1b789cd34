"""CondPred: for each column, a network of its own that predicts it from the others (Eduardo 2022, 3.6.3)."""

from dataclasses import dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.errors import UnsmudgeError
from unsmudge.models.core.layers import Weights, mlp, new_mlp
from unsmudge.models.thesis.table_vae import (
    Columns,
    Observed,
    Prediction,
    Scores,
    TableNetwork,
    embedded,
    likelihood_scores,
    new_embeddings,
)

MOST_WEIGHTS = 100_000_000


@dataclass(frozen=True)
class CondPred(TableNetwork):
    """The networks' weights are stacked. Adam treats each weight alone, so they train as they would apart."""

    hidden: tuple[int, ...] = (200, 50)
    l2: float = 1.0

    @property
    def noise_size(self) -> int:
        return 0

    def new_weights(self, rng: np.random.Generator, columns: Columns) -> Weights:
        sizes = [columns.inputs(self.embedding), *self.hidden, columns.sizes.max(initial=1)]
        if len(columns.layout.sizes) * sum(a * b for a, b in pairwise(sizes)) > MOST_WEIGHTS:
            raise UnsmudgeError(
                f"Model condpred would need over {MOST_WEIGHTS:,} weights for {len(columns.layout.sizes)} columns. "
                "Ignore some columns, or use model auto or rvae."
            )
        each = [
            new_embeddings(rng, columns, self.embedding) | new_mlp(rng, "predictor", sizes)
            for _ in columns.layout.sizes
        ]
        stacked = {name: np.stack([one[name] for one in each]) for name in each[0]}
        return stacked | {"log_variance": np.zeros(len(columns.means), np.float32)}

    def predict(self, columns: Columns, weights: Weights, rows: Observed) -> Prediction:
        def from_the_others(own: Weights, others: Array) -> Array:
            return mlp(own, "predictor", embedded(own, Observed(rows.values, rows.present & others)))

        stacked = {name: array for name, array in weights.items() if name != "log_variance"}
        outputs = jax.vmap(from_the_others, out_axes=1)(stacked, ~jnp.eye(len(columns.layout.sizes), dtype=bool))
        return columns.prediction(outputs[:, columns.owners, columns.slots], weights["log_variance"])

    def loss(self, columns: Columns, weights: Weights, rows: Observed, noise: Array) -> Array:
        """The negative log pseudo-likelihood."""
        return -self.predict(columns, weights, rows).log_likelihood(rows).sum(1)

    def score(self, columns: Columns, weights: Weights, rows: Observed) -> Scores:
        return likelihood_scores(columns, rows, self.predict(columns, weights, rows))

    def code(self, columns: Columns, weights: Weights, rows: Observed) -> Array:
        raise UnsmudgeError("Model condpred has no latent code. Embed with any other model, such as auto or rvae.")
