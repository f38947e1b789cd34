"""What a user can say about a table."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from unsmudge.columns.base import Hints
from unsmudge.columns.infer import KINDS
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import distinct_names
from unsmudge.recipe.contents import Recipe, keyword_of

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
    keep: Mapping[Any, Sequence[str]] = field(default_factory=dict)
    maps: Mapping[Any, Mapping[str, str]] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    """From the name that a model or a recipe has for a column to the one in this table's header."""
    key: Sequence[Any] = ()
    time: Any = None
    by: Sequence[Any] = ()
    target: Any = None
    recipe: Recipe = field(default_factory=Recipe)
    """Knows where each of these is written."""

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        return cls(**recipe.only(*(one.name for one in fields(cls))).keywords, recipe=recipe)

    @property
    def left_out(self) -> list[Any]:
        """The columns that are never evidence."""
        return [*self.ignore, *[self.target] * (self.target is not None)]

    def only(self, *keywords: str) -> Self:
        return self.of(self.recipe.only("rename", *keywords))

    def find(self, name: Any, names: Sequence[Any]) -> list[int]:
        """Where a column stands among a table's `names`, under its new name if it has one."""
        new = [list(self.rename.values())[at] for at in positions_of(name, list(self.rename))]
        return (new and positions_of(new[0], names)) or require(name, names)

    def look_for(self, name: Any, names: Sequence[Any]) -> list[int]:
        """As `find`, for a column that need not be there."""
        try:
            return self.find(name, names)
        except UnsmudgeError:
            return []

    def check_columns(self, names: Sequence[Any]) -> None:
        """Fail if an option names a column that is not there."""
        for entry, value in self.recipe.entries.items():
            keyword = keyword_of(entry)
            named = {"time": [value], "target": [value], "key": value, "by": value}.get(keyword, [])
            with self.recipe.placing(entry):
                for name in [entry[1]] if keyword in ("ignore", "protect", "kinds", "keep", "maps") else named:
                    self.find(name, names)
                if keyword == "kinds" and value.strip().lower() not in KINDS:
                    raise UnsmudgeError(
                        f"Column {entry[1]!r} cannot be of kind {value!r}. The kinds are: {', '.join(KINDS)}."
                    )
                if keyword == "by" and self.time is None:
                    raise UnsmudgeError("--by tells the series of a table apart, so it needs --time too.")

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
