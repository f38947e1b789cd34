"""How a delimited file writes its fields: reading them, and replacing some while all else stays."""

import contextlib
import csv
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError

SEPARATORS = [",", ";", "\t", "|"]
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
SNIFFED_LINES, SNIFFED_CHARACTERS = 100, 50_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    """Empty where a quote is a character like any other."""
    escaped: bool = False
    """Whether a backslash escapes a quote. It never escapes a letter, so a Windows path stays whole."""
    padded: bool = False
    """Whether a space follows every separator."""

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            (self._lone_backslash.sub(lambda pair: pair[1] or "\\\\", line) for line in lines)
            if self.escaped
            else lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar="\\" if self.escaped else None,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def lengths(self, lines: Iterable[str]) -> list[int]:
        """How many fields each record has that isn't blank."""
        found: list[int] = []
        with contextlib.suppress(csv.Error):  # reading the file proper says what is wrong with it
            found.extend(len(fields) for fields in self.reader(lines) if any(fields))
        return found or [1]

    def flaws(self, lines: Iterable[str]) -> int:
        """How many records have a quote that doesn't end with its field."""
        reader, flaws = self.reader(lines, strict=True), 0
        while True:
            try:
                for _ in reader:
                    pass
                return flaws
            except csv.Error:
                flaws += 1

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
        """A `record` without its ending, with new text in some fields. `bare` columns get quotes only at need."""
        fields = [[match[1], match[2]] for match in self._fields(record)]
        for position, text in texts.items():
            if text:  # a short row grows only for a value
                fields += [[" " * self.padded, ""] for _ in range(position + 1 - len(fields))]
            if position < len(fields):
                old = fields[position][1]
                # An empty field that is alone on its line needs quotes, or the row would read as a blank line.
                quoted = (position not in bare and old[:1] == self.quote != "") or (len(fields) == 1 and not text)
                fields[position][1] = self._field(text or "", old, quoted)
        return self.separator.join(padding + field for padding, field in fields)

    @property
    def _lone_backslash(self) -> re.Pattern[str]:
        """Also matches one that escapes something, as its group."""
        return re.compile(rf"(\\[\\{re.escape(self.quote + self.separator)}])|\\")

    def _fields(self, record: str) -> Iterator[re.Match[str]]:
        """Each field's padding and text."""
        separator, quote, pair = re.escape(self.separator), re.escape(self.quote), r"\\.|" * self.escaped
        quoted = rf"(?:{quote}(?:{pair}[^{quote}]|{quote}{quote})*+{quote})?" * bool(quote)
        field = re.compile(rf"({' *' * self.padded})({quoted}(?:{pair}[^{separator}\r\n])*+)", re.S)
        at = 0
        while at <= len(record) and (match := field.match(record, at)):
            yield match
            at = match.end() + 1

    def _field(self, text: str, old: str, quoted: bool) -> str:
        quote = self.quote or '"'
        if self.escaped:
            keeps_lone = "" in self._lone_backslash.findall(old)
            text = re.sub(r"\\(?!\w)" if keeps_lone else r"\\", r"\\\\", text)
        if quoted or {*text} & {self.separator, self.quote, "\r", "\n"} or (self.padded and text.startswith(" ")):
            return quote + text.replace(quote, ("\\" if self.escaped else quote) + quote) + quote
        return text


def find_dialect(lines: list[str], given: str | None) -> Dialect:
    """From a file's first lines, and its separator if that is known."""
    separator = SEPARATOR_NAMES.get(given.lower(), given) if given else _separator(lines)
    if len(separator) != 1 or separator in '"\r\n':
        raise UnsmudgeError(f"The separator must be one character or 'tab', not {given!r}.")
    text = "".join(lines)
    padded = separator != " " and text.count(separator + " ") > 0.9 * text.count(separator) > 0
    candidates = [Dialect(separator, padded=padded), Dialect(separator, escaped=True, padded=padded)]
    if text.count(separator + "'") > len(lines) / 2 and separator + '"' not in text:
        candidates.insert(0, Dialect(separator, "'", padded=padded))
    return min(candidates, key=lambda candidate: candidate.flaws(lines))


def _separator(lines: list[str]) -> str:
    """CleverCSV's choice, where there is one. It would find quotes and escapes in apostrophes and Windows paths."""
    text = "".join(lines[:SNIFFED_LINES])[:SNIFFED_CHARACTERS].replace("\0", "")
    candidates = [one for one in SEPARATORS if not _is_only_below_the_header(one, lines)]
    if re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', "".join(lines[:1])):  # as R writes a table
        candidates = [" "]
    separator = max(candidates, key=text.count)
    if sum(one in text for one in candidates) > 1:
        import clevercsv

        found = clevercsv.Sniffer().sniff(text[: text.rfind("\n") + 1] or text, delimiters=candidates)
        separator = (found and found.delimiter) or separator
    lengths = Dialect(separator).lengths(lines)
    # One column of decimal commas splits in two on every line but the header's.
    is_decimal = (
        separator == "," and lengths[0] == 1 and all(re.fullmatch(r"[-+\d.\s]*(,\d+\s*)?", x) for x in lines[1:])
    )
    if mode(lengths) > 1 and not is_decimal:
        return separator
    # A table of one column gets a separator that cuts none of its values.
    return "," if max(Dialect(",").lengths(lines[1:])) == 1 else ";"


def _is_only_below_the_header(mark: str, lines: list[str]) -> bool:
    """Whether it first occurs where another separator is already cutting a table, so that it is part of the values."""
    first = next((at for at, line in enumerate(lines) if mark in line), 0)
    others = [Dialect(one) for one in SEPARATORS if first and all(one in line for line in lines[first - 1 : first + 5])]
    return any(one.lengths([lines[first - 1]])[0] >= mode(one.lengths(lines[first:])) > 1 for one in others)
