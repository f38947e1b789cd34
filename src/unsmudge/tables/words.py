"""What languages know that no table does: how common a word is. The lists come with the package `wordfreq`."""

import re
import unicodedata
import zlib
from collections import Counter
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from unsmudge.cache import Arrays, remembered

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
    words = words.cast(pl.String).fill_null("")
    found, hashes, scripts = np.zeros(len(words)), _hashes(words), np.array(_scripts(words), str)
    for script in LANGUAGES.keys() & {*scripts.tolist()}:
        first, *others = LANGUAGES[script].split()
        for languages in ((first,), tuple(others))[: 1 if first_only or not others else 2]:
            if (asked := np.flatnonzero((scripts == script) & (found < COMMON))).size:
                found[asked] = np.maximum(found[asked], _look_up(hashes[asked], languages))
    return found


def language_of(words: pl.Series) -> str:
    """The one in which these words are commonest."""
    scripts = Counter(_scripts(words))
    hashes, (first, *others) = _hashes(words), LANGUAGES[max(LANGUAGES, key=scripts.__getitem__)].split()
    if (_look_up(hashes, (first,)) > 0).mean() > 0.8:
        return first
    worth = {language: _look_up(hashes, (language,)).sum() for language in (first, *others)}
    return max(worth, key=lambda language: worth[language] * (1.2 if language == first else 1))


def common_words(language: str) -> pl.Series:
    """Commonest first."""

    def listed() -> Arrays:
        words = pl.Series([word for band in _bands(language, False) for word in band])
        lines = words.filter(words.str.contains(r"^[\pL\pM]{3,16}$")).str.join("\n").item()
        return {"lines": np.frombuffer(lines.encode(), np.uint8)}

    return pl.Series(remembered(_recipe("common", language), listed)["lines"].tobytes().decode().split("\n"))


def _recipe(*parts: str) -> str:
    """The lists change with the package that holds them and with this code, and the hashes with Polars."""
    installed = Path(find_spec("wordfreq").origin).stat().st_mtime_ns  # type: ignore[union-attr,arg-type]
    return " ".join([*parts, pl.__version__, str(installed), str(zlib.crc32(Path(__file__).read_bytes()))])


def _bands(language: str, long: bool) -> list[list[str]]:
    """Each band is a hundredth of a power of ten rarer than the one before."""
    import wordfreq

    return wordfreq.read_cBpack(wordfreq.available_languages("best" if long else "small")[language])


def _scripts(words: pl.Series) -> list[str]:
    return list(map(_script, words.str.head(1).to_list()))


@cache
def _script(letter: str) -> str:
    return unicodedata.name(letter or " ", "").partition(" ")[0].title()


def _hashes(words: pl.Series) -> np.ndarray:
    return words.hash(0).to_numpy()


def _look_up(wanted: np.ndarray, languages: tuple[str, ...]) -> np.ndarray:
    hashes, zipf = (_word_list(languages)[name] for name in ("hashes", "zipf"))
    at = np.searchsorted(hashes, wanted).clip(max=len(hashes) - 1)
    return np.where(hashes[at] == wanted, zipf[at], 0)


@cache
def _word_list(languages: tuple[str, ...]) -> Arrays:
    return remembered(_recipe("frequencies", *languages), partial(_hashed_list, languages))


def _hashed_list(languages: tuple[str, ...]) -> Arrays:
    """The words' hashes in order, each with its highest frequency. Texts would take ten times the memory."""
    if len(languages) > 1:
        parts = [pl.DataFrame(_word_list((language,))) for language in languages]
    else:
        bands = _bands(languages[0], long=any(listed.startswith(languages) for listed in LANGUAGES.values()))
        hashes = _hashes(pl.Series([word for band in bands for word in band]))
        zipf = np.repeat(9 - np.arange(len(bands), dtype=np.float32) / 100, list(map(len, bands)))
        parts = [pl.DataFrame({"hashes": hashes, "zipf": zipf})]
    words = pl.concat([part.select("hashes", "zipf") for part in parts]).group_by("hashes").max().sort("hashes")
    return {column.name: column.to_numpy() for column in words}
