"""What each reading should be, and how closely, going by its neighbours, its row and the other series."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from unsmudge.tables.series.timeline import Timeline

FITTED = 30_000
"""The regressions learn from this many readings."""
READINGS_A_WEIGHT = 25
LONGEST_SEASON = 400
CURVED = 3
WINDOWS = ((2, 3), (2, 12), (2, 100))
"""The stretches over which a series' unrest is measured. The next readings are left out, since a spike upsets them."""


@dataclass(frozen=True)
class Bends:
    """How far one column's readings lie off the line through their neighbours."""

    line: np.ndarray
    near: np.ndarray
    wide: np.ndarray
    """The same for the line through the next neighbours but one."""
    unrest: np.ndarray
    """The usual size of a bend around each."""

    @classmethod
    def of(cls, timeline: Timeline, values: np.ndarray, step: float) -> "Bends":
        line = timeline.between(values)
        near, wide = np.nan_to_num(values - line), np.nan_to_num(values - timeline.between(values, 2))
        unrest = np.nan_to_num(timeline.around(np.abs(near), *WINDOWS[-1]), nan=np.abs(near).mean())
        return cls(line, near, wide, unrest + step / 2)

    @property
    def relative(self) -> np.ndarray:
        return self.near / self.unrest


def forecast(
    timeline: Timeline, values: np.ndarray, own: Bends, row: np.ndarray, trusted: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate and the scale of its error. Neither looks at the reading itself.

    `values` have their spikes taken out. `row` has some other columns' `near`, `wide` and `relative` bends and their
    values, each as (columns, readings).
    """
    near, wide, relative, levels = row
    before, after = timeline.shifted(values, -1), timeline.shifted(values, 1)
    seasons = _seasons(own.relative)
    level = np.clip((own.line - np.nanmean(own.line)) / (np.nanstd(own.line) + step), -4, 4)
    by_row = _from_row(values, levels[:CURVED], trusted)
    by_row -= timeline.between(by_row)
    inputs = [
        *(timeline.between(values, lag) - own.line for lag in (2, 3)),
        by_row,
        timeline.elsewhere(own.relative.clip(-8, 8)) * own.unrest,
        *(timeline.shifted(own.near, lag) + timeline.shifted(own.near, -lag) for lag in seasons),
        *near,
        *wide - near,
        *relative * own.unrest,
        *near * level,
        *(
            timeline.shifted(own.wide - own.near, lag) + timeline.shifted(own.wide - own.near, -lag)
            for lag in seasons[:1]
        ),
        *(timeline.between(own.near, 2 * lag) for lag in seasons[:1]),
    ]
    estimate = own.line + _regressed([each / own.unrest for each in inputs], own.relative, trusted) * own.unrest

    miss = np.where(trusted, np.abs(np.nan_to_num(values - estimate)), 0)
    counted = trusted.astype(float)
    unrests = [timeline.around(miss, *window) / (timeline.around(counted, *window) + 1e-3) for window in WINDOWS]
    usual = np.nan_to_num(unrests[-1], nan=miss.mean()) + step / 4
    sizes = [
        *unrests[:-1],
        np.abs(after - before),
        np.isnan(by_row) * usual,
        np.abs(estimate - own.line),
        timeline.elsewhere(miss / usual) * usual,
        *(timeline.between(miss, lag) for lag in seasons[:1]),
        *np.abs(relative) * usual,
    ]
    logs = [np.log(np.nan_to_num(each / usual, nan=1) + 0.3) for each in sizes]
    logs = [np.ones(len(miss)), np.log(usual / np.median(usual)), *logs, level]
    scale = usual * np.exp(_regressed(logs, np.log(miss / usual + 0.3), trusted).clip(-3, 3))
    return estimate, np.maximum(scale * _remoteness(timeline), step / 2)


def _from_row(values: np.ndarray, levels: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """As a cubic in a few other columns, since some follow from others along a curve, as humidity does."""
    levels = levels[np.isnan(levels).mean(1) < 0.02]
    scaled = [((one - np.nanmean(one)) / (np.nanstd(one) + 1e-300)).clip(-5, 5) for one in levels]
    terms = [np.prod(some, 0) for degree in (1, 2, 3) for some in combinations_with_replacement(scaled, degree)]
    known = ~np.isnan(sum(scaled, np.zeros(len(values))))
    fitted = _regressed([np.ones(len(values)), *terms], values - values.mean(), trusted & known)
    return np.where(known, fitted, np.nan)


def _seasons(bends: np.ndarray) -> list[int]:
    """The lags at which bends recur most, such as a day and a week."""
    bends = bends[: 10 * FITTED].clip(-5, 5)
    longest = min(LONGEST_SEASON, len(bends) // 4)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(bends, 2 << len(bends).bit_length())) ** 2)[: longest + 1]
    best = 4 + np.argsort(-likeness[4:], kind="stable")[:2]
    return [int(lag) for lag in best if likeness[lag] > likeness[0] * (0.03 + 4 / np.sqrt(len(bends)))]


def _regressed(inputs: list[np.ndarray], target: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """By least squares with Cauchy's weights. A short series uses only the first inputs."""
    rows = np.flatnonzero(trusted)[:: len(target) // FITTED + 1]
    inputs = [np.nan_to_num(each, posinf=0, neginf=0) for each in inputs[: max(len(rows) // READINGS_A_WEIGHT, 1)]]
    design, wanted = np.column_stack([each[rows] for each in inputs]), target[rows]
    # A row with an extreme input would otherwise bend the fit to itself.
    spread = np.sqrt((design**2).mean(0)) + 1e-12
    steady = 1 / np.maximum(np.abs(design / spread).max(1, initial=0) / 4, 1) ** 2
    design, miss = design / spread, wanted
    for _ in range(4):
        weights = steady / (1 + (miss / (3 * np.abs(miss).mean() + 1e-12)) ** 2)
        gram = (design.T * weights) @ design
        slopes = np.linalg.solve(gram + (0.5 + 1e-6 * len(rows)) * np.eye(len(gram)), (design.T * weights) @ wanted)
        miss = wanted - design @ slopes
    return sum((slope / size * each for slope, size, each in zip(slopes, spread, inputs, strict=True)), np.zeros(1))


def _remoteness(timeline: Timeline) -> np.ndarray:
    """How much looser an estimate is where the neighbours are far, as in a random walk, or lie to one side only."""
    since = timeline.steps
    until = timeline.shifted(since, 1)
    usual = np.median(since[since > 0]) if (since > 0).any() else 1.0
    with np.errstate(divide="ignore"):
        reach = 2 / (np.nan_to_num(usual / since, posinf=1) + np.nan_to_num(usual / until, posinf=1))
    return np.sqrt(reach.clip(1, 1e6)) * np.where(np.isnan(since + until), 2, 1)
