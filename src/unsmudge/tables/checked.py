"""What people have said about a table's rows and cells: by labels, by corrections, and by decisions in a review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from unsmudge.decisions import LABELS, Decision
from unsmudge.files.tables.source import distinct_names
from unsmudge.tables.options import require

MOST_DECIDED = 1_000
"""The judge learns from this many of a review's decided cells, spread over all of them."""
CHECKED = pl.Schema({"row": pl.Int64(), "position": pl.Int64(), "wrong": pl.Boolean(), "text": pl.String()})


@dataclass(frozen=True)
class Said:
    labels: Mapping[int, bool] = field(default_factory=dict)
    """Whether each of a few rows is dirty, without saying where."""
    corrections: Mapping[int, Mapping[Any, str | None]] = field(default_factory=dict)
    """For rows that are wrong in just these cells, what each should hold."""
    decisions: Sequence[Decision] = ()

    @property
    def whole_rows(self) -> list[int]:
        """Those of which every cell is known to be right or wrong."""
        return sorted({*self.corrections, *(row for row, dirty in self.labels.items() if not dirty)})

    def corrected(self, names: Sequence[Any]) -> pl.DataFrame:
        """The corrected cells, as `CHECKED`, with their positions among `names`."""
        cells = [
            (row, require(name, names)[0], True, text)
            for row, texts in self.corrections.items()
            for name, text in texts.items()
        ]
        return pl.DataFrame(cells, CHECKED, orient="row")

    def cells(self, names: Sequence[Any]) -> pl.DataFrame:
        """All the cells that are known to be right or wrong, as `CHECKED`."""
        rows, columns = np.array(self.whole_rows, int), distinct_names(list(names))
        right = {"row": rows.repeat(len(names)), "position": np.tile(np.arange(len(names)), len(rows))}
        position = pl.col("column").replace_strict(columns, range(len(names)), default=None, return_dtype=pl.Int64)
        decided = [
            one.cells.select("row", position.alias("position"), pl.lit(one.action != "reject").alias("wrong"), "text")
            for one in self.decisions
            if one.action not in LABELS
        ]
        latest = pl.concat([pl.DataFrame(schema=CHECKED), *decided]).drop_nulls("position")
        latest = latest.unique(["row", "position"], keep="last", maintain_order=True)
        parts = [
            pl.DataFrame(right).with_columns(wrong=False, text=None).cast(CHECKED),
            latest.gather_every(len(latest) // MOST_DECIDED + 1),
            self.corrected(names),
        ]
        return pl.concat(parts).unique(["row", "position"], keep="last", maintain_order=True)
