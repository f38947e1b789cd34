"""Edits that recur among a person's corrections, as suggestions for the cells that are like theirs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl
from rapidfuzz.distance import Postfix, Prefix

from unsmudge.schema import Schema, each
from unsmudge.tables.claims import Claims, Proposal, gathered, proposed
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary


@dataclass(frozen=True)
class Edit:
    position: int
    old: str
    new: str
    place: str
    """Where in a text: "whole", "start", "end" or "inside"."""
    times: int = 0

    @classmethod
    def between(cls, position: int, value: str, right: str) -> Self:
        start = Prefix.similarity(value, right)
        end = Postfix.similarity(value[start:], right[start:])
        old, new = value[start : len(value) - end], right[start : len(right) - end]
        # Nothing can be looked for where the text only lacks something, and one digit is like another.
        if not old or (start == end == 0) or any(map(str.isdigit, old)):
            return cls(position, value, right, "whole")
        return cls(position, old, new, "start" if start == 0 else "end" if end == 0 else "inside")

    def made_in(self, texts: pl.Series) -> pl.Series:
        before, after = "^" * (self.place in ("whole", "start")), "$" * (self.place in ("whole", "end"))
        return texts.str.replace_all(before + pl.escape_regex(self.old) + after, self.new.replace("$", "$$"))


@dataclass(frozen=True)
class Corrections(Evidence):
    name = "corrections"
    edits: list[Edit]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        edits = []
        for (position,), checked in lesson.checked.partition_by("position", as_dict=True).items():
            values = lesson.rows.text[position].gather(checked["row"])
            right = checked["text"].fill_null("").zip_with(checked["wrong"], values)
            pairs = ((value, text) for value, text in zip(values, right, strict=True) if value and value != text)
            for edit, times in Counter(Edit.between(position, *pair) for pair in pairs).items():
                made = edit.made_in(values)
                # It must never spoil a cell that was called right, and mostly be the whole of a correction.
                misfired = (made != values) & (made != right)
                if times >= 2 and not (misfired & ~checked["wrong"]).any() and misfired.sum() < times / 2:
                    edits.append(Edit(position, edit.old, edit.new, edit.place, times))
        return cls(edits) if edits else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        parts = []
        for edit in self.edits:
            values = rows.text[edit.position].drop_nulls().unique()
            made, why = edit.made_in(values), f'you changed "{edit.old}" to "{edit.new}" in {edit.times} such cells'
            pairs = zip(values.filter(made != values), made.filter(made != values), strict=True)
            proposals = [Proposal(value, text, 2.0 * edit.times, "like a correction", why) for value, text in pairs]
            parts.append(proposed(proposals, rows.text[edit.position], edit.position))
        return Claims(gathered(parts))

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Corrections":
        return _SCHEMA.load(state)


_SCHEMA = Schema(Corrections, "edits", edits=each(Schema(Edit, "position old new place times")))
