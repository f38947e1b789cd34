"""The word of a value that is likeliest to be misspelt, going by its language and by the column's other words."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import polars as pl

from unsmudge.schema import PAIRS, Schema
from unsmudge.tables import words
from unsmudge.tables.hashes import Counts, NearTexts, code_points, runs_in

MOST_WORDS = 20_000
MOST_REPEATS = 30
"""A commoner text is not taken for a slip of the hand."""
MISSPELT = "misspelt"
_WORD = r"[\pL\pM]{3,}"


@dataclass(frozen=True)
class Wording:
    counts: dict[str, int]
    """How many cells have each word, commonest first."""
    language: str

    @classmethod
    def fit(cls, texts: pl.Series, counts: np.ndarray) -> Self | None:
        found = _words_of(texts).with_columns(count=pl.lit(pl.Series(counts)).gather("owner"))
        found = found.group_by("word").agg(pl.sum("count")).sort(["count", "word"], descending=[True, False])
        found = found.head(MOST_WORDS)
        return cls(dict(found.iter_rows()), words.language_of(found["word"][:300])) if len(found) else None

    def measure(self, texts: pl.Series, seen: np.ndarray) -> dict[str, np.ndarray]:
        """`seen` is how many cells held each text at fitting."""
        suspects = self._suspects(texts, seen)
        measured = {}
        for column in suspects.drop("owner", "word", "meant"):
            measured[column.name] = np.zeros(len(texts))
            measured[column.name][suspects["owner"]] = column.cast(pl.Float64)
        return measured

    def respelt(self, texts: pl.Series, seen: np.ndarray) -> pl.DataFrame:
        """For the texts with a word that may be a slip: their place as `owner`, the `suggestion`, and `why`."""
        suspects = self._suspects(texts, seen).drop_nulls("meant").filter(pl.col("word suspicion") > 0)
        pairs = list(suspects.select("owner", "word", "meant").iter_rows())
        respelt = suspects.select(
            "owner",
            suggestion=pl.Series(
                [_replaced(texts[owner], word, meant) for owner, word, meant in pairs], dtype=pl.String
            ),
            why=pl.format('"{}" is one letter off from the commoner word "{}"', "word", "meant"),
        )
        # Letters among the digits of a code are no word.
        return respelt.filter(respelt["suggestion"] != texts.gather(respelt["owner"]))

    def _suspects(self, texts: pl.Series, seen: np.ndarray) -> pl.DataFrame:
        found = _words_of(texts)
        found = found.join(self._described(found["word"].unique()), "word", maintain_order="left")
        elsewhere = (pl.col("count") - pl.lit(pl.Series(seen)).gather("owner")).clip(0).log1p()
        frequency, letters = pl.col("frequency"), pl.col("word").str.len_chars()
        in_column, in_language = pl.col("rival").log1p(), (pl.col("their frequency") - frequency).clip(0)
        found = found.select(
            "owner",
            "word",
            "meant",
            (frequency == 0).alias("word unknown"),
            frequency.alias("word frequency"),
            elsewhere.alias("word elsewhere"),
            letters.log().alias("word length"),
            pl.col("triple").log1p().alias("word's rarest triple"),
            pl.col("two words"),
            (pl.col("meant").str.head(-1) == pl.col("word").str.head(-1)).fill_null(False).alias("word ends otherwise"),
            (pl.col("meant").str.len_chars().cast(pl.Int32) - letters).fill_null(0).alias("near word is longer"),
            in_column.alias("near word in column"),
            in_language.alias("near word in language"),
            pl.col("near frequency").alias("near word's frequency"),
            (frequency == 0).sum().over("owner").log1p().alias("unknown words"),
            pl.len().over("owner").log().alias("words"),
            (2 + (in_column + in_language / 2) * (letters > 3) - 1.5 * elsewhere - frequency).alias("word suspicion"),
            _is_plainly_misspelt(elsewhere.exp()).alias(MISSPELT),
        )
        return found.sort(["word suspicion", "word"], descending=True).unique(
            "owner", keep="first", maintain_order=True
        )

    def _described(self, distinct: pl.Series) -> pl.DataFrame:
        own, frequency = self._table, words.frequencies(distinct)
        count = distinct.to_frame().join(own, "word", "left", maintain_order="left")["count"].fill_null(0)
        rival = own.select(pl.all().gather(pl.Series(self._near.first_near(distinct)).replace(-1, None)))
        # A plural is no slip for its singular.
        is_plural = (distinct == rival["word"] + "s") | (distinct + "s" == rival["word"])
        rival = rival.select(pl.when(~(is_plural & pl.Series(frequency > 2))).then(pl.all()))
        listed, rare = _language(self.language), np.flatnonzero(frequency < words.COMMON)
        nearest = np.full(len(distinct), -1)
        nearest[rare] = listed.first_near(distinct.gather(rare)) if len(rare) else []
        spelt = listed.texts.gather(pl.Series(nearest).replace(-1, None))
        theirs, rivals = words.frequencies(spelt), words.frequencies(rival["word"])
        prefers_column = (rival["count"].fill_null(0) > count) | pl.Series(rivals > frequency + 1)
        (owners, triples), rarest = next(runs_in(code_points(distinct), [3])), np.full(len(distinct), 1_000)
        np.minimum.at(rarest, owners, _triples(self.language)[triples])
        return pl.DataFrame(
            {
                "word": distinct,
                "triple": rarest,
                "two words": _as_two_words(distinct.to_list(), frequency),
                "count": count,
                "frequency": frequency,
                "rival": rival["count"].fill_null(0),
                "near frequency": rivals,
                "their frequency": np.maximum(theirs, rivals),
                "meant": rival["word"].zip_with(prefers_column, spelt),
            }
        )

    @cached_property
    def _table(self) -> pl.DataFrame:
        return pl.DataFrame({"word": list(self.counts), "count": list(self.counts.values())})

    @cached_property
    def _near(self) -> NearTexts:
        return NearTexts(self._table["word"])


WORDING = Schema(Wording, "counts language", counts=PAIRS)


def _is_plainly_misspelt(times: pl.Expr) -> pl.Expr:
    """A rare word of a phrase that is in no language, and one letter off from one that its column keeps using.

    Names lie near each other too, most often by their first or last letter. So it takes two of these signs: the word
    is long, the other is common in the language, and the other is far commoner in the column.
    """
    word, meant, frequency = pl.col("word").str, pl.col("meant").str, pl.col("frequency")
    commoner = (pl.col("rival") + 1) / times
    is_no_word = (frequency < 1.8) & (pl.col("their frequency") > frequency + 2.3) & (pl.col("two words") < 3.5)
    is_inside = (word.head(1) == meant.head(1)) & (word.head(-1) != meant.head(-1)) & (word.len_chars() > 4)
    signs = pl.sum_horizontal(word.len_chars() > 6, pl.col("near frequency") >= 4, commoner > 7.5)
    is_rare = (times < 3.5) & (pl.col("count") <= MOST_REPEATS) & (commoner > 2.9)
    return (is_no_word & is_inside & is_rare & (signs >= 2) & (pl.len().over("owner") > 1)).fill_null(False)


@cache
def _language(language: str) -> NearTexts:
    return NearTexts(words.common_words(language))


@cache
def _triples(language: str) -> Counts:
    """How many of the language's words have each run of three letters. A name can be pronounced; a slip often can't."""
    triples = next(runs_in(code_points(_language(language).texts), [3]))[1]
    return Counts.of(triples, np.ones(len(triples)))


def _as_two_words(texts: list[str], frequency: np.ndarray) -> np.ndarray:
    """For each unknown word that two known ones make up, the frequency of the rarer."""
    unknown, found = np.flatnonzero(frequency == 0).tolist(), np.zeros(len(texts))
    if cuts := [(at, cut) for at in unknown if len(texts[at]) < 20 for cut in range(3, len(texts[at]) - 2)]:
        parts = [part for at, cut in cuts for part in (texts[at][:cut], texts[at][cut:])]
        rarer = words.frequencies(pl.Series(parts), first_only=True).reshape(-1, 2).min(1)
        np.maximum.at(found, [at for at, _ in cuts], rarer)
    return found


def _words_of(texts: pl.Series) -> pl.DataFrame:
    found = texts.str.head(1_000).str.to_lowercase().str.extract_all(_WORD).to_frame("word").with_row_index("owner")
    return found.explode("word").drop_nulls().unique(maintain_order=True)


def _replaced(text: str, word: str, meant: str) -> str:
    def in_its_case(found: re.Match[str]) -> str:
        capitals = sum(map(str.isupper, found[0]))
        return meant.upper() if 2 * capitals > len(word) else meant.capitalize() if found[0][0].isupper() else meant

    return re.sub(rf"(?i)(?<![^\W_]){re.escape(word)}(?![^\W_])", in_its_case, text)
