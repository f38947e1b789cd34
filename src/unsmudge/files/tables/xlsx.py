"""The XML of an Excel workbook. Repairs are made in it, so that all else in the workbook stays as it was.

Saving through a library would drop charts, pictures and the stored results of formulas.
"""

import io
import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

Area = tuple[range, range]
"""Lines, counted from 1, and positions, counted from 0."""
Changes = Mapping[int, Mapping[int, str | None]]
"""New texts by line and position."""

WIDEST_GAP = 10
"""Beyond this many empty columns, a few cells are strays and no part of the table."""

_ROW = re.compile(r"(<(\w+:|)row\b[^>]*?)(?:/>|>(.*?)</\2row>)", re.S)
_CELL = re.compile(r"<(\w+:|)c\b([^>]*?)(?:/>|>.*?</\1c>)", re.S)
_FAR_CELL = re.compile(r'<(\w+:|)c r="([A-Z]{2,3})\d+"[^>]*(?<!/)>.*?</\1c>', re.S)
_FORMULA = re.compile(r"<(?:\w+:|)f(?=[ >/])([^>]*)")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?")
_CLOCK = re.compile(r"(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


class Package:
    """The parts of an xlsx file."""

    def __init__(self, file: Path | IO[bytes]) -> None:
        self.file = file
        with zipfile.ZipFile(file) as archive:
            self.main = next(part for part in _related(archive, "").values() if re.search(r"workbook\d*\.xml$", part))
            parts, book = _related(archive, self.main), ElementTree.fromstring(archive.read(self.main))
        self.sheets = {
            sheet.attrib["name"]: parts.get(value, "")
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.attrib.items()
            if key.endswith("}id")
        }
        is_mac = any(found.get("date1904") in ("1", "true") for found in book.iterfind("{*}workbookPr"))
        self.epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH

    def xml(self, sheet: str) -> str:
        with zipfile.ZipFile(self.file) as archive:
            return archive.read(self.sheets[sheet]).decode()

    def without_strays(self, sheet: str, least_width: int) -> Path | IO[bytes]:
        """A reader makes room for every cell up to the last, so one in a far column would cost it gigabytes."""
        xml = self.xml(sheet)
        if not re.search(r' r="[A-Z]{2}', xml):
            return self.file
        counts = Counter(column_index_from_string(cell[2]) - 1 for cell in _FAR_CELL.finditer(xml))
        width = max(table_width(dict.fromkeys(range(26), xml.count("row>") // 2) | counts), least_width)
        if width > max(counts, default=0):
            return self.file
        near = _FAR_CELL.sub(lambda cell: cell[0] * (column_index_from_string(cell[2]) <= width), xml)
        self._copy(copy := io.BytesIO(), {self.sheets[sheet]: near})
        return copy

    def formulas(self, sheet: str) -> tuple[list[Area], list[Area]]:
        """The cells that hold a formula, and the areas that array formulas fill."""
        xml, cells, arrays = self.xml(sheet), [], []
        for line, _, row in _sheet_rows(xml) if _FORMULA.search(xml) else ():
            for position, cell in row.items():
                if formula := _FORMULA.search(cell[0]):
                    cells.append((range(line, line + 1), range(position, position + 1)))
                    filled = re.search(r'\bref="([^"]+)', formula[1])
                    if filled and re.search(r'\bt="(array|dataTable)', formula[1]):
                        arrays.append(area(filled[1]))
        return cells, arrays

    def write(self, path: Path, sheet: str, changes: Changes, types: Sequence[type]) -> None:
        """`types` says what each column mostly holds, which a new value becomes if it can."""
        parts = {}
        if changes:
            with zipfile.ZipFile(self.file) as archive:
                parts[self.main] = _recalculating(archive.read(self.main).decode())
            parts[self.sheets[sheet]] = self._patched_sheet(self.xml(sheet), changes, types)
        self._copy(path, parts)

    def _copy(self, target: Path | IO[bytes], new_parts: Mapping[str, str]) -> None:
        with zipfile.ZipFile(self.file) as original, zipfile.ZipFile(target, "w") as output:
            for member in original.infolist():
                output.writestr(member, new_parts.get(member.filename) or original.read(member))

    def _patched_sheet(self, xml: str, changes: Changes, types: Sequence[type]) -> str:
        styles: dict[tuple[int, bool], str] = {}
        for _, _, cells in _sheet_rows(xml):
            for position, cell in cells.items():
                if "v>" in cell[0] and not re.search(r'\bt="[^nd]', cell[2]):
                    styles.setdefault((position, True), _style(cell))
        parts, kept = [], 0
        for line, row, cells in _sheet_rows(xml):
            if line not in changes:
                continue
            written = {position: cell[0] for position, cell in cells.items()}
            for position, text in changes[line].items():
                kind, content = self._content(types[position], text, row[2])
                style = _style(cells[position]) if position in cells else ""
                # A date is a number with a date's format, which a cell that held text or nothing lacks.
                if not kind and text and (not style or types[position] in (datetime, time, timedelta)):
                    style = styles.get((position, True), style)
                place = f"{get_column_letter(position + 1)}{line}"
                written[position] = f'<{row[2]}c r="{place}"{style}{kind}>{content}</{row[2]}c>'
            cells_xml = "".join(written[position] for position in sorted(written))
            parts += [xml[kept : row.start()], f"{row[1]}>{cells_xml}</{row[2]}row>"]
            kept = row.end()
        return "".join(parts) + xml[kept:]

    def _content(self, kind: type, text: str | None, prefix: str) -> tuple[str, str]:
        """A cell's type attribute and content. Text is an inline string, which is never read as a formula."""
        if not text:
            return "", ""
        if kind is bool and text in ("TRUE", "FALSE"):
            return ' t="b"', f"<{prefix}v>{int(text == 'TRUE')}</{prefix}v>"
        if (number := self._number(kind, text)) is not None:
            return "", f"<{prefix}v>{number}</{prefix}v>"
        return (
            ' t="inlineStr"',
            f'<{prefix}is><{prefix}t xml:space="preserve">{escape(coded(text))}</{prefix}t></{prefix}is>',
        )

    def _number(self, kind: type, text: str) -> Any:
        """What a sheet stores for a number, a date, a time or a duration."""
        if kind in (time, timedelta) and (clock := _CLOCK.fullmatch(text)):
            seconds = int(clock[2]) * 3_600 + int(clock[3]) * 60 + float(clock[4] or 0)
            return (-seconds if clock[1] else seconds) / 86_400
        if kind is datetime:
            try:
                return to_excel(datetime.fromisoformat(text), self.epoch)
            except (ValueError, TypeError):
                return None
        return text if kind is float and _NUMBER.fullmatch(text) else None


def area(cells: str) -> Area:
    """From a reference such as A3:W20, A:W or 3:20."""
    left, top, right, bottom = range_boundaries(cells.upper())
    return range(top or 1, (bottom or 1 << 20) + 1), range((left or 1) - 1, right or 1 << 14)


def table_width(counts: Mapping[int, int]) -> int:
    """How many columns belong to the table, given how many cells are filled at each position."""
    width, beyond, few = 0, sum(counts.values()), max(max(counts.values(), default=0) / 20, 3)
    for position in sorted(at for at, count in counts.items() if count):
        if width and position >= width + WIDEST_GAP and beyond <= few:
            break
        width, beyond = position + 1, beyond - counts[position]
    return width


def coded(text: str) -> str:
    """A sheet writes a control character as _x000D_, and guards text that happens to look like that."""
    special = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
    return re.sub(special, lambda match: f"_x{ord(match[0]):04X}_", text)


def _related(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts that `part` refers to, by their ids."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        link.attrib["Id"]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in links
    }


def _recalculating(xml: str) -> str:
    """Formulas that use a repaired cell hold stale results until the workbook asks for them to be calculated again."""
    if re.search(r'fullCalcOnLoad="(1|true)"', xml):
        return xml
    xml, found = re.subn(r"<(\w+:|)calcPr\b", r'\g<0> fullCalcOnLoad="1"', re.sub(r'\sfullCalcOnLoad="\w*"', "", xml))
    if found:
        return xml
    # The schema fixes the order of elements, and this one follows these.
    before = "sheets|functionGroups|externalReferences|definedNames"
    *_, last = re.finditer(rf"</(\w+:|)(?:{before})>|<(\w+:|)(?:{before})\b[^>]*/>", xml)
    return f'{xml[: last.end()]}<{last[1] or last[2] or ""}calcPr fullCalcOnLoad="1"/>{xml[last.end() :]}'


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


def _style(cell: re.Match[str]) -> str:
    found = re.search(r'\ss="\d+"', cell[2])
    return found[0] if found else ""
