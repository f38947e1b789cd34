"""A code that breaks its column's pattern: a phone number with other punctuation, a postcode that lost its zero."""

import re
from collections.abc import Iterator

import polars as pl

from unsmudge.columns.labels import Labels, shape_of
from unsmudge.tables.claims import CERTAIN, Proposal
from unsmudge.tables.vocabulary import ESTABLISHED, Vocabulary

LEAST_CHARACTERS = 5
"""Shorter codes, such as 1.10 and 11.0, can differ in punctuation alone."""
_SLOTS = "9Aa"


class Patterns:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, column = vocabulary, vocabulary.column
        self.shapes = column.shapes if isinstance(column, Labels) else []
        self.strict = isinstance(column, Labels) and column.strict

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        if not self.shapes:
            return
        shapes = shape_of(values)
        odd = shapes != self.shapes[0]
        for value, shape in zip(values.filter(odd), shapes.filter(odd), strict=True):
            # A pattern that is itself common gives way only to a commoner one.
            better = self.shapes[: self.shapes.index(shape)] if shape in self.shapes else self.shapes
            fitting = ((target, text) for target in better if (text := _rewrite(value, shape, target)))
            if found := next(fitting, None):
                yield Proposal(value, found[1], CERTAIN, "format", f"this column's pattern is {found[0]}")
            elif self.strict and shape not in self.shapes and self.vocabulary.counts.get(value, 0) < ESTABLISHED:
                yield self._unfit(value, shape)

    def _unfit(self, value: str, own: str) -> Proposal:
        shape, counts = self.shapes[0], self.vocabulary.counts
        padded = value.zfill(len(shape))
        if {*shape} == {"9"} and value.isdigit() and padded != value and padded in counts:
            return Proposal(value, padded, CERTAIN, "format", "lost its leading zero")
        whole = re.sub(r"\.0+$", "", value)
        if {*shape} == {"9"} and whole.isdigit() and len(whole) == len(shape):
            return Proposal(value, whole, CERTAIN, "format", "a code, written as a decimal number")
        # A shorter or longer run of digits is what counting gives, and no sign of a slip.
        counted = re.sub("9+", "9", own) == re.sub("9+", "9", shape)
        return Proposal(value, None, 0.4 if counted else 3.0, "pattern", f"does not fit this column's pattern, {shape}")


def _breaks(shape: str) -> set[int]:
    """After how many letters and digits each run of punctuation inside a shape comes."""
    runs = re.findall(f"[{_SLOTS}]+", shape)
    return {sum(map(len, runs[:count])) for count in range(1, len(runs))}


def _rewrite(value: str, shape: str, target: str) -> str | None:
    """`value` in the shape of `target`, if they have the same letters and digits, grouped in ways that agree."""
    own, wanted = ([slot for slot in text if slot in _SLOTS] for text in (shape, target))
    if "".join(own).upper() != "".join(wanted).upper() or not _breaks(shape) <= _breaks(target):
        return None
    # Only plain separators may come or go. Any other mark could mean something.
    other_marks = re.search(r"[^9Aa\s().\-/_]", "".join({*shape} ^ {*target}))
    if shape.strip() != target and (len(wanted) < LEAST_CHARACTERS or other_marks):
        return None
    # A lone minus sign is no punctuation, and letters of mixed case are data.
    if (shape.startswith("-") and not target.startswith("-")) or (
        own != wanted and {"A", "a"} <= {*wanted} and {"A", "a"} <= {*own}
    ):
        return None
    characters = iter(character for character, slot in zip(value, shape, strict=True) if slot in _SLOTS)
    cased = {"9": str, "A": str.upper, "a": str.lower}
    return "".join(cased[slot](next(characters)) if slot in _SLOTS else slot for slot in target)  # type: ignore[operator]
