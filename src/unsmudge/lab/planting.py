"""Damages a table in a way drawn at random, so that a judge can learn from it.

A judge knows only the errors that it has met, so kinds, rates and clustering all vary widely from one draw to the next.
"""

import string
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.infer import infer_columns
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.lab import human_errors
from unsmudge.tables.slips import SLIPS

Spoil = Callable[[str], str | None]
"""From a right text to a wrong one, or to None where the error doesn't suit the text."""
_KEYS = ("1234567890", "qwertyuiop", "asdfghjkl;", "zxcvbnm,./")
_NEXT_TO = {
    key: "".join(row[max(at - 1, 0) : at + 2] for row in _KEYS[max(line - 1, 0) : line + 2]).replace(key, "")
    for line, keys in enumerate(_KEYS)
    for at, key in enumerate(keys)
}


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _numbers(values: pl.Series) -> np.ndarray:
    return values.cast(pl.Float64, strict=False).to_numpy()


def _typos(column: Column, values: pl.Series, rng: np.random.Generator) -> Spoil | None:
    """A typist with habits of their own, who now and then makes the same slip again."""
    if isinstance(column, Quantity) and rng.random() < 0.85:
        return None
    habits, again, more = rng.dirichlet([2, 1.5, 1.5, 1.5, 0.7, 1, 0.3, 0.3]), rng.choice([0, 0, 0.4]), rng.random() / 2
    made: dict[str, str] = {}

    def slip(text: str) -> str:
        at = int(rng.choice([at for at, one in enumerate(text) if one.isalnum()] or [0]))
        old, after = text[at : at + 1], text[at + 1 : at + 2]
        letter = rng.choice(list(string.digits if old.isdigit() and rng.random() < 0.5 else string.ascii_lowercase))
        near = rng.choice(list(_NEXT_TO.get(old.lower(), letter)))
        if old.isupper() and rng.random() < 0.8:
            letter, near = letter.upper(), near.upper()
        stray = rng.choice(list("#@$%&*!?0123456789"))
        ways = [near + after, letter + after, after, old + letter + after, old + old + after, after + old]
        return text[:at] + [*ways, stray + after, old + " " + after][rng.choice(8, p=habits)] + text[at + 2 :]

    def spoil(text: str) -> str:
        if text not in made or rng.random() >= again:
            made[text] = slip(text)
            while rng.random() < more * min(len(text) / 15, 1):
                made[text] = slip(made[text])
        return made[text]

    return spoil


def _other_values(column: Column, values: pl.Series, rng: np.random.Generator) -> Spoil | None:
    """What another row holds: any row, any distinct value, or always one of a few."""
    distinct = values.unique(maintain_order=True).to_list()
    if not 2 <= len(distinct) <= 0.8 * len(values):
        return None
    few = [distinct[at] for at in rng.integers(len(distinct), size=3)]
    pool = [values.to_list(), distinct, few][rng.choice(3, p=[0.45, 0.45, 0.1])]
    return lambda text: pool[rng.integers(len(pool))]


def _wrong_numbers(column: Column, values: pl.Series, rng: np.random.Generator, way: int | None = None) -> Spoil | None:
    """Noise on the column's scale or on the value's own, a slipped point or unit, or a digit too many or too few."""
    own = column.format if isinstance(column, Quantity) and isinstance(column.format, NumberFormat) else None
    numbers = own.read(values) if own else _numbers(values)
    if np.isfinite(numbers).mean() < 0.9:
        return None
    known, form = dict(zip(values, numbers, strict=True)), own or NumberFormat()
    middle, deviation = np.nanmedian(numbers), np.nanstd(numbers.clip(-1e100, 1e100))
    spread, share = _log_uniform(rng, 2, 12) * deviation, _log_uniform(rng, 0.2, 2)
    step = column.step if isinstance(column, Quantity) else 1
    places = None if way is not None else rng.choice([None, None, None, form.decimals + 2, 12])  # type: ignore[arg-type]
    way = way if way is not None else rng.choice(6, p=[0.25, 0.1, 0.25, 0.15, 0.15, 0.1])

    def spoil(text: str) -> str | None:
        true, sign = known[text], rng.choice([-1, 1])
        if way == 5:
            at = rng.integers(len(text))
            return text[:at] + rng.choice(["", text[at] * 2, str(rng.integers(10))]) + text[at + 1 :]
        slip = SLIPS[rng.integers(7 if rng.random() < 0.8 else len(SLIPS))]
        wrong = [
            true + spread * rng.normal(),
            true + spread * rng.laplace() / 2,
            true * (1 + sign * share * rng.uniform(0.3, 1))
            if share < 1
            else true * np.exp(sign * share * rng.uniform(0.4, 1.6)),
            middle + sign * (spread or abs(middle) * share) * rng.uniform(1, 2),
            true * slip.factor + slip.offset,
        ][way]
        if places is None:
            return form.write_one(
                wrong if way == 4 else float(np.round(wrong / step) * step), form.decimals + 2 * (way == 4)
            )
        return form.write_one(wrong, places)

    return spoil


def _human(kind: str, column: Column, values: pl.Series, rng: np.random.Generator) -> Spoil:
    return lambda text: human_errors.KINDS[kind](human_errors.Cell(text, column, text, rng))


KINDS: dict[str, tuple[float, Callable[[Column, pl.Series, np.random.Generator], Spoil | None]]] = {
    "typo": (0.27, _typos),
    "other value": (0.3, _other_values),
    "number": (0.27, _wrong_numbers),
    **{kind: (0.032, partial(_human, kind)) for kind in ("variant", "stray", "format", "placeholder", "blank")},
}
"""Each with how often it is drawn."""


def _tied(text: pl.DataFrame) -> np.ndarray:
    """Which columns determine another, or are determined. Elsewhere nothing could tell another row's value."""
    codes = text.select(pl.all().fill_null("").rank("dense").cast(pl.Int64)).to_numpy().T
    sizes, tied = codes.max(1), np.zeros(text.width, bool)
    for key in np.flatnonzero((sizes > 1) & (sizes <= len(text) / 2)):
        for at in np.flatnonzero((sizes > 1) & (sizes <= sizes[key])):
            if at != key and len(np.unique(codes[key] * (sizes[at] + 1) + codes[at])) <= 1.02 * sizes[key]:
                tied[[key, at]] = True
    return tied


def damage(text: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    columns = infer_columns(text, text.columns, ["text"] * text.width)
    present = [(~column.is_missing(values)).arg_true().to_numpy() for column, values in zip(columns, text, strict=True)]
    cells = [values.to_list() for values in text]
    careless = rng.random(len(text)) < (share := _log_uniform(rng, 0.02, 0.4))
    clustered = rng.random() < 0.25

    def spoil_column(at: int, spoil: Spoil, rate: float, in_careless_rows: bool) -> None:
        chance = np.minimum(rate / share, 0.5) * careless[present[at]] if in_careless_rows else rate
        for row in present[at][rng.random(len(present[at])) < chance].tolist():
            if (wrong := spoil(text[row, at])) is not None:
                cells[at][row] = wrong or None

    def spoilers(make: Callable[..., Spoil | None], usable: np.ndarray) -> list[tuple[int, Spoil]]:
        order = [at for at in rng.permutation(np.flatnonzero(usable)).tolist() if len(present[at]) >= 10]
        return [(at, spoil) for at in order if (spoil := make(columns[at], text[present[at], at], rng))]

    def at_random(column: Column, values: pl.Series, rng: np.random.Generator) -> Spoil | None:
        is_real = isinstance(column, Quantity) and not column.levels
        return _wrong_numbers(column, values, rng, way=rng.choice(2)) if is_real else _other_values(column, values, rng)

    everywhere = np.ones(text.width, bool)
    if rng.random() < 0.15:
        # Whole rows that were recorded badly, with any of their cells off.
        rate, clustered = share * rng.uniform(0.1, 0.35), rng.random() < 0.8
        for at, spoil in spoilers(at_random, everywhere):
            spoil_column(at, spoil, rate if clustered else rate / 3, clustered)
    else:
        chances = np.array([chance for chance, _ in KINDS.values()])
        for kind in rng.choice(list(KINDS), rng.choice([1, 1, 2, 3]), replace=False, p=chances / chances.sum()):
            usable = _tied(text) if kind == "other value" and rng.random() < 0.85 else everywhere
            chosen = spoilers(KINDS[kind][1], usable)[: rng.choice([1, 2, 3, 6, text.width])]
            rate = _log_uniform(rng, 0.002, 0.35) if rng.random() < 0.6 else rng.uniform(0.03, 0.3)
            for at, spoil in chosen:
                spoil_column(at, spoil, min(rate * rng.uniform(0.6, 1.4), 0.35), clustered)
    return pl.DataFrame(dict(zip(text.columns, cells, strict=True)), text.schema)
