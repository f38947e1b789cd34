"""The slips that turn one value into another: of the hand in a text, and of the point, sign or unit in a number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from unsmudge.columns.units import UNITS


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
