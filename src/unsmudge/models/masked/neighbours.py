"""Lets the most similar rows vote on a category, where that predicts better than the network alone.

A small network can't remember near-duplicate rows, yet they are the best guide to a cell's true value.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from unsmudge.models.core.tabular import Layout

MOST_ROWS = 20_000
MOST_CELLS = 400_000
CANDIDATES = 24
BUNDLE = 16
PROBES = 600
LEAST_GAIN = 0.08
"""In nats a cell. Below it, the votes aren't worth keeping rows of the data in the model."""
FAR = 1.5


@dataclass(frozen=True)
class Neighbours:
    rows: np.ndarray
    """Cells believed clean, with NaN for the rest."""
    centres: np.ndarray
    spreads: np.ndarray
    """A difference of one spread is a distance of 1. Columns without an order have 0: they match or they don't."""
    reach: float
    """The mean distance at which one neighbour counts as much as the network."""
    softness: float

    @classmethod
    def fit(
        cls,
        cells: np.ndarray,
        layout: Layout,
        predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
        rng: np.random.Generator,
    ) -> "Neighbours | None":
        """Hide one category in each of some rows, and see which votes, if any, predict it better than `predict`."""
        if not len(layout.categories) or len(cells) < 2 * PROBES or np.isnan(cells).all(0).any():
            return None
        cells = cells[rng.permutation(len(cells))[: min(MOST_ROWS, MOST_CELLS // cells.shape[1]) + PROBES]]
        low, centres, high = np.nan_to_num(np.nanquantile(cells, [0.1, 0.5, 0.9], axis=0))
        spreads = np.where((layout.sizes == 0) | layout.ordered, np.maximum((high - low) / 2.5, layout.steps), 0)

        columns = rng.choice(layout.categories, PROBES)
        known = ~np.isnan(cells[np.arange(PROBES), columns])
        probes, columns = cells[:PROBES][known], columns[known]
        each = np.arange(len(probes))
        truth = probes[each, columns].astype(int)
        probes[each, columns] = np.nan
        chances = predict(probes, columns)
        nearest = cls(cells[PROBES:], centres, spreads, 0.0, 1.0).nearest(probes)

        def gain(setting: tuple[float, float]) -> float:
            refined = replace(nearest, reach=setting[0], softness=setting[1]).refine(columns, chances)
            return float(np.log((refined[each, truth] + 1e-3) / (chances[each, truth] + 1e-3)).sum() / PROBES)

        best = max(product((0.0, 0.05, 0.1, 0.15, 0.2, 0.3), (0.015, 0.03, 0.06)), key=gain)
        return cls(cells, centres, spreads, *best) if gain(best) >= LEAST_GAIN else None

    def nearest(self, cells: np.ndarray) -> "Nearest":
        """The stored rows most like each of `cells`, judged by the cells that aren't NaN."""
        found = np.empty((len(cells), CANDIDATES), int)
        sketches = self._sketch(cells)
        for start in range(0, len(cells), 128):
            found[start : start + 128] = _largest(sketches[start : start + 128] @ self._sketches.T)
        values = self.rows[found]
        gaps = np.abs(self._places(values) - self._places(cells)[:, None])
        gaps = np.where(self.spreads > 0, np.minimum(gaps, FAR), np.minimum(gaps, 1))
        asked = ~np.isnan(cells)
        return Nearest(values, np.nan_to_num(gaps, nan=0.7) * asked[:, None], asked, self.reach, self.softness)

    @cached_property
    def _sketches(self) -> np.ndarray:
        return self._sketch(self.rows)

    def _places(self, cells: np.ndarray) -> np.ndarray:
        unit = np.where(self.spreads > 0, self.spreads, 1)
        return (cells.clip(self.centres - 1e3 * unit, self.centres + 1e3 * unit) - self.centres) / unit

    def _sketch(self, cells: np.ndarray) -> np.ndarray:
        """Vectors whose product is large for rows that are alike. They hold whole numbers, so products are exact."""
        waves = np.where(self.spreads[:, None] > 0, [0.5, 1.3, 2.6], [0.9, 1.7, 2.4])
        angles = (self._places(cells)[..., None] * waves).reshape(len(cells), waves.size).astype(np.float32)
        return np.round(16 * np.nan_to_num(np.concatenate([np.cos(angles), np.sin(angles)], 1)))


def _largest(scores: np.ndarray) -> np.ndarray:
    """The places of each row's `CANDIDATES` largest scores. They lie in the bundles with the largest maxima."""
    rows, count = scores.shape
    bundles = count // BUNDLE
    maxima = scores[:, : BUNDLE * bundles].reshape(rows, BUNDLE, bundles).max(1)
    leading = np.argpartition(-maxima, min(CANDIDATES, bundles - 1), axis=1)[:, :CANDIDATES]
    best = leading[..., None] + bundles * np.arange(BUNDLE)
    places = np.hstack([best.reshape(rows, -1), np.tile(np.arange(BUNDLE * bundles, count), (rows, 1))])
    chosen = np.argpartition(-np.take_along_axis(scores, places, 1), CANDIDATES, axis=1)[:, :CANDIDATES]
    return np.take_along_axis(places, chosen, 1)


@dataclass(frozen=True)
class Nearest:
    values: np.ndarray
    gaps: np.ndarray
    """Like `values`, (rows, candidates, columns): each cell's distance from the row that asked."""
    asked: np.ndarray
    reach: float
    softness: float

    @cached_property
    def _total_gaps(self) -> np.ndarray:
        return self.gaps.sum(2)

    def refine(self, column: int | np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The network's `chances` for each row's categories in `column`, joined by the neighbours' votes."""
        each = np.arange(len(chances))
        compared = np.maximum(self.asked.sum(1) - self.asked[each, column], 1)
        distance = (self._total_gaps - self.gaps[each, :, column]) / compared[:, None]
        votes, counted = self.values[each, :, column], chances.astype(float)
        row, voter = np.nonzero(~np.isnan(votes))
        np.add.at(
            counted, (row, votes[row, voter].astype(int)), np.exp((self.reach - distance[row, voter]) / self.softness)
        )
        return counted / counted.sum(1, keepdims=True)
