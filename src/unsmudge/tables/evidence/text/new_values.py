"""A value that the fitted data never held, in a column that seemed to have shown all its values."""

from collections.abc import Iterator

import polars as pl

from unsmudge.tables.claims import NEW_VALUE, Proposal
from unsmudge.tables.vocabulary import Vocabulary

ODDS = 1.5


class NewValues:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        if self.vocabulary.closed:
            why = f"in none of the {self.vocabulary.cells:,} cells that the model learned from"
            for value in values.filter(self.vocabulary.count_each(values) == 0):
                yield Proposal(value, None, ODDS, NEW_VALUE, why)
