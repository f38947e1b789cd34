"""A table as the rest of unsmudge sees it: chunks of text, and a way to hand the original back with changes."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.input import Input, file_bytes

MOST_COLUMNS = 5_000
LONGEST_CELL = 131_072
"""In characters. It is also the limit of Python's csv module."""
CELLS_A_CHUNK = 400_000
"""Judging takes about a kilobyte a cell, so this sets the memory that a large table needs."""

Storage = Literal["text", "integer", "float", "boolean", "moment", "opaque"]
"""How the original stores a column. Only text can hold anything; opaque columns are never read."""

CHANGES = pl.Schema({"row": pl.Int64(), "position": pl.Int64(), "text": pl.String()})
"""Cells to replace, sorted by row. A null text makes the cell missing."""


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what is otherwise inferred about a file."""

    separator: str | None = None
    encoding: str | None = None
    header_line: int | str | None = None
    """Counted from 1; several, as "1-2"; or 0 for a file without a header."""
    sheet: str | None = None
    range: str | None = None
    """The cells of a sheet that hold the table, as "A3:W20"."""
    table: str | None = None
    """In a database, or among the files of a zip archive."""
    query: str | None = None
    key: str | Sequence[str] | None = None
    """The columns that tell a database's rows apart."""

    @property
    def header_lines(self) -> tuple[int, int] | None:
        """The first and the last."""
        if self.header_line is None:
            return None
        given = re.fullmatch(r"(\d+)(?:\s*[-–]\s*(\d+))?", str(self.header_line).strip())
        if not given or (given[2] and not 0 < int(given[1]) <= int(given[2])):
            raise UnsmudgeError(
                f"--header-line takes a line such as 3, lines such as 1-2, or 0, not {self.header_line!r}."
            )
        return int(given[1]), int(given[2] or given[1])

    def refuse(self, label: str, kind: str, *names: str) -> None:
        """Fail if one of the options `names` is set, which only that `kind` of input has."""
        for name in names:
            if (value := getattr(self, name)) not in (None, (), []):
                raise UnsmudgeError(f"{label} is not {kind}, so it has no {name} {value!r}. Leave out --{name}.")


@dataclass(frozen=True)
class Chunk:
    start: int
    text: pl.DataFrame
    """String columns, named by position. An empty cell is null."""
    lines: np.ndarray | None = None
    """The line that an editor or spreadsheet shows for each row."""
    computed: np.ndarray | None = None
    """Which cells hold formulas or a database's key, and so must not be changed."""
    misfits: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    """By their place in `text`, where they are all null: rows whose fields can't be placed, as written and why."""
    borrowed: np.ndarray | None = None
    """Which cells only show what another holds, under a merge or in an array formula, and so are never findings."""


@dataclass
class Source(Input):
    label: str
    names: list[Any]
    storage: list[Storage]
    details: dict[str, Any] = field(default_factory=dict)
    """What was inferred about the file."""
    paths: list[Path] = field(default_factory=list)
    extension: str = ".csv"
    expected_rows: int | None = None
    """For showing progress, so an estimate will do."""
    notes: list[str] = field(default_factory=list)
    """What the summary should say about how the table was read or will be written."""
    address: str | None = None
    """Where the table came from, if that is no path. It holds no password."""
    copy: Path | None = None
    """The private file that stands in for a table that can't be read again as it was. A run keeps it."""

    def __post_init__(self) -> None:
        if not self.names:
            raise UnsmudgeError(f"{self.label} is empty.")
        if len(self.names) > MOST_COLUMNS:
            raise UnsmudgeError(f"{self.label} has {len(self.names):,} columns; the limit is {MOST_COLUMNS:,}.")

    @property
    def rows_a_chunk(self) -> int:
        """Each column of a chunk has a fixed cost, so a very wide table gets up to four times the cells."""
        rows = CELLS_A_CHUNK // len(self.names)
        return max(rows, min(4 * rows, 2_000))

    @property
    def expected_chunks(self) -> int | None:
        return self.expected_rows and -(-self.expected_rows // self.rows_a_chunk)

    @property
    def output_names(self) -> list[str]:
        """What `write_output` writes."""
        return [f"cleaned{self.extension}"]

    def dtype(self, position: int) -> pl.DataType:
        """The type that a new value in that column must fit."""
        return pl.String()

    def content(self) -> Iterator[bytes]:
        """The bytes of its files or, for a table in memory, of its text."""
        # Another sheet or header line makes another table of the same bytes.
        yield json.dumps(self.details, sort_keys=True).encode()
        for path in self.paths:
            yield from file_bytes(path)
        if not self.paths:
            yield repr([str(name) for name in self.names]).encode()
            yield from (chunk.text.write_csv(include_header=False).encode() for chunk in self.chunks())

    @abstractmethod
    def chunks(self) -> Iterator[Chunk]: ...

    @abstractmethod
    def write(self, path: Path, changes: pl.DataFrame) -> None:
        """Save the table with `changes`, and all else as it was."""

    def write_output(self, folder: Path, changes: pl.DataFrame) -> None:
        self.write(folder / self.output_names[0], changes)

    def patched(self, changes: pl.DataFrame) -> Any:
        """The table in memory with `changes`: the caller's own type or, for a file of text, a Polars frame of text."""
        columns = pl.concat([text_frame([[]] * len(self.names)), *self._shown()]).get_columns()
        for position, rows, texts in by_column(changes):
            columns[position] = columns[position].scatter(rows, texts)
        return pl.DataFrame(dict(zip(distinct_names(self.names), columns, strict=True)))

    def _shown(self) -> Iterator[pl.DataFrame]:
        """The table's text with what is never judged, too. A row that can't be placed stands in its first column."""
        for chunk in self.chunks():
            written = pl.Series([written for written, _ in chunk.misfits.values()], dtype=pl.String)
            yield chunk.text.with_columns(chunk.text["0"].clone().scatter(list(chunk.misfits), written))

    def placed_chunks(self) -> Iterator[Chunk]:
        """For a list of instructions, none of which may be passed over."""
        for chunk in self.chunks():
            for at, (_, why) in chunk.misfits.items():
                place = f"row {chunk.start + at}" if chunk.lines is None else f"line {chunk.lines[at]}"
                raise UnsmudgeError(f"{self.label}, {place}: {why}. Mend that line.")
            yield chunk

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def text_frame(columns: list[Any]) -> pl.DataFrame:
    texts = (pl.Series(str(position), column, pl.String) for position, column in enumerate(columns))
    return pl.DataFrame([text.set(empty, None) if (empty := text == "").any() else text for text in texts])


def by_column(changes: pl.DataFrame) -> Iterator[tuple[int, np.ndarray, pl.Series]]:
    """For each changed column: its position, the rows, and their new texts."""
    for (position,), part in changes.partition_by("position", as_dict=True).items():
        yield position, part["row"].to_numpy(), part["text"]


def by_row(changes: pl.DataFrame) -> Iterator[tuple[int, dict[int, str | None]]]:
    """For each changed row, in order: its number, and the new text at each position."""
    for row, positions, texts in changes.group_by("row", maintain_order=True).agg("position", "text").iter_rows():
        yield row, dict(zip(positions, texts, strict=True))


def within(changes: pl.DataFrame, start: int, rows: int) -> pl.DataFrame:
    """The changes to a stretch of rows, counted from its `start`."""
    first, end = changes["row"].search_sorted(pl.Series([start, start + rows]), "left")
    return changes[first:end].with_columns(pl.col("row") - start)


def distinct_names(names: list[Any]) -> list[str]:
    """Names as text, with a number added to each repeat: `price`, `price.1`."""
    taken, given = {str(name) for name in names}, {}
    for name in map(str, names):
        unique, repeat = name, 0
        while unique in given or (repeat and unique in taken):
            repeat += 1
            unique = f"{name}.{repeat}"
        given[unique] = name
    return list(given)
