"""Where the table stands among the rows of a text file or a sheet: its titles, header and footer."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median, mode

from unsmudge.columns.missing import MARKERS
from unsmudge.errors import UnsmudgeError

ROWS_TO_INSPECT = 300
MOST_TITLE_ROWS = 30
MOST_HEADER_ROWS = 3

_FIGURE = re.compile(r"\s*[-+(]?[$€£¥]?\s?\.?\d[\d.,:/\sTZ+-]*([eE][-+]?\d+)?\s?[%)$€£]?\s*")
_REMARK = re.compile(r"\s*([#*†©(]|--|//|[^\W\d][\w .]{0,30}:(\s|$))")


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]
    """As many as a text file gives it, with "" for an empty one."""
    last_line: int
    merges: Sequence[range] = ()
    """The columns of each merged cell that starts in it."""

    @cached_property
    def filled(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if _is_filled(cell)]


class Profile:
    """What the columns hold, going by the first rows. Against it, a row can be told to be data or something else."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.usual_fill = median([len(row.filled) for row in rows])
        full = [tuple(row.cells) for row in rows if self.is_full(len(row.filled))]
        body = full[min(MOST_HEADER_ROWS, len(full) // 2) :]
        self.usual_length = mode(map(len, body))
        # Each row counts once, so that a header that recurs doesn't pass for common values.
        distinct = list(dict.fromkeys(body))
        self.counts = [
            Counter(cells[at] for cells in distinct if at < len(cells) and _says_something(cells[at]))
            for at in range(max(map(len, body)))
        ]
        self.figures = {at for at, counts in enumerate(self.counts) if _holds_figures(counts)}
        self.categories = {at for at, counts in enumerate(self.counts) if 0 < 3 * len(counts) <= counts.total()}

    def is_full(self, filled: int) -> bool:
        return filled > self.usual_fill / 2

    def is_data(self, cells: Sequence[str]) -> bool:
        """Whether most of what can be checked in it is what the columns hold."""
        if checked := [cell for at, cell in enumerate(cells) if at in self.figures and _says_something(cell)]:
            figures = list(filter(_is_figure, checked))
            return 2 * len(figures) > len(checked) and not _are_periods(figures)
        return 2 * sum(self._is_common(at, cell) for at, cell in enumerate(cells)) > len(cells)

    def is_names(self, cells: Sequence[str]) -> bool:
        """Whether something in it can be checked, and none of that is what the columns hold."""
        telling = self.figures | self.categories
        checked = [(at, cell) for at, cell in enumerate(cells) if at in telling and _says_something(cell)]
        figures = [cell for at, cell in checked if at in self.figures and _is_figure(cell)]
        if figures:
            return _are_periods(figures)
        return bool(checked) and not any(self._is_common(at, cell) for at, cell in checked)

    def is_shifted(self, cells: Sequence[str]) -> bool:
        """Whether a cell of a short row belongs further right, as when a field before it is lacking."""
        shifts = {1, max(self.usual_length - len(cells), 1)}
        said = ((at, cell) for at, cell in enumerate(cells) if _says_something(cell))
        return any(not self._fits(at, cell) and self._fits(at + shift, cell) for at, cell in said for shift in shifts)

    def footer_start(self, rows: Sequence[Sequence[str]]) -> int:
        """Where the remarks begin that end these last `rows` of a file, or else how many rows there are."""
        start = len(rows)
        for index, cells in reversed(list(enumerate(rows))):
            at = next((at for at, cell in enumerate(cells) if cell.strip()), None)
            if at is None:
                continue
            first, counts = cells[at], self.counts[at] if at < len(self.counts) else Counter()
            if counts[first] > 1 or (at in self.figures and _is_figure(first)):
                break
            is_remark = (
                bool(_REMARK.match(first)) and 10 * sum(map(bool, map(_REMARK.match, counts))) <= len(counts) + 9
            )
            is_ragged = len(cells) != self.usual_length
            after_blank = index > 0 and not "".join(rows[index - 1]).strip()
            is_text = is_remark or _is_prose(cells) or (is_ragged and after_blank)
            if (self.is_full(sum(map(_is_filled, cells))) and not is_text) or (
                self.is_data(cells) and not (is_remark or _is_prose(cells))
            ):
                break
            is_sentence = len(first.split()) > 2 + max((len(value.split()) for value in counts), default=0)
            is_alone = is_ragged and len(cells) == 1 and (" " in first or first in ("END", "EOF"))
            if is_remark or is_sentence or after_blank or is_alone:
                start = index
        return start

    def _is_common(self, at: int, cell: str) -> bool:
        return at < len(self.counts) and self.counts[at][cell] >= 3

    def _fits(self, at: int, cell: str) -> bool:
        if at in self.categories and at not in self.figures:
            return self.counts[at][cell] > 1
        return at < len(self.counts) and _is_figure(cell) == (at in self.figures)


@dataclass(frozen=True)
class Header:
    rows: list[Row]
    """Empty for a table without one."""
    names: list[str]
    is_like_data: bool = False

    @property
    def lines(self) -> int | str:
        """As `--header-line` would give them."""
        first, last = (self.rows[0].line, self.rows[-1].line) if self.rows else (0, 0)
        return first if first == last else f"{first}-{last}"

    @property
    def doubts(self) -> list[str]:
        """What to tell someone who didn't say where the header is."""
        if self.is_like_data:
            return [
                f"Line {self.lines} looks like data, but is read as the header. If there is none, give --header-line 0."
            ]
        joined = f"Lines {self.lines} are joined into the columns' names. To read it otherwise, give --header-line."
        return [joined] * (len(self.rows) > 1)


def find_header(label: str, rows: Sequence[Row], given: tuple[int, int] | None) -> tuple[Header, Profile]:
    """Among the first `rows` of a file, which begin at the `given` lines if there are any."""
    rows = [row for row in rows if row.filled]
    if not rows:
        raise UnsmudgeError(f"{label} is empty" + (f" from line {given[0]} on." if given and given[0] > 1 else "."))
    profile = Profile(rows)
    if given == (0, 0):
        return Header([], [f"column {at + 1}" for at in range(profile.usual_length)]), profile
    if given:
        chosen = [row for row in rows if row.line <= given[1]] or rows[:1]
    else:
        chosen = _with_neighbours(rows, _first_row_of_names(rows, profile), profile)
    names = list(chosen[0].cells) if len(chosen) == 1 else _joined(chosen)
    top = chosen[0].cells
    is_usual = not profile.is_names(top) and 10 * sum(row.cells == top for row in rows) > len(rows) + 10
    return Header(chosen, names, is_usual or profile.is_data(top)), profile


def _first_row_of_names(rows: Sequence[Row], profile: Profile) -> int:
    """Titles fill few cells. One that fills many, by its commas, gives way to a row of names below it."""
    full = [at for at, row in enumerate(rows) if profile.is_full(len(row.filled))]
    for passed, at in enumerate(full[1:MOST_TITLE_ROWS], start=1):
        row, titles = rows[at], [rows[before] for before in full[:passed]]
        if _is_comment(row.cells) and not profile.is_names(row.cells[1:]):
            continue
        set_apart = row.line > rows[at - 1].last_line + 1
        are_remarks = [_is_comment(title.cells) or _is_prose(title.cells) for title in titles]
        are_odd = [
            len(title.cells) != len(row.cells)
            or (_is_comment(title.cells) and _is_prose(title.cells))
            or (set_apart and len(title.filled) < len(row.filled))
            for title in titles
        ]
        has_the_length = len(row.cells) == profile.usual_length and not _is_comment(row.cells)
        if has_the_length and all(map(max, are_remarks, are_odd)) and profile.is_names(row.cells):
            return at
        if has_the_length and all(map(min, are_remarks, are_odd)) and not profile.is_data(row.cells):
            return at
    # A header can leave most columns unnamed, as that of an index and one column does.
    first, above = rows[full[0]], rows[max(full[0] - 1, 0)]
    stands_on_data = above.last_line + 1 == first.line and profile.is_data(first.cells)
    return full[0] - (stands_on_data and len(above.cells) == len(first.cells) and above.filled != [0])


def _with_neighbours(rows: Sequence[Row], at: int, profile: Profile) -> list[Row]:
    """The row of names `at`, with those below that complete it and those above that group its columns."""
    header = [rows[at]]
    for row in rows[at + 1 : at + MOST_HEADER_ROWS]:
        if row.line != header[-1].last_line + 1 or not _completes(row, header[-1], profile):
            break
        header.append(row)
    for row in reversed(rows[max(at + len(header) - MOST_HEADER_ROWS, 0) : at]):
        if row.last_line + 1 != header[0].line or not _groups(row, header[0]):
            break
        header.insert(0, row)
    return header


def _completes(row: Row, above: Row, profile: Profile) -> bool:
    """Whether it holds the names under the groups `above`, or the units under the names."""
    if (
        row.cells == above.cells
        or row.filled == [0]
        or len(row.cells) > len(above.cells)
        or not profile.is_names(row.cells)
    ):
        return False
    over_figures = [row.cells[at] for at in row.filled if at in profile.figures and _says_something(row.cells[at])]
    if above.merges or not over_figures:
        return bool(above.merges)
    told_apart = {above.cells[at] for at in row.filled if at} - {""}
    is_lacking = len(told_apart) < sum(at > 0 for at in row.filled)
    if any(map(_is_figure, over_figures)):
        return is_lacking
    return is_lacking or {*row.filled} <= profile.figures or len({*over_figures}) >= max(len(profile.figures), 2)


def _groups(row: Row, below: Row) -> bool:
    """Whether its few labels stand over groups of the columns `below`, as a title doesn't."""
    labels, columns = row.filled, below.filled
    if labels[-1] > columns[-1] or any(_REMARK.match(row.cells[at]) for at in labels) or _is_prose(row.cells):
        return False
    if len(labels) == 1 and labels[0] <= columns[0]:
        return False
    repeats = len({below.cells[at] for at in columns}) < len(columns)
    spans = [end - start for start, end in pairwise([*labels, columns[-1] + 1])]
    return any(len(merge) > 1 for merge in row.merges) or repeats or (len(labels) > 1 and min(spans) > 1)


def _joined(rows: Sequence[Row]) -> list[str]:
    """A label stands over the columns of its merged cell or, where none is merged, over all up to the next label."""
    width, merged = max(len(row.cells) for row in rows), any(row.merges for row in rows)
    cells = [[cell.strip() for cell in row.cells] + [""] * (width - len(row.cells)) for row in rows]
    starts: set[int] = set()
    for level, row in enumerate(rows):
        starts |= {*row.filled}
        spread = [at for merge in row.merges for at in merge[1:] if at < width]
        if not merged:
            spread = [at for at in range(1, width) if at not in starts and any(one[at] for one in cells[level + 1 :])]
        for at in spread:
            cells[level][at] = cells[level][at - 1]
    return [" ".join(dict.fromkeys(filter(None, labels))) for labels in zip(*cells, strict=True)]


def _is_filled(cell: str) -> bool:
    """pandas makes up a name for an empty cell of the first line."""
    return bool(cell.strip()) and not (cell.startswith("Unnamed: ") and cell[9:].isdigit())


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def _says_something(cell: str) -> bool:
    return cell.strip().lower() not in MARKERS


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#")


def _is_prose(cells: Sequence[str]) -> bool:
    """A sentence falls into fields at its commas, after each of which it has a space."""
    rest = [cell for cell in cells[1:] if cell]
    return bool(rest) and all(cell.startswith(" ") for cell in rest) and not cells[0].startswith(" ")


def _are_periods(figures: Sequence[str]) -> bool:
    """Years or dates in order, or a count from 0 or 1, name the columns of a wide table."""
    dated = all(re.match(r"\s*(19|20)\d\d($|[-/])", figure) for figure in figures)
    in_order = sorted({*figures}) in (list(figures), list(figures)[::-1])
    counted = any(list(figures) == [str(first + at) for at in range(len(figures))] for first in (0, 1))
    return (len(figures) > 1 and dated and in_order) or (len(figures) > 2 and counted)


def _holds_figures(counts: Counter[str]) -> bool:
    """Most of its cells do, or most of its values: the words may be one name, from a header that recurs."""
    figures = [count for value, count in counts.items() if _is_figure(value)]
    return bool(figures) and (sum(figures) >= 0.7 * counts.total() or len(figures) >= 0.8 * len(counts))
