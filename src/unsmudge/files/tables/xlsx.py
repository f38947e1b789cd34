"""Excel workbooks. Repairs are made in the sheet's XML, so that all else in the workbook stays as it was.

Saving through openpyxl would drop charts, pictures and the stored results of formulas.
"""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import polars as pl
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import to_excel

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Chunk, ReadOptions, Source, by_row, find_header, text_frame

_ROW = re.compile(r"(<(\w+:|)row\b[^>]*?)(?:/>|>(.*?)</\2row>)", re.S)
_CELL = re.compile(r"<(\w+:|)c\b([^>]*?)(?:/>|>.*?</\1c>)", re.S)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?")


class Workbook(Source):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        with closing(_load(path)) as book:
            sheet = _choose(path, book, options.sheet)
            self.part, self.epoch, title = sheet._worksheet_path, book.epoch, sheet.title
            rows = _rows(sheet)
        self.formulas = _formulas(path, self.part)
        filled = [sum(_text(value, False) is not None for value in row) for row in rows]
        header = find_header(filled[:300]) + 1 if options.header_line is None else options.header_line
        self.lines = np.array([line for line in range(header + 1, len(rows) + 1) if filled[line - 1]], int)
        used = [rows[line - 1] for line in (header, *self.lines) if 0 < line <= len(rows)]
        width = max((at + 1 for row in used for at, value in enumerate(row) if value is not None), default=0)
        columns = [[row[at] if at < len(row) else None for row in used] for at in range(width)]
        names = [
            _text(column.pop(0), False) or "" if header else f"column {at + 1}" for at, column in enumerate(columns)
        ]
        details = {"format": "Excel", "sheet": title, "header_line": header}
        super().__init__(str(path), names, ["text"] * width, details, [path], path.suffix)
        self.types = [_commonest_type(column) for column in columns]
        self.text = text_frame([_texts(column) for column in columns])

    def chunks(self) -> Iterator[Chunk]:
        computed, rows = np.zeros(self.text.shape, bool), {line: row for row, line in enumerate(self.lines.tolist())}
        for line, position in self.formulas:
            if line in rows and position < len(self.names):
                computed[rows[line], position] = True
        for start in range(0, len(self.text), self.rows_a_chunk):
            part = slice(start, start + self.rows_a_chunk)
            yield Chunk(start, self.text[part], self.lines[part], computed[part])

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        by_line = {int(self.lines[row]): texts for row, texts in by_row(changes)}
        with zipfile.ZipFile(self.path) as original, zipfile.ZipFile(path, "w") as output:
            for member in original.infolist():
                content = original.read(member)
                if by_line and member.filename == self.part:
                    content = self._patched_sheet(content.decode(), by_line).encode()
                elif by_line and member.filename == "xl/workbook.xml" and b"fullCalcOnLoad" not in content:
                    # Formulas that use a repaired cell hold stale results until they are calculated again.
                    content = re.sub(rb"<(\w+:|)calcPr\b", rb'\g<0> fullCalcOnLoad="1"', content)
                output.writestr(member, content)

    def _patched_sheet(self, xml: str, by_line: dict[int, dict[int, str | None]]) -> str:
        styles: dict[tuple[int, bool], str] = {}
        for _, _, cells in _sheet_rows(xml):
            for position, cell in cells.items():
                if "v>" in cell[0] and not re.search(r'\bt="[^nd]', cell[2]):
                    styles.setdefault((position, True), _style(cell))
        parts, kept = [], 0
        for line, row, cells in _sheet_rows(xml):
            if line not in by_line:
                continue
            written = {position: cell[0] for position, cell in cells.items()}
            for position, text in by_line[line].items():
                kind, content = self._content(position, text, row[2])
                style = _style(cells[position]) if position in cells else ""
                # A date is a number with a date's format, which a cell that held text or nothing lacks.
                if not kind and text and (not style or self.types[position] in (datetime, time, timedelta)):
                    style = styles.get((position, True), style)
                place = f"{get_column_letter(position + 1)}{line}"
                written[position] = f'<{row[2]}c r="{place}"{style}{kind}>{content}</{row[2]}c>'
            cells_xml = "".join(written[position] for position in sorted(written))
            parts += [xml[kept : row.start()], f"{row[1]}>{cells_xml}</{row[2]}row>"]
            kept = row.end()
        return "".join(parts) + xml[kept:]

    def _content(self, position: int, text: str | None, prefix: str) -> tuple[str, str]:
        """A cell's type attribute and content. Text is an inline string, which is never read as a formula."""
        if not text:
            return "", ""
        kind = self.types[position]
        if kind is bool and text in ("TRUE", "FALSE"):
            return ' t="b"', f"<{prefix}v>{int(text == 'TRUE')}</{prefix}v>"
        if kind in (int, float) and _NUMBER.fullmatch(text):
            return "", f"<{prefix}v>{text}</{prefix}v>"
        if kind in (datetime, time):
            try:
                return "", f"<{prefix}v>{to_excel(kind.fromisoformat(text), self.epoch)!r}</{prefix}v>"  # type: ignore[attr-defined]
            except ValueError:
                pass
        safe = re.sub(r"[\x00-\x08\x0b-\x1f]", lambda match: f"_x{ord(match[0]):04X}_", escape(text))
        return ' t="inlineStr"', f'<{prefix}is><{prefix}t xml:space="preserve">{safe}</{prefix}t></{prefix}is>'


def _load(path: Path) -> Any:
    try:
        return openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError):
        raise UnsmudgeError(f"{path} is damaged, encrypted or not an Excel workbook.") from None


def _choose(path: Path, book: Any, wanted: str | None) -> Any:
    if wanted is None:
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
        return max(shown, key=_likeness_to_a_table)
    for sheet in book.worksheets:
        if sheet.title.casefold() == wanted.casefold():
            return sheet
    raise UnsmudgeError(f"{path} has no sheet {wanted!r}. Its sheets are: {', '.join(book.sheetnames)}.")


def _likeness_to_a_table(sheet: Any) -> tuple[bool, bool]:
    """A cover sheet has something on it, but not several rows of several cells."""
    filled = [sum(value is not None for value in row) for row in sheet.iter_rows(max_row=300, values_only=True)]
    return sum(count > 1 for count in filled) > 1 or sum(filled) > 20, any(filled)


def _rows(sheet: Any) -> list[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    return list(sheet.iter_rows(values_only=True))


def _sheet_rows(xml: str) -> Iterator[tuple[int, re.Match[str], dict[int, re.Match[str]]]]:
    """Each row's line, element, and cells by position. A row or cell that gives no place follows the one before."""
    line = 0
    for row in _ROW.finditer(xml):
        number = re.search(r'\br="(\d+)"', row[1])
        line, position, cells = int(number[1]) if number else line + 1, -1, {}
        for cell in _CELL.finditer(row[3] or ""):
            letters = re.search(r'\br="([A-Z]+)', cell[2])
            position = column_index_from_string(letters[1]) - 1 if letters else position + 1
            cells[position] = cell
        yield line, row, cells


def _formulas(path: Path, part: str) -> list[tuple[int, int]]:
    with zipfile.ZipFile(path) as archive:
        xml = archive.read(part).decode()
    formula = re.compile(r"<(\w+:|)f[ >/]")
    rows = _sheet_rows(xml) if formula.search(xml) else ()
    return [(line, position) for line, _, cells in rows for position, cell in cells.items() if formula.search(cell[0])]


def _style(cell: re.Match[str]) -> str:
    found = re.search(r'\ss="\d+"', cell[2])
    return found[0] if found else ""


def _commonest_type(column: list[Any]) -> type:
    types = Counter(float if type(value) is int else type(value) for value in column if value is not None)
    return types.most_common(1)[0][0] if types else str


def _texts(column: list[Any]) -> list[str | None]:
    timed = any(isinstance(value, datetime) and value.time() != time() for value in column)
    return [_text(value, timed) for value in column]


def _text(value: Any, timed: bool) -> str | None:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # all that a spreadsheet shows or promises
    if isinstance(value, datetime):
        return value.isoformat(" ") if timed else date.isoformat(value)
    return None if value is None or value == "" else str(value)
