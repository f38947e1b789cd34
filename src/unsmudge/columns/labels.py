"""Columns whose values are names: categories, booleans, codes, identifiers and free text."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from unsmudge.columns.base import Column, Profile, places_among

MOST_LEVELS = 64
TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
_OPPOSITES = ({"true", "false"}, {"t", "f"}, {"yes", "no"}, {"y", "n"}, {"0", "1"})


@dataclass(kw_only=True)
class Labels(Column):
    levels: list[str] = field(default_factory=list)
    """The values that a model sees."""
    shapes: list[str] = field(default_factory=list)
    """For codes, the patterns that nearly all values follow: 9 is a digit, A a capital and a a small letter."""
    strict: bool = False
    """Whether so few values break the patterns that one which does is suspect."""

    @property
    def size(self) -> int | None:
        return len(self.levels) if len(self.levels) > 1 else None

    def encode(self, text: pl.Series) -> np.ndarray:
        return np.where((places := places_among(text, self.levels)) < 0, np.nan, places)

    def decode(self, encoded: np.ndarray) -> pl.Series:
        return pl.Series(self.levels, dtype=pl.String).gather(pl.Series(encoded, nan_to_null=True).cast(pl.Int64))

    def describe(self) -> dict[str, object]:
        return super().describe() | ({"format": self.shapes[0]} if self.shapes else {})


def shape_of(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"\d", "9").str.replace_all(r"\p{Lu}", "A").str.replace_all(r"\p{Ll}", "a")


def levels_of(profile: Profile) -> list[str]:
    """The commonest values, if they fill enough of the column for a model to learn from."""
    counts = profile.counts[:MOST_LEVELS]
    if len(profile.counts) > MOST_LEVELS or profile.cells < 4 * len(counts):
        counts = counts[counts >= 4]
    return sorted(profile.text[: len(counts)]) if counts.sum() >= 0.6 * profile.cells else []


def boolean(profile: Profile) -> Column | None:
    top = set(profile.text[:2].str.to_lowercase())
    known = profile.text.str.strip_chars().str.to_lowercase().is_in(list(TRUTHS))
    # A column of 0 and 1 with the odd 2 holds counts.
    counts = top == {"0", "1"} and profile.text[2:].cast(pl.Float64, strict=False).is_not_null().any()
    if profile.wanted or (top in _OPPOSITES and profile.share(known) >= 0.95 and not counts):
        return Labels(name=profile.name, kind="boolean", levels=levels_of(profile))
    return None


def digit_code(profile: Profile) -> Column | None:
    """Digits that name something rather than measure it."""
    digits = profile.text.str.contains(r"^\d+(\.0)?$" if profile.storage == "float" else r"^\d+$")
    if profile.share(digits) < 0.8:
        return None
    lengths = profile.weigh(profile.text.str.len_chars().set(~digits, None)).most_common(1)
    width, one_width = int(lengths[0][0]), lengths[0][1] >= 0.95 * profile.cells
    padded = profile.share(profile.text.str.contains(r"^0\d+$")) >= 0.02
    distinct = len(profile.counts) >= 0.98 * profile.cells
    long = profile.storage != "float" and (width >= 16 or (one_width and width >= 9))
    if profile.named_like_a_code or padded or long or (distinct and (profile.rising or _dense(profile, digits))):
        return names(profile)
    return None


def _dense(profile: Profile, digits: pl.Series) -> bool:
    """Whether distinct whole numbers fill so much of their range that chance would have repeated some."""
    values = profile.text.filter(digits).cast(pl.Float64).to_numpy()
    low, high = np.quantile(values, [0.1, 0.9])
    expected_repeats = (0.8 * len(values)) ** 2 / (2 * (high - low + 1))
    return bool(expected_repeats > 8 + 3 * (profile.cells - len(profile.counts)))


def names(profile: Profile) -> Column:
    """The kind that any column can be."""
    distinct = len(profile.counts)
    repeats = profile.share(profile.counts > 1)
    shapes = _shapes(profile)
    if profile.wanted:
        kind = profile.wanted
    elif distinct <= 1:
        kind = "constant" if distinct else "empty"
    elif repeats < 0.1 and (shapes or profile.share(profile.text.str.contains(r"\S\s+\S")) < 0.2):
        kind = "identifier"
    elif shapes:
        kind = "code"
    else:
        kind = "category" if repeats >= 0.6 else "text"
    levels = [] if kind in ("identifier", "text") else levels_of(profile)
    shapes = shapes if kind in ("code", "identifier") else []
    strict = 0 < len(shapes) <= 2 and profile.share(shape_of(profile.text).is_in(shapes)) >= 0.95
    return Labels(name=profile.name, kind=kind, levels=levels, shapes=shapes, strict=strict)


def _shapes(profile: Profile) -> list[str]:
    if len(profile.counts) < 12 or profile.share(profile.text.str.contains(r"^.{0,39}\d")) < 0.8:
        return []
    found = profile.weigh(shape_of(profile.text.str.head(41))).most_common(8)
    common = [(shape, count) for shape, count in found if count >= 0.03 * profile.cells]
    if sum(count for _, count in common) < 0.9 * profile.cells or not all(3 <= len(shape) <= 40 for shape, _ in common):
        return []
    return [shape for shape, _ in common]
