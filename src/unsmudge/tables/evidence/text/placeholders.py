"""Something that stands in for a missing value, where the column has another way to say so, or none."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from unsmudge.columns.missing import PLAIN_MARKERS
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.claims import Proposal
from unsmudge.tables.vocabulary import Vocabulary

CAUSE = "placeholder"
ODDS = 19.0


class Placeholders:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.column = vocabulary.column

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        column = self.column
        usual = (column.usual_markers[0] or "") if column.usual_markers else ""
        for value in values.filter(column.is_missing(values)):
            plain = value.strip().lower() in PLAIN_MARKERS
            # Among names, "none" or "unknown" is as likely to be an answer as the lack of one.
            if value in column.usual_markers or not (
                plain or isinstance(column, Quantity) or not any(map(str.isalpha, value))
            ):
                continue
            why = "stands for a missing value"
            if column.usual_markers:
                why += ", which this column " + (f'writes as "{usual}"' if usual else "leaves empty")
            yield Proposal(value, usual, ODDS, CAUSE, why)
        if isinstance(column, Quantity) and column.placeholders:
            low, high = column.write(np.array([column.low, column.high]))
            why = f"a usual stand-in for unknown; real values lie between {low} and {high}"
            stands_in = (
                np.isin(column.format.read(values), column.placeholders) & ~values.is_in(column.codes).to_numpy()
            )
            yield from (Proposal(value, usual, ODDS, CAUSE, why) for value in values.filter(stands_in))
