"""Arrow columns to Polars for reading, and back with new values. No value that stays passes through Polars."""

import re
from typing import Any

import numpy as np
import polars as pl
import pyarrow
from pyarrow import types

from unsmudge.files.tables.typed import from_text, spelled

_TEXT = (types.is_string, types.is_large_string, types.is_string_view)
_PLAIN = (types.is_integer, types.is_floating, types.is_boolean, types.is_date, types.is_time, *_TEXT)
_NOT_IN_POLARS = re.compile(r"decimal256|decimal\d+\(\d+, -|_interval|run_end|list_view|_union|tz=[-+]\d\d:?(?!00)\d\d")
"""In the text of a type, at any depth. Polars doesn't refuse all of these, but crashes on some."""


def is_readable(kind: Any) -> bool:
    if types.is_dictionary(kind):
        return is_readable(kind.value_type)
    is_simple = any(test(kind) for test in (*_PLAIN, types.is_decimal, types.is_timestamp))
    return is_simple and not _NOT_IN_POLARS.search(str(kind))


def readable(column: Any) -> pl.Series:
    """The values to judge. A column that can't be judged has none."""
    return pl.Series(column) if is_readable(column.type) else pl.repeat(None, len(column), eager=True)


def in_polars(column: Any) -> pl.Series:
    """In the nearest type that Polars has, or else as text."""
    if not _NOT_IN_POLARS.search(str(column.type)):
        return pl.Series(column)
    if types.is_timestamp(column.type):
        return pl.Series(column.cast(pyarrow.timestamp(column.type.unit, "UTC")))
    return spelled(column.to_pylist())


def with_texts(column: Any, rows: np.ndarray, texts: pl.Series) -> Any:
    """A chunked `column` with new values, given as text, in `rows`."""
    kind = column.type
    plain = kind.value_type if types.is_dictionary(kind) else kind
    values = from_text(texts, readable(pyarrow.array([], plain)).dtype).to_arrow().cast(plain, safe=False)
    if types.is_dictionary(kind):
        # The categories keep their order, and new ones follow them.
        encoded = values.dictionary_encode()
        values = pyarrow.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary, ordered=kind.ordered).cast(
            kind
        )
    both = pyarrow.chunked_array([*column.chunks, values], kind)
    places = np.arange(len(column))
    places[rows] = len(column) + np.arange(len(rows))
    if types.is_string_view(kind):  # which Arrow can't gather from
        return pyarrow.chunked_array([both.cast(pyarrow.large_string()).take(places).to_pylist()], kind)
    return both.take(places)
