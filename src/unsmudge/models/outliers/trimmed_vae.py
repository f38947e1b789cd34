"""The default row model: a VAE that never sees the most suspect rows, joined by four measures of distance.

Two judges each learn from half of the rows, and the sterner one counts. One of them has never seen the row that it
judges, so memorising a row can't clear it, and the rows used in fitting score much like new ones.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from unsmudge.errors import UnsmudgeError
from unsmudge.models.outliers.geometry import distance_to_nearest, principal_axes
from unsmudge.models.outliers.row_model import (
    RowVerdict,
    State,
    by_chunks,
    median_and_upper_spread,
    require_positive,
)
from unsmudge.models.outliers.shallow_vae import column_variance, decode, encode, fit_vae

_LANDMARKS, _LANDMARK_DRAWS = 256, 16
_NEIGHBOURS, _NEIGHBOUR_DRAWS = 1024, 256
_TRIMMING_DRAWS = (4, 16, 16, 16, 16, 16, 16, 16)
_EPOCHS = 40
_BLUR = 0.3
_EXTREME_HANDICAP = 1.5
_ORDINARY, _LEAST_EXTREME_SPREAD = 3.0, 0.07
"""Flags give most rows the same largest value. Without these floors, anything slightly larger would be extreme."""


@dataclass(frozen=True)
class TrimmedVAE:
    trim: float = 0.25
    """The share of rows kept out of training."""
    hidden: int = 64
    latent: int = 16
    steps: int = 400
    """The most gradient steps; small data gets fewer."""
    batch: int = 128
    learning_rate: float = 5e-3
    axes: int = 256
    """How many principal axes get a variance of their own; all other directions share one."""
    ridge: float = 0.01
    """Added to the variance in every direction, as a share of the mean variance."""

    parts: ClassVar[tuple[str, ...]] = ("reconstruction", "latent", "distance", "correlation", "neighbours", "extreme")

    def __post_init__(self) -> None:
        require_positive(self, "hidden", "latent", "steps", "batch", "learning_rate", "axes", "ridge")
        if not 0 <= self.trim <= 0.5:
            raise UnsmudgeError(f"Setting trim cannot be {self.trim}. Give a share from 0 to 0.5.")

    def fit(self, x: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> tuple[State, np.ndarray]:
        halves = np.array_split(rng.permutation(x), 2)
        # Where there is nothing but flags, they are the measurements.
        groups = groups & ~groups.all()
        # Trimming by group would erase the smaller groups, whose rows would then drown out the real outliers.
        kept = self._cores([half[:, ~groups] for half in halves])
        cores = [half[rows] for half, rows in zip(halves, kept, strict=True)]
        judges = [self._new_judge(half, core, groups, rng) for half, core in zip(halves, cores, strict=True)]
        # The latent part counts as far as the codes describe the rows; in wide, noisy data they say little.
        explained = np.mean([_explained(judge, core) for judge, core in zip(judges, reversed(cores), strict=True)])
        combination = np.array([1, explained, 1, 1, 1, 0])
        distances = by_chunks(lambda chunk: _sternest(judges, chunk)[0], x)
        # Logarithms keep skewed columns from filling the tail; the offset keeps duplicates from log(0).
        offset = 0.1 * np.median(distances, axis=0) + 0.01
        logs = np.log(distances + offset)
        centre, spread = median_and_upper_spread(logs)
        centre[-1] = max(centre[-1], np.log(_ORDINARY + offset[-1]))
        spread[-1] = max(spread[-1], _LEAST_EXTREME_SPREAD)
        parts = (logs - centre) / spread
        sum_centre, sum_spread = median_and_upper_spread(parts @ combination)
        state = {"judges": judges, "offset": offset, "centre": centre, "spread": spread}
        state |= {"combination": combination / sum_spread, "shift": float(sum_centre / sum_spread)}
        return state, _combined(state, parts)

    def judge(self, state: State, x: np.ndarray) -> RowVerdict:
        distances, blame = _sternest(state["judges"], x)
        parts = (np.log(distances + state["offset"]) - state["centre"]) / state["spread"]
        return RowVerdict(_combined(state, parts), parts, blame)

    def embed(self, state: State, x: np.ndarray) -> np.ndarray:
        judge = state["judges"][0]
        return encode(judge["weights"], (x - judge["centre"]) / judge["unit"])[0]

    def _cores(self, halves: list[np.ndarray]) -> list[np.ndarray]:
        """Which rows of each half to keep: those nearest to the other half's core.

        The first round draws so few rows that even a tight cluster of outliers is far from them. Later rounds draw
        more, and so follow the shape of what is left.
        """
        kept = [np.arange(len(half)) for half in halves]
        for draws in _TRIMMING_DRAWS:
            landmarks = [half[rows[:_LANDMARKS]] for half, rows in zip(halves, kept, strict=True)]
            distances = [
                by_chunks(partial(distance_to_nearest, reference=other, draws=draws), half)
                for half, other in zip(halves, reversed(landmarks), strict=True)
            ]
            limit = np.quantile(np.concatenate(distances), 1 - self.trim)
            kept = [np.flatnonzero(far <= max(limit, np.median(far))) for far in distances]
        return kept

    def _new_judge(self, half: np.ndarray, core: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> State:
        centre = core.mean(axis=0)
        # A core of identical rows has no spread of its own, and falls back on a tenth of the columns' spread.
        unit = max(float(np.sqrt(core.var(axis=0).mean())), 0.1)
        core = (core - centre) / unit
        steps = min(self.steps, 100 * math.ceil(_EPOCHS * len(core) / self.batch / 100))
        # Without blur, a category that this half happens to lack would look impossible.
        blurred = core.astype(np.float32)
        blurred[:, groups] += rng.normal(0, _BLUR / unit, (len(core), groups.sum()))
        weights = fit_vae(blurred, rng, self, steps)
        axes, variances, rest = principal_axes(blurred, self.axes, rng)
        judge: State = {
            "centre": centre,
            "unit": unit,
            "weights": weights,
            "axes": axes,
            "stretch": (variances + self.ridge) ** -0.5,
            "stretch_of_rest": (rest + self.ridge) ** -0.5,
            "landmarks": core[:_LANDMARKS].astype(np.float32),
            "landmark_codes": encode(weights, core[:_LANDMARKS])[0].astype(np.float32),
        }
        # Suspects count as neighbours: a small group that agrees with itself is less odd than a row on its own.
        return judge | {"neighbours": _whitened(judge, (half[:_NEIGHBOURS] - centre) / unit).astype(np.float32)}


def _whitened(judge: State, x: np.ndarray) -> np.ndarray:
    """`x` with the core's correlations taken out, rotated back so that each value still belongs to its column."""
    axes, rest = judge["axes"], judge["stretch_of_rest"]
    return x * rest + ((x @ axes.T) * (judge["stretch"] - rest)) @ axes


def _explained(judge: State, unseen: np.ndarray) -> float:
    """The share of the variance of `unseen` rows that the judge's VAE reconstructs."""
    x = (unseen[:_NEIGHBOURS] - judge["centre"]) / judge["unit"]
    misses = x - decode(judge["weights"], encode(judge["weights"], x)[0])
    return max(1 - float(np.mean(misses**2)) / max(float(np.mean(x**2)), 1e-9), 0.0)


def _measure(judge: State, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One judge's distances, in the order of `TrimmedVAE.parts`, and its blame."""
    x = (x - judge["centre"]) / judge["unit"]
    code, _ = encode(judge["weights"], x)
    misses = (x - decode(judge["weights"], code)) ** 2 / column_variance(judge["weights"])
    white = _whitened(judge, x)
    distances = [
        np.sqrt(misses.sum(axis=1)),
        distance_to_nearest(code, judge["landmark_codes"], _LANDMARK_DRAWS),
        distance_to_nearest(x, judge["landmarks"], _LANDMARK_DRAWS),
        np.linalg.norm(white, axis=1),
        distance_to_nearest(white, judge["neighbours"], _NEIGHBOUR_DRAWS),
        np.abs(x).max(axis=1) * judge["unit"],
    ]
    return np.column_stack(distances), misses + white**2


def _sternest(judges: list[State], x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (distances, blame), (other_distances, other_blame) = (_measure(judge, x) for judge in judges)
    return np.maximum(distances, other_distances), blame + other_blame


def _combined(state: State, parts: np.ndarray) -> np.ndarray:
    """The standardised sum of the parts, unless `extreme` shows a wild value that wide data averages away."""
    together = (parts * state["combination"]).sum(axis=1) - state["shift"]
    return np.maximum(together, parts[:, -1] - _EXTREME_HANDICAP)
