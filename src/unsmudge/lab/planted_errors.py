"""The kinds of error that the judge learns to find. Each is drawn anew for a column, with habits of its own."""

import string
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.moment_format import DAY, MomentFormat
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity, numbers_in
from unsmudge.lab import human_errors
from unsmudge.tables.slips import SLIPS

Spoil = Callable[[int], str | None]
"""From a cell's place among a column's texts to a wrong text, or to None where the error doesn't suit it."""
_KEYS = ("1234567890", "qwertyuiop", "asdfghjkl;", "zxcvbnm,./")
_NEXT_TO = {
    key: "".join(row[max(at - 1, 0) : at + 2] for row in _KEYS[max(line - 1, 0) : line + 2]).replace(key, "")
    for line, keys in enumerate(_KEYS)
    for at, key in enumerate(keys)
}
_REMARKS = ("tbd", "see note", "pending", "x", "approx. {}", "{} (est.)", "{}?", "ca {}", "#REF!", "{} / {}", "error")


class Target(NamedTuple):
    """A column to damage."""

    column: Column
    texts: list[str]
    """Those that aren't missing."""
    groups: np.ndarray | None
    """For each, the code of a key that determines it, if one does."""
    sources: np.ndarray
    """For each, who reported its row. A few sources report most rows."""
    strangers: list[str | None]
    """What another column holds in the same rows."""
    rng: np.random.Generator

    @property
    def numbers(self) -> np.ndarray:
        return numbers_in(self.column, pl.Series(self.texts))

    @property
    def is_moment(self) -> bool:
        return isinstance(getattr(self.column, "format", None), MomentFormat)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def typos(target: Target) -> Spoil | None:
    """A typist who now and then makes the same slip again."""
    rng, made = target.rng, dict[str, str]()
    if isinstance(target.column, Quantity) and rng.random() < (0.5 if target.is_moment else 0.85):
        return None
    habits, again, more = rng.dirichlet([2, 1.5, 1.5, 1.5, 0.7, 1, 0.3, 0.3]), rng.choice([0, 0, 0.4]), rng.random() / 2
    habits, pick = np.cumsum(habits), lambda options: options[rng.integers(len(options))]

    def slip(text: str) -> str:
        at = pick([at for at, one in enumerate(text) if one.isalnum()] or [0])
        old, after = text[at : at + 1], text[at + 1 : at + 2]
        letter = pick(string.digits if old.isdigit() and rng.random() < 0.5 else string.ascii_lowercase)
        near = pick(_NEXT_TO.get(old.lower(), letter))
        if old.isupper() and rng.random() < 0.8:
            letter, near = letter.upper(), near.upper()
        ways = [near + after, letter + after, after, old + letter + after, old + old + after, after + old]
        ways += [pick("#@$%&*!?0123456789") + after, old + " " + after]
        return text[:at] + ways[np.searchsorted(habits[:-1], rng.random())] + text[at + 2 :]

    def spoil(at: int) -> str:
        text = target.texts[at]
        if text not in made or rng.random() >= again:
            made[text] = slip(text)
            while rng.random() < more * min(len(text) / 15, 1):
                made[text] = slip(made[text])
        return made[text]

    return spoil


def other_values(target: Target) -> Spoil | None:
    """What any row holds, or any distinct value, or always one of a few."""
    texts, rng, distinct = target.texts, target.rng, list(dict.fromkeys(target.texts))
    few = [distinct[at] for at in rng.integers(len(distinct), size=rng.integers(1, 6))]
    pool = [texts, distinct, few][rng.choice(3, p=[0.45, 0.35, 0.2])]
    return (lambda at: pool[rng.integers(len(pool))]) if len(distinct) > 1 else None


def copies(target: Target) -> Spoil:
    """A value that was filled down, or pasted from an earlier row, or left over from one for a while."""
    texts, rng = target.texts, target.rng
    reach, kept_for = (
        round(log_uniform(rng, 1, 2 * len(texts))),
        rng.choice([1, round(log_uniform(rng, 3, len(texts)))]),
    )

    def spoil(at: int) -> str:
        return texts[at - at % kept_for if kept_for > 1 else rng.integers(max(at - reach, 0), max(at, 1))]

    return spoil


def rival_reports(target: Target) -> Spoil | None:
    """Several sources report one fact, and those that are wrong copy each other."""
    ways, groups, rivals = [_nudged, _nudged, typos, other_values], target.groups, dict[tuple[int, int], str | None]()
    if groups is None or not (other := ways[target.rng.integers(4)](target) or other_values(target)):
        return None

    def spoil(at: int) -> str | None:
        if (rival := (groups[at], target.sources[at])) not in rivals:
            rivals[rival] = other(at)
        return rivals[rival]

    return spoil


def _nudged(target: Target) -> Spoil | None:
    column, rng, numbers = target.column, target.rng, target.numbers
    if not isinstance(column, Quantity):
        return None
    reach = max(log_uniform(rng, 0.003, 0.2) * (column.high - column.low), 2 * column.step)
    return column.write(column.snap(numbers + reach * rng.laplace(size=len(numbers)))).to_list().__getitem__


def wrong_numbers(target: Target, way: int | None = None) -> Spoil | None:
    """Noise on the column's scale or on the value's own, a slipped point or unit, or a digit too many or too few."""
    column, rng, numbers = target.column, target.rng, target.numbers.clip(-1e100, 1e100)
    if target.is_moment:
        return _wrong_moments(target)
    if np.isfinite(numbers).mean() < 0.9:
        return None
    form, step = getattr(column, "format", NumberFormat()), getattr(column, "step", 1)
    middle, share = np.nanmedian(numbers), log_uniform(rng, 0.2, 2)
    spread = log_uniform(rng, 2, 12) * np.nanstd(numbers) or (abs(middle) or 10) * share
    places = None if way is not None else rng.choice([None, None, None, form.decimals + 2, 12])  # type: ignore[arg-type]
    way = way if way is not None else rng.choice(7, p=[0.2, 0.08, 0.22, 0.15, 0.15, 0.1, 0.1])
    upward, top = rng.choice([0.5, 0.5, 1]), 10 ** rng.uniform(0.3, 1.5) * (np.nanquantile(np.abs(numbers), 0.95) + 1)

    def spoil(at: int) -> str | None:
        text, true, sign = target.texts[at], numbers[at], 1 if rng.random() < upward else -1
        if way == 6:
            at = int(rng.integers(len(text)))
            return text[:at] + rng.choice(["", text[at] * 2, str(rng.integers(10))]) + text[at + 1 :]
        slip = SLIPS[rng.integers(7 if rng.random() < 0.8 else len(SLIPS))]
        factor = 1 + sign * share * rng.uniform(0.3, 1) if share < 1 else np.exp(sign * share * rng.uniform(0.4, 1.6))
        wrong = [
            true + spread * rng.normal(),
            true + spread * rng.laplace() / 2,
            true * factor,
            middle + sign * spread * rng.uniform(1, 2),
            true * slip.factor + slip.offset,
            rng.uniform(0, top),
        ][way]
        if places is None and way != 4:
            return form.write_one(float(np.round(wrong / step) * step), form.decimals)
        return form.write_one(wrong, form.decimals + 2 if places is None else places)

    return spoil


def _wrong_moments(target: Target) -> Spoil | None:
    column, rng, moments = target.column, target.rng, target.numbers
    assert isinstance(column, Quantity) and isinstance(column.format, MomentFormat)
    years = rng.choice([-100, -20, -10, 10, 20, 100], len(moments)) * 365.25
    days = [years, rng.normal(size=len(moments)) * log_uniform(rng, 2, 10) * (np.nanstd(moments) / DAY + 30)][
        rng.integers(2)
    ]
    wrong = moments + np.round(days.clip(-60_000, 60_000)) * DAY
    return column.write(wrong).to_list().__getitem__ if column.format.has_date else None


def misplaced(target: Target) -> Spoil | None:
    """What belongs in another column, or a remark where a number belongs."""
    texts, rng = target.texts, target.rng
    if isinstance(target.column, Quantity) and rng.random() < 0.6:
        return lambda at: str(rng.choice(_REMARKS)).format(texts[at], texts[at - 1])
    return target.strangers.__getitem__


def _human(kind: str, target: Target) -> Spoil:
    texts, spoil = target.texts, human_errors.KINDS[kind]
    return lambda at: spoil(human_errors.Cell(texts[at], target.column, texts[at], target.rng))


KINDS: dict[str, tuple[float, Callable[[Target], Spoil | None]]] = {
    "typo": (0.26, typos),
    "other value": (0.17, other_values),
    "copy": (0.11, copies),
    "rival report": (0.11, rival_reports),
    "number": (0.24, wrong_numbers),
    "misplaced": (0.03, misplaced),
    **{kind: (0.02, partial(_human, kind)) for kind in ("variant", "stray", "format", "placeholder", "blank")},
}
"""Each with how often it is drawn."""
