"""Spares work that would be done again: most texts recur in every chunk, and a small table is heard three times."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

import polars as pl

MOST_TEXTS = 5_000
LONGEST_TEXT = 200
Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


class EachResult(Generic[Key, Result]):
    """Remembers the results of one function, for a bounded number of small keys."""

    def __init__(self) -> None:
        self._known: dict[Key, Result] = {}

    def __call__(self, keys: list[Key], function: Callable[[list[Key]], Iterable[Result]]) -> list[Result]:
        """`function` gets those of the distinct `keys` that are new, and gives a result for each."""
        known = self._known
        if not (new := [key for key in keys if key not in known]):
            return [known[key] for key in keys]
        found = dict(zip(new, function(new), strict=True))
        if len(known) + len(found) <= MOST_TEXTS:
            known.update((key, result) for key, result in found.items() if len(str(key)) <= LONGEST_TEXT)
        return [found[key] if key in found else known[key] for key in keys]


class LastResult(Generic[Result]):
    """A function of some texts, which remembers its last result unless that would hold much memory."""

    def __init__(self, function: Callable[[pl.Series], Result]) -> None:
        self._function = function
        self._last: tuple[pl.Series, Result] | None = None

    def __call__(self, texts: pl.Series) -> Result:
        if (last := self._last) is not None and last[0].equals(texts):
            return last[1]
        # A copy, since gathered texts keep their whole chunk alive.
        texts = texts + "" if (is_small := len(texts) <= MOST_TEXTS) else texts
        result = self._function(texts)
        self._last = (texts, result) if is_small else None
        return result
