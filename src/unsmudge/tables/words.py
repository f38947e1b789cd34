"""What languages know that no table does: how common a word is. The lists come with the package `wordfreq`."""

import re
import unicodedata
from collections import Counter
from functools import cache

import numpy as np
import polars as pl

LANGUAGES = {
    "Latin": "en de es fr it pt nl pl sv da fi cs ro hu tr vi id",
    "Cyrillic": "ru uk bg",
    "Greek": "el",
    "Arabic": "ar fa",
    "Hebrew": "he",
    "Devanagari": "hi",
}
"""By script. The first of each has a long list, with rare words and names, where there is one."""
COMMON = 3.0
"""From this frequency up, the first language's answer will do."""


def words_in(text: str) -> list[str]:
    """Runs of letters and digits, in small letters."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold())


def frequencies(words: pl.Series, first_only: bool = False) -> np.ndarray:
    """Of words in small letters, on the Zipf scale: 3 is once in a million words, and 0 is in no list."""
    texts = words.fill_null("").to_list()
    found, hashes, scripts = np.zeros(len(texts)), _hashes(texts), np.array([_script(text[:1]) for text in texts], str)
    for script in LANGUAGES.keys() & {*scripts.tolist()}:
        first, *others = LANGUAGES[script].split()
        for languages in ((first,), tuple(others))[: 1 if first_only or not others else 2]:
            if (asked := np.flatnonzero((scripts == script) & (found < COMMON))).size:
                found[asked] = np.maximum(found[asked], _look_up(hashes[asked], languages))
    return found


def language_of(words: pl.Series) -> str:
    """The one in which these words are commonest."""
    texts = words.to_list()
    scripts = Counter(_script(text[:1]) for text in texts)
    hashes, (first, *others) = _hashes(texts), LANGUAGES[max(LANGUAGES, key=scripts.__getitem__)].split()
    if (_look_up(hashes, (first,)) > 0).mean() > 0.8:
        return first
    worth = {language: _look_up(hashes, (language,)).sum() for language in (first, *others)}
    return max(worth, key=lambda language: worth[language] * (1.2 if language == first else 1))


def common_words(language: str) -> pl.Series:
    """Commonest first."""
    words = pl.Series([word for band in _bands(language, False) for word in band])
    return words.filter(words.str.contains(r"^[\pL\pM]{3,16}$"))


def _bands(language: str, long: bool) -> list[list[str]]:
    """Each band is a hundredth of a power of ten rarer than the one before."""
    import wordfreq

    return wordfreq.read_cBpack(wordfreq.available_languages("best" if long else "small")[language])


@cache
def _script(letter: str) -> str:
    return unicodedata.name(letter or " ", "").partition(" ")[0].title()


def _hashes(words: list[str]) -> np.ndarray:
    return np.fromiter(map(hash, words), np.int64, len(words))


def _look_up(wanted: np.ndarray, languages: tuple[str, ...]) -> np.ndarray:
    hashes, zipf = _word_list(languages)
    at = np.searchsorted(hashes, wanted).clip(max=len(hashes) - 1)
    return np.where(hashes[at] == wanted, zipf[at], 0)


@cache
def _word_list(languages: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The words' hashes in order, each first with its highest frequency. Texts would take ten times the memory."""
    if len(languages) > 1:
        hashes, zipf = map(np.concatenate, zip(*(_word_list((language,)) for language in languages), strict=True))
        order = np.argsort(-zipf, kind="stable")
        hashes, zipf = hashes[order], zipf[order]
    else:
        bands = _bands(languages[0], long=any(listed.startswith(languages) for listed in LANGUAGES.values()))
        hashes = _hashes([word for band in bands for word in band])
        zipf = np.repeat(9 - np.arange(len(bands), dtype=np.float32) / 100, list(map(len, bands)))
    order = np.argsort(hashes, kind="stable")
    return hashes[order], zipf[order]
