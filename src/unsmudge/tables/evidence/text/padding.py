"""Spaces round a text, where they aren't the column's habit."""

from collections.abc import Iterator

import polars as pl

from unsmudge.tables.claims import CERTAIN, Proposal
from unsmudge.tables.vocabulary import Vocabulary


class Padding:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        bare = self.vocabulary.unpadded(values)
        for value, text in zip(values.filter(values != bare), bare.filter(values != bare), strict=True):
            yield Proposal(
                value, text, CERTAIN, "spacing", f"{'starts' if value[0].isspace() else 'ends'} with a space"
            )
