"""Picks the cells that anything speaks against, and gathers all that was measured about each."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from unsmudge.tables.claims import Claims
from unsmudge.tables.rows import Rows

LEAST_DOUBT = 0.004
"""A cell with less, against which nothing else speaks, is not worth the judge's time."""
CUSTOM = 24
_OF_A_FORM = ("moment", "cells", "longer than usual", "same length", "same outline")
_CAUSES = {
    "text: typo": ["typo"],
    "text: variant": ["case", "spacing", "spelling"],
    "text: format": ["format", "stray text", "unit", "ambiguous"],
    "text: unreadable": ["not a number", "not a date", "not a time"],
    "text: pattern": ["pattern"],
    "text: placeholder": ["placeholder"],
    "text: next column": ["next column"],
    "dependencies: broken": ["dependency"],
    "dependencies: blank": ["missing"],
    "arithmetic: broken": ["arithmetic"],
}


class Suspects(NamedTuple):
    """Some cells of one column."""

    position: int
    rows: np.ndarray
    measured: dict[str, Any]
    """By `source: name`, one value for each cell or one for all. What is not listed counts as 0."""
    plain: np.ndarray
    """Which are plainly at fault."""

    @property
    def customary(self) -> np.ndarray:
        """Which break their column's format in a way that many of its other values do, as litres among millilitres."""
        names = ["text: format", "text: unreadable", *(f"values: {name}" for name in _OF_A_FORM)]
        misformed, unreadable, is_moment, cells, longer, same_length, same_outline = self.matrix(names).T
        # Long codes among numbers have no one outline, but they have one length.
        alike = np.exp(np.maximum(same_outline, np.where(np.abs(longer) > 3, same_length, -np.inf)) + cells)
        return (misformed + unreadable > 0) & (is_moment == 0) & (alike > CUSTOM)

    @property
    def of_a_second_pattern(self) -> np.ndarray:
        """Which codes break their column's pattern just as other codes do, as by a suffix for a branch."""
        unfit, cells, same_shape = self.matrix(["text: pattern", "values: cells", "values: same shape"]).T
        return (unfit > 0) & (np.exp(same_shape + cells) > 2)

    @property
    def cut_off(self) -> np.ndarray:
        """Which a gap as wide as all the rest parts from a column that has no long tail."""
        tail, gap, spike = self.matrix(["values: tail", "values: widest gap", "values: commonest number"]).T
        return (tail < 1.5) & (gap > np.log(4)) & (spike < 0.3)

    def matrix(self, names: list[str]) -> np.ndarray:
        matrix = np.zeros((len(names), len(self.rows)), np.float32)
        for line, name in zip(matrix, names, strict=True):
            line[:] = self.measured.get(name, 0)
        return matrix.T


def suspects_in(
    rows: Rows, claims: Claims, prior: np.ndarray, whole: Container[int], passed_over: Container[int]
) -> Iterator[Suspects]:
    """`prior` is each cell's probability by the evidence's own odds. The `whole` columns are suspect throughout."""
    doubt, by_position = claims.doubt_in(rows.shape), claims.cells.partition_by("position", as_dict=True)
    in_row = np.nansum(doubt, 1)
    for position in (at for at in range(len(rows.text)) if at not in passed_over):
        parts = {source: part for source, measurer in claims.measurers.items() if (part := measurer(position))}
        odd = np.logical_or.reduce([prior[:, position] >= LEAST_DOUBT, *(part.odd for part in parts.values())])
        if not len(chosen := np.flatnonzero(odd | (position in whole))):
            continue
        own = doubt[chosen, position].clip(1e-5, 1 - 1e-9)
        measured: dict[str, Any] = {
            "network: sees it": ~np.isnan(own),
            "network: log odds": np.nan_to_num(np.log(own / (1 - own))),
            "network: chance": np.nan_to_num(own),
            "network: rest of the row": np.log1p(20 * (in_row[chosen] - np.nan_to_num(own)).clip(0)),
            "values: is missing": rows.distinct(position)[1][chosen] < 0,
        }
        if position in claims.by_chance:
            measured["dependencies: vouched for"] = -np.log(claims.by_chance[position][chosen].clip(1e-6))
        if position in claims.conflicts:
            measured["dependencies: conflicts"] = np.log1p(claims.conflicts[position][chosen])
        if (cells := by_position.get((position,))) is not None:
            measured |= _strongest_claims(cells, chosen, rows.count)
        for source, part in parts.items():
            measured |= {f"{source}: {name}": measure for name, measure in part.at(chosen).items()}
        plain = [part.plain[chosen] for part in parts.values() if part.plain is not None]
        yield Suspects(position, chosen, measured, np.logical_or.reduce([np.zeros(len(chosen), bool), *plain]))


def _strongest_claims(cells: pl.DataFrame, chosen: np.ndarray, rows: int) -> dict[str, np.ndarray]:
    found, causes = {}, {*cells["cause"].unique()}
    for name in (name for name in _CAUSES if causes & {*_CAUSES[name]}):
        own, odds = cells.filter(pl.col("cause").is_in(_CAUSES[name])), np.zeros(rows)
        np.maximum.at(odds, own["row"].to_numpy(), own["odds"].to_numpy().clip(max=1e4))
        found[name] = np.log1p(10 * odds[chosen])
    return found
