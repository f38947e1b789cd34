"""Another way to write a common value: in case, spacing, accents or punctuation, or as another word for yes or no."""

import re
from collections.abc import Callable, Iterator

import polars as pl

from unsmudge.columns.labels import TRUTHS
from unsmudge.tables.claims import CERTAIN, Proposal, cells_with
from unsmudge.tables.spelling import FLAWS, flaws_of, fold, ungarbled
from unsmudge.tables.vocabulary import ESTABLISHED, Vocabulary

SHORT = 4
"""Up to this length, case and marks often carry meaning: mS and MS, Aa and AA."""
NOTES = "?*"
"""Marks that say something, such as "uncertain" or "see the footnote", where a column keeps adding them."""


class Variants:
    """`kept` are the values whose rows set them apart from those that they resemble."""

    def __init__(self, vocabulary: Vocabulary, kept: list[str]) -> None:
        self.vocabulary, self.kept = vocabulary, kept
        # Spellings are counted without their stray spaces, so that taking those away changes no later verdict.
        table = vocabulary.table.with_columns(text=vocabulary.unpadded(vocabulary.table["text"]))
        table = table.group_by("text").sum().sort(["count", "text"], descending=[True, False])
        self.counts: dict[str, int] = dict(table.iter_rows())
        self._noted = {value for mark in NOTES for value in _noted_with(mark, self.counts)}
        table = table.with_columns(key=self._keys(table["text"]))
        common = table.filter((pl.col("count").max().over("key") >= ESTABLISHED) & (pl.col("key") != ""))
        self.usual = {
            key: _soundest(texts) for key, texts in common.group_by("key", maintain_order=True).agg("text").iter_rows()
        }

    def learn(self, sets_apart: Callable[[str, str], bool]) -> None:
        repeated = self.vocabulary.table.filter(pl.col("count") > 1, self.vocabulary.column.kind != "boolean")["text"]
        proposals = [one for one in self.propose(repeated) if one.cause != "spacing"]
        self.kept += sorted(self._noted)
        self.kept += [one.value for one in proposals if one.suggestion and sets_apart(one.value, one.suggestion)]

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        if not self.usual:
            return
        counts, keys = self.counts, self._keys(values)
        known = keys.is_in(list(self.usual))
        yield from self._spelled_out(values.filter(~known))
        values = values.filter(known)
        for value, bare, key in zip(values, self.vocabulary.unpadded(values), keys.filter(known), strict=True):
            usual = self.usual[key]
            if usual == bare or bare in self._noted:
                continue
            share = counts.get(bare, 0) / counts[usual]
            cause = _difference(value, usual)
            meaningful = len(usual) <= SHORT and cause != "spacing" and self.vocabulary.column.kind != "boolean"
            if cause == "spacing" or share <= (0.2 if meaningful else 0.67):
                # A short code in a case that looks deliberate, such as "Aa" among "AA" and "aa", needs a second look.
                doubtful = meaningful and counts.get(bare, 0) >= 5 and not _plain_case(value, usual, share)
                # Inside a phrase, commas and stops are often a matter of taste.
                inner = [re.findall(r"[.,](?=.*\w)", text.strip(".,")) for text in (value, usual)]
                doubtful |= inner[0] != inner[1] and len(usual) > 16 and share > 0.01
                why = f'differs only in {cause} from "{usual}", which {cells_with(counts[usual])}'
                yield Proposal(value, usual, 2.0 if doubtful or value in self.kept else CERTAIN, cause, why)

    def _spelled_out(self, values: pl.Series) -> Iterator[Proposal]:
        """`female` in a column of `f` and `m`."""
        if self.vocabulary.closed and len(self.usual) <= 5 and all(len(usual) == 1 for usual in self.usual.values()):
            for value in values.filter(values.str.contains(r"^\pL{3,}$")):
                if usual := self.usual.get(value[0].lower()):
                    yield Proposal(value, usual, 9.0, "spelling", f'this column writes initials, such as "{usual}"')

    def _keys(self, values: pl.Series) -> pl.Series:
        if values.str.contains(FLAWS["garbled"]).any():
            values = pl.Series([ungarbled(value) for value in values])
        keys = fold(values)
        if self.vocabulary.column.kind == "boolean":
            return keys.replace({word: str(truth) for word, truth in TRUTHS.items()})
        return keys


def _noted_with(mark: str, counts: dict[str, int]) -> list[str]:
    noted = [value for value in counts if value.endswith(mark) and value[:-1] in counts]
    return noted if sum(counts[value] for value in noted if counts[value] > 1) >= ESTABLISHED else []


def _soundest(spellings: list[str]) -> str:
    """The commonest, which comes first, unless another lacks a flaw that it has."""
    flaws = flaws_of(spellings[0]) if len(spellings) > 1 else set()
    return next((other for other in spellings if flaws and flaws_of(other) < flaws), spellings[0])


def _difference(value: str, usual: str) -> str:
    if value.split() == usual.split():
        return "spacing"
    return "case" if value.lower().split() == usual.lower().split() else "spelling"


def _plain_case(value: str, usual: str, share: float) -> bool:
    value = value.strip()
    titled = value.istitle() and (len(value) > 2 or share < 0.02)
    return value.lower() != usual.lower() or value.isupper() or value.islower() or titled
