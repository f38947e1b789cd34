"""What a user can say about a table."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unsmudge.columns.base import Hints
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import distinct_names

DAY_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class TableOptions:
    ignore: Sequence[Any] = ()
    protect: Sequence[Any] = ()
    kinds: Mapping[Any, str] = field(default_factory=dict)
    missing: Sequence[str] = ()
    rules: Sequence[str] = ()
    decimal: str | None = None
    day_order: str | None = None

    @property
    def hints(self) -> Hints:
        decimal = {"comma": ",", "point": ".", "dot": "."}.get(self.decimal or "", self.decimal)
        if decimal not in (None, ".", ","):
            raise UnsmudgeError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.day_order and self.day_order.lower() not in DAY_ORDERS:
            raise UnsmudgeError(f"The day order must be one of {', '.join(DAY_ORDERS)}, not {self.day_order!r}.")
        return Hints(decimal, self.day_order and self.day_order.lower())


def positions_of(name: Any, names: Sequence[Any]) -> list[int]:
    """Where the columns called `name` stand. Case and outer spaces matter only if they must."""
    texts = [str(one) for one in names]
    for candidates, wanted in (
        (texts, str(name)),
        (distinct_names(texts), str(name)),
        ([text.strip().casefold() for text in texts], str(name).strip().casefold()),
    ):
        if found := [position for position, candidate in enumerate(candidates) if candidate == wanted]:
            return found
    return []


def require(name: Any, names: Sequence[Any]) -> list[int]:
    if found := positions_of(name, names):
        return found
    texts = [str(one) for one in names]
    # People leave out a unit or a type in brackets, as in "weight (kg)".
    if len(found := positions_of(name, [re.sub(r"\s*[(\[][^()\[\]]*[)\]]\s*$", "", text) for text in texts])) == 1:
        return found
    close = difflib.get_close_matches(str(name), texts, 1)
    advice = (
        f"Did you mean {close[0]!r}?"
        if close
        else f"The columns are: {', '.join(texts[:20])}{' …' * (len(texts) > 20)}"
    )
    raise UnsmudgeError(f"There is no column {name!r}. {advice}")
