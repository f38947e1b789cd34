"""The common currency of all evidence: "this cell really holds that", with odds against its being right as it is."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

CERTAIN = 1000.0
"""The odds given to an error that is plain to see."""

CLAIM = pl.Schema(
    {"suggestion": pl.String(), "odds": pl.Float64(), "cause": pl.String(), "why": pl.String(), "safe": pl.Boolean()}
)
HYPOTHESES = pl.Schema({"row": pl.Int64(), "position": pl.Int64(), **CLAIM})


class Proposal(NamedTuple):
    """A hypothesis about every cell that holds `value`."""

    value: str
    suggestion: str | None
    """None where the value is wrong but the right one is not known. An empty text stands for a missing value."""
    odds: float
    cause: str
    why: str
    safe: bool = False
    """Whether it is of a kind that `sure` may apply, if the odds are high enough."""


def hypotheses(
    rows: np.ndarray, position: int, suggestion: Any, odds: Any, cause: Any, why: Any, safe: Any
) -> pl.DataFrame:
    """Hypotheses about one column. Each argument after `position` is one value for all `rows`, or one for each."""

    def column(name: str, values: Any) -> pl.Expr:
        if isinstance(values, np.ndarray | list | pl.Series):
            return pl.lit(pl.Series(values, dtype=HYPOTHESES[name])).alias(name)
        return pl.lit(values, HYPOTHESES[name]).alias(name)

    fields = zip(HYPOTHESES.names()[1:], (position, suggestion, odds, cause, why, safe), strict=True)
    return pl.DataFrame({"row": rows}, {"row": pl.Int64}).with_columns(column(*field) for field in fields)


def gathered(parts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=HYPOTHESES), *parts], rechunk=True)


def cells_with(count: int) -> str:
    return "1 cell has" if count == 1 else f"{count:,} cells have"
