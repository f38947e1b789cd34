"""How a column writes its numbers: marks, decimals, currency and unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|JPY|CHF|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|kr\.?|Rs\.?|zł)"
SPACES = " \u00a0\u202f"
PARTS = (
    rf"^(?P<prefix>[^\d]*?)(?P<digits>\d(?:[\d.,'’{SPACES}]*\d)?|[.,]\d+)(?P<exponent>[eE][+-]?\d+)?"
    r"(?P<suffix>[^\d]*|\s?\pL+(?:/\pL+)?[23])$"
)
"""Any text with one number in it. A sign is part of the prefix."""


@dataclass(frozen=True)
class NumberFormat:
    prefix: str = ""
    suffix: str = ""
    decimal: str = "."
    grouping: str = ""
    decimals: int = 0
    """The most that are written."""
    fewest_decimals: int = 0
    negative: str = "-{prefix}{digits}{suffix}"
    padded: bool = False
    """Whether spaces round a number are usual."""

    @cached_property
    def pattern(self) -> str:
        prefix, suffix, decimal = map(pl.escape_regex, (self.prefix, self.suffix, self.decimal))
        group = pl.escape_regex(self.grouping)
        whole = rf"\d{{1,3}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+" if group else r"\d+"
        digits = rf"(?:(?:{whole})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][+-]?\d+)?"
        forms = [rf"[-+]?{prefix}{digits}{suffix}", rf"{prefix}-{digits}{suffix}"]
        forms.append(
            pl.escape_regex(self.negative.format(prefix=self.prefix, digits="\0", suffix=self.suffix)).replace(
                "\0", digits
            )
        )
        space = r"\s*" if self.padded else ""
        return rf"^{space}(?:{'|'.join(forms)}){space}$".replace(r"\d", "[0-9]")

    def read(self, text: pl.Series) -> np.ndarray:
        values = text.to_frame().select(self._reading).to_series().to_numpy()
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def _reading(self) -> pl.Expr:
        text = pl.first()
        if self.padded:
            text = text.str.strip_chars()
        if self.negative != NumberFormat.negative:
            text = text.str.replace(r"^(?:\((.*)\)|(.*)-|−(.*))$", "-$1$2$3")
        for mark in (self.prefix.strip(), self.suffix.strip(), self.grouping):
            if mark:
                text = text.str.replace_all(mark, "", literal=True)
        if self.prefix or self.suffix:
            text = text.str.replace_all(r"\s", "")
        if self.decimal != ".":
            text = text.str.replace(self.decimal, ".", literal=True)
        return pl.when(pl.first().str.contains(self.pattern)).then(text.cast(pl.Float64, strict=False))

    def write(self, values: np.ndarray) -> pl.Series:
        distinct, where = np.unique(values, return_inverse=True)
        return pl.Series([self.write_one(value) for value in distinct.tolist()], dtype=pl.String).gather(where)

    def write_one(self, value: float, decimals: int = 0) -> str | None:
        """With at least the column's decimals, or as many more as `decimals` asks for."""
        if not np.isfinite(value):
            return None
        decimals = max(decimals, self.decimals)
        if abs(value) >= 1e19 or (decimals > 15 and 0 < abs(value) < 1e-4):
            digits = f"{abs(value):.12g}"
        else:
            whole, _, fraction = f"{abs(value):,.{decimals}f}".partition(".")
            fraction = fraction.rstrip("0").ljust(self.fewest_decimals, "0")
            digits = whole + ("." + fraction if fraction else "")
        digits = digits.translate({ord(","): self.grouping, ord("."): self.decimal})
        template = self.negative if value < 0 and re.search("[1-9]", digits) else "{prefix}{digits}{suffix}"
        return template.format(prefix=self.prefix, digits=digits, suffix=self.suffix)


def _well_formed(decimal: str, other: str) -> str:
    group = f"[{other}'’{SPACES}]"
    return rf"^([0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})(?:[{decimal}]([0-9]*))?$"


WELL_FORMED = {".": _well_formed(".", ","), ",": _well_formed(",", ".")}
"""For each decimal mark, the digits of a number: its whole part and its fraction."""


def readings(digits: str) -> dict[str, str]:
    """For each decimal mark under which `digits` is a well-formed number, that number as Python writes it."""
    matches = {decimal: re.match(pattern, digits) for decimal, pattern in WELL_FORMED.items()}
    return {
        decimal: (re.sub(r"\D", "", match[1]) or "0") + ("." + match[2] if match[2] else "")
        for decimal, match in matches.items()
        if match
    }


class Written(NamedTuple):
    """A text with one number in it."""

    values: dict[str, float]
    """By the decimal mark under which it has that value."""
    decimals: dict[str, int]
    before: str
    after: str


def take_apart(texts: pl.Series) -> Iterator[Written | None]:
    for prefix, digits, exponent, suffix in texts.str.extract_groups(PARTS).struct.unnest().iter_rows():
        numbers = readings(digits) if digits else {}
        if not numbers:
            yield None
            continue
        bracketed = prefix.strip().startswith("(") and suffix.strip().endswith(")")
        negative = (
            bracketed
            or bool(re.search(rf"^\s*[-−–]\s*{CURRENCY}?\s*$|(^|\W)[-−–]$|^{CURRENCY}[-−]$", prefix))
            or suffix == "-"
        )
        if negative:
            prefix, suffix = re.sub(r"[-−–(]", "", prefix), suffix.rstrip(") -")
        values = {mark: float(number + (exponent or "")) * (-1 if negative else 1) for mark, number in numbers.items()}
        shift = int((exponent or "e0")[1:5])
        decimals = {mark: len(number.partition(".")[2].rstrip("0")) - shift for mark, number in numbers.items()}
        yield Written(values, decimals, prefix.removeprefix("+"), suffix)
