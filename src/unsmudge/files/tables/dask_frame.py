"""A Dask data frame, read one partition at a time and patched lazily."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from unsmudge.files.tables.frames import PandasTable
from unsmudge.files.tables.source import Chunk, Source, within


class DaskTable(Source):
    def __init__(self, frame: Any) -> None:
        # What a column of objects or categories holds shows only where there are rows.
        for first in _partitions(frame):
            if len(first):
                break
        self.frame, self._first = frame, PandasTable(first.head(1_000))
        self._lengths: list[int] = []
        super().__init__("The table", self._first.names, self._first.storage)

    def dtype(self, position: int) -> pl.DataType:
        return self._first.dtype(position)

    def chunks(self) -> Iterator[Chunk]:
        lengths: list[int] = []
        for partition in _partitions(self.frame):
            for chunk in PandasTable(partition).chunks():
                yield Chunk(sum(lengths) + chunk.start, chunk.text)
            lengths.append(len(partition))
        self._lengths = lengths

    def patched(self, changes: pl.DataFrame) -> Any:
        import dask
        import dask.dataframe
        from dask.dataframe.utils import clear_known_categories

        start, partitions = 0, []
        # A repair can widen a type, as a gap does in a column of integers, and all partitions must agree on it.
        meta = self._first.patched(changes.unique(["position", "text"]).with_columns(row=0)).iloc[:0]
        dtypes = dask.delayed(meta.dtypes.to_dict(), traverse=False)
        for partition, length in zip(self.frame.to_delayed(), self._lengths, strict=True):
            partitions.append(dask.delayed(_patched)(partition, within(changes, start, length), dtypes))
            start += length
        return dask.dataframe.from_delayed(partitions, clear_known_categories(meta), self.frame.divisions)

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        with path.open("wb") as file:
            for partition in filter(len, _partitions(self.patched(changes))):
                self._first.as_text(partition).write_csv(file, include_header=not file.tell())


def _partitions(frame: Any) -> Iterator[Any]:
    return (partition.compute() for partition in frame.to_delayed())


def _patched(partition: Any, changes: pl.DataFrame, dtypes: dict[Any, Any]) -> Any:
    patched = PandasTable(partition).patched(changes)
    return patched.astype({name: dtype for name, dtype in dtypes.items() if dtype != "category"})
