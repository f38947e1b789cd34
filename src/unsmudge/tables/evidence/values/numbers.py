"""Where a number lies in its column, by measures that hold up when a third of the column is wrong."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmudge.schema import Schema

MOST_POINTS = 1_000
_LARGEST = 1e100


@dataclass(frozen=True)
class Spread:
    points: np.ndarray
    """Evenly spaced by rank, from the least value to the greatest."""
    step: float

    @classmethod
    def fit(cls, values: np.ndarray, step: float) -> Self:
        ordered = np.sort(values.clip(-_LARGEST, _LARGEST))
        return cls(ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), MOST_POINTS)).round().astype(int)], step)

    def usual(self) -> np.ndarray:
        """The median, and the range of the middle half."""
        return np.quantile(self.points, [0.5, 0.25, 0.75], method="nearest")

    def measure(self, values: np.ndarray) -> dict[str, np.ndarray]:
        points, values, middle = self.points, values.clip(-_LARGEST, _LARGEST), self.usual()[0]
        distinct, counts = np.unique(points, return_counts=True)
        small = max(np.quantile(np.abs(points[points != 0]), 0.05) if points.any() else 1, self.step, 1 / _LARGEST)
        below, above = (np.searchsorted(points, values, side) / len(points) for side in ("left", "right"))
        beyond, rest = np.where(values > middle, 1 - below, above), np.delete(distinct, counts.argmax())
        measured = {
            "is number": np.ones(len(values)),
            "above": np.sign(values - middle),
            "share beyond": np.log(beyond + 0.5 / len(points)),
            "relative distance": np.log1p(20 * np.abs(values - middle) / (abs(middle) + small)),
            "rare sign": np.log(np.where(values < 0, (points < 0).mean(), (points >= 0).mean()) + 0.5 / len(points)),
            "zero": values == 0,
            "commonest number": np.full(len(values), counts.max() / len(points)),
            "commonest is zero": np.full(len(values), distinct[counts.argmax()] == 0),
            "steps wide": np.full(len(values), np.log1p(np.ptp(self.usual()) / self.step)),
            "far from zero": np.full(len(values), np.log1p(abs(middle) / (np.ptp(self.usual()) + self.step))),
            "deviations among the rest": _deviations(values, rest, self.step) if len(rest) > 2 else 0 * values,
        }
        logged = np.arcsinh(values / small), np.arcsinh(points / small), self.step / np.hypot(middle, small)
        for scale, arguments in (("", (values, points, self.step)), (" in logarithms", logged)):
            measured |= {name + scale: measure for name, measure in _place(*arguments).items()}
        return {name: np.nan_to_num(measure).clip(-12, 12) * ~np.isnan(values) for name, measure in measured.items()}


SPREAD = Schema(Spread, "points step")


def _deviations(values: np.ndarray, points: np.ndarray, step: float) -> np.ndarray:
    middle = np.median(points)
    return np.log1p(np.abs(values - middle) / (1.5 * np.median(np.abs(points - middle)) + step))


def _place(values: np.ndarray, points: np.ndarray, step: float) -> dict[str, np.ndarray]:
    """Measured on the value's own side of the middle."""
    high = values > np.median(points)
    one, other = _outward(values, points, step), _outward(-values, -points[::-1], step)
    measured = {name: np.where(high, one[name], other[name]) for name in one}
    return measured | {
        "deviations": _deviations(values, points, step),
        "other tail": np.where(high, other["tail"], one["tail"]),
    }


def _outward(values: np.ndarray, points: np.ndarray, step: float) -> dict[str, np.ndarray]:
    """For values above the middle."""
    shares = [0.25, 0.5, 0.65, 0.75, 0.9, 0.98]
    low, middle, *upper = np.quantile(points, shares)
    width = upper[0] - low + step
    # A gap counts against the width of all that lies within it.
    gaps = np.diff(points, prepend=points[0]) / (np.r_[low, points[:-1]].clip(low) - low + step)
    widest = np.maximum.accumulate(gaps * (points > middle))
    inner = (np.searchsorted(points, values) - 1).clip(0)
    own_gap = (values - points[inner]).clip(0) / (points[inner].clip(low) - low + step)
    outer = np.searchsorted(points, values, "right").clip(max=len(points) - 1)
    reach = max(len(points) // 25, 2)
    crowd = points[(outer + reach).clip(max=len(points) - 1)].clip(values) - points[(inner - reach).clip(0)]
    return {
        "widest gap": np.log1p(3 * np.maximum(widest[inner], own_gap)),
        "own gap": np.log1p(10 * own_gap),
        "sparseness": np.log1p(10 * np.abs(crowd) / width),
        "beyond the ninth tenth": np.arcsinh((values - upper[2]) / (upper[2] - low + step)),
        **{
            name: np.full(len(values), np.log1p((end - middle) / width))
            for name, end in zip(("shoulder", "flank", "tail"), upper[1:], strict=True)
        },
    }
