"""The text of a whole table, to be searched and read at any row."""

import mmap
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Chunk, Source, distinct_names
from unsmudge.progress import track
from unsmudge.runs.added_lines import unchangeable

_TEXT = pa.dictionary(pa.int32(), pa.large_string())
_ABOUT = {"line": pa.int64(), "fixed": pa.large_list(pa.int64())}


class Row(NamedTuple):
    row: int
    line: int | None
    texts: list[str | None]
    fixed: list[int]
    """The positions of the cells that can't be changed."""


class TableText:
    """It lies in a nameless file in `folder` that is mapped into memory, so the table may be larger than memory.

    Each chunk of a column holds its distinct texts once, and a search looks only at those.
    """

    def __init__(self, source: Source, folder: Path) -> None:
        self.names = distinct_names(source.names)
        schema = pa.schema({str(position): _TEXT for position in range(len(self.names))} | _ABOUT)
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                with pa.ipc.new_stream(file, schema) as stream:
                    for chunk in track(source.chunks(), "Reading", source.expected_chunks):
                        stream.write_batch(pa.record_batch(_stored(chunk, source), schema=schema))
                file.flush()
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise UnsmudgeError(f"Cannot keep a copy of the table in {folder}: {error.strerror or error}.") from None
        self._chunks = list(pa.ipc.open_stream(pa.py_buffer(mapped)))
        self._starts = np.cumsum([0, *map(len, self._chunks)])
        self.containing = lru_cache(maxsize=4)(self._containing)

    @property
    def has_lines(self) -> bool:
        return any(chunk["line"].null_count < len(chunk) for chunk in self._chunks)

    def rows(self, rows: Sequence[int] | np.ndarray) -> list[Row]:
        """Those `rows`, which are in order."""
        found: list[Row] = []
        for here, taken in self._taken(np.asarray(rows, int)):
            *texts, lines, fixed = (column.to_pylist() for column in taken.columns)
            found += map(Row, here.tolist(), lines, map(list, zip(*texts, strict=True)), fixed)
        return found

    def cells(self, rows: np.ndarray, position: int) -> pl.DataFrame:
        """The `row`, `line`, `column` and `value` of cells in one column, and whether each is `locked`."""
        rows = np.sort(rows)
        taken = [part for _, part in self._taken(rows, [str(position), "line", "fixed"])]
        value = pl.Series(pa.chunked_array([part[0].dictionary_decode() for part in taken], _TEXT.value_type))
        line, fixed = (
            pl.Series(pa.chunked_array([part[name] for part in taken], kind)) for name, kind in _ABOUT.items()
        )
        cells = pl.DataFrame({"row": rows, "line": line, "value": value}).cast({"row": pl.Int64})
        return cells.with_columns(column=pl.lit(self.names[position]), locked=fixed.list.contains(position))

    def row_at(self, line: int) -> int | None:
        """The row that starts on that line, or runs over it."""
        for start, chunk in reversed(list(zip(self._starts, self._chunks, strict=False))):
            if at := int(np.searchsorted(chunk["line"].to_numpy(), line, "right")):
                return (
                    None if start + at == self._starts[-1] and line > chunk["line"][-1].as_py() else int(start) + at - 1
                )
        return None

    def equal_to(self, texts: Sequence[str], position: int) -> np.ndarray:
        """The rows whose cell in that column is just one of the `texts`."""
        return np.flatnonzero(self._passing(lambda distinct: distinct.is_in(texts), [position]))

    def _taken(self, rows: np.ndarray, columns: Sequence[str] = ()) -> Iterator[tuple[np.ndarray, Any]]:
        """For each chunk that has some of the `rows`: which, and what it holds in them."""
        for start, chunk, here in zip(
            self._starts, self._chunks, np.split(rows, np.searchsorted(rows, self._starts[1:])), strict=False
        ):
            if len(here):
                yield here, (chunk.select(columns) if columns else chunk).take(here - start)

    def _containing(self, text: str, position: int | None) -> np.ndarray:
        """Whether each row has the `text`, in any case, in that column or in any."""
        pattern = "(?i)" + pl.escape_regex(text)
        positions = range(len(self.names)) if position is None else [position]
        return self._passing(lambda distinct: distinct.str.contains(pattern), positions)

    def _passing(self, test: Callable[[pl.Series], pl.Series], positions: Sequence[int]) -> np.ndarray:
        passing = np.zeros(self._starts[-1], bool)
        for position in positions:
            parts = [chunk.column(position) for chunk in self._chunks]
            distinct = pl.Series(pa.chunked_array([part.dictionary for part in parts], pa.large_string()))
            hits = np.split(
                test(distinct).fill_null(False).to_numpy(), np.cumsum([len(part.dictionary) for part in parts])
            )
            for start, part, hit in zip(self._starts, parts, hits, strict=False):
                if hit.any():
                    passing[start : start + len(part)] |= hit.take(part.indices.to_numpy())
        return passing


def _stored(chunk: Chunk, source: Source) -> list[Any]:
    written = pl.Series([written for written, _ in chunk.misfits.values()], dtype=pl.String)
    text = chunk.text.with_columns(chunk.text["0"].clone().scatter(list(chunk.misfits), written))
    fixed = unchangeable(chunk, source)
    return [
        *(column.to_arrow().cast(pa.large_string()).dictionary_encode("encode") for column in text),
        pa.nulls(len(text), pa.int64()) if chunk.lines is None else pa.array(chunk.lines, pa.int64()),
        pa.LargeListArray.from_arrays(np.append(0, fixed.sum(1).cumsum()), fixed.nonzero()[1]),
    ]
