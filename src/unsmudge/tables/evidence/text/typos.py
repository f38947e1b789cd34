"""A rare value that is a slip of the hand for a common one.

Two accounts compete: the value is a typo, or it is a true rare value that happens to lie near a common one. How often
each happens is learned from the column, and all cells with one value are decided together.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from unsmudge.tables.claims import CERTAIN, Proposal, cells_with
from unsmudge.tables.hashes import NearTexts
from unsmudge.tables.slips import Near, compare, slips_between, within
from unsmudge.tables.vocabulary import Vocabulary
from unsmudge.tables.words import frequencies, words_in

CAUSE = "typo"
SEARCHED_IN_FULL = 200
"""Only the commonest values are searched for several slips; all the rest, through an index, for one."""
INDEXED = 50_000
MOST_REPEATS = 60
LETTERS = 12
"""About how many letters are likely at each place in a true word."""


@dataclass
class TypoRates:
    rate: float = 0.01
    """The share of cells with a typo."""
    repeat: float = 0.2
    """The chance that a typo occurs once more."""
    singles: float = 0.5
    rare: float = 0.5
    """How many true values occur once, and how many occur k times, multiplied by k."""
    crowding: float = 0.02
    """The chance that a true value has a near neighbour."""
    found: float = 0.0
    in_table: float = 0.0
    """How many distinct typos this column holds, and all columns together. Real words and codes don't count."""
    kept: list[str] = field(default_factory=list)
    """Values whose rows agree with each other too well for them to be typos or variants."""


class Typos:
    def __init__(self, vocabulary: Vocabulary, rates: TypoRates) -> None:
        self.vocabulary, self.rates = vocabulary, rates
        self.targets = vocabulary.established[:INDEXED]
        self._near: dict[str, list[Near]] = {}

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        rates, counts, kept = self.rates, self.vocabulary.counts, {*self.rates.kept}
        for value, nears in self._suspects(values).items():
            nears = [] if value in kept else nears
            shrink = min(CERTAIN / (sum(self._odds(value, near) for near in nears) + 1e-9), 1)
            for near in nears:
                slips = "one letter off" if slips_between(value, near.target) == 1 else "a few letters off"
                why = f'{slips} from "{near.target}", which {cells_with(counts[near.target])}'
                odds = shrink * self._odds(value, near)
                if near.word <= 3 and not near.foreign and rates.in_table < 4:
                    odds = min(odds, 0.5)  # short words lie close together by nature
                if odds > 0.01:
                    yield Proposal(value, near.target, odds, CAUSE, why)

    def learn(self, values: pl.Series, sets_apart: Callable[[str, str], bool]) -> None:
        """Fit the rates to `values`, those of the vocabulary that no other channel explains."""
        rates, counts = self.rates, self.vocabulary.counts
        suspects = self._suspects(values)
        rates.kept += [v for v, near in suspects.items() if counts[v] > 1 and sets_apart(v, near[0].target)]
        suspects = {value: near for value, near in suspects.items() if value not in rates.kept}
        sizes = np.array([counts[value] for value in suspects])
        everything = self.vocabulary.count_each(values).to_numpy()
        peers = [value for value in self.targets[:SEARCHED_IN_FULL] if value not in suspects]
        crowded = sum(any(near.target not in suspects for near in nears) for nears in self._search(peers))
        typo = np.full(len(suspects), 0.5)
        for _ in range(6):
            rates.found = float(typo.sum())
            rates.rate = max(float(typo @ sizes) / max(self.vocabulary.cells, 1), 5e-4)
            rates.repeat = float(np.clip(1 - (rates.found + 3) / (typo @ sizes.clip(1, 12) + 3.5), 0.15, 0.65))
            rates.singles = float((everything == 1).sum() - typo[sizes == 1].sum() + 0.5)
            rates.rare = (
                float(((everything > 1) & (everything <= 12)).sum() - typo[(sizes > 1) & (sizes <= 12)].sum() + 0.5) / 2
            )
            rates.crowding = (crowded + 0.4) / (len(peers) + 20)
            odds = np.array([sum(self._odds(value, one) for one in near) for value, near in suspects.items()])
            typo = odds / (1 + odds)
        sure = [(value, near[0]) for (value, near), chance in zip(suspects.items(), typo, strict=True) if chance > 0.9]
        odd = [{*words_in(value)} - {*words_in(near.target)} for value, near in sure]
        words = pl.Series([word for each in odd for word in each if word.isalpha() and len(word) > 3], dtype=pl.String)
        rates.found = float((frequencies(words.unique()) == 0).sum())

    def _odds(self, value: str, near: Near) -> float:
        rates, count = self.rates, max(self.vocabulary.counts.get(value, 0), 1)
        as_typo = (
            self.vocabulary.counts[near.target] * rates.rate * 0.15 ** (near.slips - 1) * rates.repeat ** (count - 1)
        )
        by_chance = 2 * near.word / LETTERS ** min(near.word - 1, 30)
        nearness = (rates.crowding / len(self.targets) + by_chance) * (0.05 if near.foreign else 1)
        true_values = rates.singles if count == 1 else rates.rare / count
        return as_typo / (true_values * nearness)

    def _suspects(self, values: pl.Series) -> dict[str, list[Near]]:
        """The rare ones among `values` that lie near a far commoner one, each with the likeliest few of those."""
        if not self.targets:
            return {}
        vocabulary, counts = self.vocabulary, self.vocabulary.counts
        most = min(counts[self.targets[0]] / 3, MOST_REPEATS)
        values = values.filter(~vocabulary.unpadded(values).is_in(self.targets) | (values == values.str.strip_chars()))
        rare = [value for value in values.to_list() if counts.get(value, 0) <= most and len(value) <= 400]
        new, found = [value for value in rare if value not in self._near], {}
        for value, near in zip(new, self._search(new), strict=True):
            near = [one for one in near if counts[one.target] >= 3 * counts.get(value, 0)]
            found[value] = sorted(near, key=lambda one: (one.slips, -counts[one.target], one.target))[:5]
        self._near |= {value: near for value, near in found.items() if value in counts}
        return {value: nears for value in rare if (nears := found.get(value) or self._near.get(value))}

    def _search(self, values: list[str]) -> list[list[Near]]:
        values, commonest = [value.strip() for value in values], self.targets[:SEARCHED_IN_FULL]
        found = [{*within(max(1 + (len(value) > 3), len(value) // 4), value, commonest, 8)} for value in values]
        if values and len(self.targets) > SEARCHED_IN_FULL:
            for at, target in zip(*self._index.near(pl.Series(values), 8), strict=True):
                found[at].add(self.targets[SEARCHED_IN_FULL + target])
        return [
            [near for target in targets if (near := compare(value, target))]
            for value, targets in zip(values, found, strict=True)
        ]

    @cached_property
    def _index(self) -> NearTexts:
        return NearTexts(pl.Series(self.targets[SEARCHED_IN_FULL:]))
