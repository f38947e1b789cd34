"""What languages know that no table does: how common a word is. The lists come with the package `wordfreq`."""

import re
import unicodedata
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


def frequencies(words: pl.Series) -> np.ndarray:
    """Of words in small letters, on the Zipf scale: 3 is once in a million words, and 0 is in no list."""
    found = np.zeros(len(words))
    for script, languages in LANGUAGES.items():
        asked = words.str.contains(rf"^[\p{{{script}}}\pM]+$").fill_null(False).to_numpy()
        for rank, language in enumerate(languages.split()):
            if (open_ := np.flatnonzero(asked & (found < COMMON))).size:
                found[open_] = np.maximum(found[open_], _look_up(words.gather(open_), language, long=rank == 0))
    return found


def _look_up(words: pl.Series, language: str, long: bool) -> np.ndarray:
    hashes, zipf = _word_list(language, long)
    wanted = words.hash().to_numpy()
    at = np.searchsorted(hashes, wanted).clip(max=len(hashes) - 1)
    return np.where(hashes[at] == wanted, zipf[at], 0)


@cache
def _word_list(language: str, long: bool) -> tuple[np.ndarray, np.ndarray]:
    """The words' hashes in order, and their frequencies. As Python texts they would take ten times the memory."""
    import wordfreq

    # Each band is a hundredth of a power of ten rarer than the one before.
    bands = wordfreq.read_cBpack(wordfreq.available_languages("best" if long else "small")[language])
    hashes = pl.Series([word for band in bands for word in band]).hash().to_numpy()
    zipf = np.repeat(9 - np.arange(len(bands), dtype=np.float32) / 100, list(map(len, bands)))
    order = np.argsort(hashes)
    return hashes[order], zipf[order]
