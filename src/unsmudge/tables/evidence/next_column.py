"""A name that ended up in the column next door: run together with its neighbour, or swapped with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.labels import Labels
from unsmudge.tables.claims import CERTAIN, Claims, about, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import ESTABLISHED, Vocabulary

CAUSE = "next column"
Pair = tuple[int, int]


@dataclass(frozen=True)
class NextColumn(Evidence):
    name = "next column"
    settles = True
    spills: list[Pair]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        return cls(find_spills(lesson.rows.text, lesson.rows.vocabularies)) if lesson.assisted else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        return Claims(gathered(spills(rows.text, rows.vocabularies, self.spills) + swaps(rows.text, rows.vocabularies)))

    def state(self) -> dict[str, Any]:
        return {"spills": self.spills}

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> Self:
        return cls(state["spills"])


def neighbours(vocabularies: Sequence[Vocabulary]) -> list[Pair]:
    """The pairs of columns of names that stand side by side."""
    usable = [isinstance(one.column, Labels) and one.column.kind != "empty" for one in vocabularies]
    return [(left, right) for left, right in pairwise(range(len(usable))) if usable[left] and usable[right]]


def _run_together(left: pl.Series, right: Vocabulary) -> pl.DataFrame:
    """Each text of `left` as its `head` and its last word, where that is a value of the `right` column."""
    parts = left.str.extract_groups(r"^(?P<head>.*[^\s,;])[\s,;]+(?P<tail>[^\s,;]+)$").struct.unnest()
    return parts.with_columns(fits=right.count_each(parts["tail"]) > 0)


def find_spills(text: Sequence[pl.Series], vocabularies: Sequence[Vocabulary]) -> list[Pair]:
    """The pairs in which a left cell ends in a value of the right column just when the right cell is empty."""
    found = []
    for left, right in neighbours(vocabularies):
        empty = vocabularies[right].column.is_missing(text[right])
        if vocabularies[right].established and empty.any():
            fits = _run_together(text[left], vocabularies[right])["fits"]
            spilled, by_chance = fits.filter(empty).sum(), (int(fits.filter(~empty).sum()) + 0.5) / len(fits)
            if spilled >= 1 and spilled > 50 * by_chance * int(empty.sum()):
                found.append((left, right))
    return found


def spills(text: Sequence[pl.Series], vocabularies: Sequence[Vocabulary], pairs: Sequence[Pair]) -> list[pl.DataFrame]:
    found = []
    for left, right in pairs:
        rows = vocabularies[right].column.is_missing(text[right]).arg_true().to_numpy()
        parts = _run_together(text[left].gather(rows), vocabularies[right])
        rows, parts = rows[parts["fits"].to_numpy()], parts.filter("fits")
        names = vocabularies[left].column.name, vocabularies[right].column.name
        found += [
            about(rows, left, parts["head"], CERTAIN, CAUSE, f"ends with the {names[1]}, which is missing", True),
            about(rows, right, parts["tail"], CERTAIN, CAUSE, f"missing here, but written after the {names[0]}", True),
        ]
    return found


def swaps(text: Sequence[pl.Series], vocabularies: Sequence[Vocabulary]) -> list[pl.DataFrame]:
    """Cells that hold a value which is all but unknown in their own column and common in the next."""
    found = []
    for pair in neighbours(vocabularies):
        belongs_next_door = []
        for own, other in (pair, pair[::-1]):
            here, there = vocabularies[own], vocabularies[other]
            worded = (pl.col("count") >= ESTABLISHED) & pl.col("text").str.contains(r"\pL")
            shared = there.table.filter(worded & bool(here.established))
            foreign = shared.filter(pl.col("count") > 10 * here.count_each(shared["text"]))
            # Columns that share their common values, such as origin and destination, tell nothing this way.
            alike = here.count_each(shared["text"]).sum() > 0.1 * here.cells
            belongs_next_door.append(
                text[own].is_in([] if alike else foreign["text"].to_list()).fill_null(False).to_numpy()
            )
        both = belongs_next_door[0] & belongs_next_door[1]
        for (own, other), misplaced in zip((pair, pair[::-1]), belongs_next_door, strict=True):
            name = vocabularies[other].column.name
            if both.any():
                rows = np.flatnonzero(both)
                found.append(
                    about(rows, own, text[other].gather(rows), CERTAIN, CAUSE, f"swapped with the {name}", True)
                )
            if (misplaced & ~both).any() and vocabularies[own].closed:
                rows = np.flatnonzero(misplaced & ~both)
                found.append(about(rows, own, None, 4.0, CAUSE, f"a usual value of the next column, {name}", False))
    return found
