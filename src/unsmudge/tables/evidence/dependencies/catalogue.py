"""A table's dependencies, with the values that their codes stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from unsmudge.columns.base import places_among
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.evidence.dependencies.dependency import VOTE_KEPT, Dependency
from unsmudge.tables.evidence.dependencies.search import find_dependencies
from unsmudge.tables.rows import Rows

KEY_SHARE = 0.02
"""How error-prone a column that only determines others is taken to be, relative to them, until the data says more."""
UNSEEN = 2**30


@dataclass(frozen=True)
class Catalogue:
    found: list[Dependency]
    keys: dict[int, list[str]]
    """For each column involved, its values in the order of their codes."""
    spellings: dict[int, list[str]]
    shares: dict[int, np.ndarray]
    error_rates: dict[int, float]

    @classmethod
    def fit(
        cls, cells: Rows, searched: Sequence[int], stated: Sequence[tuple[list[int], int]], rng: np.random.Generator
    ) -> "Catalogue":
        keys, codes = {}, {}
        for position in sorted({*searched, *(at for left, right in stated for at in (*left, right))}):
            distinct = cells.keys(position).drop_nulls().unique().to_frame("key")
            keys[position] = distinct.sort(pl.col("key").cast(pl.Float64, strict=False), "key").to_series()
            codes[position] = _codes(cells.keys(position), keys[position])
        given = []
        for determinants, dependent in stated:
            lacking = sum(codes[right] < 0 for left, right in stated if left == determinants)
            given.append(Dependency.fit(determinants, dependent, codes, VOTE_KEPT ** np.minimum(lacking, 8)))

        def echoes(one: int, other: int) -> bool:
            same = (cells.keys(one) == cells.keys(other)).drop_nulls()
            return same.sum() > 0.7 * len(same)

        quantities = {position for position in searched if isinstance(cells.columns[position], Quantity)}
        taken = {dependent for _, dependent in stated}
        searched_codes = {position: codes[position] for position in searched}
        found = [
            *given,
            *(one for one in find_dependencies(searched_codes, quantities, echoes, rng) if one.dependent not in taken),
        ]

        involved = sorted({position for dependency in found for position in dependency.members})
        spellings, shares = {}, {}
        for position in involved:
            written = pl.DataFrame({"code": codes[position], "text": cells.settled[position]}).filter(
                pl.col("code") >= 0
            )
            commonest = (
                written.group_by("code", "text").len().sort(["code", "len", "text"], descending=[False, True, False])
            )
            spellings[position] = commonest.unique("code", keep="first", maintain_order=True)["text"].to_list()
            shares[position] = np.bincount(written["code"].to_numpy(), minlength=1) / max(len(written), 1)
        rates = {
            position: KEY_SHARE * max(one.error_rate for one in found if position in one.members)
            for position in involved
        }
        for dependency in found:
            rates[dependency.dependent] = max(one.error_rate for one in found if one.dependent == dependency.dependent)
        return cls(found, {position: keys[position].to_list() for position in involved}, spellings, shares, rates)

    def codes(self, cells: Rows) -> dict[int, np.ndarray]:
        return {at: _codes(cells.keys(at), pl.Series(keys, dtype=pl.String)) for at, keys in self.keys.items()}

    def spelled(self, position: int, codes: np.ndarray) -> pl.Series:
        return pl.Series([self.spellings[position][code] for code in codes.tolist()], dtype=pl.String)


def _codes(keys: pl.Series, known: pl.Series) -> np.ndarray:
    """Each key's place among the `known` ones: -1 if it is missing, and `UNSEEN` if it is not there."""
    places = places_among(keys, known)
    return np.where((places < 0) & keys.is_not_null().to_numpy(), UNSEEN, places)
