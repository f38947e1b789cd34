"""From columns of text to the matrix that a model sees, and from columns to a model file and back."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.labels import Labels
from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.models.core.tabular import Layout


def modelled(columns: Sequence[Column]) -> list[int]:
    """The positions of the columns that a model sees."""
    return [position for position, column in enumerate(columns) if column.size is not None]


def layout_of(columns: Sequence[Column]) -> Layout:
    seen = [columns[position] for position in modelled(columns)]
    return Layout(
        np.array([column.size for column in seen], int),
        np.array([column.resolution / column.unit if isinstance(column, Quantity) else 1.0 for column in seen]),
        np.array([isinstance(column, Quantity) and len(column.levels) > 2 for column in seen], bool),
    )


def encode(columns: Sequence[Column], text: Sequence[pl.Series]) -> np.ndarray:
    """One column of floats for each column that a model sees: numbers, or codes of categories; NaN where unknown."""
    seen = modelled(columns)
    cells = np.empty((len(text[0]), len(seen)))
    for slot, position in enumerate(seen):
        cells[:, slot] = columns[position].encode(text[position])
    return cells


def column_state(column: Column) -> dict[str, Any]:
    return asdict(column)


def restore_column(state: dict[str, Any]) -> Column:
    if "format" not in state:
        return Labels(**state)
    form: Any = (MomentFormat if "pattern" in state["format"] else NumberFormat)(**state["format"])
    return Quantity(**state | {"format": form})
