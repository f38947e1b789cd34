"""A name that ended up in the column next door: run together with its neighbour, or swapped with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.base import places_among
from unsmudge.columns.labels import Labels
from unsmudge.tables.claims import CERTAIN, MOVED, Claims, about, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import ESTABLISHED, Vocabulary

Pair = tuple[int, int]


@dataclass(frozen=True)
class NextColumn(Evidence):
    name = "next column"
    settles = True
    neighbours: list[Pair]
    spills: list[Pair]
    _foreign: dict[Pair, list[str]] = field(default_factory=dict, init=False)

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows, pairs = lesson.rows, _neighbours(lesson.rows.vocabularies, lesson.file_order)
        return cls(pairs, find_spills(rows.text, rows.vocabularies, pairs)) if lesson.assisted and pairs else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        vocabularies = rows.vocabularies
        for own, other in (way for left, right in self.neighbours for way in ((left, right), (right, left))):
            if (own, other) not in self._foreign:
                self._foreign[own, other] = _foreign(vocabularies[own], vocabularies[other])
        swapped = swaps(rows, self.neighbours, self._foreign)
        return Claims(gathered(spills(rows, self.spills) + swapped))

    def state(self) -> dict[str, Any]:
        return {"neighbours": self.neighbours, "spills": self.spills}

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> Self:
        return cls(state["neighbours"], state["spills"])


def _neighbours(vocabularies: Sequence[Vocabulary], order: Sequence[int]) -> list[Pair]:
    """The pairs of columns of names that stand side by side."""
    usable = [isinstance(one.column, Labels) and one.column.kind != "empty" for one in vocabularies]
    return [(left, right) for left, right in pairwise(order) if usable[left] and usable[right]]


def _run_together(left: pl.Series, right: Vocabulary) -> pl.DataFrame:
    """Each text of `left` as its `head` and its last word, where that is a value of the `right` column."""
    parts = left.str.extract_groups(r"^(?P<head>.*[^\s,;])[\s,;]+(?P<tail>[^\s,;]+)$").struct.unnest()
    return parts.with_columns(fits=right.count_each(parts["tail"]) > 0)


def find_spills(text: Sequence[pl.Series], vocabularies: Sequence[Vocabulary], pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs in which a left cell ends in a value of the right column just when the right cell is empty."""
    found = []
    for left, right in pairs:
        empty = vocabularies[right].column.is_missing(text[right])
        if vocabularies[right].established and empty.any():
            parts = _run_together(text[left], vocabularies[right])
            fits = parts["fits"]
            spilled, by_chance = int(fits.filter(empty).sum()), (int(fits.filter(~empty).sum()) + 0.5) / len(fits)
            # What is left must be a name of its own, and spills must be why cells next door are empty.
            named = parts["head"].filter(fits & empty).is_in(text[left].filter(~empty).implode()).any()
            if named and spilled > max(50 * by_chance, 0.25) * int(empty.sum()):
                found.append((left, right))
    return found


def spills(cells: Rows, pairs: Sequence[Pair]) -> list[pl.DataFrame]:
    found, text, vocabularies = [], cells.text, cells.vocabularies
    for left, right in pairs:
        rows = np.flatnonzero(cells.missing(right))
        parts = _run_together(text[left].gather(rows), vocabularies[right])
        rows, parts = rows[parts["fits"].to_numpy()], parts.filter("fits")
        names = vocabularies[left].column.name, vocabularies[right].column.name
        found += [
            about(rows, left, parts["head"], CERTAIN, MOVED, f"ends with the {names[1]}, which is missing"),
            about(rows, right, parts["tail"], CERTAIN, MOVED, f"missing here, but written after the {names[0]}"),
        ]
    return found


def _foreign(here: Vocabulary, there: Vocabulary) -> list[str]:
    """The values that are all but unknown in one column, and common in the other."""
    worded = (pl.col("count") >= ESTABLISHED) & pl.col("text").str.contains(r"\pL")
    shared = there.table.filter(worded & bool(here.established))
    seen_here = here.count_each(shared["text"])
    # Columns that share their common values, such as origin and destination, tell nothing this way.
    if seen_here.sum() > 0.1 * here.cells:
        return []
    return shared.filter(pl.col("count") > 10 * seen_here, seen_here < ESTABLISHED)["text"].to_list()


def swaps(cells: Rows, pairs: Sequence[Pair], foreign: dict[Pair, list[str]]) -> list[pl.DataFrame]:
    """Cells that hold a value which is `foreign` to their own column, and common in the next."""
    found, text, vocabularies = [], cells.text, cells.vocabularies
    for pair in (tuple(pair) for pair in pairs if foreign[*pair] or foreign[pair[1], pair[0]]):
        belongs_next_door = [
            (written := cells.written(own)).spread(places_among(written.texts, foreign[own, other]) >= 0, False)
            for own, other in (pair, pair[::-1])
        ]
        both = belongs_next_door[0] & belongs_next_door[1]
        for (own, other), misplaced in zip((pair, pair[::-1]), belongs_next_door, strict=True):
            name = vocabularies[other].column.name
            rows = np.flatnonzero(misplaced & (both | vocabularies[own].closed))
            if not len(rows):
                continue
            # A first name that is also a surname can stand where it is. A state's code among cities can't.
            could_stand = _forms(text[own].gather(rows)).is_in(_usual_forms(vocabularies[own])).to_numpy()
            swapped = about(
                rows,
                own,
                text[other].gather(rows),
                np.where(could_stand, 4.0, CERTAIN),
                MOVED,
                f"swapped with the {name}",
            )
            lone = about(
                rows, own, None, np.where(could_stand, 0.5, 4.0), MOVED, f"a usual value of the next column, {name}"
            )
            found += [swapped.filter(both[rows]), lone.filter(~both[rows])]
    return found


def _forms(text: pl.Series) -> pl.Series:
    """Which of digits, capitals and small letters each text has."""
    has = [text.str.contains(pattern).cast(pl.Int8) for pattern in (r"\d", r"\p{Lu}", r"\p{Ll}")]
    return 4 * has[0] + 2 * has[1] + has[2]


def _usual_forms(vocabulary: Vocabulary) -> list[int]:
    return _forms(pl.Series(vocabulary.established, dtype=pl.String)).unique().to_list()
