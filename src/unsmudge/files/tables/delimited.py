"""CSV and its relatives. A cleaned file differs from the original only inside the repaired fields."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.dialect import find_dialect
from unsmudge.files.tables.grid import MOST_FOOTER_ROWS, Grid, Survey
from unsmudge.files.tables.layout import ROWS_TO_INSPECT, Row, find_header
from unsmudge.files.tables.records import END_MARKS, Lines, Record
from unsmudge.files.tables.source import LONGEST_CELL, Chunk, ReadOptions, by_row, text_frame
from unsmudge.files.tables.text_file import BYTE_ORDER_MARK, TextFile


@dataclass
class _Block:
    """Records as they stand in the file. All that is noted about one is keyed by its place in `text`."""

    text: pl.DataFrame
    offsets: np.ndarray
    used: int
    """How many lines they take."""
    ragged: dict[int, list[str]] = field(default_factory=dict)
    misfits: dict[int, tuple[str, str]] = field(default_factory=dict)
    comments: list[int] = field(default_factory=list)
    unquoted: list[int] = field(default_factory=list)


class DelimitedFile(Grid):
    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file, given = file, options.header_lines
        with file.lines() as text:
            lines = Lines(file.label, text)
            announced = re.fullmatch(r'"?sep=(.)"?\s*', "".join(lines.hold(1)))
            lines.pass_over(max(given[0] - 1 if given else 0, bool(announced)))
            # However many comments there are, only the last can be the header.
            while not given and re.fullmatch(r"#([#\s].*)?\s+#.*\s*", "".join(lines.hold(2)[:2])):
                lines.pass_over(1)
            first = lines.hold(ROWS_TO_INSPECT)[:]
            self.dialect = find_dialect(first, options.separator or (announced[1] if announced else None))
            self._length = mode(self.dialect.lengths(first))
            records = lines.records(self.dialect, self._length, len(first))
            rows = [Row(lines.passed + one.start + 1, one.fields, lines.passed + one.end) for one in records]
        self.header, self.profile = find_header(file.label, rows, given)
        if re.search(r"[\x00-\x08\x0e-\x1a]", "".join(self.header.names)):
            raise UnsmudgeError(f"{file.label} is not text, nor a kind of table that its name tells. Save it as CSV.")
        self._above = self.header.rows[-1].last_line if self.header.rows else lines.passed
        self._first_lines = first[self._above - lines.passed :][:50]
        body = [row for row in rows if row.line > self._above and row.filled]
        details = {"format": "delimited text", "separator": self.dialect.separator, **file.details}
        details["header_line"] = self.header.lines
        names, notes = list(self.header.names), [] if given else self.header.doubts
        if surplus := _surplus(body, len(names)):
            # R writes a name before each row, and none for that column.
            if surplus == 1 and len({row.cells[0] for row in body}) > 0.9 * len(body):
                names, details["row_names"] = ["row name", *names], True
            else:
                names += [f"column {at + 1}" for at in range(len(names), len(names) + surplus)]
            added = "first field is read as the row's name" if "row_names" in details else "last fields have no name"
            notes.append(f"The rows are longer than the header, so their {added}.")
        super().__init__(file.label, names, ["text"] * len(names), details, [file.path], file.extension, notes=notes)
        if not file.packing:
            self.expected_rows = file.path.stat().st_size * len(first) // len("".join(first).encode(file.encoding))
        lengths = Counter(len(row.cells) for row in body)
        self._usual_lengths = {length for length, rows in lengths.items() if rows >= max(len(body) / 20, 3)}
        hashed = [row for row in body if row.cells[0].startswith("#") and self.profile.is_data(row.cells)]
        self._has_comments = 10 * len(hashed) <= len(body)
        self._require_fit(body)

    def chunks(self) -> Iterator[Chunk]:
        self.confirm()
        survey = Survey()
        with self.file.lines() as text:
            lines = Lines(self.label, text)
            lines.pass_over(self._above)
            # The last block takes all that is left, so that it holds the whole of a footer.
            while held := lines.hold(self.rows_a_chunk + MOST_FOOTER_ROWS):
                stop = len(held) if lines.at_end else self.rows_a_chunk
                block = self._split(held[:stop]) or self._parse(lines, stop)
                chunk = self._chunk(block, lines.passed + 1 + block.offsets, block.used >= len(held), survey)
                lines.pass_over(block.used)
                if len(chunk.text):
                    yield chunk
        self._finish(survey)

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        self.confirm()
        self.file.write(path, self._patched_text(self._placed(changes)))

    def _patched_text(self, changes: pl.DataFrame) -> Iterator[str]:
        bare, passed = self.dialect.bare_columns(self._first_lines, len(self.names)), 0
        with self.file.lines() as lines:
            for line, texts in by_row(changes.with_columns(row="line")):
                yield from islice(lines, line - 1 - passed)
                dialect = replace(self.dialect, quote="") if line in self.survey.unquoted else self.dialect
                taken: list[str] = []
                next(dialect.reader(taken.append(one) or one for one in lines))  # type: ignore[func-returns-value]
                record, passed = "".join(taken), line - 1 + len(taken)
                start, end = int(line == 1 and record[0] == BYTE_ORDER_MARK), len(record.rstrip("\r\n" + END_MARKS))
                yield record[:start] + dialect.replace_fields(record[start:end], texts, bare) + record[end:]
            yield from iter(partial(lines.read, 1 << 20), "")

    def _chunk(self, block: _Block, lines: np.ndarray, is_last: bool, survey: Survey) -> Chunk:
        """The block's rows of data."""
        text, kept = block.text, np.ones(len(lines), bool)
        # In a file of one column, a quoted empty field is a row.
        if text.width > 1:
            kept = _are_filled(text)
        kept[list(block.misfits)] = True
        aside = self._are_repeated_headers(text) & kept
        aside[block.comments] = True
        if self._has_comments and text.width > 1:  # with just as many commas as a row has
            aside |= (text["0"].str.starts_with("# ") & text["1"].str.starts_with(" ")).fill_null(False).to_numpy()
        end = self._footer_start(text, lines, block.ragged) if is_last else len(text)
        kept &= ~aside
        kept[end:] = False
        survey.asides += lines[:end][aside[:end]].tolist()
        survey.unquoted.update(lines[block.unquoted].tolist())
        places, start = np.cumsum(kept) - 1, survey.rows
        misfits = {int(places[at]): misfit for at, misfit in block.misfits.items() if kept[at]}
        survey.misfits += [start + place for place in misfits]
        short = (at for at, fields in block.ragged.items() if len(fields) not in self._usual_lengths)
        if (at := next((at for at in short if kept[at] and at not in block.misfits), None)) is not None:
            self._note_short_row(lines[at])
        if kept.any():
            survey.add(lines[kept])
        return Chunk(start, text if kept.all() else text.filter(kept), lines[kept], misfits=misfits)

    def _note_short_row(self, line: int) -> None:
        start = "Rows with too few fields are read as if their last cells were empty"
        if not any(note.startswith(start) for note in self.notes):
            self.note(f"{start}, such as the one on line {line}.")

    def _split(self, block: list[str]) -> _Block | None:
        """The quick way, for lines that are each one well-formed record with the right number of fields."""
        dialect, width = self.dialect, len(self.names)
        if dialect.padded or dialect.escaped or not dialect.separator.isascii():
            return None
        lines = pl.Series(block, dtype=pl.String).str.strip_chars_end("\r\n")
        if not (lines.str.len_bytes().is_between(1, LONGEST_CELL) & (dialect.count_fields(lines) == width)).all():
            return None
        # With a header of our own, Polars takes nothing in the data for a byte order mark or a compressed file.
        header = dialect.separator.join(f"{dialect.quote}{at}{dialect.quote}" for at in range(width))
        data = f"{header}\n{lines.str.join(chr(10)).item()}\n".encode()
        fields = pl.read_csv(data, separator=dialect.separator, quote_char=dialect.quote, infer_schema=False)
        return _Block(text_frame(fields.get_columns()), np.arange(len(block)), len(block))

    def _parse(self, lines: Lines, stop: int) -> _Block:
        block, width = _Block(pl.DataFrame(), np.empty(0), 0), len(self.names)
        rows, offsets = list[list[str]](), []
        for record in lines.records(self.dialect, self._length, stop):
            fields = record.fields
            if record.start < block.used or (width == 1 and not fields):
                continue
            block.used = record.end
            if len(fields) not in self._usual_lengths and (end := self._end_of_broken_row(record, lines.held)):
                written = "".join(lines.held[record.start : end]).rstrip("\r\n")
                block.misfits[len(rows)] = written, "a line break in one of its fields has no quotes round it"
                fields, block.used = [""] * width, end
            elif len(fields) != width or record.has_lone_quote:
                fields = self._fitted(record, "".join(lines.held[record.start : record.end]), len(rows), block)
            rows.append(fields)
            offsets.append(record.start)
        columns = list(zip(*rows, strict=True)) or [()] * width
        return replace(block, text=text_frame(columns), offsets=np.array(offsets, int), used=max(block.used, stop))

    def _end_of_broken_row(self, record: Record, held: list[str]) -> int | None:
        """Where it ends, if the next few lines have just the fields that `record` lacks."""
        lacking = len(self.names) - len(record.fields)
        for end, line in enumerate(held[record.end : record.end + 5] if record.fields else (), start=record.end + 1):
            length = self.dialect.lengths([line])[0]
            if lacking <= 0 or length >= len(self.names) or length in self._usual_lengths or self.dialect.flaws([line]):
                break
            if not (lacking := lacking - length + 1):
                return end
        return None

    def _fitted(self, record: Record, written: str, at: int, block: _Block) -> list[str]:
        """One field for each column, for a record that doesn't plainly have that. The `block` notes what was done."""
        fields, width = record.fields, len(self.names)
        if not "".join(fields).strip():
            return [""] * width
        why = self._why_unplaced(fields, is_whole=written.endswith(("\n", "\r")))
        if record.has_lone_quote:
            block.unquoted.append(at)
            if written.count(self.dialect.quote) > 1 and self.dialect.separator != "\t":
                why = "a quote is opened and never closed"
        if why or len(fields) < width:
            block.ragged[at] = fields
        if written.startswith("#") and self._has_comments and len(fields) != width and not self.profile.is_data(fields):
            block.comments.append(at)
        elif why:
            block.misfits[at] = written.rstrip("\r\n")[:LONGEST_CELL], why
        else:
            return (fields + [""] * width)[:width]
        return [""] * width

    def _why_unplaced(self, fields: list[str], is_whole: bool = True) -> str | None:
        length, width = len(fields), len(self.names)
        counts = f"the row has {length} field{'s' * (length > 1)}, but the table has {width} columns"
        if length >= width:
            return counts if "".join(fields[width:]).strip() else None
        if length in self._usual_lengths:
            return None
        if not is_whole:
            return f"{counts}: the file seems cut short"
        return counts if length < min(self._usual_lengths | {width / 2}) or self.profile.is_shifted(fields) else None

    def _require_fit(self, body: list[Row]) -> None:
        unplaced = [(row.line, why) for row in body if (why := self._why_unplaced(list(row.cells)))]
        if len(unplaced) > max(len(body) / 2, 1):
            raise UnsmudgeError(
                f"{self.label}, line {unplaced[0][0]}: {unplaced[0][1]}, and most rows fit no better. "
                f"Quote the values that contain {self.dialect.separator!r}, or give --separator or --header-line."
            )


def _surplus(body: list[Row], width: int) -> int:
    """How many more fields than the header most rows have, where those aren't just separators at their ends."""
    length, rows = Counter(len(row.cells) for row in body).most_common(1)[0] if body else (0, 0)
    longer = [row for row in body if len(row.cells) == length and row.filled[-1] >= width]
    if 2 * rows <= len(body) or 10 * len(longer) <= rows:
        return 0
    return max(row.filled[-1] for row in longer) + 1 - width


def _are_filled(text: pl.DataFrame) -> np.ndarray:
    """Most rows show it in their first cell, which spares looking at the others."""
    filled = text["0"].str.contains(r"\S").fill_null(False).to_numpy().copy()
    rest = text.filter(~filled).select(pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False))
    filled[~filled] = rest.to_series().to_numpy()
    return filled
