"""DeepRPCA: the data is what an autoencoder can draw, plus a sparse matrix of errors (Eduardo 2022, 2.5.2.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.checks import check_choice, check_positive
from unsmudge.models.core.layers import Weights, mlp, new_mlp
from unsmudge.models.core.tabular import Layout
from unsmudge.models.core.training import train
from unsmudge.models.devices import compiled
from unsmudge.models.thesis.table_vae import Columns, FittedTableVAE, Observed, Scores, ThesisModel


@dataclass(frozen=True)
class DeepRPCA(ThesisModel):
    rounds: int = 20
    epochs: int = 10
    """In each round."""
    batch_size: int = 150
    learning_rate: float = 1e-3
    hidden: int = 400
    latent: int = 20
    sparsity: float = 0.01
    """λ, the weight of the errors' norm."""
    norm: str = "l21"
    """l21 expects errors to gather in a few rows (eq. 2.19), and l1 to be scattered (eq. 2.18)."""

    def __post_init__(self) -> None:
        check_positive(self, "rounds", "epochs", "batch_size")
        check_choice(self, "norm", "l21", "l1")

    def new_weights(self, rng: np.random.Generator, columns: Columns) -> Weights:
        encoder = new_mlp(rng, "encoder", [columns.outputs, self.hidden, self.latent])
        return encoder | new_mlp(rng, "decoder", [self.latent, self.hidden, columns.outputs])

    def loss(self, columns: Columns, weights: Weights, flat: Array) -> tuple[Array, Array]:
        """Half the squared error for numbers and cross-entropy for categories, and the rows as they are redrawn."""
        output = _autoencode(weights, flat)
        likelihood = columns.observation.log_likelihood({"log_variance": 0.0}, flat, output)
        return -likelihood.sum(1).mean(), columns.observation.mean(output)

    def errors(self, flat: ArrayLike, redrawn: ArrayLike) -> Array:
        """The matrix S that minimises ½ |flat - redrawn - S|² + λ norm(S)."""
        residual = jnp.nan_to_num(jnp.subtract(flat, redrawn))
        size = jnp.abs(residual) if self.norm == "l1" else jnp.linalg.norm(residual, axis=1, keepdims=True)
        return residual * jax.nn.relu(1 - self.sparsity / jnp.maximum(size, 1e-30))

    def fit(self, cells: np.ndarray, layout: Layout, rng: np.random.Generator, labels: np.ndarray) -> FittedTableVAE:
        """Each round trains the autoencoder on the data less its errors, then finds the errors again."""
        columns, size = Columns.fit(cells, layout), min(self.batch_size, len(cells))
        flat = np.asarray(compiled(columns.one_hot)(columns.rows(cells)))
        redrawn, errors, steps = flat.copy(), compiled(self.errors), self.epochs * -(-len(cells) // size)

        def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for step, chosen in enumerate(shuffled_batches(rng, len(cells), size)):
                if step % steps == 0:
                    clean_part = flat - np.asarray(errors(flat, redrawn))
                yield chosen, clean_part[chosen]

        def loss(weights: Weights, batch: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
            value, latest = self.loss(columns, weights, batch[1])
            return value, (batch[0], latest)

        weights, optimiser = self.new_weights(rng, columns), optax.adam(self.learning_rate)
        note = partial(_note_latest, redrawn)
        return FittedTableVAE(self, columns, train(weights, loss, batches(), optimiser, self.rounds * steps, note))

    def score(self, columns: Columns, weights: Weights, rows: Observed) -> Scores:
        """Eqs. 2.20 and 2.21. A cell's squared error stands for its odds, so that an error of 1 is a finding."""
        flat = columns.one_hot(rows)
        output = _autoencode(weights, flat)
        squares = self.errors(flat, columns.observation.mean(output)) ** 2
        cells = jax.ops.segment_sum(squares.T, columns.owners, rows.values.shape[1]).T
        return jnp.log(cells), jnp.sqrt(cells.sum(1)), columns.prediction(output, jnp.zeros(len(columns.means)))

    def code(self, columns: Columns, weights: Weights, rows: Observed) -> Array:
        return mlp(weights, "encoder", jnp.nan_to_num(columns.one_hot(rows)))


def _autoencode(weights: Weights, flat: Array) -> Array:
    return mlp(weights, "decoder", mlp(weights, "encoder", jnp.nan_to_num(flat)))


def _note_latest(redrawn: np.ndarray, batch: tuple[np.ndarray, np.ndarray]) -> None:
    redrawn[batch[0]] = batch[1]
