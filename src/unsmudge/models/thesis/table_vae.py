"""The encoder, decoder and scoring that the thesis's table models share (Eduardo 2022, sections 2.5.1 and 3.7.3)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models import devices
from unsmudge.models.core import likelihoods
from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.checks import check_positive
from unsmudge.models.core.layers import Weights, mlp, new_mlp
from unsmudge.models.core.observation import Observation
from unsmudge.models.core.tabular import Layout, Verdict
from unsmudge.models.core.training import in_chunks, penalised_adam, train
from unsmudge.models.devices import compiled

LOG_VARIANCE_RANGE = (-3.0, 3.0)
FAR = 1e4
NINE_IN_TEN = 1.645
EVEN_ERROR_WIDTH = 10.0
"""In standard deviations."""
EVEN_ERROR_ODDS = 0.05 / 0.95


class Observed(NamedTuple):
    """Standardised numbers, then category codes. Missing cells hold 0."""

    values: Any
    present: Any


class Prediction(NamedTuple):
    """A distribution for each cell: Gaussian for numbers, and logits padded to one length for categories."""

    means: Array
    log_variance: Array
    logits: Array

    def log_likelihood(self, rows: Observed) -> Array:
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

    @property
    def observation(self) -> Observation:
        """How to read the rows that `one_hot` makes."""
        sizes = tuple(self.sizes.tolist())
        return Observation(len(self.means), 0, sizes, shared_variance=False, log_variance_range=LOG_VARIANCE_RANGE)

    @property
    def owners(self) -> np.ndarray:
        """For each place in a row from `one_hot`, the column that it belongs to."""
        widths = np.concatenate([np.ones(len(self.means), int), self.sizes])
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def slots(self) -> np.ndarray:
        """And its place among that column's own, which is a category's code."""
        return np.arange(self.outputs) - np.searchsorted(self.owners, self.owners)

    def inputs(self, embedding: int) -> int:
        """How many numbers `embedded` gives for a row."""
        return len(self.means) + embedding * len(self.sizes)

    def one_hot(self, rows: Observed) -> Array:
        """Numbers, then a slice of zeros and a one for each category; NaN throughout a missing cell."""
        values = rows.values[:, self.owners]
        flat = jnp.where(self.owners < len(self.means), values, values == self.slots)
        return jnp.where(rows.present[:, self.owners], flat, jnp.nan)

    def rows(self, cells: np.ndarray) -> Observed:
        with np.errstate(over="ignore"):
            numbers = ((cells[:, self.layout.numbers] - self.means) / self.deviations).clip(-FAR, FAR)
        values = np.concatenate([numbers, cells[:, self.layout.categories]], 1).astype(np.float32)
        return Observed(np.nan_to_num(values), ~np.isnan(values))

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


Scores = tuple[Array, Array, Prediction]
"""Each cell's log odds of being wrong, each row's score, and the distribution to repair from."""


def likelihood_scores(columns: Columns, rows: Observed, prediction: Prediction) -> Scores:
    """The negative log-likelihood (eq. 3.12).

    For a cell it becomes log odds against errors that are spread evenly, which shifts it by one amount a column.
    """
    surprise = -prediction.log_likelihood(rows)
    spread = np.concatenate([np.full(len(columns.means), EVEN_ERROR_WIDTH), columns.sizes])
    return surprise - np.log(spread / EVEN_ERROR_ODDS), surprise.sum(1), prediction


def new_embeddings(rng: np.random.Generator, columns: Columns, size: int) -> Weights:
    table = rng.standard_normal((len(columns.sizes), columns.sizes.max(initial=1), size), np.float32)
    return {"embeddings": table / np.linalg.norm(table, axis=-1, keepdims=True)}


def embedded(weights: Weights, rows: Observed) -> Array:
    """Numbers beside each category's embedding, whose norm is at most 1. Missing cells give zeros."""
    table = weights["embeddings"]
    count = rows.values.shape[1] - len(table)
    table = table * jax.lax.rsqrt(jnp.maximum((table**2).sum(-1, keepdims=True), 1))
    chosen = jax.nn.one_hot(rows.values[:, count:].astype(int), table.shape[1]) * rows.present[:, count:, None]
    vectors = jnp.einsum("rck,cke->rce", chosen, table).reshape(len(chosen), table.shape[0] * table.shape[2])
    return jnp.concatenate([rows.values[:, :count] * rows.present[:, :count], vectors], 1)


class ThesisModel(ABC):
    """What a fitted model needs from its settings."""

    @abstractmethod
    def score(self, columns: Columns, weights: Weights, rows: Observed) -> Scores: ...

    @abstractmethod
    def code(self, columns: Columns, weights: Weights, rows: Observed) -> Array: ...

    def restore(self, layout: Layout, state: dict[str, Any]) -> "FittedTableVAE":
        return FittedTableVAE(self, Columns(layout, state["means"], state["deviations"]), state["weights"])


@dataclass(frozen=True)
class TableNetwork(ThesisModel):
    """A model that learns by Adam alone, from a loss on each row."""

    epochs: int = 100
    batch_size: int = 150
    learning_rate: float = 1e-3
    embedding: int = 50
    l2: float = 0.0

    def __post_init__(self) -> None:
        check_positive(self, "epochs", "batch_size", "embedding")

    @abstractmethod
    def new_weights(self, rng: np.random.Generator, columns: Columns) -> Weights: ...

    @abstractmethod
    def loss(self, columns: Columns, weights: Weights, rows: Observed, noise: Array) -> Array:
        """Of each row, given `noise_size` standard normal numbers for it."""

    @property
    @abstractmethod
    def noise_size(self) -> int: ...

    def fit(self, cells: np.ndarray, layout: Layout, rng: np.random.Generator, labels: np.ndarray) -> "FittedTableVAE":
        columns = Columns.fit(cells, layout)
        rows, size = columns.rows(cells), min(self.batch_size, len(cells))

        def batches() -> Iterator[tuple[Observed, np.ndarray]]:
            for chosen in shuffled_batches(rng, len(cells), size):
                yield (
                    Observed(*(part[chosen] for part in rows)),
                    rng.standard_normal((size, self.noise_size), np.float32),
                )

        def loss(weights: Weights, batch: tuple[Observed, Array]) -> tuple[Array, None]:
            return self.loss(columns, weights, *batch).mean(), None

        optimiser, steps = penalised_adam(self.learning_rate, self.l2, size), self.epochs * -(-len(cells) // size)
        return FittedTableVAE(self, columns, train(self.new_weights(rng, columns), loss, batches(), optimiser, steps))


@dataclass(frozen=True)
class TableVAE(TableNetwork):
    """The network of a VAE on mixed columns. A model adds `loss` and `score`."""

    hidden: int = 400
    latent: int = 20

    @property
    def noise_size(self) -> int:
        return self.latent

    def new_weights(self, rng: np.random.Generator, columns: Columns) -> Weights:
        return (
            new_embeddings(rng, columns, self.embedding)
            | new_mlp(rng, "encoder", [columns.inputs(self.embedding), self.hidden, 2 * self.latent])
            | new_mlp(rng, "decoder", [self.latent, self.hidden, columns.outputs])
            | {"log_variance": np.zeros(len(columns.means), np.float32)}
        )

    def encode(self, weights: Weights, rows: Observed) -> tuple[Array, Array]:
        mean, log_variance = jnp.split(mlp(weights, "encoder", embedded(weights, rows)), 2, -1)
        return mean, log_variance.clip(-20, 10)

    def code(self, columns: Columns, weights: Weights, rows: Observed) -> Array:
        return self.encode(weights, rows)[0]

    def decode(self, columns: Columns, weights: Weights, code: Array) -> Prediction:
        return columns.prediction(mlp(weights, "decoder", code), weights["log_variance"])

    def elbo_terms(self, columns: Columns, weights: Weights, rows: Observed, noise: Array) -> tuple[Array, Array]:
        """Each cell's log-likelihood under one draw of the code, and each row's KL term."""
        mean, log_variance = self.encode(weights, rows)
        prediction = self.decode(columns, weights, likelihoods.sample_gaussian(mean, log_variance, noise))
        return prediction.log_likelihood(rows), likelihoods.gaussian_kl(mean, log_variance).sum(1)


@dataclass(frozen=True)
class FittedTableVAE:
    model: ThesisModel
    columns: Columns
    weights: Weights

    def predict(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, Prediction]:
        """What the model's `score` gives, with numbers before categories."""
        return in_chunks(self._score, devices.rows_a_call(512), *self.columns.rows(cells))

    def judge(self, cells: np.ndarray, wanted: np.ndarray | None = None) -> Verdict:
        log_odds, row_score, prediction = self.predict(cells)
        probability = np.exp(-np.logaddexp(0, -log_odds.astype(float))) * self.columns.rows(cells).present
        return self.columns.verdict(probability, row_score.astype(float), prediction)

    def embed(self, cells: np.ndarray) -> np.ndarray:
        code = compiled(partial(self.model.code, self.columns))
        return in_chunks(
            lambda *rows: code(self.weights, Observed(*rows)), devices.rows_a_call(512), *self.columns.rows(cells)
        )

    def state(self) -> dict[str, Any]:
        return {"means": self.columns.means, "deviations": self.columns.deviations, "weights": self.weights}

    @cached_property
    def _score(self) -> Callable[[np.ndarray, np.ndarray], Any]:
        def score(weights: Weights, values: Array, present: Array) -> Scores:
            log_odds, row_score, prediction = self.model.score(self.columns, weights, Observed(values, present))
            each_row = jnp.broadcast_to(prediction.log_variance, prediction.means.shape)
            return log_odds, row_score, prediction._replace(log_variance=each_row)

        return partial(compiled(score), jax.device_put(self.weights))
