"""Four outlier scores from one VAE, joined by a weighted outlier ensemble (WOE).

The paper's formulas and settings were not available, so this is a reading of its prose; docs/outliers.md lists the
choices.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.stats import rankdata

from unsmudge.errors import UnsmudgeError
from unsmudge.models.outliers.row_model import RowVerdict, State, by_chunks, require_positive
from unsmudge.models.outliers.shallow_vae import column_variance, decode, encode, fit_vae

COMBINATIONS = ("woe", "average", "elbo")
_LEAST_CODE_VARIANCE = 0.01


@dataclass(frozen=True)
class WOE:
    combine: str = "woe"
    """`woe` weights the four scores by rank, `average` equally, and `elbo` adds the first two as they are."""
    hidden: int = 128
    latent: int = 16
    steps: int = 600
    batch: int = 128
    learning_rate: float = 3e-3
    samples: int = 8
    """Codes drawn to estimate the reconstruction likelihood."""
    bins: int = 20

    parts: ClassVar[tuple[str, ...]] = ("likelihood", "divergence", "histogram", "reconstruction")

    def __post_init__(self) -> None:
        require_positive(self, "hidden", "latent", "steps", "batch", "learning_rate", "samples", "bins")
        if self.combine not in COMBINATIONS:
            raise UnsmudgeError(f"Setting combine cannot be {self.combine!r}. Give one of: {', '.join(COMBINATIONS)}.")

    def fit(self, x: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> tuple[State, np.ndarray]:
        # The paper's [0, 1] scaling, then one shift and one factor for all columns, which only speed up training.
        span = np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
        unit = span * (float(np.sqrt((x / span).var(axis=0).mean())) or 1.0)
        state: State = {"centre": x.mean(axis=0), "unit": np.maximum(unit, 1e-6)}
        scaled = (x - state["centre"]) / state["unit"]
        state["weights"] = fit_vae(scaled, rng, self, self.steps)
        # Every row gets the same draws, so that its score doesn't depend on its position.
        state["noise"] = rng.standard_normal((self.samples, self.latent), np.float32)
        state["histograms"] = _histograms(encode(state["weights"], scaled)[0], self.bins)
        scores = by_chunks(lambda chunk: four_scores(state, chunk)[0], x)
        state |= {"mean": scores.mean(axis=0), "deviation": np.maximum(scores.std(axis=0), 1e-6)}
        parts = (scores - state["mean"]) / state["deviation"]
        state["combination"] = combination(self.combine, parts, state["deviation"])
        return state, (parts * state["combination"]).sum(axis=1)

    def judge(self, state: State, x: np.ndarray) -> RowVerdict:
        scores, blame = four_scores(state, x)
        parts = (scores - state["mean"]) / state["deviation"]
        return RowVerdict((parts * state["combination"]).sum(axis=1), parts, blame)

    def embed(self, state: State, x: np.ndarray) -> np.ndarray:
        return encode(state["weights"], (x - state["centre"]) / state["unit"])[0]


def four_scores(state: State, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores in the order of `WOE.parts`, and each value's squared reconstruction error."""
    weights, variance = state["weights"], column_variance(state["weights"])
    x = (x - state["centre"]) / state["unit"]
    mean, log_variance = encode(weights, x)
    codes = mean + np.exp(0.5 * log_variance) * state["noise"][:, None]
    sampled = sum(np.square(x - decode(weights, code)) for code in codes) / len(codes)
    misses = np.square(x - decode(weights, mean))
    scores = [
        0.5 * (np.log(2 * np.pi * variance) + sampled / variance).sum(axis=1),
        0.5 * (np.exp(log_variance) + np.square(mean) - 1 - log_variance).sum(axis=1),
        sum(
            histogram["surprise"][np.searchsorted(histogram["edges"], mean[:, histogram["dimension"]], "right")]
            for histogram in state["histograms"]
        ),
        misses.sum(axis=1),
    ]
    return np.column_stack(scores), misses


def combination(name: str, parts: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The weights, summing to 1, of the standardised scores `parts`, whose raw deviations are `deviation`."""
    if name == "elbo":
        weights = deviation * [1, 1, 0, 0]
    elif name == "average":
        weights = np.ones(parts.shape[1])
    else:
        # Spearman's correlation with the plain average, up to a factor that all four share; 0 for a constant score.
        ranks, target = rankdata(parts, axis=0), rankdata(parts.mean(axis=1))
        agreement = (target - target.mean()) @ ranks / np.maximum(ranks.std(axis=0), 1e-9)
        weights = 1 / rankdata(-agreement, "ordinal")
    return weights / weights.sum()


def _histograms(codes: np.ndarray, bins: int) -> list[State]:
    """The negative log share of each bin, for each latent dimension whose mean varies from row to row."""
    variances = codes.var(axis=0)
    histograms = []
    for dimension in np.flatnonzero(variances >= min(_LEAST_CODE_VARIANCE, variances.max())):
        values = codes[:, dimension]
        edges = np.linspace(values.min() - 1e-4, values.max() + 1e-4, bins + 1)
        # One extra count in every bin, and a bin beyond each end, keep the surprise of new rows finite.
        counts = np.bincount(np.searchsorted(edges, values, "right"), minlength=bins + 2) + 1
        histograms.append({"dimension": int(dimension), "edges": edges, "surprise": -np.log(counts / counts.sum())})
    return histograms
