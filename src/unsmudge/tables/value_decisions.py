"""Decisions about values, wherever they stand: always keep this, always write that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.schema import PAIRS, Schema
from unsmudge.tables.options import TableOptions

MAPPED = "map"
"""The cause of a finding that follows a map."""


@dataclass(frozen=True)
class ValueDecisions:
    """By a model's own positions. A value is matched to the letter, and mapped once."""

    keep: dict[int, list[str]] = field(default_factory=dict)
    maps: dict[int, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        options: TableOptions,
        header: Sequence[Any],
        positions: Sequence[int] | None = None,
        storage: Sequence[str] = (),
    ) -> Self:
        """For the columns at those `positions` of the `header`."""
        own = {position: at for at, position in enumerate(range(len(header)) if positions is None else positions)}
        decisions = cls()

        def spellings(value: str, position: int) -> list[str]:
            """A column of floats spells -999 as -999.0."""
            is_float = position < len(storage) and storage[position] == "float"
            return [value, *[f"{value}.0"] * (is_float and value.lstrip("-").isdigit())]

        for name, values in options.keep.items():
            for position in own.keys() & options.look_for(name, header):
                decisions.keep.setdefault(own[position], []).extend(
                    one for value in values for one in spellings(value, position)
                )
        for name, pairs in options.maps.items():
            for position in own.keys() & options.look_for(name, header):
                decisions.maps.setdefault(own[position], {}).update(
                    {one: new for old, new in pairs.items() for one in spellings(old, position)}
                )
        return decisions

    def mapped(self, text: list[pl.Series]) -> list[pl.Series]:
        return [
            cells.fill_null("").replace(self.maps[at]).replace("", None) if self.maps.get(at) else cells
            for at, cells in enumerate(text)
        ]

    def settled(self, text: list[pl.Series]) -> np.ndarray:
        """Which cells are kept or mapped."""
        mask = np.zeros((len(text[0]), len(text)), bool)
        for at in {*self.keep, *self.maps}:
            mask[:, at] = text[at].fill_null("").is_in([*self.keep.get(at, ()), *self.maps.get(at, ())]).to_numpy()
        return mask


VALUE_DECISIONS = Schema(ValueDecisions, "keep maps", keep=PAIRS, maps=PAIRS)
