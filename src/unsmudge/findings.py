"""The record of what is wrong, and what a job hands back."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, get_args

import numpy as np
import polars as pl

Repair = Literal["sure", "likely", "blank", "none"]
REPAIRS: tuple[Repair, ...] = get_args(Repair)

FINDING_PROBABILITY = 0.5
"""A cell or image is a finding from this probability up."""


class Outcome(Protocol):
    """One data set, judged. Dense fields are computed only when they are read."""

    @property
    def fields(self) -> Sequence[str]:
        """The columns of `findings`."""

    @property
    def ledger(self) -> pl.LazyFrame:
        """The findings with at least a `cause` and a `why` too. Lazy, because millions of them are held compressed."""

    @property
    def findings(self) -> pl.DataFrame:
        """Most suspect first, with at least `row`, `probability`, `reason` and `applied`."""

    @property
    def cleaned(self) -> Any: ...

    @property
    def suggested(self) -> Any: ...

    @property
    def cell_probability(self) -> np.ndarray: ...

    @property
    def row_score(self) -> np.ndarray: ...

    @property
    def summary(self) -> dict[str, Any]:
        """JSON values, with at least `data`, `rows`, `findings`, `applied`, `share_of_rows` and `notes`."""


_COUNTS = {"findings": pl.len(), "applied": pl.col("applied").sum()}


def totals(ledger: pl.LazyFrame) -> dict[str, int]:
    """How many `findings` there are, and how many are `applied`."""
    return ledger.select(**_COUNTS).collect().row(0, named=True)


def counted(ledger: pl.LazyFrame, key: str) -> list[dict[str, Any]]:
    """The `totals` for each value of `key`, commonest first."""
    return ledger.group_by(key).agg(**_COUNTS).sort(["findings", key], descending=[True, False]).collect().to_dicts()


def rows_with(ledger: pl.LazyFrame) -> int:
    return ledger.select("row").collect()["row"].sort().n_unique()
