"""The faults that a picture can have on its own.

Each needs a measure that is bad in itself and also unusual for the set: a night sky is not too dark among night
skies, nor a page too bright among pages.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from unsmudge.outliers.pictures.survey import MEASURES, side_of
from unsmudge.schema import Schema

_RARE = 0.15
"""What more than this share of the pictures do is a habit of the set."""


class Range(NamedTuple):
    low: float
    usual: float
    high: float


@dataclass(frozen=True)
class Norms:
    ranges: dict[str, list[float]]
    """For each measure, its median between the values that the `_RARE` share lie below and above."""

    @classmethod
    def fit(cls, records: np.ndarray) -> Self:
        values = {name: records[name] for name in MEASURES} | {"side": side_of(records), "shape": _shape(records)}
        return cls({name: np.quantile(each, [_RARE, 0.5, 1 - _RARE]).tolist() for name, each in values.items()})

    def __getitem__(self, name: str) -> Range:
        return Range(*self.ranges[name])


SCHEMA = Schema(Norms, "ranges")


def _shape(records: Any) -> Any:
    return np.maximum(records["width"] / records["height"], records["height"] / records["width"])


def _noisy(records: np.ndarray, norms: Norms) -> np.ndarray:
    # The smaller a picture, the more its detail looks like noise.
    least = 18 / 255 / side_of(records) ** 0.2
    return records["noise"] > least + 2 * norms["noise"].usual + min(norms["noise"].high, 3 / 255)


def _blank(records: np.ndarray, norms: Norms) -> np.ndarray:
    is_empty = (records["content"] <= 0.06 * norms["content"].usual) & (records["ink"] <= 0.04 * norms["ink"].usual)
    return is_empty & (records["noise"] < 10 / 255)


def _dark(records: np.ndarray, norms: Norms) -> np.ndarray:
    return records["brightest"] < min(0.32, 0.5 * norms["brightest"].usual)


def _washed_out(records: Any, norms: Norms) -> Any:
    # Where most of a picture has turned white, what is left of it may be darker.
    least = np.where(records["median"] > max(0.97, norms["median"].usual + 0.2), 0.4, 0.62)
    return (records["darkest"] > np.maximum(least, norms["darkest"].usual + 0.25)) & (records["median"] > 0.8)


def _bright(records: np.ndarray, norms: Norms) -> np.ndarray:
    # Blur alone turns print pale.
    is_pale_by_blur = _blurred(records, norms) & (records["median"] <= norms["median"].usual)
    is_burnt = records["burnt"] > max(0.65, norms["burnt"].high + 0.4)
    return (_washed_out(records, norms) & ~is_pale_by_blur) | is_burnt


def _blurred(records: np.ndarray, norms: Norms) -> np.ndarray:
    # How much sound pictures differ shows in the sharper half, which no blurred one is part of.
    low, usual, _ = norms["softness"]
    return records["softness"] > max(3.9, usual * max(2.9, (usual / max(low, 0.5)) ** 2))


def _grey(records: np.ndarray, norms: Norms) -> np.ndarray:
    looks_grey = (records["colour"] <= 2 / 255) & (norms["colour"].low > 10 / 255)
    return looks_grey | ((records["channels"] == 1) & (norms["channels"].low > 1) & (norms["colour"].usual > 10 / 255))


def _odd_size(records: np.ndarray, norms: Norms) -> np.ndarray:
    low, _, high = norms["side"]
    factor = np.clip((high / low) ** 1.5, 1.9, 3)
    return (side_of(records) < low / factor) | (side_of(records) > high * factor)


def _odd_shape(records: np.ndarray, norms: Norms) -> np.ndarray:
    return _shape(records) > max(2.9, 1.3 * norms["shape"].high)


class Fault(NamedTuple):
    found: Callable[[np.ndarray, Norms], np.ndarray]
    reason: Callable[[Any, Norms], str]
    """For one record."""
    severity: Callable[[Any], float] = lambda _: 0.0
    """Of one record, from 0 to 1."""


def _against(text: str, measure: str, shown: Callable[[float], str] = "{:.0%}".format) -> Callable[[Any, Norms], str]:
    return lambda one, norms: f"{text.format(shown(one[measure]))}, against {shown(norms[measure].usual)} in most"


def _in_levels(share: float) -> str:
    return f"{255 * share:.0f}"


def _why_bright(one: Any, norms: Norms) -> str:
    if _washed_out(one, norms):
        return _against("its darkest parts are {} white", "darkest")(one, norms)
    return f"{one['burnt']:.0%} of it is overexposed"


def _why_blurred(one: Any, norms: Norms) -> str:
    return f"its sharpest edges are {one['softness'] / norms['softness'].usual:.1f} times as soft as in most"


def _why_odd_size(one: Any, norms: Norms) -> str:
    return f"{one['width']}×{one['height']} pixels, where most have about {norms['side'].usual:.0f} a side"


SPOILED = {
    "blank": Fault(
        _blank, lambda one, _: f"{1 - one['content']:.0%} of it is one colour", lambda one: 1 - one["content"]
    ),
    "dark": Fault(_dark, _against("its brightest parts are {} white", "brightest"), lambda one: 1 - one["brightest"]),
    "noisy": Fault(
        _noisy, _against("noise of {} levels in 255", "noise", _in_levels), lambda one: min(one["noise"], 1)
    ),
    "bright": Fault(_bright, _why_bright, lambda one: one["darkest"]),
    "blurred": Fault(_blurred, _why_blurred, lambda one: 1 - 1 / one["softness"]),
}
"""A picture gets the first of these that it has, because that one upsets the measures of the later ones."""

UNUSUAL = {
    "grey": Fault(_grey, lambda *_: "it has no colour, unlike most"),
    "odd size": Fault(_odd_size, _why_odd_size),
    "odd shape": Fault(_odd_shape, lambda one, _: f"one side is {_shape(one):.1f} times as long as the other"),
}
FAULTS = SPOILED | UNUSUAL


def faults_of(records: np.ndarray, norms: Norms) -> dict[str, np.ndarray]:
    """For each fault, which of the records have it."""
    found = {name: fault.found(records, norms) for name, fault in FAULTS.items()}
    # A picture that is all black or all white may have been meant to show something.
    spoiled = (
        found["blank"] & (records["brightest"] > 0.1) & (records["median"] < max(0.97, norms["median"].usual + 0.2))
    )
    for name in list(SPOILED)[1:]:
        found[name] &= ~spoiled
        spoiled |= found[name]
    found["blurred"] &= ~found["blank"]
    found["grey"] &= ~(found["blank"] | found["dark"] | found["bright"])
    return found
