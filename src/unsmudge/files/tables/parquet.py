"""Parquet files, read and written in batches, with their schema."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow
import pyarrow.parquet

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.frames import ArrowTable
from unsmudge.files.tables.source import Chunk, Source


class ParquetFiles(Source):
    """One table, which may be spread over several files with the same columns."""

    def __init__(self, label: str, paths: list[Path]) -> None:
        self.schema = _open(paths[0]).schema_arrow
        for path in paths[1:]:
            if not _open(path).schema_arrow.equals(self.schema):
                raise UnsmudgeError(f"{path} has other columns or types than {paths[0]}. Clean them separately.")
        storage = ArrowTable(self.schema.empty_table()).storage if self.schema.names else []
        super().__init__(label, self.schema.names, storage, {"format": "Parquet"}, paths, ".parquet")
        self.expected_rows = sum(_open(path).metadata.num_rows for path in paths)

    def dtype(self, position: int) -> pl.DataType:
        return ArrowTable(self.schema.empty_table()).dtype(position)

    def chunks(self) -> Iterator[Chunk]:
        for start, batch in self._batches():
            for chunk in batch.chunks():
                yield Chunk(start + chunk.start, chunk.text)

    def patched(self, changes: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(pyarrow.concat_tables(self._patched(changes)))

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        schema = self._schema_after(changes)
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for table in self._patched(changes):
                writer.write_table(table)

    def _schema_after(self, changes: pl.DataFrame) -> Any:
        blanked = set(changes.filter(pl.col("text").is_null())["position"])
        fields = [field.with_nullable(field.nullable or at in blanked) for at, field in enumerate(self.schema)]
        return pyarrow.schema(fields, self.schema.metadata)

    def _patched(self, changes: pl.DataFrame) -> Iterator[Any]:
        schema = self._schema_after(changes)
        yield schema.empty_table()
        for start, batch in self._batches():
            own = changes.with_columns(pl.col("row") - start).filter(pl.col("row").is_between(0, len(batch.table) - 1))
            yield batch.patched(own).cast(schema)

    def _batches(self) -> Iterator[tuple[int, ArrowTable]]:
        start = 0
        for path in self.paths:
            for batch in _open(path).iter_batches(self.rows_a_chunk):
                yield start, ArrowTable(pyarrow.Table.from_batches([batch]))
                start += len(batch)


def _open(path: Path) -> Any:
    try:
        return pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
    except (pyarrow.ArrowException, OSError):
        raise UnsmudgeError(f"{path} is truncated or not a Parquet file.") from None
