"""Another way to write a common value: in case, spacing, accents or punctuation, or as another word for yes or no."""

import contextlib
import re
from collections.abc import Iterator

import polars as pl

from unsmudge.columns.labels import TRUTHS
from unsmudge.tables.claims import CERTAIN, Proposal, cells_with
from unsmudge.tables.spelling import fold
from unsmudge.tables.vocabulary import ESTABLISHED, Vocabulary

SHORT = 4
"""Up to this length, case and marks often carry meaning: mS and MS, Aa and AA."""


class Variants:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        common = vocabulary.table.filter(pl.col("count") >= ESTABLISHED)["text"]
        self.usual: dict[str, str] = {}
        for key, value in zip(self._keys(common), common, strict=True):
            self.usual.setdefault(key, value)
        # However common a spelling with stray spaces is, the one without them is the right one.
        for key, value in self.usual.items():
            tidy = " ".join(value.split())
            if 4 * vocabulary.counts.get(tidy, 0) >= vocabulary.counts[value]:
                self.usual[key] = tidy
        self.usual.pop("", None)

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        if not self.usual:
            return
        counts, keys = self.vocabulary.counts, self._keys(values)
        known = keys.is_in(list(self.usual))
        yield from self._spelled_out(values.filter(~known))
        for value, key in zip(values.filter(known), keys.filter(known), strict=True):
            usual = self.usual[key]
            if usual == value:
                continue
            share = counts.get(value, 0) / counts[usual]
            cause = _difference(value, usual)
            meaningful = len(usual) <= SHORT and cause != "spacing" and self.vocabulary.column.kind != "boolean"
            if cause == "spacing" or share <= (0.2 if meaningful else 0.67):
                # A short code in a case that looks deliberate, such as "Aa" among "AA" and "aa", needs a second look.
                doubtful = meaningful and counts.get(value, 0) >= 5 and not _plain_case(value, usual, share)
                # Inside a phrase, commas and stops are often a matter of taste.
                inner = [re.findall(r"[.,](?=.*\w)", text.strip(".,")) for text in (value, usual)]
                doubtful |= inner[0] != inner[1] and len(usual) > 16 and share > 0.01
                why = f'differs only in {cause} from "{usual}", which {cells_with(counts[usual])}'
                yield Proposal(value, usual, 2.0 if doubtful else CERTAIN, cause, why, True)

    def _spelled_out(self, values: pl.Series) -> Iterator[Proposal]:
        """`female` in a column of `f` and `m`. It could be another word, so it is only reported."""
        if self.vocabulary.closed and len(self.usual) <= 5 and all(len(usual) == 1 for usual in self.usual.values()):
            for value in values.filter(values.str.contains(r"^\pL{3,}$")):
                if usual := self.usual.get(value[0].lower()):
                    yield Proposal(value, usual, 9.0, "spelling", f'this column writes initials, such as "{usual}"')

    def _keys(self, values: pl.Series) -> pl.Series:
        if values.str.contains("[ÃÂâ]").any():
            values = pl.Series([_undo_mojibake(value) for value in values])
        keys = fold(values)
        if self.vocabulary.column.kind == "boolean":
            return keys.replace({word: str(truth) for word, truth in TRUTHS.items()})
        return keys


def _difference(value: str, usual: str) -> str:
    if value.split() == usual.split():
        return "spacing"
    return "case" if value.lower().split() == usual.lower().split() else "spelling"


def _plain_case(value: str, usual: str, share: float) -> bool:
    value = value.strip()
    titled = value.istitle() and (len(value) > 2 or share < 0.02)
    return value.lower() != usual.lower() or value.isupper() or value.islower() or titled


def _undo_mojibake(value: str) -> str:
    """UTF-8 that was read as Windows-1252: `CafÃ©`."""
    with contextlib.suppress(UnicodeError):
        return value.encode("cp1252").decode()
    return value
