"""The slips that turn one value into another: of the hand in a text, and of the point, sign or unit in a number."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from unsmudge.columns.units import UNITS

LOOKALIKES = {"O": "0", "o": "0", "l": "1", "I": "1"}


def slips_between(text: str, other: str) -> int:
    """A slip adds, drops or changes one character, or swaps two neighbours."""
    return OSA.distance(text, other)


def slips_in_each(texts: pl.Series, others: pl.Series) -> np.ndarray:
    return process.cpdist(texts.fill_null("").to_list(), others.fill_null("").to_list(), scorer=OSA.distance)


def within(slips: int, text: str, candidates: Sequence[str], most: int | None = None) -> list[str]:
    """The `candidates` that are at most that many slips from `text`, nearest first."""
    return [
        near for near, _, _ in process.extract(text, candidates, scorer=OSA.distance, score_cutoff=slips, limit=most)
    ]


def edits_between(text: str, other: str) -> list[tuple[str, str]]:
    """Each character of `text` that differs, with what `other` has for it. Either may be empty."""
    return [
        (text[edit.src_pos] if edit.tag != "insert" else "", other[edit.dest_pos] if edit.tag != "delete" else "")
        for edit in Levenshtein.editops(text, other)
    ]


class Near(NamedTuple):
    """A common value near a rare one."""

    target: str
    slips: int
    word: int
    """The length of the shortest word that the slips fall in."""
    foreign: bool
    """Whether a slip put a letter among digits, or the like, which true values seldom do."""


def compare(value: str, target: str) -> Near | None:
    """How `value` differs from `target`, if a slip could do that."""
    changed = edits_between(target, value)
    slips = min(len(set(changed)), slips_between(target, value))  # a faulty key strikes each time; a swap is one slip
    if not 1 <= slips <= 1 + (len(target) >= 9) + (len(target) >= 30) or 2 * len(changed) > max(len(target), 4):
        return None
    # Plant 12 is not a misspelling of Plant 13, nor A+ of A-, nor "typical" of "atypical" or "untypical".
    if any(not (old + new).strip("0123456789+-<>=#") for old, new in changed) and sorted(value) != sorted(target):
        return None
    if any(character.isdigit() for old, new in changed for character in old + new) and sorted(value) == sorted(target):
        return None
    short, long = sorted((value.lower(), target.lower()), key=len)
    if (long.endswith(short) or long.startswith(short)) and (len(long) > len(short) + 1 or long == "a" + short):
        return None
    words = [match.span() for match in re.finditer(r"[^\W_]+", target)]
    places = [edit.src_pos for edit in Levenshtein.editops(target, value)]
    word = min(max((stop - start for start, stop in words if start <= at <= stop), default=1) for at in places)
    return Near(target, slips, word, any(old.isdigit() != new.isdigit() for old, new in changed if old and new))


class Slip(NamedTuple):
    """written = factor * true + offset"""

    family: str
    why: str
    factor: float
    offset: float = 0.0


def _between(written: str, meant: str) -> Slip:
    factor = UNITS[meant.removesuffix("s")][2] / UNITS[written.removesuffix("s")][2]
    return Slip("unit", f"looks like {written} in place of {meant}", factor)


_CONFUSED = [
    ("pounds", "kilograms"),
    ("centimetres", "inches"),
    ("kilometres", "miles"),
    ("feet", "metres"),
    ("seconds", "minutes"),
]
SAME_DIGITS = (
    *(Slip("decimal point", f"{10**power:,} times too large", 10.0**power) for power in (1, 2, 3)),
    *(Slip("decimal point", f"{10**power:,} times too small", 10.0**-power) for power in (1, 2, 3)),
    Slip("sign", "has the wrong sign", -1.0),
)
SLIPS = (
    *SAME_DIGITS,
    *(_between(small, large) for small, large in _CONFUSED),
    *(_between(large, small) for small, large in _CONFUSED),
    Slip("unit", "looks like Fahrenheit in place of Celsius", 1.8, 32.0),
    Slip("unit", "looks like Celsius in place of Fahrenheit", 1 / 1.8, -32 / 1.8),
)
