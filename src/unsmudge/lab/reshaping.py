"""Gives a real table a shape that users often bring and that public tables seldom have. Every cell stays right."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.lab.planted_errors import log_uniform

MOST_ROWS = 2_500


def as_reports(text: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Each of some rows, as several sources report it."""
    sources = round(log_uniform(rng, 4, 40))
    items = min(round(log_uniform(rng, 20, 300)), len(text), MOST_ROWS // sources)
    item, source = np.nonzero(rng.random((items, sources)) < rng.uniform(0.5, 1))
    order = np.argsort([item, source, rng.random(len(item))][rng.integers(3)], kind="stable")
    names = {"Item reported": [f"I{1_000 + 7 * one}" for one in item], "Reported by": [f"s{one}" for one in source]}
    return text[rng.permutation(len(text))[item]].with_columns(**{key: pl.Series(own) for key, own in names.items()})[
        order
    ]


def in_several_units(text: pl.DataFrame, columns: Sequence[Column], rng: np.random.Generator) -> pl.DataFrame | None:
    """With one column of numbers in the currency or unit that a new column names."""
    amounts = [
        column
        for column in columns
        if isinstance(column, Quantity) and isinstance(column.format, NumberFormat) and column.size == 0
    ]
    if not amounts:
        return None
    column, others = amounts[rng.integers(len(amounts))], int(rng.integers(1, 4))
    shares = [log_uniform(rng, 0.01, 0.3) for _ in range(others)]
    unit = rng.choice(others + 1, len(text), p=[1 - sum(shares), *shares])
    factors = np.array([1, *(log_uniform(rng, 1.2, 2_000) for _ in range(others))])
    factors = factors / factors[rng.integers(others + 1)] if column.step < 1 else factors
    values = column.read(text[column.name]) * factors[unit]
    written = column.write(np.round(values / column.step) * column.step).fill_null(text[column.name])
    return text.with_columns(written.alias(column.name), pl.Series("Given in", [f"U{one}" for one in unit]))
