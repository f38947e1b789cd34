"""The record of what is wrong, and what a job hands back."""

from pathlib import Path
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

    def write(self, folder: Path) -> None:
        """Write the cleaned data, and any files that go with it, into an empty folder."""
