"""Columns whose values lie on a line: numbers, dates and times."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl

from unsmudge.columns.base import Column

MOST_LEVELS = 20
FARTHEST = 1e12
"""In units. Values farther out all count alike, so that no model meets one whose square overflows."""


class Format(Protocol):
    def read(self, text: pl.Series) -> np.ndarray:
        """The values that are written in this format, with NaN for the rest."""

    def write(self, values: np.ndarray) -> pl.Series: ...


@dataclass(kw_only=True)
class Quantity(Column):
    format: Format
    step: float
    """The gap between neighbouring values that the column can hold."""
    unit: float
    """A model sees values divided by this power of ten."""
    low: float
    middle: float
    high: float
    """The bulk of the values lies between `low` and `high`."""
    least: float
    most: float
    """Values beyond `least` and `most` are cut off from all the rest by a wide gap."""
    off_step: float
    """The share of values that lie between steps."""
    levels: list[float] = field(default_factory=list)
    """For an ordinal column, the values that it takes."""
    codes: list[str] = field(default_factory=list)
    """Texts that aren't values, but that the column uses throughout."""
    placeholders: list[float] = field(default_factory=list)
    """Values such as -999 that stand for "unknown" here."""

    def read(self, text: pl.Series) -> np.ndarray:
        values = self.format.read(text)
        values[np.isin(values, self.placeholders)] = np.nan
        return np.where(text.is_in(self.codes).fill_null(False).to_numpy(), np.nan, values) if self.codes else values

    def write(self, values: np.ndarray) -> pl.Series:
        return self.format.write(values)

    def snap(self, values: np.ndarray) -> np.ndarray:
        """The nearest values that the column could hold."""
        if self.levels:
            return np.where(np.isnan(values), np.nan, np.array(self.levels)[self._nearest_level(values)])
        return np.round(values / self.step) * self.step + 0.0

    @property
    def resolution(self) -> float:
        """The step for a model. It is finer where some values lie between steps, so that those look rare."""
        return self.step / 5 if self.off_step > 0.005 else self.step

    def on_step(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            return is_multiple(values, self.step)

    def detached(self, values: np.ndarray) -> np.ndarray:
        return (values < self.least) | ((values > self.most) & ~self.in_long_tail(values))

    def in_long_tail(self, values: np.ndarray) -> np.ndarray:
        """In a column that spans orders of magnitude, the large values that its small ones would lead one to expect."""
        if not 0 < 30 * self.low < self.middle < self.high / 30:
            return np.zeros(values.shape, bool)
        reach = 1.5 * (np.log(self.middle) - np.log(self.low))
        return (values > 10 * self.middle) & (np.log(values.clip(self.low)) - np.log(self.middle) < reach)

    @property
    def size(self) -> int | None:
        return None if self.kind == "constant" or len(self.levels) == 1 else len(self.levels)

    def encode(self, text: pl.Series) -> np.ndarray:
        return self.encode_values(self.read(text))

    def encode_values(self, values: np.ndarray) -> np.ndarray:
        if self.levels:
            return np.where(np.isnan(values) | self.detached(values), np.nan, self._nearest_level(values))
        return values.clip(-FARTHEST * min(self.unit, 1e295), FARTHEST * min(self.unit, 1e295)) / self.unit

    def decode(self, encoded: np.ndarray) -> pl.Series:
        return self.write(self.snap(self.decode_values(encoded)))

    def decode_values(self, encoded: np.ndarray) -> np.ndarray:
        if self.levels:
            return np.where(np.isnan(encoded), np.nan, np.array(self.levels)[np.nan_to_num(encoded).astype(int)])
        return encoded * self.unit

    def keys(self, text: pl.Series) -> pl.Series:
        return pl.Series(self.read(text), nan_to_null=True).cast(pl.String).fill_null(super().keys(text))

    def describe(self) -> dict[str, object]:
        return super().describe() | {"format": self.write(np.array([self.middle]))[0]}

    def _nearest_level(self, values: np.ndarray) -> np.ndarray:
        levels = np.array(self.levels)
        return np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, values)


def numbers_in(column: Column, texts: pl.Series) -> np.ndarray:
    """Of a column of any kind, with its placeholders. NaN for the texts that aren't numbers."""
    if isinstance(column, Quantity):
        values = column.format.read(texts)
        return np.where(texts.is_in(column.codes).fill_null(True), np.nan, values) if column.codes else values
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def is_multiple(values: np.ndarray, step: float) -> np.ndarray:
    steps = values / step
    return np.abs(steps - np.round(steps)) < 1e-6 + 1e-13 * np.abs(steps)


def quantiles(values: np.ndarray, counts: np.ndarray, shares: list[float]) -> np.ndarray:
    return np.quantile(values, shares, weights=counts, method="inverted_cdf")


def tally_of(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct finite values in order, with their counts."""
    finite = np.isfinite(values)
    distinct, where = np.unique(values[finite], return_inverse=True)
    return distinct, np.bincount(where, counts[finite])


def measure(values: np.ndarray, counts: np.ndarray, step: float, has_zero: bool) -> dict[str, float]:
    """The fields of a `Quantity` that describe where its sorted distinct `values` lie. Dates have no true zero."""
    least, most = _fences(values, counts, step, has_zero)
    inside = (values >= least) & (values <= most)
    low, middle, high = quantiles(values[inside], counts[inside], [0.005, 0.5, 0.995])
    with np.errstate(over="ignore", invalid="ignore"):
        off_step = float((counts[~is_multiple(values, step)].sum() + 0.5) / counts.sum())
    unit = 10.0 ** np.floor(np.log10(max(high / 2 - low / 2, step, abs(middle) * 1e-9)))
    fields = {"step": step, "unit": unit, "low": low, "middle": middle, "high": high, "least": least, "most": most}
    return {name: float(value) for name, value in fields.items()} | {"off_step": off_step}


def _fences(values: np.ndarray, counts: np.ndarray, step: float, has_zero: bool) -> tuple[float, float]:
    """Where a few values lie beyond a gap much wider than the whole range of the rest."""
    values = values.clip(-1e305, 1e305)
    below = np.cumsum(counts) / counts.sum()
    # Judge by the values that vary: a column of mostly zeros says nothing about how large the rest may be.
    varying = np.where(counts > 0.3 * counts.sum(), 0, counts) if len(values) > MOST_LEVELS else counts
    share = np.cumsum(varying) / varying.sum()
    low, high = quantiles(values, counts, [0.05, 0.95])
    gaps, least, most = np.diff(values), -np.inf, np.inf
    few = np.clip(1.5 / counts.sum(), 0.05, 0.2)  # those cut off must be far fewer than the rest
    above = np.flatnonzero(
        (share[:-1] >= 1 - few) & (below[:-1] >= 1 - few) & (gaps > 3 * (values[:-1] - low + 2 * step))
    )
    under = np.flatnonzero((share[:-1] <= few) & (below[:-1] <= few) & (gaps > 3 * (high - values[1:] + 2 * step)))
    if has_zero and not len(under) and values[0] > 0:
        # Values that lost a factor of ten crowd near zero, where only their ratios show the gap.
        ratios = np.diff(np.log(values))
        under = np.flatnonzero(
            (below[:-1] <= few) & (ratios > np.maximum(1.5 * np.log(high / values[1:]).clip(0), 1.2))
        )
    if high > low or len(values) > 2:
        if len(above):
            most = values[above[0]] + gaps[above[0]] / 2
        if len(under):
            least = values[under[-1]] + gaps[under[-1]] / 2
    return least, most
