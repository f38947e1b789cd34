"""Turns a matrix or a table into blocks of numbers, and remembers which input column each number came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from unsmudge.columns.base import Column
from unsmudge.columns.labels import Labels
from unsmudge.columns.quantity import Quantity
from unsmudge.files.tables.source import CELLS_A_CHUNK, Source
from unsmudge.models.outliers.row_model import CHUNK


class NumberedRows(NamedTuple):
    x: np.ndarray
    """Numbers, with NaN where a value is missing."""
    cells: Callable[[np.ndarray], pl.Series]
    """Given one column's position for each row, the values that the input holds there."""
    lines: np.ndarray | None = None


@dataclass(frozen=True)
class MatrixFeatures:
    """An array or a sparse matrix of numbers, taken as it is."""

    width: int

    @property
    def names(self) -> pl.Series:
        return pl.Series(np.arange(self.width))

    @property
    def starts(self) -> np.ndarray:
        return np.arange(self.width)

    def numbers(self, matrix: Any) -> np.ndarray:
        return matrix.toarray() if sparse.issparse(matrix) else matrix

    def blocks(self, matrix: Any) -> Iterator[NumberedRows]:
        size = _rows_a_block(self.width)
        for start in range(0, matrix.shape[0], size):
            x = self.numbers(matrix[start : start + size])
            yield NumberedRows(x, partial(_numbers_at, x))


@dataclass(frozen=True)
class TableFeatures:
    """A number, date or time is one feature. A category has one for each common value, all 0 for any other."""

    columns: list[Column]

    @property
    def names(self) -> pl.Series:
        return pl.Series([column.name for column in self.columns])

    @property
    def width(self) -> int:
        return sum(map(width_of, self.columns))

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *map(width_of, self.columns[:-1])])

    def numbers(self, text: pl.DataFrame) -> np.ndarray:
        return np.hstack([_numbers(column, cells) for column, cells in zip(self.columns, text, strict=True)])

    def blocks(self, source: Source, positions: list[int]) -> Iterator[NumberedRows]:
        size = _rows_a_block(self.width)
        for chunk in source.chunks():
            for start in range(0, len(chunk.text), size):
                text = chunk.text[start : start + size, positions]
                lines = None if chunk.lines is None else chunk.lines[start : start + size]
                yield NumberedRows(self.numbers(text), partial(_texts_at, text), lines)


def width_of(column: Column) -> int:
    """How many features a column gives: none for identifiers and free text."""
    return len(column.levels) if isinstance(column, Labels) else 1


def _numbers(column: Column, text: pl.Series) -> np.ndarray:
    if isinstance(column, Quantity):
        # A stray 9999 is read as the number that it is: only a code that the column uses throughout is no value.
        values = column.format.read(text)[:, None]
        absent = text.is_in(column.codes).fill_null(False) | column.is_missing(text)
    else:
        values, absent = column.encode(text)[:, None] == np.arange(width_of(column)), column.is_missing(text)
    return np.where(absent.to_numpy()[:, None], np.nan, values)


def _rows_a_block(width: int) -> int:
    return CHUNK * (CELLS_A_CHUNK // (CHUNK * width) + 1)


def _numbers_at(x: np.ndarray, positions: np.ndarray) -> pl.Series:
    return pl.Series(x[np.arange(len(x)), positions])


def _texts_at(text: pl.DataFrame, positions: np.ndarray) -> pl.Series:
    return pl.concat(text.get_columns()).gather(positions * len(text) + np.arange(len(text)))
