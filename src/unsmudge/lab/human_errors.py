"""Plants the errors that people make in a table of text."""

import re
import string
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.infer import infer_columns
from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.errors import UnsmudgeError


class Cell(NamedTuple):
    text: str
    column: Column
    other: str
    """The same column's value in another row."""
    rng: np.random.Generator

    @property
    def is_name(self) -> bool:
        return self.column.kind in ("category", "boolean", "constant") and sum(map(str.isalpha, self.text)) >= 2

    def value(self, form: type) -> float | None:
        """The cell's value, if its column has that type of format."""
        if not (isinstance(self.column, Quantity) and isinstance(self.column.format, form)):
            return None
        value = float(self.column.read(pl.Series([self.text]))[0])
        return None if np.isnan(value) else value

    def pick(self, options: Sequence[str]) -> str:
        return options[int(self.rng.integers(len(options)))]


def typo(cell: Cell) -> str | None:
    if not cell.is_name or len(cell.text) < 4:
        return None
    text, letter = cell.text, cell.pick(string.ascii_lowercase)
    at = int(cell.rng.choice([at for at, character in enumerate(text) if character.isalpha()]))
    swapped = text[at + 1 : at + 2] + text[at]
    return text[:at] + cell.pick(
        [letter + text[at + 1 :], text[at + 1 :], text[at] + text[at:], swapped + text[at + 2 :]]
    )


def variant(cell: Cell) -> str | None:
    text = cell.text
    return (
        cell.pick([text.upper(), text.lower(), text + " ", " " + text, text.replace(" ", "  ")])
        if cell.is_name
        else None
    )


def stray(cell: Cell) -> str | None:
    if cell.is_name:
        return cell.text + cell.pick(".*,")
    return None if cell.value(NumberFormat) is None else cell.pick([f"{cell.text}*", f"'{cell.text}", f"{cell.text} "])


def other_format(cell: Cell) -> str | None:
    if (moment := cell.value(MomentFormat)) is not None:
        own = cell.column.format  # type: ignore[attr-defined]
        dates = [cell.pick(["%d %b %Y", "%B %-d, %Y", "%Y/%m/%d", "%Y-%m-%d"])] * own.has_date
        times = [cell.pick(["%I:%M:%S %p", "%H:%M:%S"])] * own.has_time
        return MomentFormat(" ".join(dates + times)).write(np.array([moment]))[0]
    if (number := cell.value(NumberFormat)) is not None:
        plain = repr(number).removesuffix(".0")
        return cell.pick([plain, plain.replace(".", ",") if "." in plain else f"{number:,.0f}"])
    if cell.column.kind in ("code", "identifier") and re.search(r"\w[-. )]+\w", cell.text):
        return re.sub(r"\W+", cell.pick(["", ".", " "]), cell.text).strip(" .")
    return None


def placeholder(cell: Cell) -> str | None:
    if cell.value(MomentFormat) is not None:
        return cell.pick(["N/A", "1900-01-01"])
    return cell.pick(["N/A", "-999", "?"] if isinstance(cell.column, Quantity) else ["N/A", "?", "-"])


def slip(cell: Cell) -> str | None:
    number = cell.value(NumberFormat)
    if not number or not isinstance(cell.column, Quantity) or cell.column.levels:
        return None
    assert isinstance(cell.column.format, NumberFormat)
    factor = float(cell.rng.choice([10, 100, 1000, 0.1, 0.01, -1]))
    return cell.column.format.write_one(number * factor, cell.column.format.decimals + 2 * (0 < factor < 1))


def other_row(cell: Cell) -> str | None:
    return None if cell.column.kind in ("identifier", "text") else cell.other


def blank(cell: Cell) -> str | None:
    return ""


KINDS: dict[str, Callable[[Cell], str | None]] = {
    "typo": typo,
    "variant": variant,
    "stray": stray,
    "format": other_format,
    "placeholder": placeholder,
    "slip": slip,
    "other-row": other_row,
    "blank": blank,
}


def plant(
    text: pl.DataFrame, share: float, kinds: Sequence[str] = tuple(KINDS), seed: int = 0, keep: Sequence[str] = ()
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give about `share` of the cells, outside the columns to `keep`, an error of a kind that suits them.

    Returns the dirty table, and the `row`, `column` and `kind` of each error.
    """
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise UnsmudgeError(f"There is no kind of error {unknown[0]!r}. The kinds are: {', '.join(KINDS)}.")
    rng, dirty, planted = np.random.default_rng(seed), [], []
    for column, values in zip(infer_columns(text, text.columns, ["text"] * text.width), text, strict=True):
        texts, present = values.to_list(), (~column.is_missing(values)).arg_true().to_numpy()
        for row in present[rng.random(len(present)) < share].tolist() if column.name not in keep else ():
            cell = Cell(texts[row], column, values[int(rng.choice(present))], rng)
            tries = ((kind, KINDS[kind](cell)) for kind in rng.permutation(list(kinds)).tolist())
            for kind, wrong in tries:
                if wrong is not None and wrong != cell.text:
                    texts[row] = wrong or None
                    planted.append((row, column.name, kind))
                    break
        dirty.append(pl.Series(column.name, texts, pl.String))
    return pl.DataFrame(dirty), pl.DataFrame(
        planted, {"row": pl.Int64, "column": pl.String, "kind": pl.String}, orient="row"
    )
