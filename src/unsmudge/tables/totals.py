"""A last row that sums the others is no error, and nothing to learn from."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity

_SAYS_TOTAL = re.compile(r"(?i)\W*((grand|sub)\W?)?(totals?|sum|summe|gesamt|totale?|totaal|suma)\W*")


def ends_with_totals(columns: Sequence[Column], text: pl.DataFrame, total_rows: int) -> bool:
    """`text` is a sample of the table's rows that ends with its last."""
    exact = roughly = 0
    for column, cells in zip(columns, text, strict=True):
        if isinstance(column, Quantity) and isinstance(column.format, NumberFormat):
            values = column.read(cells).clip(-1e300 / len(cells), 1e300 / len(cells))
            last, others = values[-1], np.nan_to_num(values[:-1])
            estimate = others.mean() * (total_rows - 1)
            if abs(last) > 3 * np.quantile(np.abs(others), 0.9) and np.count_nonzero(others) > 5:
                exact += abs(last - estimate) <= (1e-4 if len(text) == total_rows else 0.01) * abs(estimate)
                roughly += abs(last) >= 0.2 * abs(estimate)
    named = any(cell and _SAYS_TOTAL.fullmatch(cell) for cell in text.row(-1))
    return bool(exact or (named and roughly))
