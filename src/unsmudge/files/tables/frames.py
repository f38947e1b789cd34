"""Tables in memory: Polars, pandas and NumPy, and what they share with Arrow's."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.files.tables.source import Chunk, Source, by_column, distinct_names, text_frame
from unsmudge.files.tables.typed import exact_text, from_text, replaced, spelled, storage_of, to_text


class InMemory(Source):
    """A snapshot of the caller's table, so that later changes to it don't reach the result."""

    def __init__(self, names: list[Any], columns: list[pl.Series]) -> None:
        super().__init__("The table", names, [storage_of(column.dtype) for column in columns])
        self.columns, self.expected_rows = columns, len(columns[0])

    def dtype(self, position: int) -> pl.DataType:
        return self.columns[position].dtype

    def chunks(self) -> Iterator[Chunk]:
        for start in range(0, len(self.columns[0]), self.rows_a_chunk):
            yield Chunk(start, text_frame([to_text(column.slice(start, self.rows_a_chunk)) for column in self.columns]))

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        self.as_text(self.patched(changes)).write_csv(path)

    def as_text(self, table: Any) -> pl.DataFrame:
        """All that a `table` of this type holds, for a CSV file."""
        names, columns = zip(*self._texts(table), strict=True)
        texts = (column.replace("", None) for column in columns)
        return pl.DataFrame(dict(zip(distinct_names(list(names)), texts, strict=True)))

    @abstractmethod
    def _texts(self, table: Any) -> Iterator[tuple[Any, pl.Series]]:
        """Each column's name and text."""

    @abstractmethod
    def patched(self, changes: pl.DataFrame) -> Any: ...


class PolarsTable(InMemory):
    def __init__(self, frame: pl.DataFrame) -> None:
        super().__init__(frame.columns, frame.clone().get_columns())

    def patched(self, changes: pl.DataFrame) -> pl.DataFrame:
        columns = list(self.columns)
        for position, rows, texts in by_column(changes):
            columns[position] = replaced(columns[position], rows, texts)
        return pl.DataFrame(columns)

    def _texts(self, table: pl.DataFrame) -> Iterator[tuple[Any, pl.Series]]:
        return ((column.name, exact_text(column)) for column in table)


class PandasTable(InMemory):
    def __init__(self, frame: Any) -> None:
        self.frame = frame.copy()
        super().__init__(list(frame.columns), [_from_pandas(column) for _, column in self.frame.items()])

    def patched(self, changes: pl.DataFrame) -> Any:
        frame = self.frame.copy()
        for position, rows, texts in by_column(changes):
            column = frame.iloc[:, position]
            values = from_text(texts, self.columns[position].dtype).to_list()
            if self.storage[position] == "text":
                values = _like_the_others(values, column.dropna().head(1000).tolist())
            if column.dtype == "category":
                column = column.cat.add_categories(sorted({*values} - {None, *column.cat.categories}))
            elif None in values and isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub":
                column = column.convert_dtypes()  # NumPy's integers and booleans cannot be missing
            array = column.array.copy()
            array[rows] = type(array)._from_sequence(values, dtype=array.dtype)
            frame.isetitem(position, type(column)(array, index=frame.index, dtype=column.dtype))
        return frame

    def _texts(self, table: Any) -> Iterator[tuple[Any, pl.Series]]:
        # Unless it merely counts the rows, the index is data too.
        if table.index.names != [None] or table.index.dtype.kind not in "iu":
            table = table.reset_index(allow_duplicates=True)
        for name, column in table.items():
            values = _from_pandas(column)
            unread = storage_of(values.dtype) == "opaque"
            yield name, spelled(column.astype(object).where(column.notna(), None)) if unread else exact_text(values)


class NumPyTable(InMemory):
    def __init__(self, array: np.ndarray) -> None:
        self.array = array.copy()
        super().__init__(list(range(array.shape[1])), [_from_numpy(column) for column in self.array.T])
        self.extension = ".csv" if array.dtype.hasobject else ".npy"  # which holds objects only as a pickle

    def patched(self, changes: pl.DataFrame) -> np.ndarray:
        array = self.array.copy()
        for position, rows, texts in by_column(changes):
            values = from_text(texts, self.columns[position].dtype)
            if array.dtype.kind == "O":
                array[rows, position] = _like_the_others(values.to_list(), array[:1000, position].tolist())
                continue
            new = np.array(values.fill_null("").to_list()) if array.dtype.kind == "U" else values.to_numpy()
            # Longer text needs a wider type, and a missing integer a float.
            array = array.astype(np.result_type(array, new), copy=False)
            array[rows, position] = new
        return array

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        if self.array.dtype.hasobject:
            super().write(path, changes)
        else:
            np.save(path, self.patched(changes), allow_pickle=False)

    def _texts(self, table: np.ndarray) -> Iterator[tuple[Any, pl.Series]]:
        return enumerate(map(spelled, table.T))


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype == "category":
        values = _from_pandas(column.cat.categories.to_series())
        return values.gather(pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None))
    if column.dtype == object:
        return _from_objects(column.where(column.notna(), None).tolist())
    import pyarrow

    from unsmudge.files.tables.arrow_columns import readable

    try:
        return readable(pyarrow.array(column, from_pandas=True))
    except (pyarrow.ArrowException, TypeError):
        return pl.Series([None] * len(column))


def _from_numpy(column: np.ndarray) -> pl.Series:
    if column.dtype.kind == "O":
        return _from_objects(column.tolist())
    return pl.Series(np.ascontiguousarray(column)) if column.dtype.kind in "iufbUM" else pl.Series([None] * len(column))


def _from_objects(values: list[Any]) -> pl.Series:
    """A column of Python objects as text, unless it holds things that text can't stand for."""
    readable = (str, int, float, Decimal, date, time, np.generic, type(None))
    if not all(issubclass(kind, readable) for kind in set(map(type, values))):
        return pl.Series([None] * len(values))
    return pl.Series([None if value is None or value != value else str(value) for value in values], dtype=pl.String)


def _like_the_others(texts: list[Any], others: list[Any]) -> list[Any]:
    """Texts as the Python type that is commonest among `others`."""
    kinds = Counter(type(other) for other in others if other is not None and other == other)
    kind: Any = kinds.most_common(1)[0][0] if kinds else str

    def convert(text: Any) -> Any:
        if not isinstance(text, str) or issubclass(kind, str):
            return text
        if issubclass(kind, bool | np.bool_):
            return {"True": True, "False": False}.get(text, text)
        try:
            return kind.fromisoformat(text) if issubclass(kind, datetime | date | time) else kind(text)
        except (ValueError, ArithmeticError):
            return text

    return [convert(text) for text in texts]
