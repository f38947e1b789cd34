"""Finds a delimited file's separator, quoting and header.

`csv.Sniffer` is of no use here: title rows and decimal commas both mislead it.
"""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import ReadOptions, find_header

SEPARATORS = ("\t", ";", "|", ",")
"""Among equals the first wins, because a comma is the likeliest to be there for another reason."""
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    padded: bool = False
    """Whether a space follows every separator."""

    def reader(self, lines: Any, strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def count_fields(self, lines: pl.Series) -> pl.Series:
        """For lines without their endings. It is 0 where a quote does not enclose a whole field."""
        if not lines.str.contains(self.quote, literal=True).any():
            return lines.str.count_matches(self.separator, literal=True) + 1
        separator, quote = (rf"\x{{{ord(mark):x}}}" for mark in (self.separator, self.quote))
        quoted = f"(?:{quote}[^{quote}]*{quote})+"
        field = f"(?:{quoted}|[^{separator}{quote}]*)"
        separators = lines.str.replace_all(quoted, "").str.count_matches(self.separator, literal=True)
        return (separators + 1) * lines.str.contains(f"^{field}(?:{separator}{field})*$")

    def bare_columns(self, lines: list[str], width: int) -> set[int]:
        """The columns whose fields in `lines` mostly have no quotes."""
        votes = np.zeros(width, int)
        for line in lines:
            for position, match in enumerate(islice(self._fields(line), width)):
                votes[position] += bool(match[2]) * (-1 if match[2].startswith(self.quote) else 1)
        return set(np.flatnonzero(votes > 0).tolist())

    def replace_fields(self, record: str, texts: dict[int, str | None], bare: Container[int]) -> str:
        """`record` with new text in some fields, and all else as it was. `bare` columns get quotes only at need."""
        parts, kept = [], 0
        for position, match in enumerate(islice(self._fields(record), max(texts) + 1)):
            if position in texts:
                alone = match.start() == 0 and not record.startswith(self.separator, match.end())
                quoted = match[2].startswith(self.quote) and position not in bare
                parts += [record[kept : match.start(2)], self._field(texts[position] or "", quoted, alone)]
                kept = match.end()
        return "".join(parts) + record[kept:]

    def _fields(self, record: str) -> Iterator[re.Match[str]]:
        """Each field's padding and text."""
        separator, quote = re.escape(self.separator), re.escape(self.quote)
        inside = rf"(?:\\.|[^{quote}\\])*" if self.escape else rf"(?:[^{quote}]|{quote}{quote})*"
        field = re.compile(rf"({' *' if self.padded else ''})((?:{quote}{inside}{quote})?[^{separator}\r\n]*)", re.S)
        at = 0
        while at <= len(record) and (match := field.match(record, at)):
            yield match
            at = match.end() + 1

    def _field(self, text: str, quoted: bool, alone: bool) -> str:
        # An empty field that is alone on its line needs quotes, or the row would read as a blank line.
        if quoted or {*text} & {self.separator, self.quote, "\r", "\n"} or (alone and not text):
            if self.escape:
                text = text.replace(self.escape, self.escape * 2)
            return self.quote + text.replace(self.quote, (self.escape or self.quote) + self.quote) + self.quote
        return text


@dataclass(frozen=True)
class Header:
    names: list[str]
    line: int
    last_line: int
    """Data starts after this line."""


def inspect(label: str, lines: list[str], options: ReadOptions) -> tuple[Dialect, Header]:
    """From a file's first lines."""
    skipped = max((options.header_line or 1) - 1, 0)
    if re.fullmatch(r"sep=.\s*", lines[0] if lines else "") and not skipped:
        skipped = 1
    body = lines[skipped:]
    given = options.separator and SEPARATOR_NAMES.get(options.separator.lower(), options.separator)
    if given and len(given) != 1:
        raise UnsmudgeError(f"The separator must be one character or 'tab', not {given!r}.")
    candidates = [dialect for separator in ([given] if given else SEPARATORS) for dialect in _dialects(separator, body)]
    dialect = max(candidates, key=lambda candidate: _regularity(candidate, body))
    if not given and not _regularity(dialect, body)[0]:
        dialect = Dialect("," if not any("," in line for line in body[1:]) or _regular(Dialect(","), body) else ";")

    records = _records(dialect, body)
    filled = [sum(bool(field.strip()) for field in fields) for fields, _ in records]
    if not any(filled):
        raise UnsmudgeError(f"{label} is empty.")
    index = find_header(filled) if options.header_line is None else next(at for at, count in enumerate(filled) if count)
    names, last_line = records[index]
    first_line = (records[index - 1][1] if index else 0) + 1
    if options.header_line == 0:
        return dialect, Header([f"column {position + 1}" for position in range(len(names))], 0, skipped)
    return dialect, Header(names, skipped + first_line, skipped + last_line)


def _dialects(separator: str, lines: list[str]) -> list[Dialect]:
    text = "".join(lines)
    padded = separator != " " and text.count(separator + " ") > 0.9 * text.count(separator) > 0
    found = [Dialect(separator, padded=padded)]
    if '\\"' in text:
        found.append(Dialect(separator, escape="\\", padded=padded))
    if text.count(separator + "'") > len(lines) / 2 and separator + '"' not in text:
        found.insert(0, Dialect(separator, quote="'", padded=padded))
    return found


def _records(dialect: Dialect, lines: list[str]) -> list[tuple[list[str], int]]:
    reader = dialect.reader(lines)
    records: list[tuple[list[str], int]] = []
    with contextlib.suppress(csv.Error):  # reading the file proper says what is wrong with it
        records.extend((fields, reader.line_num) for fields in reader)
    return records or [([line[:100]], 1) for line in lines[:1]]


def _widths(dialect: Dialect, lines: list[str]) -> list[int]:
    return [len(fields) for fields, _ in _records(dialect, lines) if any(fields)]


def _regular(dialect: Dialect, lines: list[str]) -> bool:
    return len(set(_widths(dialect, lines))) == 1


def _regularity(dialect: Dialect, lines: list[str]) -> tuple[float, int]:
    """The share of records with the commonest number of fields, if that is over one; then the fewest stray quotes."""
    widths = _widths(dialect, lines)
    width, count = Counter(widths).most_common(1)[0] if widths else (1, 0)
    # One column of decimal commas splits in two on every line but the header's.
    if width == 1 or (width == 2 and widths[0] == 1 and dialect.separator == "," and _all_numbers(lines[1:])):
        return 0.0, 0
    strays = sum(field.count("\\") + field.count(dialect.quote) for row, _ in _records(dialect, lines) for field in row)
    return round(count / len(widths), 2), -strays


def _all_numbers(lines: list[str]) -> bool:
    return all(re.fullmatch(r"[-+\d,.\s]*", line) for line in lines)
