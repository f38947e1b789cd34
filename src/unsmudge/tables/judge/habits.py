"""What a table keeps on doing, though it looks wrong each time.

Accidents scatter. The judge sees one cell at a time, so it counts the same doubt again in every row, where there is
really one question: does this table have that value, that word, or that other kind of row by right?
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from unsmudge.schema import PAIRS, Schema

LEAST_CELLS = 5
LEAST_SHARE = 0.1
"""Of all the doubts in the table."""
LEAST_TOGETHER = 25
"""Cells, in the columns that are doubted together."""
MOSTLY = 0.7


@dataclass(frozen=True)
class Habits:
    values: dict[int, dict[str, int]] = field(default_factory=dict)
    """For some columns: such values, with a blank as "", and how often each was doubted."""
    words: dict[int, dict[str, int]] = field(default_factory=dict)
    together: list[int] = field(default_factory=list)
    """Columns that are doubted in the same rows. Those are rows of another kind, as of another year or a total."""
    cells_together: int = 0

    @classmethod
    def of(cls, text: Sequence[pl.Series], doubted: np.ndarray, miswritten: np.ndarray) -> Self:
        """Cells that are `miswritten` are wrong however often they recur."""
        least, odd, values, words = max(LEAST_CELLS, LEAST_SHARE * doubted.sum()), doubted & ~miswritten, {}, {}
        for at in np.flatnonzero(odd.sum(0) >= least).tolist():
            cells = pl.DataFrame({"text": text[at].fill_null(""), "odd": odd[:, at]})
            by_value = cells.group_by("text").agg(pl.sum("odd")).filter(pl.col("odd") >= least)
            by_word = cells.with_columns(_words(cells["text"])).explode("text").drop_nulls()
            by_word = by_word.group_by("text").agg(pl.sum("odd"), share=pl.mean("odd"))
            by_word = by_word.filter(pl.col("odd") >= least, pl.col("share") > MOSTLY).drop("share")
            values[at], words[at] = (dict(part.sort("text").iter_rows()) for part in (by_value, by_word))
        crowded = odd.sum(1) > 1
        shared = odd[crowded].sum(0)
        together = np.flatnonzero(shared >= np.maximum(LEAST_CELLS, MOSTLY * np.maximum(odd.sum(0), crowded.sum())))
        # Columns that contradict each other share the blame too, but their values are those of other rows.
        together = together[[_is_apart(text[at], odd[:, at]) for at in together.tolist()]]
        cells_together = int(shared[together].sum())
        is_a_kind = len(together) > 1 and cells_together >= LEAST_TOGETHER
        return cls(values, words, together.tolist() * is_a_kind, cells_together)

    def allowed_for(self, text: Sequence[pl.Series], probability: np.ndarray, checked: Container[int]) -> np.ndarray:
        """The odds against a habit fall with the root of its cells, so a glaring one is still found."""
        repeats = np.ones(probability.shape)
        for at in self.values:
            own = text[at].fill_null("")
            by_word = _words(own).list.eval(pl.element().replace_strict(self.words[at], default=1)).list.max()
            repeats[:, at] = np.maximum(own.replace_strict(self.values[at], default=1), by_word.fill_null(1))
        alike = np.flatnonzero((probability[:, self.together] >= 0.5).sum(1) > 1)
        repeats[alike] = self.cells_together
        repeats[:, [at in checked for at in range(len(text))]] = 1
        return probability / (1 + (1 - probability) * (np.sqrt(repeats) - 1))


HABITS = Schema(Habits, "values words together cells_together", values=PAIRS, words=PAIRS)


def _is_apart(text: pl.Series, odd: np.ndarray) -> bool:
    return text.filter(odd).is_in(text.filter(~odd).implode()).sum() < odd.sum() / 2


def _words(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.extract_all(r"\pL{3,}").list.unique()
