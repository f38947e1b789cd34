"""A table that people lay out by hand, in a text file or a sheet, where not every row is data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from unsmudge.files.input import fingerprint_of
from unsmudge.files.tables.layout import MOST_TITLE_ROWS, Header, Profile
from unsmudge.files.tables.source import Source
from unsmudge.files.tables.text_file import BYTE_ORDER_MARK

MOST_FOOTER_ROWS = 100
_COMPARED_NAMES = 20


@dataclass
class Survey:
    """What one whole pass over the rows has shown."""

    rows: int = 0
    lines: list[tuple[int, np.ndarray]] = field(default_factory=list)
    """Each chunk's first row, and its lines: the first alone if they are consecutive, so as to take no room."""
    misfits: list[int] = field(default_factory=list)
    asides: list[int] = field(default_factory=list)
    """The lines within the table that are no rows of it, such as a repeated header."""
    unquoted: set[int] = field(default_factory=set)
    """The lines in which a quote is a character like any other."""

    def add(self, lines: np.ndarray) -> None:
        self.lines.append((self.rows, lines[:1].copy() if lines[-1] - lines[0] == len(lines) - 1 else lines))
        self.rows += len(lines)

    def lines_of(self, rows: np.ndarray) -> np.ndarray:
        """For `rows` in order."""
        parts = np.split(rows, np.searchsorted(rows, [start for start, _ in self.lines[1:]]))
        found = [
            lines[part - start] if len(lines) > 1 else lines[0] + part - start
            for (start, lines), part in zip(self.lines, parts, strict=False)
        ]
        return np.concatenate([rows[:0], *found])


class Grid(Source):
    header: Header
    profile: Profile
    _survey: Survey | None = None

    @property
    def survey(self) -> Survey:
        if self._survey is None:
            for _ in self.chunks():
                pass
        assert self._survey is not None, "a whole pass leaves it"
        return self._survey

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """Decisions name rows by their number, which depends on the lines that are counted."""
        measured, odd = self.measure(), sorted({*self.survey.asides, *self.survey.unquoted})
        return fingerprint_of(iter([measured.encode(), repr(odd).encode()])) if odd else measured

    def patched(self, changes: pl.DataFrame) -> Any:
        return super().patched(self._placed(changes))

    def _placed(self, changes: pl.DataFrame) -> pl.DataFrame:
        """The changes with their `line`. None reaches a footer, or a row whose fields can't be placed."""
        changes = changes.filter(pl.col("row") < self.survey.rows, ~pl.col("row").is_in(self.survey.misfits))
        return changes.with_columns(line=self.survey.lines_of(changes["row"].to_numpy()))

    def _are_repeated_headers(self, text: pl.DataFrame) -> np.ndarray:
        """A header recurs with each page or section, whose name may take the place of a few of its own."""
        repeated = pl.repeat(False, pl.len())
        for row in self.header.rows if text.width > 1 and not self.header.is_like_data else ():
            shift = text.width - len(row.cells) if self.details.get("row_names") else 0
            names = {str(at + shift): row.cells[at] for at in row.filled[:_COMPARED_NAMES] if at < text.width}
            same = {
                at: pl.col(at).eq_missing(name) | pl.col(at).eq_missing(BYTE_ORDER_MARK + name)
                for at, name in names.items()
            }
            # Data can equal a row of numbers by chance, so that one must follow the row above it.
            worded = [same[at] for at, name in names.items() if any(map(str.isalpha, name))]
            is_sure = pl.any_horizontal(worded) if worded else repeated.shift(fill_value=False)
            repeated |= is_sure & (2 * pl.sum_horizontal(0, *same.values()) > len(same))
        found = text.select(repeated).to_series().to_numpy().copy()
        if found.any():  # nor are the footnotes and the title above it data
            is_sparse = (
                text.select(pl.sum_horizontal(pl.all().is_not_null()) <= (text.width > 2)).to_series().to_numpy()
            )
            for _ in range(MOST_TITLE_ROWS):
                found[:-1] |= found[1:] & is_sparse[:-1]
        return found

    def _footer_start(self, text: pl.DataFrame, lines: np.ndarray, ragged: Mapping[int, Sequence[str]]) -> int:
        """In the last rows of the file, blank ones included. `ragged` has the cells of those with too few or many."""
        first = max(len(text) - MOST_FOOTER_ROWS, 0)
        rows = [ragged.get(at, cells) for at, cells in enumerate(text[first:].fill_null("").rows(), start=first)]
        start = first + self.profile.footer_start(rows) if text.width > 1 else len(text)
        if start < len(text):
            self.note(f"The lines from {lines[start]} on are read as a footer, and left as they are.")
        return start

    def _finish(self, survey: Survey) -> None:
        if survey.asides:
            self.note(
                f"Repeated headers and comments are left as they are: {len(survey.asides):,}, "
                f"the first on line {min(survey.asides)}."
            )
        self._survey, self.expected_rows = survey, survey.rows
