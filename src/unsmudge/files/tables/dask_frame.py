"""A Dask data frame, read one partition at a time and patched lazily."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from unsmudge.files.tables.frames import PandasTable
from unsmudge.files.tables.source import Chunk, Source


class DaskTable(Source):
    def __init__(self, frame: Any) -> None:
        self.frame, self._first = frame, PandasTable(frame.partitions[0].compute().head(1_000))
        self._lengths: list[int] = []
        super().__init__("The table", self._first.names, self._first.storage)

    def dtype(self, position: int) -> pl.DataType:
        return self._first.dtype(position)

    def chunks(self) -> Iterator[Chunk]:
        lengths: list[int] = []
        for partition in self.frame.to_delayed():
            table = PandasTable(partition.compute())
            for chunk in table.chunks():
                yield Chunk(sum(lengths) + chunk.start, chunk.text)
            lengths.append(len(table.frame))
        self._lengths = lengths

    def patched(self, changes: pl.DataFrame) -> Any:
        import dask
        import dask.dataframe

        start, partitions = 0, []
        # A repair can widen a type, as a gap does in a column of integers, and all partitions must agree on it.
        meta = self._first.patched(changes.unique(["position", "text"]).with_columns(row=0)).iloc[:0]
        for partition, length in zip(self.frame.to_delayed(), self._lengths, strict=True):
            own = changes.with_columns(pl.col("row") - start).filter(pl.col("row").is_between(0, length - 1))
            partitions.append(
                dask.delayed(_patched)(partition, own, dask.delayed(meta.dtypes.to_dict(), traverse=False))
            )
            start += length
        return dask.dataframe.from_delayed(partitions, meta, self.frame.divisions)

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        self.patched(changes).to_csv(str(path), single_file=True, index=False)


def _patched(partition: Any, changes: pl.DataFrame, dtypes: dict[Any, Any]) -> Any:
    patched = PandasTable(partition).patched(changes)
    return patched.astype({name: dtype for name, dtype in dtypes.items() if dtype != "category"})
