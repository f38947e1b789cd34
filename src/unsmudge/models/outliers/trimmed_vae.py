"""The default row model. A row is suspect if it lies far from the core of the data, or apart from its neighbours.

The core is what remains when the most suspect rows are trimmed. Two judges each learn from the core of half of the
rows, and the sterner one counts. One of them has never seen the row that it judges, so the rows used in fitting score
much like new ones. Their VAEs say which columns are to blame, and give each row its code.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from unsmudge.errors import UnsmudgeError
from unsmudge.models.outliers.geometry import (
    distance_to_nearest,
    expected_nearest,
    squared_distances,
    whitened,
    whitening,
)
from unsmudge.models.outliers.neighbourhood import fit_neighbourhood, gap_and_loneliness, sparseness
from unsmudge.models.outliers.row_model import (
    RowVerdict,
    State,
    by_chunks,
    median_and_upper_spread,
    require_positive,
)
from unsmudge.models.outliers.shallow_vae import column_variance, decode, encode, fit_vae

_LANDMARKS, _LANDMARK_DRAWS = 256, 16
_NEIGHBOUR_DRAWS = 256
_TRIMMING_DRAWS = (4, 16, 16, 16, 16, 16, 16)
_TRIMMED_TOGETHER = 1500
"""Rows of each half. With a few hundred, chance would decide which of two groups is trimmed."""
_EPOCHS = 40
_BLUR = 0.3
_ACCOUNTS = (
    ({"correlation": 1, "distance": 1}, 0),
    ({"gap": 1, "loneliness": 0.5, "sparseness": 2}, 0.5),
    ({"extreme": 1}, 1.5),
)
"""The ways in which a row can stand out, as the weights of their parts and a handicap. The worst counts.

In a sum, the close neighbours of a cluster of outliers would excuse it, and wide data would average a wild value away.
"""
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

    parts: ClassVar[tuple[str, ...]] = ("correlation", "distance", "gap", "loneliness", "sparseness", "extreme")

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
        judges = [self._new_judge(half[rows], groups, rng) for half, rows in zip(halves, kept, strict=True)]
        for judge, half in zip(judges, halves, strict=True):
            judge["neighbourhood"] = fit_neighbourhood(half, self.axes, rng)
        state: State = {"parts": self.parts, "judges": judges}
        distances = by_chunks(partial(_distances, state), x)
        # Logarithms keep skewed columns from filling the tail; the offset keeps duplicates from log(0).
        offset = 0.1 * np.median(distances, axis=0) + 0.01
        logs = np.log(distances + offset)
        centre, spread = median_and_upper_spread(logs)
        centre[-1] = max(centre[-1], np.log(_ORDINARY + offset[-1]))
        spread[-1] = max(spread[-1], _LEAST_EXTREME_SPREAD)
        parts, accounts = (logs - centre) / spread, []
        for named, handicap in _ACCOUNTS:
            weights = np.array([named.get(part, 0) for part in self.parts], float)
            middle, unit = median_and_upper_spread(parts @ weights) if len(named) > 1 else (0, 1)
            accounts.append({"weights": weights / unit, "shift": float(middle / unit + handicap)})
        state |= {"offset": offset, "centre": centre, "spread": spread, "accounts": accounts}
        return state, _combined(state, parts)

    def judge(self, state: State, x: np.ndarray) -> RowVerdict:
        parts = (np.log(_distances(state, x) + state["offset"]) - state["centre"]) / state["spread"]
        return RowVerdict(_combined(state, parts), parts, np.add(*(_Sight(each, x).blame for each in state["judges"])))

    def embed(self, state: State, x: np.ndarray) -> np.ndarray:
        judge = state["judges"][0]
        return encode(judge["weights"], (x - judge["centre"]) / judge["unit"])[0]

    def _cores(self, halves: list[np.ndarray]) -> list[np.ndarray]:
        """Which rows of each half to keep: those nearest to the other half's core.

        The first round draws so few rows that even a tight cluster of outliers is far from them. Later rounds draw
        more, and so follow the shape of what is left.
        """
        samples = [half[:_TRIMMED_TOGETHER] for half in halves]
        squares = squared_distances(*samples)
        kept = [np.arange(len(sample)) for sample in samples]
        for draws in _TRIMMING_DRAWS:
            to_cores = squares[:, kept[1]], squares[kept[0]].T
            kept = self._nearest([expected_nearest(each, draws) for each in to_cores])
        cores = [sample[rows] for sample, rows in zip(samples, kept, strict=True)]
        return self._nearest(
            [
                by_chunks(partial(distance_to_nearest, reference=other[:_LANDMARKS], draws=_LANDMARK_DRAWS), half)
                for half, other in zip(halves, reversed(cores), strict=True)
            ]
        )

    def _nearest(self, distances: list[np.ndarray]) -> list[np.ndarray]:
        limit = np.quantile(np.concatenate(distances), 1 - self.trim)
        return [np.flatnonzero(far <= max(limit, np.median(far))) for far in distances]

    def _new_judge(self, core: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> State:
        centre = core.mean(axis=0)
        # A core of identical rows has no spread of its own, and falls back on a tenth of the columns' spread.
        unit = max(float(np.sqrt(core.var(axis=0).mean())), 0.1)
        core = (core - centre) / unit
        steps = min(self.steps, 100 * math.ceil(_EPOCHS * len(core) / self.batch / 100))
        # Without blur, a category that this half happens to lack would look impossible.
        blurred = core.astype(np.float32)
        blurred[:, groups] += rng.normal(0, _BLUR / unit, (len(core), groups.sum()))
        learned = {"weights": fit_vae(blurred, rng, self, steps)} | whitening(blurred, self.axes, self.ridge, rng)
        return learned | {"centre": centre, "unit": unit, "landmarks": core[:_LANDMARKS].astype(np.float32)}


class _Sight:
    """Some rows as one judge sees them. Each thing is worked out when it is first asked for."""

    def __init__(self, judge: State, x: np.ndarray) -> None:
        self.judge, self.given, self.x = judge, x, (x - judge["centre"]) / judge["unit"]

    @cached_property
    def white(self) -> np.ndarray:
        return whitened(self.judge, self.x)

    @cached_property
    def code(self) -> np.ndarray:
        return encode(self.judge["weights"], self.x)[0]

    @cached_property
    def local(self) -> tuple[np.ndarray, np.ndarray]:
        return gap_and_loneliness(self.judge["neighbourhood"], self.given)

    @property
    def misses(self) -> np.ndarray:
        return (self.x - decode(self.judge["weights"], self.code)) ** 2 / column_variance(self.judge["weights"])

    @property
    def blame(self) -> np.ndarray:
        return self.misses + self.white**2


_PARTS: dict[str, Callable[[_Sight], np.ndarray]] = {
    "correlation": lambda rows: np.linalg.norm(rows.white, axis=1),
    "distance": lambda rows: distance_to_nearest(rows.x, rows.judge["landmarks"], _LANDMARK_DRAWS),
    "gap": lambda rows: rows.local[0],
    "loneliness": lambda rows: rows.local[1],
    "sparseness": lambda rows: sparseness(rows.judge["neighbourhood"], rows.given),
    "extreme": lambda rows: np.abs(rows.x).max(axis=1) * rows.judge["unit"],
    # Only detectors stored in format 1 have these three.
    "reconstruction": lambda rows: np.sqrt(rows.misses.sum(axis=1)),
    "latent": lambda rows: distance_to_nearest(rows.code, rows.judge["landmark_codes"], _LANDMARK_DRAWS),
    "neighbours": lambda rows: distance_to_nearest(rows.white, rows.judge["neighbours"], _NEIGHBOUR_DRAWS),
}


def _distances(state: State, x: np.ndarray) -> np.ndarray:
    """(rows, parts). Of the two judges, the sterner counts."""
    sights = [_Sight(judge, x) for judge in state["judges"]]
    return np.column_stack([np.maximum(*map(_PARTS[part], sights)) for part in state["parts"]])


def _combined(state: State, parts: np.ndarray) -> np.ndarray:
    return np.max([(parts * each["weights"]).sum(axis=1) - each["shift"] for each in state["accounts"]], axis=0)
