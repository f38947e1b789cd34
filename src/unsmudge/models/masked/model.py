"""The default table model: a VAE that learns to predict hidden cells from visible ones.

As in RVAE, each cell is either clean or an error. Unlike there, the encoder never sees a cell that is being judged.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.layers import Weights
from unsmudge.models.core.tabular import Layout
from unsmudge.models.core.training import shuffled_batches, train
from unsmudge.models.masked import network
from unsmudge.models.masked.cells import NumberScale, encode
from unsmudge.models.masked.error_rates import ErrorRates
from unsmudge.models.masked.judge import FITTED, FittedMaskedVAE, evidence_ratio
from unsmudge.models.masked.neighbours import Neighbours
from unsmudge.models.masked.screen import LEAST_ROWS, column_groups

WARM_UP = 110
"""Steps in which little is doubted. A young network finds every extreme unlikely, and never learns what it doubts."""
FIRST_ODDS = 0.03
AMPLE_ROWS = 6_000
"""With fewer rows, true extremes are too few to outweigh early doubt, so there is less of it."""
REVIEWS = 11
RESCALE_AT = (0, 1, 2, 4, 6)
"""The reviews at which the columns' scales are fitted again. Later ones would unsettle the network."""
RATE_CELLS = PRUNING_CELLS = 200_000


@dataclass(frozen=True)
class MaskedVAE:
    """Settings left at None follow the size of the table."""

    steps: int | None = None
    width: int | None = None
    latent: int = 64
    batch_size: int | None = None
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    """For a table of `AMPLE_ROWS` or more. Smaller ones get up to 20 times as much."""
    kl_weight: float = 0.002
    most_hidden: float = 0.45
    swapped: float = 0.01
    caution: float = 4.0
    """Multiplies a number's odds of error in training, and its root a category's, so that errors aren't learned."""

    def fit(self, cells: np.ndarray, layout: Layout, rng: np.random.Generator, labels: np.ndarray) -> FittedMaskedVAE:
        rows = len(cells)
        # Longer training memorises errors, so small tables get few steps.
        steps = self.steps or int(np.clip(max(10 * np.sqrt(rows), min(20 * np.sqrt(rows), 600)), 300, 1400))
        decay = self.weight_decay * np.clip((AMPLE_ROWS / rows) ** 2, 1, 20)
        batch_size = self.batch_size or int(np.clip(32 * round(np.sqrt(rows) / 10), 32, 256))
        width = self.width or int(np.clip(32 * round(rows**0.25 / 1.8), 64, 192))

        order = np.argsort(network.size_class(layout.sizes), kind="stable")
        layout = Layout(layout.sizes[order], layout.steps[order], layout.ordered[order])
        lessons = _Lessons(self, cells[:, order], layout, labels)
        blocks = network.blocks_of(layout.sizes)
        shares = [_shares(column, size) for column, size in zip(lessons.cells.T, layout.sizes, strict=True)]
        smoothers = network.smoothers(blocks, shares, layout.ordered)
        weights = network.new_network(rng, blocks, shares, width, self.latent)

        def loss(weights: Weights, batch: tuple[Array, ...]) -> tuple[Array, Array]:
            return self.loss(blocks, network.smoothed(weights, smoothers), *batch)

        def rate(step: Any) -> Array:
            return self.learning_rate * jnp.minimum((step + 1) / 40, 1) * jnp.minimum((1 - step / steps) / 0.8, 1)

        decayed = {name: name.endswith("kernel") for name in weights}
        optimiser = optax.adamw(rate, b2=0.98, weight_decay=float(decay), mask=decayed)
        weights = train(weights, loss, lessons.batches(rng, batch_size, steps), optimiser, steps, lessons.observe)
        lessons.review(rescale=False, rounds=8)

        weights = network.smoothed(weights, smoothers)
        believed = np.where(lessons.suspicion < 0.5, lessons.cells, np.nan)
        if rows >= LEAST_ROWS:
            features, present = (
                part[: max(PRUNING_CELLS // len(order), LEAST_ROWS)]
                for part in (lessons.encoded.features, lessons.encoded.present)
            )
            weights = network.pruned(
                blocks, weights, features, present & (rng.spawn(1)[0].random(present.shape) > 0.15)
            )
        fitted = FittedMaskedVAE(layout.sizes, order, weights, lessons.scales, lessons.rates)
        neighbours = Neighbours.fit(believed, layout, fitted.predict_categories, rng)
        return replace(fitted, neighbours=neighbours, groups=column_groups(believed, layout))

    def loss(
        self,
        blocks: tuple[network.Block, ...],
        weights: Weights,
        shown: Array,
        visible: Array,
        features: Array,
        asked: Array,
        log_error: Array,
        noise: Array,
    ) -> tuple[Array, Array]:
        """The asked cells' negative log likelihood as clean or as errors, plus the weighted KL term."""
        mean, log_variance = network.posterior(blocks, weights, shown, visible)
        code = likelihoods.sample_gaussian(mean, log_variance, noise)
        log_clean = network.log_likelihood(blocks, weights, code, features)
        fit = (jnp.logaddexp(log_clean, log_error) * asked).sum()
        return (self.kl_weight * likelihoods.gaussian_kl(mean, log_variance).sum() - fit) / len(shown), log_clean

    def restore(self, layout: Layout, state: dict[str, Any]) -> FittedMaskedVAE:
        return FITTED.load(state)


def _shares(codes: np.ndarray, size: int) -> np.ndarray:
    if not size:
        return np.empty(0)
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=size) + 0.5
    return counts / counts.sum()


def _beyond_a_gap(values: np.ndarray) -> np.ndarray:
    """The few values that a gap parts from the rest. Doubted from the start, they aren't learned as a second mode."""
    ordered = np.sort(values[~np.isnan(values)])
    few = int(0.03 * len(ordered)) + 1
    if len(np.unique(ordered[few:-few])) < 20:
        return np.zeros(len(values), bool)
    wide = np.flatnonzero(np.diff(ordered) > 0.5 * (ordered[-few - 1] - ordered[few]))
    least = ordered[wide[wide < few] + 1].max(initial=-np.inf)
    most = ordered[wide[wide >= len(ordered) - 1 - few]].min(initial=np.inf)
    return (values < least) | (values > most)


class _Lessons:
    """Draws masked batches, and keeps the running belief about which cells are wrong.

    Each step reveals the likelihood of the cells that it hid, so the belief costs no passes of its own.
    """

    def __init__(self, settings: MaskedVAE, cells: np.ndarray, layout: Layout, labels: np.ndarray) -> None:
        self.settings, self.cells, self.layout = settings, cells, layout
        self.trusted_clean = labels == 0
        self.rates = ErrorRates()
        self.apart = np.zeros(cells.shape, bool)
        for column in layout.numbers:
            self.apart[:, column] = _beyond_a_gap(cells[:, column]) & ~self.trusted_clean
        self.suspicion = 0.999 * self.apart
        self.log_clean = np.full(cells.shape, np.nan, np.float32)
        self.scales: list[NumberScale] = []
        self.pending: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self.rescale()
        self._expect_errors(FIRST_ODDS * min(len(cells) / AMPLE_ROWS, 1))

    def _expect_errors(self, odds: np.ndarray | float) -> None:
        self.log_error = self.encoded.log_noise + np.log(np.where(self.apart, 10, odds), dtype=np.float32)

    def rescale(self) -> None:
        """Fit each column's scale to the cells that are believed clean."""
        scales = []
        for column in self.layout.numbers:
            present = ~np.isnan(self.cells[:, column])
            values, where = np.unique(self.cells[present, column], return_inverse=True)
            wrong = np.bincount(where, self.suspicion[present, column])
            previous = self.scales[column] if self.scales else None
            step = float(self.layout.steps[column])
            scales.append(NumberScale.fit(values, np.bincount(where) - wrong, wrong, step, previous))
        self.scales = scales
        self.encoded = encode(self.cells, self.layout.sizes, scales)

    def review(self, rescale: bool, rounds: int = 2) -> None:
        unseen = np.isnan(self.log_clean)
        ratios = evidence_ratio(self.encoded.log_noise, self.log_clean, ~unseen, len(self.scales))
        self.rates = self.rates.refit(ratios[:: max(1, ratios.size // RATE_CELLS)], rounds)
        prior_odds = self.rates.prior_odds(ratios)
        prior_odds[self.trusted_clean] = 1e-12
        odds = prior_odds * ratios
        self.suspicion = np.where(unseen, 0, odds / (1 + odds)).clip(0, 0.9999)
        if rescale:
            self.rescale()
        caution = np.where(self.layout.sizes == 0, self.settings.caution, np.sqrt(self.settings.caution))
        self._expect_errors(prior_odds * caution)

    def batches(self, rng: np.random.Generator, size: int, steps: int) -> Iterator[tuple[np.ndarray, ...]]:
        settings, warm_up = self.settings, min(WARM_UP, steps // 2)
        reviews = np.linspace(warm_up, steps, REVIEWS, endpoint=False).astype(int).tolist()
        # With few columns, a small share of hidden cells would leave most rows with nothing to predict.
        least_hidden = max(0.06, 0.6 / self.cells.shape[1])
        for step, rows in enumerate(shuffled_batches(rng, len(self.cells), size)):
            if step in reviews:
                self.review(rescale=reviews.index(step) in RESCALE_AT)
            features, present = self.encoded.features[rows], self.encoded.present[rows]
            hide, swap, doubt = rng.random((3, *present.shape), np.float32)
            share = least_hidden + (settings.most_hidden - 0.06) * rng.random((size, 1), np.float32)
            hidden = (hide < share) | (doubt < self.suspicion[rows])
            shown = features.copy()
            row, column = np.nonzero(swap < settings.swapped)
            shown[row, column] = features[row - 1, column]
            self.pending.append((rows, present & hidden))
            noise = rng.standard_normal((size, settings.latent), np.float32)
            yield shown, present & ~hidden, features, present & hidden, self.log_error[rows], noise

    def observe(self, log_clean: np.ndarray) -> None:
        rows, asked = self.pending.popleft()
        self.log_clean[rows] = np.where(asked, log_clean, self.log_clean[rows])
