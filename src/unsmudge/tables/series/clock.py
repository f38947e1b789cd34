"""Reads the column that puts a series in order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.infer import infer_columns
from unsmudge.columns.labels import Labels
from unsmudge.columns.moment_format import DAY, MomentFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source, text_frame
from unsmudge.tables.options import TableOptions

_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%Y %b", "%b %Y", "%b-%Y", "%B %Y")
"""A column of months is not one of dates, since they have no day."""
_UNITS = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}


@dataclass(frozen=True)
class Clock:
    column: Column
    months: str | None = None

    @classmethod
    def in_table(cls, source: Source, options: TableOptions, column: Column | None = None) -> Self:
        """Going by the first chunk, and by the `column` if a model has it."""
        at = options.find(options.time, source.names)[0]
        text = next((chunk.text[:, [at]] for chunk in source.chunks()), text_frame([[]]))
        name = str(source.names[at])
        kinds = [kind for other, kind in options.kinds.items() if at in options.look_for(other, source.names)]
        wanted = {name: kinds[-1]} if kinds else {}
        if not isinstance(column, Quantity) and len(text):
            column = infer_columns(text, [name], [source.storage[at]], wanted, options.missing, options.hints)[0]
        return cls._reading(column or Labels(name=name, kind="empty"), text.to_series())

    @classmethod
    def _reading(cls, column: Column, text: pl.Series) -> Self:
        present = text.filter(~column.is_missing(text))
        for clock in (cls(column, months) for months in (None, *_MONTHS)):
            if np.isnan(clock.read(present)).sum() <= len(present) / 2:
                return clock
        advice = column.notes[0] if column.notes else "Name a column of dates, times or numbers."
        raise UnsmudgeError(f"--time needs an order, but {column.name!r} has values like {present[0]!r}. {advice}")

    @property
    def on_a_calendar(self) -> bool:
        return bool(self.months) or isinstance(getattr(self.column, "format", None), MomentFormat)

    def read(self, text: pl.Series) -> np.ndarray:
        """In seconds, or as the numbers that they are. NaN where a cell is neither."""
        if self.months:
            days = ("1 " + text).str.to_date(f"%d {self.months}", strict=False).cast(pl.Float64)
            return days.to_numpy() * DAY
        if not isinstance(self.column, Quantity):
            numbers = text.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
            return np.where(np.isfinite(numbers), numbers, np.nan)
        if not getattr(self.column.format, "zone", ""):
            return self.column.read(text)
        # When the clocks go back, only the offset tells two readings apart.
        sign, hours, minutes = text.str.extract_groups(r":.*([-+])(\d\d):?(\d\d)?$").struct.unnest()
        offset = 3600 * (sign + hours).cast(pl.Float64) + 60 * (sign + minutes).cast(pl.Float64).fill_null(0)
        return self.column.read(text) - offset.fill_null(0).to_numpy()

    def in_words(self, span: float) -> str:
        if not self.on_a_calendar:
            return f"{span:.6g}"
        unit = next((unit for unit, seconds in _UNITS.items() if span >= 2 * seconds or span == seconds), "second")
        count = float(round(span / _UNITS[unit], 1) if span >= 1 else span)
        return f"{count:,.6g} {unit}{'s' * (count != 1)}"
