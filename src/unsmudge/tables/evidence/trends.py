"""Measures each number against those of rows that are alike in one other column: an amount among its currency's.

Medians do the work, so a trend holds up when a third of a column is wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.schema import PAIRS, Schema, each
from unsmudge.tables.claims import Claims, Measured, about, gathered
from unsmudge.tables.codes import next_in_group
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

SEARCH_ROWS = 2_000
MOST_GUIDES = 100
MOST_BANDS = 200
ROWS_A_BAND = 6
GUIDES = 2
LEAST_STRENGTH = 0.15


class Place(NamedTuple):
    """For each row, on the logarithmic axis."""

    off: np.ndarray
    """How far its number is from its band's median; 0 where either is not known."""
    band: np.ndarray


@dataclass(frozen=True)
class Trend:
    guide: int
    follower: int
    strength: float
    """How much nearer two rows' numbers are in rank when they are neighbours in the guide."""
    small: float
    """Beyond this, the axis is logarithmic."""
    bands: np.ndarray
    """(3, bands): the quartiles of the follower in each band of the guide, or NaN."""
    scatter: float
    width: float
    """The usual distance of a number from its band's median, and from the column's."""

    @classmethod
    def of(cls, guide: int, follower: int, strength: float, band: np.ndarray, values: np.ndarray, step: float) -> Self:
        known = np.flatnonzero((band >= 0) & ~np.isnan(values))
        band, values = band[known], values[known]
        small = max(float(np.quantile(np.abs(values[values != 0]), 0.05)) if values.any() else 1, step)
        axis, counts = _axis(values, small), np.bincount(band, minlength=MOST_BANDS + 2)
        at = np.cumsum(counts) - counts + np.outer([0.25, 0.5, 0.75], (counts - 1).clip(0)).round().astype(int)
        bands = np.where(counts >= 3, axis[np.lexsort((axis, band))][at.clip(max=len(axis) - 1)], np.nan)
        finest = step / np.hypot(np.median(values), small) / 2
        offs = (np.nan_to_num(axis - middle) for middle in (bands[1, band], np.median(axis)))
        return cls(
            guide, follower, strength, small, bands, *(float(np.quantile(np.abs(off), 0.6) + finest) for off in offs)
        )

    def place(self, band: np.ndarray, values: np.ndarray) -> Place:
        return Place(np.nan_to_num(np.abs(_axis(values, self.small) - self.bands[1, band])), band)


@dataclass(frozen=True)
class Trends(Evidence):
    name = "trends"
    edges: dict[int, Any]
    """For each guide, the numbers or texts at which its bands start."""
    trends: list[Trend]
    """The strongest first."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows = lesson.measured_rows
        numbers = {at: column for at, column in enumerate(rows.columns) if isinstance(column, Quantity)}
        followers = [at for at, column in numbers.items() if column.size is not None]
        steps = [numbers[at].step for at in followers]
        if not (lesson.assisted and followers):
            return None
        guides = range(0, len(rows.text), -(-len(rows.text) // MOST_GUIDES))
        edges = {guide: _edges(rows, guide) for guide in guides}
        bands = {guide: _bands(rows, guide, starts) for guide, starts in edges.items()}
        values, trends = [rows.values(at) for at in followers], []
        # The root keeps wrong numbers from hiding how near the right ones are.
        strengths = _strengths(bands, np.column_stack(list(map(_ranks, values))), 0.5)
        # A rare currency moves few ranks, but moves its amounts far.
        if names := {guide: bands[guide] for guide in guides if rows.columns[guide].kind == "category"}:
            sizes = np.column_stack([_axis(own, step) for own, step in zip(values, steps, strict=True)])
            named = np.isin(guides, list(names))
            strengths[named] = np.maximum(strengths[named], _strengths(names, sizes, 1) - LEAST_STRENGTH)
        for follower, step, each_guide in zip(followers, steps, strengths.T, strict=True):
            best = [at for at in np.argsort(-each_guide, kind="stable") if guides[at] != follower][:GUIDES]
            trends += [
                Trend.of(guides[at], follower, float(each_guide[at]), bands[guides[at]], rows.values(follower), step)
                for at in best
                if each_guide[at] >= LEAST_STRENGTH
            ]
        trends.sort(key=lambda trend: -trend.strength)
        return cls({trend.guide: edges[trend.guide] for trend in trends}, trends) if trends else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        followed = _Followed(self, rows)
        return Claims(measurers={self.name: followed.measured}, estimators=[followed.estimates])

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Trends":
        return _SCHEMA.load(state)


_TREND = Schema(Trend, "guide follower strength small bands scatter width")
_SCHEMA = Schema(Trends, "edges trends", edges=PAIRS, trends=each(_TREND))


@dataclass(frozen=True)
class _Followed:
    """Some rows, each placed on every trend."""

    fitted: Trends
    rows: Rows

    def measured(self, position: int) -> Measured:
        own, guided = (
            [one for one in self._places if getattr(one[0], role) == position] for role in ("follower", "guide")
        )

        def at(chosen: np.ndarray) -> dict[str, Any]:
            measured: dict[str, Any] = {}
            for role, places in (("guide", own), ("follower", guided[:1])):
                for rank, (trend, place) in enumerate(places, start=1):
                    off, (low, middle, high) = place.off[chosen], trend.bands[:, place.band[chosen]]
                    found = {
                        "strength": trend.strength * ~np.isnan(middle),
                        "tightness": np.log(trend.width / trend.scatter).clip(-1, 6),
                        "off": np.log1p(off / trend.scatter).clip(max=8),
                        "off in its band": np.log1p(off / (np.nan_to_num(high - low) + trend.scatter / 2)).clip(max=8),
                        "off in the column": np.log1p(off / trend.width).clip(max=8),
                        "other's least off": self._least_off[getattr(trend, role)][chosen],
                    }
                    measured |= {f"{role} {rank} {name}": measure for name, measure in found.items()}
            return measured

        odd = [
            place.off > (4 if trend.follower == position else 7) * trend.scatter for trend, place in own + guided[:1]
        ]
        return Measured(np.logical_or.reduce([np.zeros(self.rows.count, bool), *odd]), at)

    def estimates(self, wanted: np.ndarray, doubt: np.ndarray) -> pl.DataFrame:
        parts, found = [], (doubt >= 0.5).any(0)
        for trend, place in self._places if found.any() else ():
            column, guide = self.rows.columns[trend.follower], trend.guide
            chosen = np.flatnonzero((doubt[:, trend.follower] >= 0.5) & (place.off > 3 * trend.scatter))
            if len(chosen) and isinstance(column, Quantity):
                quartiles = np.sinh(trend.bands[:, place.band[chosen]]) * trend.small
                low, middle, high = (column.write(column.snap(quartile)) for quartile in quartiles)
                alike = f"rows with {self.rows.columns[guide].name} at or near " + self.rows.text[guide].gather(chosen)
                why = alike + (" mostly have " + low).zip_with(
                    low == high, " mostly lie between " + low + " and " + high
                )
                parts.append(about(chosen, trend.follower, middle, trend.strength / 2, "unlikely", why, True))
        return gathered(parts)

    @cached_property
    def _places(self) -> list[tuple[Trend, Place]]:
        bands = {guide: _bands(self.rows, guide, starts) for guide, starts in self.fitted.edges.items()}
        return [(one, one.place(bands[one.guide], self.rows.values(one.follower))) for one in self.fitted.trends]

    @cached_property
    def _least_off(self) -> np.ndarray:
        """(columns, rows): a cell that one of its trends bears out is not why another is broken."""
        least = np.full(self.rows.shape[::-1], np.nan, np.float32)
        for trend, place in self._places:
            for position in (trend.guide, trend.follower):
                least[position] = np.fmin(least[position], np.log1p(place.off / trend.scatter).clip(max=8))
        return least


def _axis(values: np.ndarray, small: float) -> np.ndarray:
    return np.arcsinh(values.clip(-1e100, 1e100) / max(small, 1e-100))


def _edges(rows: Rows, position: int) -> Any:
    """About equally many rows fall between each two. A value that many rows hold has a band to itself."""
    is_number = isinstance(rows.columns[position], Quantity)
    ordered = (
        (pl.Series(rows.values(position), nan_to_null=True) if is_number else rows.keys(position)).drop_nulls().sort()
    )
    starts = ordered.gather_every(max(-(-len(ordered) // (MOST_BANDS // 2)), ROWS_A_BAND))
    distinct = ordered.unique(maintain_order=True)
    following = (distinct.search_sorted(starts.filter(starts.is_duplicated())) + 1).clip(0, max(len(distinct) - 1, 0))
    edges = (
        distinct if len(distinct) <= len(starts) else pl.concat([starts, distinct.gather(following)]).unique().sort()
    )
    return edges.to_numpy() if is_number else edges.to_list()


def _bands(rows: Rows, position: int, edges: Any) -> np.ndarray:
    """-1 for a missing value."""
    if isinstance(rows.columns[position], Quantity):
        values = rows.values(position)
        return np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right"))
    texts, where = rows.distinct(position)
    return np.append(pl.Series(edges, dtype=pl.String).search_sorted(texts, "right").to_numpy().astype(int), -1)[where]


def _strengths(bands: dict[int, np.ndarray], places: np.ndarray, power: float) -> np.ndarray:
    """(guides, followers): how much nearer the `places` of two rows are when they share a band."""
    rows = np.random.default_rng(0).permutation(len(places))[:SEARCH_ROWS]
    places = places[rows].astype(np.float32)

    def distance(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gaps = np.abs(places[one] - places[other]) ** power
        compared = (~np.isnan(gaps)).sum(0)
        return np.nansum(gaps, 0) / np.maximum(compared, 1), compared

    by_chance = distance(np.arange(1, len(rows)), np.arange(len(rows) - 1))[0]
    found = (distance(*next_in_group(band[rows])) for band in bands.values())
    return np.array([(by_chance - near) / (by_chance + 1e-9) * compared / (compared + 10) for near, compared in found])


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, np.searchsorted(np.sort(values), values))
