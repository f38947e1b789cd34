"""How a new table has moved on from the one that a saved model learned from. That is a note, and no finding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np
import polars as pl

from unsmudge.columns.infer import tally
from unsmudge.columns.moment_format import DAY
from unsmudge.columns.quantity import Quantity, measure, tally_of
from unsmudge.schema import PAIRS, Schema, each
from unsmudge.tables.outlook import AHEAD, SERIAL, Outlook, Serial
from unsmudge.tables.rows import Rows
from unsmudge.tables.rules import scale_of
from unsmudge.tables.vocabulary import Vocabulary

FEW = 10
"""Fewer cells are no shift, unless they only run on as dates and serial numbers do."""
SOME, MUCH = 0.04, 0.3
"""The shares of a column that make a shift: of values next to the old ones, and of any that lie to one side."""
COMMON = 0.02
"""A new name that fills this share of its column has come to stay."""
REACH = 1.5
"""How much farther than the usual extremes a value may lie from the middle of a column that has shifted."""
HORIZON = 5 * 365 * DAY


@dataclass(frozen=True)
class Shift:
    """In one column, the cells about which the model has nothing to say."""

    position: int
    whole: bool
    """Whether that is all of them, or only those outside the range that it knows."""
    least: float = -np.inf
    most: float = np.inf
    """Values beyond these stand apart in the new table too."""
    how: str = "its values fit the rest of their rows otherwise than they did"
    expected: bool = False
    """Whether the column only runs on, as dates do."""

    def covers(self, column: Quantity, values: np.ndarray) -> np.ndarray:
        return self.whole | (values < column.low) | (values > column.high)


@dataclass(frozen=True)
class Drift:
    """By the model's own positions."""

    shifts: list[Shift] = field(default_factory=list)
    open: list[int] = field(default_factory=list)
    """The columns in which new names are to be expected."""
    arrivals: dict[int, list[str]] = field(default_factory=dict)
    """The names that the model never or seldom saw, and that are now common."""
    changed: list[int] = field(default_factory=list)
    """The columns of names, much of which the model would doubt."""

    serials: list[Serial] = field(default_factory=list)

    @classmethod
    def between(cls, vocabularies: Sequence[Vocabulary], outlook: Outlook, text: Sequence[pl.Series]) -> Self:
        """From each column's values alone. `text` is a sample of the new table."""
        drift = cls(open=[*outlook.open], serials=outlook.serials)
        for at, (vocabulary, cells) in enumerate(zip(vocabularies, text, strict=True)):
            if isinstance(column := vocabulary.column, Quantity):
                drift.shifts.extend(_shift(at, column, cells, at in outlook.rising))
            if isinstance(column, Quantity) or len(cells) < FEW / 2:
                continue
            new = new_values(vocabulary, cells)
            if len(common := new.filter(pl.col("count") >= max(COMMON * len(cells), FEW / 2))):
                drift.arrivals[at] = common["text"].to_list()
            if vocabulary.closed and new["count"].sum() >= max(MUCH * len(cells), FEW) and at not in drift.open:
                drift.open.append(at)
        return drift

    def moved(self, rows: Rows) -> np.ndarray:
        """The cells that have moved on from all that the model knows."""
        moved = np.zeros(rows.shape, bool)
        moved[:, self.changed] = True
        for serial in self.serials:
            moved[:, serial.position] |= serial.ahead(rows.text[serial.position])
        for at, names in self.arrivals.items():
            moved[:, at] |= rows.text[at].is_in(names).fill_null(False).to_numpy()
        for shift in self.shifts:
            column = cast(Quantity, rows.columns[shift.position])
            moved[:, shift.position] = shift.covers(column, rows.values(shift.position))
        return moved

    def with_risen_names(
        self, vocabularies: Sequence[Vocabulary], text: Sequence[pl.Series], found: pl.DataFrame, usual: np.ndarray
    ) -> Self:
        """With the names that the model now doubts again and again, beyond its `usual` share. Errors seldom agree."""
        arrivals, value = dict(self.arrivals), pl.col("text")
        # Codes lie a letter apart by right. A word that is misspelt again and again is still misspelt.
        is_code = (pl.col("cause") == "typo") & value.str.contains(r"\d|^.{1,3}$")
        for (at,), cells in found.partition_by("position", as_dict=True).items():
            if isinstance((vocabulary := vocabularies[at]).column, Quantity) or not vocabulary.counts:
                continue
            cells = cells.with_columns(text=text[at].gather(cells["row"]))
            doubted = tally(cells.filter(pl.col("cause").is_in(["unlikely", "dependency"]) | is_code)["text"])
            names = doubted.join(tally(text[at]), "text", suffix="_now", maintain_order="left")
            then = vocabulary.count_each(names["text"]) * len(text[at]) / vocabulary.cells
            count, now = names["count"], names["count_now"]
            is_new = (now > 2 * then + 2) | (count > 2 * usual[at] * len(text[at]) + FEW / 2)
            risen = names.filter((count >= 3) & (count >= MUCH * now) & is_new)
            arrivals |= {at: [*arrivals.get(at, ()), *risen["text"]]} if len(risen) else {}
        return replace(self, arrivals=arrivals)

    def widened(self, vocabularies: Sequence[Vocabulary], text: Sequence[pl.Series], positions: Sequence[int]) -> Self:
        """With the whole of the columns at `positions` taken to have shifted."""
        shifts, changed = {shift.position: shift for shift in self.shifts}, [*self.changed]
        for at in positions:
            if not isinstance(column := vocabularies[at].column, Quantity):
                changed.append(at)
            elif len(values := _present(column.read(text[at]))):
                shifts[at] = replace(shifts.get(at) or Shift(at, True, *_bounds(column, values)), whole=True)
        return replace(self, shifts=[*shifts.values()], changed=changed)


def new_values(vocabulary: Vocabulary, cells: pl.Series) -> pl.DataFrame:
    """The `text` and `count` of the names that the model never saw, if it keeps a list of them."""
    texts = cells.unique() if vocabulary.counts else cells.clear()
    new = (vocabulary.count_each(texts).to_numpy() == 0) & ~vocabulary.column.is_missing(texts).to_numpy()
    return tally(cells.filter(cells.is_in(texts.filter(new).implode()))) if new.any() else vocabulary.table.clear()


def _present(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)].clip(-1e300, 1e300)


def _shift(at: int, column: Quantity, cells: pl.Series, rises: bool) -> Iterator[Shift]:
    is_date = "date" in (scale_of(column) or "")
    if (len(cells) < FEW and not (is_date or rises)) or not len(values := _present(column.read(cells))):
        return
    width = column.high - column.low + column.step
    above, below = values > column.high, values < column.low
    near = (values <= column.high + width) & (values >= column.low - width)
    runs_on = (is_date or rises) and above.sum() > below.sum()
    if runs_on and len(values) < FEW:
        if above.mean() > 0.5:
            most = column.high + (max(width, HORIZON) if is_date else AHEAD * width)
            yield Shift(at, False, column.least, most, "it runs on", True)
        return
    much = max(above.sum(), below.sum()) >= max(MUCH * len(values), FEW / 2 if runs_on else FEW)
    if much or max((above & near).sum(), (below & near).sum()) >= max(SOME * len(values), FEW):
        now, then = (
            " to ".join(column.write(np.array(ends)).unique(maintain_order=True))
            for ends in (np.quantile(values, [0.05, 0.95], method="nearest"), [column.low, column.high])
        )
        how = f"most of it is now {now}, where the model saw {then}"
        yield Shift(at, bool(much), *_bounds(column, values), how, bool(runs_on))


def _bounds(column: Quantity, values: np.ndarray) -> tuple[float, float]:
    """Beyond a wide gap or, where the column had no long tail, far beyond the bulk of the new `values`."""
    is_number = scale_of(column) == "number"
    now = replace(column, **measure(*tally_of(values, np.ones(len(values))), column.step, is_number))  # type: ignore[arg-type]
    old = np.array([column.middle - column.low, column.high - column.middle])
    new = np.abs(np.quantile(values, [0.1, 0.9]) - now.middle)
    reach = REACH * np.maximum(old, (2 * REACH if is_number else REACH) * new) + 2 * column.step
    outside = np.array([(values < now.middle - reach[0]).mean(), (values > now.middle + reach[1]).mean()])
    reach[(old > 3 * old[::-1]) | (outside > SOME)] = np.inf
    most = np.inf if now.in_long_tail(values.max(keepdims=True))[0] else now.most
    return float(max(now.least, now.middle - reach[0])), float(min(most, now.middle + reach[1]))


DRIFT = Schema(
    Drift,
    "shifts open arrivals changed serials",
    shifts=each(Schema(Shift, "position whole least most how expected")),
    arrivals=PAIRS,
    serials=each(SERIAL),
)
