"""A small table is heard three times: to learn from, as a trial, and to judge. This spares it the same work again."""

from collections.abc import Callable
from typing import Generic, TypeVar

import polars as pl

MOST_TEXTS = 5_000
Result = TypeVar("Result")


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
