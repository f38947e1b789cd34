"""CSV and its relatives. A cleaned file differs from the original only inside the repaired fields."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.dialect import inspect
from unsmudge.files.tables.source import LONGEST_CELL, Chunk, ReadOptions, Source, by_row, text_frame
from unsmudge.files.tables.text_file import BYTE_ORDER_MARK, extension_of, find_encoding, text_lines

LINES_TO_INSPECT = 300


class DelimitedFile(Source):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.encoding = path, find_encoding(path, options.encoding)
        with text_lines(path, self.encoding) as file:
            lines = list(islice(_without_mark(file), LINES_TO_INSPECT + (options.header_line or 0)))
        if any("\0" in line for line in lines):
            raise UnsmudgeError(f"{path} is not a text file. If it is, give its encoding with --encoding.")
        self.dialect, self.header = inspect(str(path), lines, options)
        details = {
            "format": "delimited text",
            "separator": self.dialect.separator,
            "encoding": self.encoding,
            "header_line": self.header.line,
        }
        names = self.header.names
        super().__init__(str(path), names, ["text"] * len(names), details, [path], extension_of(path))
        if path.suffix.lower() != ".gz":
            self.expected_rows = path.stat().st_size * len(lines) // len("".join(lines).encode(self.encoding))
        self._first_lines = lines[self.header.last_line :][:50]
        self._lines: list[tuple[int, np.ndarray]] = []

    def chunks(self) -> Iterator[Chunk]:
        with text_lines(self.path, self.encoding) as file:
            lines = islice(_without_mark(file), self.header.last_line, None)
            start, passed, index = 0, self.header.last_line, []
            while block := list(islice(lines, self.rows_a_chunk)):
                text, offsets, used = self._split(block) or self._parse(block, lines, passed)
                filled = text.select(pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False)).to_series()
                # In a file of one column, a quoted empty field is a row; an empty line never is.
                if len(self.names) > 1 and not filled.all():
                    text, offsets = text.filter(filled), offsets[filled.to_numpy()]
                if len(text):
                    numbers = passed + 1 + offsets
                    index.append((start, _compact(numbers)))
                    yield Chunk(start, text, numbers)
                start, passed = start + len(text), passed + used
            self._lines, self.expected_rows = index, start

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        if not self._lines:
            for _ in self.chunks():
                pass
        starts = [start for start, _ in self._lines]
        bare = self.dialect.bare_columns(self._first_lines, len(self.names))
        with text_lines(self.path, self.encoding) as lines, text_lines(path, self.encoding, "w") as output:
            passed = 0
            for row, texts in by_row(changes):
                start, numbers = self._lines[np.searchsorted(starts, row, "right") - 1]
                line = int(numbers[row - start] if len(numbers) > 1 else numbers[0] + row - start)
                output.writelines(islice(lines, line - 1 - passed))
                record = self._next_record(lines)
                mark = BYTE_ORDER_MARK if line == 1 and record[0].startswith(BYTE_ORDER_MARK) else ""
                output.write(mark + self.dialect.replace_fields("".join(record).removeprefix(mark), texts, bare))
                passed = line - 1 + len(record)
            output.writelines(lines)

    def _next_record(self, lines: Iterator[str]) -> list[str]:
        record: list[str] = []

        def noting() -> Iterator[str]:
            for line in lines:
                record.append(line)
                yield line

        next(self.dialect.reader(noting()))
        return record

    def _split(self, block: list[str]) -> tuple[pl.DataFrame, np.ndarray, int] | None:
        """The quick way, for lines that are each one well-formed record with the right number of fields."""
        dialect, width = self.dialect, len(self.names)
        if dialect.padded or dialect.escape or not dialect.separator.isascii():
            return None
        lines = pl.Series(block, dtype=pl.String).str.strip_chars_end("\r\n")
        if not (lines.str.len_bytes().is_between(1, LONGEST_CELL) & (dialect.count_fields(lines) == width)).all():
            return None
        # With a header of our own, Polars takes nothing in the data for a byte order mark or a compressed file.
        header = dialect.separator.join(f"{dialect.quote}{at}{dialect.quote}" for at in range(width))
        data = f"{header}\n{lines.str.join(chr(10)).item()}\n".encode()
        fields = pl.read_csv(data, separator=dialect.separator, quote_char=dialect.quote, infer_schema=False)
        return text_frame(fields.get_columns()), np.arange(len(block)), len(block)

    def _parse(self, block: list[str], rest: Iterator[str], passed: int) -> tuple[pl.DataFrame, np.ndarray, int]:
        """The block's records, the last of which may run on into the `rest` of the file."""
        reader, width = self.dialect.reader(chain(block, rest, ["\0"])), len(self.names)
        rows, offsets = [], []
        while (offset := reader.line_num) < len(block):
            place = f"{self.label}, line {passed + offset + 1}"
            try:
                fields = next(reader)
            except csv.Error:
                raise UnsmudgeError(
                    f"{place}: a cell is over the limit of {LONGEST_CELL:,} characters, or a quote is not closed."
                ) from None
            if fields and fields[-1].endswith("\0"):
                raise UnsmudgeError(f"{place}: a quote is opened and never closed.")
            if len(fields) == width or (len(fields) > width and not "".join(fields[width:]).strip()):
                rows.append(fields[:width])
                offsets.append(offset)
            elif "".join(fields).strip():
                advice = (
                    f"Put quotes round values that contain {self.dialect.separator!r}"
                    if len(fields) > width
                    else "Complete the row or remove it"
                )
                raise UnsmudgeError(
                    f"{place}: {len(fields)} fields, but the header on line {self.header.line} has {width}. "
                    f"{advice}, or give --separator or --header-line."
                )
        columns = list(zip(*rows, strict=True)) or [()] * width
        return text_frame(columns), np.array(offsets, int), reader.line_num


def _without_mark(lines: Iterator[str]) -> Iterator[str]:
    return chain((line.removeprefix(BYTE_ORDER_MARK) for line in islice(lines, 1)), lines)


def _compact(numbers: np.ndarray) -> np.ndarray:
    """Consecutive line numbers as the first alone, so that remembering them takes no room."""
    return numbers[:1].copy() if numbers[-1] - numbers[0] == len(numbers) - 1 else numbers.astype(np.uint32)
