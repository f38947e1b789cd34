"""A smooth, increasing map that makes a column of numbers roughly normal.

The network predicts on the warped axis. A value owns the interval that its rounding step maps to, so a common value
(a zero balance, a round price) owns a wide one, and spikes, gaps and hard limits need no likelihood of their own.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

KNOTS = 48
MAX_SPIKES = 400
SPIKE_COUNT = 4
LINEAR_SHARE = 0.3
"""Normal scores alone would squeeze the tails, and bend relations that are linear."""
FAR = 1e4
"""Distances beyond this many deviations all count alike, which keeps everything finite in single precision."""


@dataclass(frozen=True)
class Warp:
    knots: np.ndarray
    scores: np.ndarray
    centre: float
    deviation: float
    step: float

    @classmethod
    def fit(cls, values: np.ndarray, counts: np.ndarray, step: float) -> "Warp":
        """From sorted distinct `values` and how many clean cells, possibly a fraction, hold each."""
        total = counts.sum()
        below = np.concatenate([[0.0], np.cumsum(counts)])

        def at(shares: np.ndarray) -> np.ndarray:
            return np.searchsorted(below[1:], shares * total).clip(0, len(values) - 1)

        low, centre, high = values[at(np.array([0.002, 0.5, 0.998]))]
        span = max(high - low, step)
        spread = (values.clip(low, high) - centre) / span
        deviation = max(span * np.sqrt(np.cov(spread, aweights=counts, ddof=0)), step / 2)

        outermost = min(1.5 / total, 0.01)
        ends = at(np.array([outermost, 1 - outermost]))
        reach = -ndtri(outermost)
        regular = at(ndtr(np.linspace(-reach, reach, int(np.clip(np.sqrt(total) / 2, 4, KNOTS)))))
        common = np.argsort(-counts, kind="stable")[:MAX_SPIKES]
        common = common[counts[common] >= SPIKE_COUNT]
        starts, stops = np.concatenate([ends[:1], common]), np.concatenate([regular[1:], ends[1:], common])
        edges = np.concatenate([values[starts] - step / 2, values[stops] + step / 2])
        knots, first = np.unique(edges, return_index=True)
        mass = np.concatenate([below[starts], below[stops + 1]])[first]
        distinct = np.concatenate([[True], np.diff(knots) > step / 4])
        knots, mass = knots[distinct], mass[distinct]
        # Each stretch between knots gets a little extra, so that no value is impossible for lying in a gap.
        mass = mass + 0.3 * (1 + np.arange(len(knots)))
        return cls(knots, ndtri(mass / (total + 0.3 * (len(knots) + 1))), float(centre), float(deviation), step)

    def standardise(self, values: np.ndarray) -> np.ndarray:
        reach = FAR * self.deviation
        return (values.clip(self.centre - reach, self.centre + reach) - self.centre) / self.deviation

    def forward(self, values: np.ndarray) -> np.ndarray:
        linear = self.standardise(values)
        inside = linear.clip(*self.standardise(self.knots[[0, -1]]))
        curved = np.interp(values, self.knots, self.scores) + np.arcsinh(linear - inside)
        return (1 - LINEAR_SHARE) * curved + LINEAR_SHARE * linear

    def interval(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The middle and the width of what each value owns on the warped axis."""
        low, high = self.forward(values - self.step / 2), self.forward(values + self.step / 2)
        return (low + high) / 2, np.maximum(high - low, LINEAR_SHARE * self.step / self.deviation)

    def backward(self, warped: np.ndarray) -> np.ndarray:
        """The values at these places, held within the range of the clean ones."""
        values = np.interp(warped, self.forward(self.knots), self.knots)
        lowest = self.knots[0] + self.step / 2
        return values.clip(lowest, max(self.knots[-1] - self.step / 2, lowest))
