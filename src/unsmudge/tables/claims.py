"""The common currency of all evidence: "this cell really holds that", with odds against its being right as it is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

CERTAIN = 1000.0
"""The odds given to an error that is plain to see."""
FILLED = "missing"
"""The cause of a claim that a blank has a value."""
RULE = "rule"
"""The cause of a claim that follows from what the user has stated."""
MOVED = "next column"
DISPUTED = "disputed"
"""The cause of a claim that other sources report something else about the same item."""
NEW_VALUE = "new value"
"""The cause of a claim that says only that fitting never saw the value."""

CELL = ["row", "position"]
CLAIM = pl.Schema(
    {"suggestion": pl.String(), "odds": pl.Float64(), "cause": pl.String(), "why": pl.String(), "guess": pl.Boolean()}
)
ABOUT_CELLS = pl.Schema({"row": pl.Int64(), "position": pl.Int64(), **CLAIM})
_NO_CLAIMS = pl.DataFrame(schema=ABOUT_CELLS)


class Proposal(NamedTuple):
    """A claim about every cell that holds `value`."""

    value: str
    suggestion: str | None
    """None where the value is wrong but the right one is not known. An empty text stands for a missing value."""
    odds: float
    cause: str
    why: str
    guess: bool = False
    """Whether the suggestion is only the likeliest of several, however certain the error is."""


def about(
    rows: np.ndarray, position: int, suggestion: Any, odds: Any, cause: Any, why: Any, guess: Any = False
) -> pl.DataFrame:
    """Claims about one column. Each argument after `position` is one value for all `rows`, or one for each."""

    def column(name: str, values: Any) -> pl.Series:
        if isinstance(values, np.ndarray | list | pl.Series):
            return pl.Series(name, values, ABOUT_CELLS[name])
        return pl.Series(name, [values], ABOUT_CELLS[name]).new_from_index(0, len(rows))

    fields = zip(ABOUT_CELLS, (rows, position, suggestion, odds, cause, why, guess), strict=True)
    return pl.DataFrame([column(*field) for field in fields]) if len(rows) else gathered()


def proposed(proposals: Sequence[Proposal], text: pl.Series, position: int) -> pl.DataFrame:
    """The claims about the cells of one column that follow from `proposals` about its values."""
    if not proposals:
        return gathered()
    claims = pl.DataFrame(proposals, {"value": pl.String, **CLAIM}, orient="row")
    cells = text.to_frame("value").with_row_index("row").join(claims, "value", maintain_order="left_right")
    return cells.with_columns(position=position).select(ABOUT_CELLS.names()).cast(ABOUT_CELLS)


def gathered(parts: Sequence[pl.DataFrame] = ()) -> pl.DataFrame:
    filled = [part for part in parts if len(part)]
    return pl.concat(filled, rechunk=True) if filled else _NO_CLAIMS.clone()


class Measured(NamedTuple):
    """What one source of evidence measures in one column."""

    odd: np.ndarray
    """Which rows it would have the judge look at."""
    at: Callable[[np.ndarray], dict[str, Any]]
    """From some rows to their measurements by name: each one value for all of them, or one for each."""
    plain: np.ndarray | None = None
    """Which rows have a fault that real tables have too, so that the judge has learned to pass it."""


Estimator = Callable[[np.ndarray, np.ndarray], pl.DataFrame]
"""From the cells that are asked about, and each cell's probability, to what they would hold if they were wrong."""


@dataclass(frozen=True)
class Claims:
    """What evidence says of some rows: claims about cells, and measurements for and against them. No verdict."""

    cells: pl.DataFrame = field(default_factory=gathered)
    """As `ABOUT_CELLS`. Once joined, each also names the `source` that made it."""
    doubt: np.ndarray | None = None
    """The chance that each cell is wrong, going by the rest of its row; NaN where that is not measured."""
    row_score: np.ndarray | None = None
    by_chance: Mapping[int, np.ndarray] = field(default_factory=dict)
    """For some columns: the chance that a wrong value would fit the row as well as this one does."""
    conflicts: Mapping[int, np.ndarray] = field(default_factory=dict)
    """For some columns: how many others contradict each cell."""
    estimators: Sequence[Estimator] = ()
    """Words cost time, so these are called only once it is known which cells can become findings."""
    offers: Sequence[tuple[str, pl.DataFrame]] = ()
    """Rules that the user could state, each with the cells that it would then repair."""

    measurers: Mapping[str, Callable[[int], Measured | None]] = field(default_factory=dict)
    """By source. Each is called with one column's position at a time, which bounds the memory."""

    valid: Mapping[int, np.ndarray] = field(default_factory=dict)
    """For some columns: the cells that are known to be written rightly, however unusual they look."""

    often_broken: frozenset[int] = frozenset()
    """The columns of a relation that so many rows break that one more is no surprise."""

    def doubt_in(self, shape: tuple[int, int]) -> np.ndarray:
        return np.full(shape, np.nan) if self.doubt is None else self.doubt


def marked(cells: pl.DataFrame, shape: tuple[int, int]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[places(cells)] = True
    return mask


def places(cells: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """To index an array of rows and columns."""
    return cells["row"].to_numpy(), cells["position"].to_numpy()


def cells_with(count: int) -> str:
    return "1 cell has" if count == 1 else f"{count:,} cells have"
