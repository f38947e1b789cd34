"""Holds what a person types against how its column writes numbers and dates."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from unsmudge.columns.encoding import restore_column
from unsmudge.columns.number_format import NumberFormat, take_apart
from unsmudge.columns.quantity import Quantity
from unsmudge.runs.folder import MODEL_FILE, stored_model
from unsmudge.runs.origin import Origin
from unsmudge.tables.options import positions_of


class ColumnFormats:
    """Those of the run in `folder`, which has that `origin` and those columns."""

    def __init__(self, folder: Path, origin: Origin, names: Sequence[str]) -> None:
        self._folder, self._renamed, self._names = folder, origin.options.get("rename", {}), names

    def written(self, name: str, text: str) -> str | None:
        """`text` as the column would write it; or None if it is no value of that kind, or can be read two ways."""
        column, typed = self._columns.get(name), pl.Series([text])
        if (
            column is None
            or column.is_missing(typed)[0]
            or text in column.codes
            or np.isfinite(column.format.read(typed)[0])
        ):
            return text
        return _number(text, column.format) if isinstance(column.format, NumberFormat) else _moment(text, column)

    def doubt(self, name: str, text: str) -> str:
        column = self._columns[name]
        kind = "numbers" if isinstance(column.format, NumberFormat) else "dates or times"
        return f"{name} holds {kind} like {column.describe()['format']}, and “{text[:60]}” is not written like those."

    def notes_on(self, edited: Sequence[pl.DataFrame]) -> list[str]:
        """A warning for each column that gets texts unlike its values."""
        notes = []
        for cells in edited:
            for (name,), part in cells.drop_nulls("text").partition_by("column", as_dict=True).items():
                texts = part.unique("text", keep="first", maintain_order=True).select("row", "text").iter_rows()
                if odd := next(((row, text) for row, text in texts if self.written(name, text) != text), None):
                    notes.append(f"Check row {odd[0]}, which is written as you typed it: {self.doubt(name, odd[1])}")
        return notes

    @cached_property
    def _columns(self) -> dict[str, Quantity]:
        states = stored_model(self._folder)[1]["columns"] if (self._folder / MODEL_FILE).is_file() else ()
        return {
            self._names[position]: column
            for column in map(restore_column, states)
            if isinstance(column, Quantity)
            for position in positions_of(self._renamed.get(column.name, column.name), self._names)
        }


def _number(text: str, form: NumberFormat) -> str | None:
    typed = next(take_apart(pl.Series([text.strip()])))
    if (
        not typed
        or typed.before.strip() not in ("", form.prefix.strip())
        or typed.after.strip() not in ("", form.suffix.strip())
    ):
        return None
    # 1.250 has two readings. It is plain only where the mark is the column's own.
    if (
        len(set(typed.values.values())) > 1
        and form.decimal not in text
        and not (form.grouping and form.grouping in text)
    ):
        return None
    mark = form.decimal if form.decimal in typed.values else next(iter(typed.values))
    # Beyond 15 digits, writing a number anew would round it.
    return form.write_one(typed.values[mark], typed.decimals[mark]) if sum(map(str.isdigit, text)) <= 15 else None


def _moment(text: str, column: Quantity) -> str | None:
    """Only the ISO form says for certain which is the day."""
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text.strip())).tzinfo is None:
            seconds = np.array([moment.replace(tzinfo=UTC).timestamp()])
            if (column.format.read(written := column.write(seconds)) == seconds).all():
                return written[0]
    return None
