"""Where a model's columns stand in the table at hand."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Chunk, Source, distinct_names
from unsmudge.tables.options import TableOptions, positions_of, require


@dataclass(frozen=True)
class Placement:
    header: list[Any]
    """The table's names, and after them those of the model's columns that it lacks and may lack."""
    width: int
    positions: list[int]
    """In the `header`, for each of the model's columns."""
    ignored: list[int]
    """The model's columns that are left out of this run."""

    @classmethod
    def of(cls, columns: Sequence[Column], source: Source, options: TableOptions) -> Self:
        own, names = [column.name for column in columns], distinct_names(source.names)
        for old, new in options.rename.items():
            with options.recipe.placing(("rename", old)):
                _check_renaming(old, new, own, names)
        renamed = {own[at]: new for old, new in options.rename.items() for at in positions_of(old, own)}
        found = [positions_of(renamed.get(name, name), names) or positions_of(name, names) for name in own]
        absent = [name for name, places in zip(own, found, strict=True) if not places]
        header = [*source.names, *absent]
        positions = [places[0] if places else header.index(name) for name, places in zip(own, found, strict=True)]
        left_out = {at for name in options.left_out for at in options.look_for(name, header)}
        if lacking := [name for name in absent if header.index(name) not in left_out]:
            listed = ", ".join(map(repr, lacking[:10])) + " …" * (len(lacking) > 10)
            raise UnsmudgeError(
                f"{source.label} lacks the column{'s' * (len(lacking) > 1)} {listed}, which the model needs. "
                "Give --rename OLD=NEW for a changed header, or --ignore to do without."
            )
        for position in (position for position, count in Counter(positions).items() if count > 1):
            both = " and ".join(repr(name) for name, place in zip(own, positions, strict=True) if place == position)
            raise UnsmudgeError(f"The model's columns {both} can't both be {header[position]!r}. Check --rename.")
        return cls(header, len(names), positions, [at for at, place in enumerate(positions) if place in left_out])

    @property
    def judged(self) -> dict[int, int]:
        """From each of the model's columns that is not ignored to its position."""
        return {own: position for own, position in enumerate(self.positions) if own not in self.ignored}

    def text(self, chunk: Chunk) -> list[pl.Series]:
        """The model's columns of a chunk. One that is ignored is blank."""
        return self.spread([chunk.text[:, position] for position in self.judged.values()])

    def spread(self, judged: list[pl.Series]) -> list[pl.Series]:
        """The judged columns, with a blank one in the place of each that is ignored."""
        given = dict(zip(self.judged, judged, strict=True))
        return [given[own] if own in given else judged[0].clear(len(judged[0])) for own in range(len(self.positions))]

    def taken(self, mask: np.ndarray) -> np.ndarray:
        """The model's columns of a mask over the table's."""
        return np.pad(mask, ((0, 0), (0, len(self.header) - self.width)))[:, self.positions]


def _check_renaming(old: str, new: str, own: Sequence[str], names: Sequence[str]) -> None:
    if positions_of(old, names) and positions_of(new, own) and not positions_of(new, names):
        raise UnsmudgeError(f"--rename takes the model's name first, and then the table's: {new}={old}.")
    if positions_of(old, own) and not positions_of(old, names):
        require(new, names)
