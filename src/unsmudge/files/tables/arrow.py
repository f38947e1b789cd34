"""Arrow tables: in memory, in an Arrow or Feather file, or as a stream of batches that is written as Parquet."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow
import pyarrow.feather
import pyarrow.parquet

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.arrow_columns import in_polars, is_readable, readable, with_texts
from unsmudge.files.tables.frames import InMemory
from unsmudge.files.tables.source import Chunk, Source, by_column, distinct_names, within
from unsmudge.files.tables.typed import exact_text, spelled


class ArrowTable(InMemory):
    def __init__(self, table: Any) -> None:
        super().__init__(table.column_names, [readable(column) for column in table.columns])
        self.table = table

    def patched(self, changes: pl.DataFrame) -> Any:
        return patched_table(self.table, changes)

    def _texts(self, table: Any) -> Iterator[tuple[Any, pl.Series]]:
        for name, column in zip(table.column_names, table.columns, strict=True):
            yield name, exact_text(readable(column)) if is_readable(column.type) else spelled(column.to_pylist())


class ArrowFile(ArrowTable):
    """Read whole, since the batches of such a file must share their categories."""

    def __init__(self, path: Path, label: str) -> None:
        with damage_named(label, "an Arrow or Feather"), pyarrow.OSFile(str(path)) as file:
            self.is_stream = file.read_at(4, 0) == b"\xff" * 4
            file.seek(0)
            table = pyarrow.ipc.open_stream(file).read_all() if self.is_stream else pyarrow.feather.read_table(file)
            table.validate(full=True)
        super().__init__(table)
        self.label, self.paths, self.extension, self.details = label, [path], path.suffix, {"format": "Arrow"}
        self._is_packed = path.stat().st_size < table.get_total_buffer_size()

    def patched(self, changes: pl.DataFrame) -> pl.DataFrame:
        return _frame(super().patched(changes))

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        table = super().patched(changes)
        options = pyarrow.ipc.IpcWriteOptions(compression="lz4" if self._is_packed else None, unify_dictionaries=True)
        with (pyarrow.ipc.new_stream if self.is_stream else pyarrow.ipc.new_file)(
            path, table.schema, options=options
        ) as file:
            file.write_table(table)


class Batches(Source):
    """A table too large to hold, whose batches all have its `schema`."""

    schema: Any

    @abstractmethod
    def batches(self) -> Iterator[Any]:
        """As tables of at most `rows_a_chunk` rows."""

    def writer_options(self) -> dict[str, Any]:
        return {}

    def dtype(self, position: int) -> pl.DataType:
        return self._empty.dtype(position)

    def chunks(self) -> Iterator[Chunk]:
        for start, batch in self._numbered():
            yield from (replace(chunk, start=start + chunk.start) for chunk in ArrowTable(batch).chunks())

    def patched(self, changes: pl.DataFrame) -> pl.DataFrame:
        return _frame(pyarrow.concat_tables([empty_table(self._schema_after(changes)), *self._patched(changes)]))

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        with pyarrow.parquet.ParquetWriter(path, self._schema_after(changes), **self.writer_options()) as writer:
            for table in self._patched(changes):
                writer.write_table(table)

    @cached_property
    def _empty(self) -> ArrowTable:
        return ArrowTable(empty_table(self.schema))

    def _schema_after(self, changes: pl.DataFrame) -> Any:
        blanked = set(changes.filter(pl.col("text").is_null())["position"])
        fields = [field.with_nullable(field.nullable or at in blanked) for at, field in enumerate(self.schema)]
        return pyarrow.schema(fields, self.schema.metadata)

    def _patched(self, changes: pl.DataFrame) -> Iterator[Any]:
        schema = self._schema_after(changes)
        for start, batch in self._numbered():
            columns = patched_table(batch, within(changes, start, len(batch))).columns
            yield pyarrow.Table.from_arrays(columns, schema=schema)

    def _numbered(self) -> Iterator[tuple[int, Any]]:
        self.confirm()
        start = 0
        for batch in self.batches():
            yield start, batch
            start += len(batch)
            pyarrow.default_memory_pool().release_unused()  # or it would sit idle while a network trains


def empty_table(schema: Any) -> Any:
    return pyarrow.Table.from_arrays([pyarrow.nulls(0, field.type) for field in schema], schema=schema)


def patched_table(table: Any, changes: pl.DataFrame) -> Any:
    for position, rows, texts in by_column(changes):
        field = table.field(position)
        try:
            column = with_texts(table.column(position), rows, texts)
        except pyarrow.ArrowInvalid as error:
            raise UnsmudgeError(
                f"Column {field.name!r} can't hold its repairs: {error}. Use --protect on it."
            ) from None
        table = table.set_column(position, field.with_nullable(field.nullable or column.null_count > 0), column)
    return table


@contextmanager
def damage_named(label: object, kind: str) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        raise UnsmudgeError(f"{label} is truncated, damaged or not {kind} file ({cause}). Export it again.") from None


def _frame(table: Any) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(distinct_names(table.column_names), map(in_polars, table.columns), strict=True)))
