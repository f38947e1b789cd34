"""The encoder, decoder and scoring that the thesis's table models share (Eduardo 2022, sections 2.5.1 and 3.7.3)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from unsmudge.models import likelihoods
from unsmudge.models.layers import Weights, mlp, new_mlp
from unsmudge.models.tabular import Layout, Verdict
from unsmudge.models.training import in_chunks, shuffled_batches, train

LOG_VARIANCE_RANGE = (-3.0, 3.0)
FAR = 1e4
NINE_IN_TEN = 1.645


class Rows(NamedTuple):
    """Standardised numbers, then category codes. Missing cells hold 0."""

    values: Any
    present: Any


class Prediction(NamedTuple):
    """A distribution for each cell: Gaussian for numbers, and logits padded to one length for categories."""

    means: Array
    log_variance: Array
    logits: Array

    def log_likelihood(self, rows: Rows) -> Array:
        numbers, codes = jnp.split(rows.values, [self.means.shape[1]], 1)
        parts = [
            likelihoods.gaussian(numbers, self.means, self.log_variance),
            likelihoods.categorical(codes, self.logits),
        ]
        return jnp.concatenate(parts, 1) * rows.present


@dataclass(frozen=True)
class Columns:
    """Puts numbers, standardised on the dirty data, before categories."""

    layout: Layout
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def fit(cls, cells: np.ndarray, layout: Layout) -> "Columns":
        numbers = cells[:, layout.numbers]
        size = np.nanmax(np.abs(numbers), 0, initial=1e-30)  # dividing first keeps the squares of huge values finite
        deviations = np.maximum(size * np.nanstd(numbers / size, 0), layout.steps[layout.numbers] / 2)
        return cls(layout, size * np.nanmean(numbers / size, 0), deviations)

    @property
    def sizes(self) -> np.ndarray:
        return self.layout.sizes[self.layout.categories]

    @property
    def outputs(self) -> int:
        """How many numbers `prediction` needs for a row."""
        return len(self.means) + int(self.sizes.sum())

    def rows(self, cells: np.ndarray) -> Rows:
        with np.errstate(over="ignore"):
            numbers = ((cells[:, self.layout.numbers] - self.means) / self.deviations).clip(-FAR, FAR)
        values = np.concatenate([numbers, cells[:, self.layout.categories]], 1).astype(np.float32)
        return Rows(np.nan_to_num(values), ~np.isnan(values))

    def prediction(self, outputs: Array, log_variance: Array) -> Prediction:
        """Split a network's flat outputs among the columns."""
        slots = np.arange(self.sizes.max(initial=1))
        starts = len(self.means) + np.cumsum(self.sizes) - self.sizes
        used = slots < self.sizes[:, None]
        logits = jnp.where(used, outputs[:, np.where(used, starts[:, None] + slots, 0)], -1e9)
        return Prediction(outputs[:, : len(self.means)], log_variance.clip(*LOG_VARIANCE_RANGE), logits)

    def verdict(self, probability: np.ndarray, row_score: np.ndarray, prediction: Prediction) -> Verdict:
        """Back in the caller's order and units, with each cell's most likely value as its replacement."""
        numbers, categories = self.layout.numbers, self.layout.categories
        verdict = Verdict.blank(probability[:, np.argsort(np.concatenate([numbers, categories]))], row_score)
        centre = self.means + self.deviations * np.asarray(prediction.means)
        reach = NINE_IN_TEN * self.deviations * np.exp(np.asarray(prediction.log_variance) / 2)
        verdict.estimate[:, numbers] = centre
        verdict.low[:, numbers], verdict.high[:, numbers] = centre - reach, centre + reach
        verdict.estimate[:, categories] = np.asarray(prediction.logits).argmax(-1)
        return verdict


@dataclass(frozen=True)
class TableVAE:
    """Abstract: the settings and network of a VAE on mixed columns. A model adds `loss` and `score`."""

    epochs: int = 100
    batch_size: int = 150
    learning_rate: float = 1e-3
    hidden: int = 400
    latent: int = 20
    embedding: int = 50
    l2: float = 0.0

    def loss(self, columns: Columns, weights: Weights, rows: Rows, noise: Array) -> Array:
        """Of each row."""
        raise NotImplementedError

    def score(self, columns: Columns, weights: Weights, rows: Rows) -> tuple[Array, Array, Prediction]:
        """Each cell's log odds of being wrong, each row's score, and the distribution to repair from."""
        raise NotImplementedError

    def new_weights(self, rng: np.random.Generator, columns: Columns) -> Weights:
        inputs = len(columns.means) + self.embedding * len(columns.sizes)
        table = rng.standard_normal((len(columns.sizes), columns.sizes.max(initial=1), self.embedding), np.float32)
        return (
            new_mlp(rng, "encoder", [inputs, self.hidden, 2 * self.latent])
            | new_mlp(rng, "decoder", [self.latent, self.hidden, columns.outputs])
            | {"embeddings": table / np.linalg.norm(table, axis=-1, keepdims=True)}
            | {"log_variance": np.zeros(len(columns.means), np.float32)}
        )

    def inputs(self, columns: Columns, weights: Weights, rows: Rows) -> Array:
        """Numbers beside each category's embedding, whose norm is at most 1. Missing cells give zeros."""
        count, table = len(columns.means), weights["embeddings"]
        table = table * jax.lax.rsqrt(jnp.maximum((table**2).sum(-1, keepdims=True), 1))
        chosen = jax.nn.one_hot(rows.values[:, count:].astype(int), table.shape[1]) * rows.present[:, count:, None]
        embedded = jnp.einsum("rck,cke->rce", chosen, table).reshape(len(chosen), table.shape[0] * table.shape[2])
        return jnp.concatenate([rows.values[:, :count] * rows.present[:, :count], embedded], 1)

    def encode(self, columns: Columns, weights: Weights, rows: Rows) -> tuple[Array, Array]:
        mean, log_variance = jnp.split(mlp(weights, "encoder", self.inputs(columns, weights, rows)), 2, -1)
        return mean, log_variance.clip(-20, 10)

    def decode(self, columns: Columns, weights: Weights, code: Array) -> Prediction:
        return columns.prediction(mlp(weights, "decoder", code), weights["log_variance"])

    def fit(self, cells: np.ndarray, layout: Layout, rng: np.random.Generator, labels: np.ndarray) -> "FittedTableVAE":
        columns = Columns.fit(cells, layout)
        rows, size = columns.rows(cells), min(self.batch_size, len(cells))

        def batches() -> Iterator[tuple[Rows, np.ndarray]]:
            for chosen in shuffled_batches(rng, len(cells), size):
                yield Rows(*(part[chosen] for part in rows)), rng.standard_normal((size, self.latent), np.float32)

        def loss(weights: Weights, batch: tuple[Rows, Array]) -> tuple[Array, None]:
            return self.loss(columns, weights, *batch).mean(), None

        # The penalty is on the scale of a batch's summed loss, as the thesis's grid of values assumes.
        optimiser = optax.chain(optax.add_decayed_weights(self.l2 / size), optax.adam(self.learning_rate))
        steps = self.epochs * -(-len(cells) // size)
        return FittedTableVAE(self, columns, train(self.new_weights(rng, columns), loss, batches(), optimiser, steps))

    def restore(self, layout: Layout, state: dict[str, Any]) -> "FittedTableVAE":
        return FittedTableVAE(self, Columns(layout, state["means"], state["deviations"]), state["weights"])


@dataclass(frozen=True)
class FittedTableVAE:
    model: TableVAE
    columns: Columns
    weights: Weights

    def predict(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, Prediction]:
        """What the model's `score` gives, with numbers before categories."""
        return in_chunks(self._score, 512, *self.columns.rows(cells))

    def judge(self, cells: np.ndarray, wanted: np.ndarray | None = None) -> Verdict:
        log_odds, row_score, prediction = self.predict(cells)
        probability = np.exp(-np.logaddexp(0, -log_odds.astype(float))) * self.columns.rows(cells).present
        return self.columns.verdict(probability, row_score.astype(float), prediction)

    def embed(self, cells: np.ndarray) -> np.ndarray:
        encode = jax.jit(partial(self.model.encode, self.columns))
        return in_chunks(lambda *rows: encode(self.weights, Rows(*rows))[0], 512, *self.columns.rows(cells))

    def state(self) -> dict[str, Any]:
        return {"means": self.columns.means, "deviations": self.columns.deviations, "weights": self.weights}

    @cached_property
    def _score(self) -> Callable[[np.ndarray, np.ndarray], Any]:
        def score(weights: Weights, values: Array, present: Array) -> tuple[Array, Array, Prediction]:
            log_odds, row_score, prediction = self.model.score(self.columns, weights, Rows(values, present))
            each_row = jnp.broadcast_to(prediction.log_variance, prediction.means.shape)
            return log_odds, row_score, prediction._replace(log_variance=each_row)

        return partial(jax.jit(score), jax.device_put(self.weights))
