"""Readings in order: one series after another, and each by its time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Timeline:
    series: np.ndarray
    """Each reading's series, as a number that never falls."""
    times: np.ndarray

    def __len__(self) -> int:
        return len(self.times)

    def where(self, chosen: np.ndarray) -> "Timeline":
        return Timeline(self.series[chosen], self.times[chosen])

    def shifted(self, values: np.ndarray, lag: int) -> np.ndarray:
        """For each reading, the value that many places later in its series, or NaN."""
        moved = np.full(len(values), np.nan)
        if abs(lag) < len(values):
            own, other = (slice(None, -lag), slice(lag, None)) if lag > 0 else (slice(-lag, None), slice(None, lag))
            moved[own] = np.where(self.series[own] == self.series[other], values[other], np.nan)
        return moved

    def between(self, values: np.ndarray, lag: int = 1) -> np.ndarray:
        """The straight line through the values that many places before and after, or the one of them that there is."""
        before, after = self.shifted(values, -lag), self.shifted(values, lag)
        since, until = self.times - self.shifted(self.times, -lag), self.shifted(self.times, lag) - self.times
        share = np.divide(since, since + until, out=np.full(len(values), 0.5), where=since + until > 0)
        return np.where(np.isnan(before), after, np.where(np.isnan(after), before, before + share * (after - before)))

    def around(self, values: np.ndarray, near: int, far: int) -> np.ndarray:
        """The mean of the values from `near` to `far` places away on either side, or NaN where there are none."""
        sums, at = np.append(0, np.cumsum(values)), np.arange(len(values))
        total, count = np.zeros(len(values)), np.zeros(len(values))
        for start, stop in ((at - far, at - near + 1), (at + near, at + far + 1)):
            start, stop = start.clip(*self._ends), stop.clip(*self._ends)
            total, count = total + sums[stop] - sums[start], count + stop - start
        return np.divide(total, count, out=np.full(len(values), np.nan), where=count > 0)

    def elsewhere(self, values: np.ndarray) -> np.ndarray:
        """The mean of the other series' values at the same time, or NaN."""
        moment, count = self._moments
        others = np.bincount(moment, values)[moment] - values
        return np.divide(others, count - 1, out=np.full(len(values), np.nan), where=count > 1)

    @cached_property
    def steps(self) -> np.ndarray:
        """The time since the reading before, or NaN."""
        return self.times - self.shifted(self.times, -1)

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.bincount(self.series)
        return (np.cumsum(sizes) - sizes)[self.series], np.cumsum(sizes)[self.series]

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        _, moment, counts = np.unique(self.times, return_inverse=True, return_counts=True)
        return moment, counts[moment]
