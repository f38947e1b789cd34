"""Runs the channels that judge a value by its text alone. A new one is one file and one line of `channels`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Protocol

import polars as pl

from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.claims import Proposal, proposed
from unsmudge.tables.evidence.text.moment_strays import MomentStrays
from unsmudge.tables.evidence.text.new_values import NewValues
from unsmudge.tables.evidence.text.number_strays import NumberStrays
from unsmudge.tables.evidence.text.padding import Padding
from unsmudge.tables.evidence.text.patterns import Patterns
from unsmudge.tables.evidence.text.placeholders import Placeholders
from unsmudge.tables.evidence.text.typos import TypoRates, Typos
from unsmudge.tables.evidence.text.variants import Variants
from unsmudge.tables.memo import MOST_TEXTS, EachResult
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

SETTLES = 5.0
"""A value that one channel explains at these odds is not passed on to the next."""


class Channel(Protocol):
    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        """For those of the distinct `values` that this channel could have made."""


@dataclass
class Channels:
    vocabulary: Vocabulary
    rates: TypoRates = field(default_factory=TypoRates)
    _known: EachResult[str, list[Proposal]] = field(default_factory=EachResult, init=False)

    @cached_property
    def channels(self) -> list[Channel]:
        vocabulary, column = self.vocabulary, self.vocabulary.column
        if isinstance(column, Quantity):
            strays = MomentStrays if isinstance(column.format, MomentFormat) else NumberStrays
            return [Placeholders(vocabulary), strays(vocabulary)]
        spelling = Variants(vocabulary, self.rates.kept), Patterns(vocabulary), Typos(vocabulary, self.rates)
        return [Placeholders(vocabulary), *spelling, Padding(vocabulary), NewValues(vocabulary)]

    def learn(self, sets_apart: Callable[[str, str], bool]) -> None:
        values = self.vocabulary.table["text"]
        for at, channel in enumerate(self.channels):
            if isinstance(channel, Variants):
                channel.learn(sets_apart)
            elif isinstance(channel, Typos):
                unexplained = self._propose(values, self.channels[:at])[1]
                channel.learn(unexplained.filter(unexplained == self.vocabulary.unpadded(unexplained)), sets_apart)

    def claims(self, rows: Rows, position: int) -> pl.DataFrame:
        if len(values := rows.written(position).texts) > MOST_TEXTS:
            proposals = self._propose(values, self.channels)[0]
        else:
            proposals = [*chain.from_iterable(self._known(values.to_list(), self._about_each))]
        return proposed(proposals, rows.text[position], position)

    def _about_each(self, values: list[str]) -> Iterable[list[Proposal]]:
        found = {value: list[Proposal]() for value in values}
        for proposal in self._propose(pl.Series(values), self.channels)[0]:
            found[proposal.value].append(proposal)
        return found.values()

    def _propose(self, values: pl.Series, channels: list[Channel]) -> tuple[list[Proposal], pl.Series]:
        """All proposals, and the values that they leave unexplained."""
        proposals: list[Proposal] = []
        for channel in channels:
            if values.is_empty():
                break
            found = list(channel.propose(values))
            proposals += found
            if isinstance(channel, Placeholders):
                # A missing cell is never matched to a name.
                values = values.filter(~self.vocabulary.column.is_missing(values))
            if explained := [proposal.value for proposal in found if proposal.odds >= SETTLES]:
                values = values.filter(~values.is_in(explained))
        return proposals, values
