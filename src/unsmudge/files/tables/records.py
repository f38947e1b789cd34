"""Cuts the lines of a delimited file into records, so that a stray quote swallows no rows."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.dialect import Dialect
from unsmudge.files.tables.source import LONGEST_CELL
from unsmudge.files.tables.text_file import BYTE_ORDER_MARK

END_MARKS = "\x1a\0"
"""DOS programs end a file with Ctrl-Z, and some others fill its last block with NULs."""


class Record(NamedTuple):
    start: int
    end: int
    """Both are places in `Lines.held`."""
    fields: list[str]
    has_lone_quote: bool = False


class Lines:
    """A window that moves over a file's lines, and grows when a record runs on beyond it."""

    def __init__(self, label: str, lines: Iterator[str]) -> None:
        self.label, self._rest, self.passed, self.at_end = label, lines, 0, False
        self.held = [line.removeprefix(BYTE_ORDER_MARK) for line in islice(lines, 1)]

    def hold(self, wanted: int) -> list[str]:
        self.held.extend(islice(self._rest, max(wanted - len(self.held), 0)))
        if len(self.held) < wanted and not self.at_end:
            self.at_end, self.held[-1:] = True, [line.rstrip(END_MARKS) for line in self.held[-1:]]
        return self.held

    def pass_over(self, lines: int) -> None:
        del self.hold(lines)[:lines]
        self.passed += lines

    def records(self, dialect: Dialect, length: int, stop: int) -> Iterator[Record]:
        """Those that start before `stop`, in a table whose rows have `length` fields."""
        start = 0
        while start < stop:
            first, reader = start, dialect.reader(self._from(start))
            while start < stop:
                try:
                    fields = next(reader)
                except csv.Error:
                    fields = None
                end = first + reader.line_num
                if (fields is None or end > start + 1) and self._is_lone(dialect, length, start, end, fields):
                    yield Record(start, start + 1, next(replace(dialect, quote="").reader([self.held[start]])), True)
                    start += 1
                    break
                if fields is None:
                    raise UnsmudgeError(
                        f"{self.label}, line {self.passed + start + 1}: a cell is over the limit of "
                        f"{LONGEST_CELL:,} characters, or a quote is not closed."
                    )
                yield Record(start, end, fields)
                start = end

    def _from(self, start: int) -> Iterator[str]:
        """The lines and then one more, which only a quote that is never closed asks for."""
        for at in count(start):
            if at >= len(self.held) and at >= len(self.hold(at + 100)):
                yield ""
                return
            yield self.held[at]

    def _is_lone(self, dialect: Dialect, length: int, start: int, end: int, fields: list[str] | None) -> bool:
        """Whether the quote that holds these lines together is text, because each of them is a row."""
        lines = [line for line in self.held[start:end] if line.strip()]
        if len(self.held[start]) > LONGEST_CELL or end > len(self.held):
            return len(self.held[start]) <= LONGEST_CELL
        rows = sum(line.count(dialect.separator) == length - 1 or dialect.lengths([line]) == [length] for line in lines)
        if fields is None or len(fields) != length or dialect.flaws(lines):
            return rows > len(lines) / 2
        # Text of a few lines can have the right number of commas by chance, but hardly of tabs.
        beyond_chance = dialect.separator == "\t" or (rows - 1) * (length - 1) >= 6
        return rows == len(lines) > 2 and length > 1 and beyond_chance
