"""The default table model: a VAE that learns to predict hidden cells from visible ones.

As in RVAE, each cell is either clean or an error. Unlike there, the encoder never sees a cell that is being judged.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from unsmudge.errors import DIVERGED, UnsmudgeError
from unsmudge.models.core.adamw import AdamW
from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.layers import Weights
from unsmudge.models.core.tabular import Layout
from unsmudge.models.masked import network
from unsmudge.models.masked.cells import NumberScale, encode
from unsmudge.models.masked.descent import Batch, Smoother, gradient
from unsmudge.models.masked.error_rates import ErrorRates
from unsmudge.models.masked.judge import FITTED, FittedMaskedVAE, evidence_ratio
from unsmudge.models.masked.neighbours import Neighbours
from unsmudge.models.masked.screen import LEAST_ROWS, column_groups
from unsmudge.progress import track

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
        width = self.width or int(np.clip(32 * round(rows**0.25 / 1.8), 64, 192))

        order = np.argsort(layout.sizes > 0, kind="stable")
        layout = Layout(layout.sizes[order], layout.steps[order], layout.ordered[order])
        lessons = _Lessons(self, cells[:, order], layout, labels)
        wiring = network.Wiring(layout.sizes)
        shares = [_shares(column, size) for column, size in zip(lessons.cells.T, layout.sizes, strict=True)]
        weights = network.new_network(rng, wiring, shares, width, self.latent)
        weights = self._trained(wiring, weights, Smoother(wiring, shares, layout.ordered), lessons, rng)
        lessons.review(rescale=False, rounds=8)

        believed = np.where(lessons.suspicion < 0.5, lessons.cells, np.nan)
        if rows >= LEAST_ROWS:
            features, present = (
                part[: max(PRUNING_CELLS // len(order), LEAST_ROWS)]
                for part in (lessons.encoded.features, lessons.encoded.present)
            )
            visible = present & (rng.spawn(1)[0].random(present.shape) > 0.15)
            weights = network.pruned(weights, wiring.inputs(features, visible))
        fitted = FittedMaskedVAE(layout.sizes, order, weights, lessons.scales, lessons.rates)
        neighbours = Neighbours.fit(believed, layout, fitted.predict_categories, rng)
        return replace(fitted, neighbours=neighbours, groups=column_groups(believed, layout))

    def _trained(
        self,
        wiring: network.Wiring,
        weights: Weights,
        smoothed: Smoother,
        lessons: "_Lessons",
        rng: np.random.Generator,
    ) -> Weights:
        rows = len(lessons.cells)
        # Longer training memorises errors, so small tables get few steps.
        steps = self.steps or int(np.clip(max(10 * np.sqrt(rows), min(20 * np.sqrt(rows), 600)), 300, 1400))
        batch_size = self.batch_size or int(np.clip(32 * round(np.sqrt(rows) / 10), 32, 256))
        optimiser = AdamW(weights, self.weight_decay * float(np.clip((AMPLE_ROWS / rows) ** 2, 1, 20)))
        batches = track(islice(lessons.batches(rng, batch_size, steps), steps), "Learning", steps)
        for step, (chosen, batch) in enumerate(batches):
            with np.errstate(all="ignore"):
                slopes, log_clean = gradient(wiring, smoothed(optimiser.weights), batch, self.kl_weight)
                rate = self.learning_rate * min((step + 1) / 40, 1) * min((1 - step / steps) / 0.8, 1)
                optimiser.step(smoothed(slopes), rate)
            if not np.isfinite(log_clean).all():
                raise UnsmudgeError(DIVERGED)
            lessons.log_clean[chosen] = np.where(batch.asked, log_clean, lessons.log_clean[chosen])
        return smoothed(optimiser.weights)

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

    def batches(self, rng: np.random.Generator, size: int, steps: int) -> Iterator[tuple[np.ndarray, Batch]]:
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
            noise = rng.standard_normal((settings.latent, size), np.float32).T
            yield rows, Batch(shown, present & ~hidden, features, present & hidden, self.log_error[rows], noise)
