"""The chance that each reading is a stray value, and no part of the course that its series takes.

A right reading lies near its forecast, with heavy tails, or level with a neighbour, as at a front. A wrong one could be
any value of its column. How heavy the tails are, and how many readings are wrong, is learned for each column.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, gammaln, log_expit, logit

from unsmudge.tables.series.forecast import FITTED, Bends, forecast
from unsmudge.tables.series.timeline import Timeline

ROUNDS = 3
MOST_HELPERS = 6
"""Of the other columns, those that move most like a column help to forecast it."""
TAILS = (2.0, 3.0, 5.0, 9.0)
"""Degrees of freedom."""
WIDTHS = (0.45, 0.6, 0.8, 1.05, 1.4)
FRONT = 0.04
"""The chance that a right reading sides with one neighbour, or lies anywhere between the two."""
OUTSIDE = 0.15
"""The share of wrong readings that are no value of their column."""
LEAP = 4.0
"""In a series' usual steps."""
RETURNING = 40.0
"""Leaps come in bursts: the step after one is a leap this many times as often as any other."""
MOST_WRONG = 0.01
"""Beyond this share, more likely the column is wild than its readings wrong. Plain spikes need no higher prior."""
BINS = 24
FLOOR = 0.02
"""A column's lowest or highest value is its floor or ceiling if it holds this share: calm, dry, saturated."""
FULL_CIRCLE = 360.0


class Verdict(NamedTuple):
    probability: np.ndarray
    estimate: np.ndarray
    """Both (readings, columns), with NaN where a reading is missing or has no neighbour."""


@dataclass
class _Readings:
    """Those of one column that aren't missing."""

    at: np.ndarray
    timeline: Timeline
    values: np.ndarray
    step: float
    mended: np.ndarray
    """With an estimate in place of each that is taken for a spike."""

    leaps: float
    """How often it leaps across its range and stays there. A series that does will also leap and come back."""

    @classmethod
    def of(cls, timeline: Timeline, values: np.ndarray, step: float) -> Self:
        """With the plainest spikes mended by a running median, for a start."""
        at = np.flatnonzero(~np.isnan(values))
        at = at[np.bincount(timeline.series[at])[timeline.series[at]] > 1]
        timeline, values = timeline.where(at), values[at]
        window = np.array([timeline.shifted(values, lag) for lag in (-2, -1, 1, 2)])
        window = np.where(np.isnan(window), window[::-1], window)
        middle = np.median([values, *np.where(np.isnan(window), values, window)], 0)
        moves, lasting = (np.abs(np.nan_to_num(one - timeline.shifted(one, -1))) for one in (values, middle))
        usual = np.nan_to_num(timeline.around(moves, 2, 20), nan=np.inf) + step
        leaps = lasting > np.maximum(LEAP * (timeline.around(moves, 1, 100) + step / 4), middle.std())
        apart = np.abs([values - middle, *(values - window[1:3])]).min(0) > LEAP * usual
        return cls(at, timeline, values, step, np.where(apart, middle, values), leaps.mean())

    @property
    def trusted(self) -> np.ndarray:
        return self.mended == self.values


def find_spikes(timeline: Timeline, values: np.ndarray, steps: list[float]) -> Verdict:
    """`values` is (readings, columns), with NaN for those that are missing."""
    columns = [_Readings.of(timeline, own, step) for own, step in zip(values.T, steps, strict=True)]
    for _ in range(ROUNDS):
        log_odds, estimate = _weighed(columns, values.shape)
        for place, one in enumerate(columns):
            one.mended = np.where(log_odds[one.at, place] > 0, estimate[one.at, place], one.values)
    return Verdict(np.where(np.isnan(estimate), np.nan, expit(log_odds)), estimate)


def _weighed(columns: list[_Readings], shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each reading's log odds and estimate, with the rest as they are mended so far."""
    log_odds, estimate, smoothing = np.full(shape, -np.inf), np.full(shape, np.nan), np.zeros(shape)
    bends, row, trusted = [], np.full((4, *shape), np.nan), np.ones(shape, bool)
    for place, one in enumerate(columns):
        bends.append(own := Bends.of(one.timeline, one.mended, one.step))
        row[:, one.at, place], trusted[one.at, place] = (own.near, own.wide, own.relative, one.mended), one.trusted
    row[:3] = np.nan_to_num(row[:3])
    likeness = np.abs(row[2].clip(-5, 5).T @ row[2].clip(-5, 5))
    for place, (one, own) in enumerate(zip(columns, bends, strict=True)):
        helpers = [other for other in np.argsort(-likeness[place], kind="stable") if other != place][:MOST_HELPERS]
        others = row[:, :, helpers][:, one.at].transpose(0, 2, 1)
        guess, scale = forecast(one.timeline, one.mended, own, others, one.trusted, one.step)
        odds = _log_odds(one, guess, scale)
        # A spike makes its neighbours look wrong too, so of those only the likeliest is a new one.
        fresh = np.where(one.trusted, odds, -np.inf)
        rival = np.fmax.reduce([one.timeline.shifted(fresh, lag) for lag in (-2, -1, 1, 2)], initial=-np.inf)
        log_odds[one.at, place] = odds - np.where((rival > odds) & one.trusted, np.logaddexp(0, rival), 0)
        estimate[one.at, place] = guess
        smoothing[one.at, place] = np.log(
            _student(guess - own.line, own.unrest, 4) / _student(one.values - own.line, own.unrest, 4)
        )
    # So does it make the rest of its row. There the blame goes to the cell whose mending smooths its series most.
    claim = np.where(trusted, smoothing + log_expit(log_odds), -np.inf)
    first, rows = claim.argmax(1), np.arange(shape[0])
    beaten = trusted & (np.arange(shape[1]) != first[:, None])
    chance = log_expit(log_odds) + beaten * log_expit(-log_odds[rows, first])[:, None] * trusted[rows, first][:, None]
    return np.where(beaten, chance - np.log1p(-np.exp(chance).clip(max=1 - 1e-12)), log_odds), estimate


def _log_odds(one: _Readings, estimate: np.ndarray, scale: np.ndarray) -> np.ndarray:
    values, (low, high) = one.values, np.quantile(one.mended, [0, 1])
    before, after = (one.timeline.shifted(one.mended, lag) for lag in (-1, 1))
    before, after = np.where(np.isnan(before), after, before), np.where(np.isnan(after), before, after)
    # At a front, a reading goes on as one side was going.
    onward = [2 * near - one.timeline.shifted(one.mended, lag) for near, lag in ((before, -2), (after, 2))]
    least, most = np.fmin.reduce([before, after, *onward]), np.fmax.reduce([before, after, *onward])
    span, beyond = most - least, np.abs(values - values.clip(least, most))
    if is_bearing := low >= 0 and 0.95 * FULL_CIRCLE <= high <= FULL_CIRCLE:
        # For a bearing, 350 is next to 10.
        beyond = np.min([beyond, *(FULL_CIRCLE - np.abs(values - side) for side in (before, after))], 0).clip(0)
    usual = np.nan_to_num(one.timeline.around(np.abs(np.nan_to_num(one.mended - before)), 2, 20))
    edge = np.maximum(scale / 2, usual / 2 * (is_bearing | (np.abs(after - before) > LEAP * usual)))
    level = _student(beyond, edge, 4) / (1 + span * _student(0, edge, 4))
    inside, outside = _anywhere(one, estimate)
    wrong = (1 - OUTSIDE) * inside + OUTSIDE * outside
    held = [(values == end) * share for end in (low, high) if (share := (values == end).mean()) >= FLOOR]
    natural = (one.leaps * min(RETURNING * one.leaps, 1) + sum(held)) * inside

    def right(tail: float, width: float, some: slice) -> np.ndarray:
        size = width * scale[some]
        return (1 - FRONT) * _student((values - estimate)[some], size, tail) + FRONT * level[some] + natural[some]

    some = slice(None, None, len(values) // (FITTED // 4) + 1)
    fits = [(*_mixed(right(*shape, some), wrong[some]), shape) for shape in product(TAILS, WIDTHS)]
    density = right(*max(fits)[2], slice(None))
    return logit(min(_mixed(density, wrong)[1], MOST_WRONG)) + np.log(wrong) - np.log(density)


def _student(miss: np.ndarray | float, size: np.ndarray, tail: float) -> np.ndarray:
    height = np.exp(gammaln((tail + 1) / 2) - gammaln(tail / 2)) / np.sqrt(tail * np.pi)
    return height / size * (1 + (miss / size) ** 2 / tail) ** (-(tail + 1) / 2) + 1e-250


def _anywhere(one: _Readings, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The densities of a wrong reading: as one of the column's own values, and as one from far and wide."""
    edges = np.quantile(one.mended, np.linspace(0, 1, BINS + 1))
    edges = np.unique(np.append(edges - one.step / 2, edges[-1] + one.step / 2))
    density = np.histogram(one.mended, edges)[0] / len(one.mended) / np.maximum(np.diff(edges), one.step)
    inside = np.concatenate([[0], density, [0]])[np.searchsorted(edges, one.values, "right")]
    return inside, _student(one.values - estimate, np.array(edges[-2] - edges[1] + one.step), 1)


def _mixed(right: np.ndarray, wrong: np.ndarray) -> tuple[float, float]:
    """The log likelihood, and the share of wrong readings that makes it highest."""
    share = 0.005
    for _ in range(12):
        share = ((share * wrong / (share * wrong + (1 - share) * right)).sum() + 0.2) / (len(right) + 200)
    return float(np.log(share * wrong + (1 - share) * right).sum()), float(share)
