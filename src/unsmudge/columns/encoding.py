"""From columns of text to the matrix that a model sees, and from columns to a model file and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.labels import Labels
from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.models.core.tabular import Layout
from unsmudge.schema import Codec, Schema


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


_NUMBERS = Schema(NumberFormat, "prefix suffix decimal grouping decimals fewest_decimals negative padded")
_MOMENTS = Schema(MomentFormat, "pattern upper zone exact")
_FORMAT = Codec(
    lambda form: _MOMENTS.dump(form) if isinstance(form, MomentFormat) else _NUMBERS.dump(form),
    lambda state: (_MOMENTS if "pattern" in state else _NUMBERS).load(state),
)
_ANY_COLUMN = "name kind markers usual_markers notes"
_LABELS = Schema(Labels, f"{_ANY_COLUMN} levels shapes strict")
_QUANTITY = Schema(
    Quantity,
    f"{_ANY_COLUMN} format step unit low middle high least most off_step levels codes placeholders",
    format=_FORMAT,
)


def column_state(column: Any) -> dict[str, Any]:
    return (_QUANTITY if isinstance(column, Quantity) else _LABELS).dump(column)


def restore_column(state: dict[str, Any]) -> Column:
    return (_QUANTITY if "format" in state else _LABELS).load(state)
