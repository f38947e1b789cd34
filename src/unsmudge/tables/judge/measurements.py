"""Picks the cells that anything speaks against, and gathers all that was measured about each."""

from collections import defaultdict
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from unsmudge.tables.claims import Claims
from unsmudge.tables.rows import Rows

LEAST_DOUBT = 0.004
"""A cell with less, against which nothing else speaks, is not worth the judge's time."""
RECURRING = 12
_CAUSES = {
    "typo": ["typo"],
    "variant": ["case", "spacing", "spelling"],
    "format": ["format", "stray text", "unit", "ambiguous"],
    "unreadable": ["not a number", "not a date", "not a time", "pattern"],
    "placeholder": ["placeholder"],
    "dependency": ["dependency"],
    "arithmetic": ["arithmetic"],
    "blank": ["missing"],
    "next column": ["next column"],
}


class Suspects(NamedTuple):
    """Some cells of one column."""

    position: int
    rows: np.ndarray
    measured: dict[str, Any]
    """By name: one value for each cell, or one for all. What is not listed counts as 0."""

    @property
    def recurring(self) -> np.ndarray:
        """Which are numbers that many rows hold, and that nothing in their own row contradicts."""
        is_number, count, against = (self.measured.get(name, 0) for name in ("is number", "count", "ties against"))
        return np.broadcast_to((is_number > 0) & (count > np.log(RECURRING)) & (against < 0.3), self.rows.shape)

    @property
    def customary(self) -> np.ndarray:
        """Which break their column's format in a way that many of its other values do, as litres among millilitres."""
        measured = defaultdict(float, self.measured)
        claimed = (measured["claim of format"] + measured["claim of unreadable"] > 0) & (not measured["moment"])
        # Long codes among numbers have no one outline, but they have one length.
        by_length = np.where(np.abs(measured["longer than usual"]) > 3, measured["same length"], -np.inf)
        alike = np.exp(np.maximum(measured["same outline"], by_length) + measured["cells"])
        return np.broadcast_to(claimed & (alike > 2 * RECURRING), self.rows.shape)

    @property
    def cut_off(self) -> np.ndarray:
        """Which the network doubts, and a gap as wide as all the rest parts from a column that has no long tail."""
        tail, gap, doubt, spike = (
            self.measured.get(name, 0) for name in ("tail", "widest gap", "network's chance", "commonest number")
        )
        return np.broadcast_to((tail < 1.5) & (gap > np.log(4)) & (doubt > 0.9) & (spike < 0.3), self.rows.shape)

    def matrix(self, names: list[str]) -> np.ndarray:
        matrix = np.zeros((len(names), len(self.rows)), np.float32)
        for line, name in zip(matrix, names, strict=True):
            line[:] = self.measured.get(name, 0)
        return matrix.T


def log_odds(chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, 1e-5, 1 - 1e-9)
    return np.log(chance / (1 - chance))


def suspects_in(
    rows: Rows, claims: Claims, prior: np.ndarray, whole: Container[int], passed_over: Container[int]
) -> Iterator[Suspects]:
    """`prior` is each cell's probability by the evidence's own odds. The `whole` columns are suspect throughout."""
    doubt, by_position = claims.doubt_in(rows.shape), claims.cells.partition_by("position", as_dict=True)
    in_row = np.nansum(doubt, 1)
    for position in (at for at in range(len(rows.text)) if at not in passed_over):
        parts = [part for measurer in claims.measurers if (part := measurer(position))]
        chosen = np.flatnonzero(
            np.logical_or.reduce([prior[:, position] >= LEAST_DOUBT, *(part.odd for part in parts)])
        )
        chosen = np.arange(rows.count) if position in whole else chosen
        if not len(chosen):
            continue
        own = doubt[chosen, position]
        measured: dict[str, Any] = {
            "prior": log_odds(prior[chosen, position]) - log_odds(np.zeros(1)),
            "seen by the network": ~np.isnan(own),
            "network": np.nan_to_num(log_odds(own)),
            "network's chance": np.nan_to_num(own),
            "network's doubt in the rest of the row": np.log1p(20 * (in_row[chosen] - np.nan_to_num(own)).clip(0)),
            "is missing": rows.distinct(position)[1][chosen] < 0,
            "columns": np.log(min(len(rows.text), 30)),
        }
        if position in claims.by_chance:
            measured["vouched for"] = -np.log(claims.by_chance[position][chosen].clip(1e-6))
        if position in claims.conflicts:
            measured["conflicts"] = np.log1p(claims.conflicts[position][chosen])
        if (cells := by_position.get((position,))) is not None:
            measured |= {
                f"claim of {name}": _strongest(cells, causes, rows.count)[chosen] for name, causes in _CAUSES.items()
            }
        for part in parts:
            measured |= part.at(chosen)
        yield Suspects(position, chosen, measured)


def _strongest(cells: pl.DataFrame, causes: list[str], rows: int) -> np.ndarray:
    own, odds = cells["cause"].is_in(causes).to_numpy(), np.zeros(rows)
    np.maximum.at(odds, cells["row"].to_numpy()[own], cells["odds"].to_numpy()[own].clip(max=1e4))
    return np.log1p(10 * odds)
