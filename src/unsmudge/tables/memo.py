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
        result = self._function(texts)
        # A copy, since gathered texts keep their whole chunk alive.
        self._last = (texts + "", result) if len(texts) <= MOST_TEXTS else None
        return result
