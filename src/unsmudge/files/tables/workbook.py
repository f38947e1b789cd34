"""One sheet of a workbook. An xlsx file is patched; any other kind is written as xlsx."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import openpyxl
import polars as pl
import python_calamine as calamine

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.grid import Grid, Survey
from unsmudge.files.tables.layout import ROWS_TO_INSPECT, Row, find_header
from unsmudge.files.tables.source import Chunk, ReadOptions, by_row, text_frame
from unsmudge.files.tables.xlsx import Area, Package, area, coded, table_width

_PATCHED = (".xlsx", ".xlsm")
_WHOLE_SHEET = "1:1048576"
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, NotImplementedError)
_BAD_XML = (SyntaxError, KeyError, StopIteration, ValueError)


class Workbook(Grid):
    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        self.path, self.label, given = path, label, options.header_lines
        lines, self._positions = _chosen_area(options.range)
        with self._damage_named():
            self._package = Package(path) if path.suffix.lower() in _PATCHED else None
            self.sheet = self._choose(options.sheet)
            rows, merges = self._read(self.sheet, self._positions.stop if options.range else 0)
            formulas, arrays = self._package.formulas(self.sheet) if self._package else ([], [])
        first = max(lines.start, given[0] if given else 1)
        cut = {
            line: row[self._positions.start : self._positions.stop] for line, row in rows if first <= line < lines.stop
        }
        width = table_width(Counter(at for row in cut.values() for at, value in enumerate(row) if value is not None))
        cut = {line: row[:width] for line, row in cut.items() if any(value is not None for value in row[:width])}
        top = [
            Row(line, [_text(value) or "" for value in row], line, self._merged(merges, line))
            for line, row in islice(cut.items(), ROWS_TO_INSPECT)
        ]
        self.header, self.profile = find_header(f"{label}, sheet {self.sheet!r},", top, given)
        above = self.header.rows[-1].line if self.header.rows else 0
        body = {line: row for line, row in cut.items() if line > above}
        # A title may reach further to the right than the table does.
        while (
            width > 1
            and not any(row[width - 1] is not None for row in body.values())
            and not (above and self.header.names[width - 1])
        ):
            width -= 1
        details = {"format": "Excel", "sheet": self.sheet, "header_line": self.header.lines}
        details |= {"range": options.range.upper()} if options.range else {}
        extension, notes = path.suffix if self._package else ".xlsx", [] if given else self.header.doubts
        super().__init__(label, self.header.names[:width], ["text"] * width, details, [path], extension, notes=notes)
        if not self._package:
            self.note(
                f"{path.suffix} files can't be patched, so the values are written as xlsx, without formulas or formats."
            )
        self._keep_data(body, find_footer=not options.range)
        self._mark(formulas, arrays, merges)

    def chunks(self) -> Iterator[Chunk]:
        for start in range(0, len(self.text), self.rows_a_chunk):
            part = slice(start, start + self.rows_a_chunk)
            yield Chunk(start, self.text[part], self.lines[part], self._locked[part], borrowed=self._borrowed[part])

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        self.confirm()
        left = self._positions.start
        placed = self._placed(changes).with_columns(pl.col("position") + left, row="line")
        with self._damage_named(reading_only=False):
            package = self._package or Package(self._as_xlsx())
            package.write(path, self.sheet, dict(by_row(placed)), [str] * left + self._types)

    def _placed(self, changes: pl.DataFrame) -> pl.DataFrame:
        placed = super()._placed(changes)
        return placed.filter(~self._borrowed[placed["row"].to_numpy(), placed["position"].to_numpy()])

    def _keep_data(self, body: dict[int, list[Any]], find_footer: bool) -> None:
        lines, columns = np.fromiter(body, int), [[row[at] for row in body.values()] for at in range(len(self.names))]
        text = text_frame([_texts(column) for column in columns])
        end = self._end_of_data(text, lines) if find_footer else len(text)
        aside = self._are_repeated_headers(text[:end])
        self.text, self.lines = text[:end].filter(~aside), lines[:end][~aside]
        self._types = [_commonest_type(column) for column in columns]
        survey = Survey(asides=lines[:end][aside].tolist())
        if len(self.lines):
            survey.add(self.lines)
        self._finish(survey)

    def _end_of_data(self, text: pl.DataFrame, lines: np.ndarray) -> int:
        """A blank row sets a footer apart, so one goes back into each gap."""
        places = np.arange(len(lines)) + np.cumsum(np.diff(lines, prepend=lines[:1]) > 1)
        rows = pl.repeat(None, int(places.max(initial=-1)) + 1, dtype=pl.Int64, eager=True).scatter(
            places, np.arange(len(lines))
        )
        start = self._footer_start(text.select(pl.all().gather(rows)), lines[rows.fill_null(0).to_numpy()], {})
        return int(np.searchsorted(places, start))

    def _mark(self, formulas: list[Area], arrays: list[Area], merges: list[Area]) -> None:
        """Note the cells that must stay. One under a merge shows the value above it, as it does to a reader."""
        self._locked, self._borrowed = np.zeros((2, *self.text.shape), bool)
        for mask, areas in ((self._locked, formulas), (self._borrowed, arrays)):
            for cells in map(self._cells, areas):
                mask[cells] = True
        shown: dict[int, np.ndarray] = {}
        for merge in merges:
            rows, positions = cells = self._cells(merge)
            if self._borrowed[cells].size:
                self._borrowed[cells] = True
                if (self.lines[rows.start], positions.start + self._positions.start) == (
                    merge[0].start,
                    merge[1].start,
                ):
                    self._borrowed[rows.start, positions.start] = False
                    shown.setdefault(positions.start, np.arange(len(self.text)))[rows] = rows.start
        self.text = self.text.with_columns(self.text[str(at)].gather(rows) for at, rows in shown.items())
        self._locked |= self._borrowed

    def _cells(self, of: Area) -> tuple[slice, slice]:
        """Where an area of the sheet lies in `text`."""
        (lines, positions), left = of, self._positions.start
        rows = self.lines.searchsorted([lines.start, lines.stop])
        return slice(*rows), slice(max(positions.start - left, 0), max(positions.stop - left, 0))

    def _merged(self, merges: list[Area], line: int) -> list[range]:
        left = self._positions.start
        spans = (positions for lines, positions in merges[: 10 * ROWS_TO_INSPECT] if lines.start == line)
        return [range(span.start - left, span.stop - left) for span in spans if span.start >= left]

    def _read(self, sheet: str, least_width: int = 0) -> tuple[Iterator[tuple[int, list[Any]]], list[Area]]:
        """The rows that hold something, each with its line, and the merged cells from the top down."""
        file = self._package.without_strays(sheet, least_width) if self._package else self.path
        with _loaded(file) as book:
            has_merges = self.path.suffix.lower() != ".ods"
            found = book.get_sheet_by_name(sheet, load_merged_cells=has_merges)
        corners = sorted(found.merged_cell_ranges) if has_merges else []
        merges = [(range(top + 1, bottom + 2), range(left, right + 1)) for (top, left), (bottom, right) in corners]
        if found.start is None:
            return iter(()), merges
        margin = [None] * found.start[1]
        rows = enumerate(found.iter_rows(preserve_errors=True, empty_as_none=True), start=1)
        filled = (
            (line, [None if value == "" else value for value in row])
            for line, row in rows
            if row.count(None) < len(row)
        )
        return ((line, margin + row[-found.width :]) for line, row in filled), merges

    def _sheets(self) -> list[Any]:
        with _loaded(self.path) as book:
            return [one for one in book.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet]

    def _choose(self, wanted: str | None) -> str:
        sheets = self._sheets()
        names = [sheet.name for sheet in sheets]
        if wanted is not None or not names:
            for name in names:
                if name.casefold() == str(wanted).casefold():
                    return name
            raise UnsmudgeError(f"{self.label} has no sheet {wanted or ''!r}. Its sheets are: {', '.join(names)}.")
        shown = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible] or names
        filled = []
        for name in shown if len(shown) > 1 else ():
            rows = islice(self._read(name)[0], ROWS_TO_INSPECT)
            counts = [len(row) - row.count(None) for line, row in rows if line <= ROWS_TO_INSPECT]
            # A cover sheet has something on it, but not several rows of several cells.
            if sum(count > 1 for count in counts) > 1 or sum(counts) > 20:
                return name
            filled += [name] * any(counts)
        return (filled or shown)[0]

    def _as_xlsx(self) -> IO[bytes]:
        """The values of every sheet."""
        book = openpyxl.Workbook()
        book.remove(book.active)
        for original in self._sheets():
            sheet, (rows, merges) = book.create_sheet(original.name), self._read(original.name)
            sheet.sheet_state = "visible" if original.visible == calamine.SheetVisibleEnum.Visible else "hidden"
            for line, row in rows:
                for column, value in enumerate(row, start=1):
                    if isinstance(value, str):
                        sheet.cell(line, column, coded(value)).data_type = "s"  # never a formula
                    elif value is not None:
                        sheet.cell(line, column, value.value if isinstance(value, calamine.CellError) else value)
            for lines, positions in merges:
                sheet.merge_cells(None, lines[0], positions[0] + 1, lines[-1], positions[-1] + 1)
        book.save(file := io.BytesIO())
        return file

    @contextmanager
    def _damage_named(self, reading_only: bool = True) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, *_BAD_XML) as error:
            if isinstance(error, UnsmudgeError) or (isinstance(error, OSError) and not reading_only):
                raise
            raise UnsmudgeError(
                f"{self.label} is damaged, encrypted or not a workbook ({str(error)[:100]}). Open it and save it again."
            ) from None


def _loaded(file: Path | IO[bytes]) -> Any:
    if isinstance(file, Path):
        return calamine.CalamineWorkbook.from_path(file)
    file.seek(0)
    return calamine.CalamineWorkbook.from_filelike(file)


def _chosen_area(cells: str | None) -> Area:
    try:
        if all(chosen := area((cells or _WHOLE_SHEET).replace(" ", ""))):
            return chosen
    except ValueError:
        pass
    raise UnsmudgeError(f"--range takes cells such as A3:W20, or columns such as B:F, not {cells!r}.")


def _commonest_type(column: list[Any]) -> type:
    types = Counter(map(type, column))
    types[float] += types.pop(int, 0)
    types[datetime] += types.pop(date, 0)
    del types[type(None)]
    return (+types).most_common(1)[0][0] if +types else str


def _texts(column: list[Any]) -> list[str | None]:
    timed = any(isinstance(value, datetime) and value.time() != time() for value in column)
    return [_text(value, timed) for value in column]


def _text(value: Any, timed: bool = False) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        # Fifteen digits are all that a spreadsheet shows or promises.
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else f"{value:.15g}"
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.isoformat(" ") if timed else date.isoformat(moment)
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return f"{'-' * (value < timedelta())}{hours}{str(rest)[1:]}"
    return value.value if isinstance(value, calamine.CellError) else str(value).upper()
