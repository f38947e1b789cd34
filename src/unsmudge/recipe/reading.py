"""From a recipe's text to its entries. Whatever is amiss gets one line that says where."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, NoReturn

import tomlkit
from rapidfuzz.distance import Prefix

from unsmudge.errors import UnsmudgeError
from unsmudge.recipe.contents import (
    ADDING_LISTS,
    LISTED,
    OF_A_COLUMN,
    SINGLE,
    TABLES,
    WHOLE_LISTS,
    Entry,
    Recipe,
    rival,
)

KEYS = (*SINGLE, *WHOLE_LISTS, *ADDING_LISTS, *TABLES, "columns")
_NUMBERS = ("seed", "header_line", "fail_above")
_OUT_OF_PLACE = "Move it above the first heading in square brackets."
_HINTS = {
    "[“”‘’]": "Use straight quotes.",
    r'"[^"]*\\': "Put a text with backslashes in single quotes.",
    r"^[^\"']*=": "Put texts, and names with spaces or dots, in quotes.",
}
Route = tuple[str | int, ...]
"""The keys, as they are written, and the places in lists that lead to a value."""


@lru_cache(maxsize=4)  # each change to a recipe reads its text several times
def read_recipe(text: str, label: str) -> Recipe:
    reader = _Reader(text, label)
    found = list(reader.entries())
    recipe = Recipe(
        {entry: value for entry, value, _ in found}, {entry: partial(reader.place, route) for entry, _, route in found}
    )
    for entry, _, route in found:
        if rival(entry) in recipe.entries:
            reader.fail(route, f"{entry[-1]!r} is both kept and mapped. Take one of them out.")
    return recipe


def as_text(value: Any) -> str:
    """A number or a date stays as it is written: 1.10 is not 1.1."""
    return str(value) if isinstance(value, str) else tomlkit.item(value).as_string()


def plain_key(key: str) -> str:
    """An option may be spelt as on the command line."""
    return key.lower().replace("-", "_")


class _Reader:
    def __init__(self, text: str, label: str) -> None:
        self.text, self.label = text, label
        try:
            tomllib.loads(text)  # it names the right line for every fault, which tomlkit doesn't
        except tomllib.TOMLDecodeError as error:
            problem, _, where = str(error).rpartition(" (at ")
            lines = text.rstrip("\n").split("\n")
            number = min(int(found[0]) if (found := re.search(r"\d+", where)) else len(lines), len(lines))
            hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, lines[number - 1])), "")
            hint = "This key is given twice." if re.search("overwrite|twice|Duplicate", problem) else hint
            raise UnsmudgeError(f"{label}, line {number}: this is not TOML ({problem}). {hint}".strip()) from None
        self.document = tomlkit.parse(text)

    def entries(self) -> Iterator[tuple[Entry, Any, Route]]:
        for written, value in self.document.items():
            key, route = self._known((written,), KEYS), (written,)
            if key == "columns":
                for column, about in self._table(route, value).items():
                    yield from self._of_a_column(column, self._table((written, column), about), (written, column))
            elif key in TABLES:
                for name, item in self._table(route, value).items():
                    read = tomlkit.item(item).unwrap() if key == "settings" else self._text((written, name), item)
                    yield (key, name), read, (written, name)
            elif key in ADDING_LISTS:
                yield from (((key, text), LISTED, at) for text, at in self._items(route, value))
            elif key in WHOLE_LISTS:
                if items := [text for text, _ in self._items(route, value)]:
                    yield (key,), items, route
            else:
                is_number = key in _NUMBERS and isinstance(value, int | float) and not isinstance(value, bool)
                yield (key,), value.unwrap() if is_number else self._text(route, value), route

    def place(self, route: Route) -> str:
        """The parser keeps no line numbers, but it writes a text back to the letter, so taking the value out tells."""
        parent = document = tomlkit.parse(self.text)
        for key in route[:-1]:
            parent = parent[key]  # type: ignore[assignment,index]
        del parent[route[-1]]  # type: ignore[arg-type]
        rest = self.text[Prefix.similarity(self.text, document.as_string()) :]
        # The comma and the line break before a list's last item go with it.
        before = self.text.removesuffix(re.sub(r"^(?:[\s,]|#.*)*", "", rest))
        return f"{self.label}, line {before.count(chr(10)) + 1}"

    def fail(self, route: Route, problem: str) -> NoReturn:
        raise UnsmudgeError(f"{self.place(route)}: {problem}")

    def _of_a_column(self, column: str, about: Mapping[str, Any], above: Route) -> Iterator[tuple[Entry, Any, Route]]:
        for written, value in about.items():
            key = self._known(route := (*above, written), OF_A_COLUMN)
            if key == "kind":
                yield ("columns", column, key), self._text(route, value), route
            elif key == "keep":
                yield from ((("columns", column, key, text), LISTED, at) for text, at in self._items(route, value))
            else:
                for old, new in self._table(route, value).items():
                    yield ("columns", column, key, old), self._text((*route, old), new), (*route, old)

    def _known(self, route: Route, keys: Collection[str]) -> str:
        if (key := plain_key(str(route[-1]))) in keys:
            return key
        if key == "scheduler":
            self.fail(route, "a scheduler runs code, so a recipe can't name one. Give --scheduler.")
        close = difflib.get_close_matches(key, keys, 1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The keys are: {', '.join(keys)}."
        self.fail(route, f"there is no key {route[-1]!r} here. {_OUT_OF_PLACE if key in KEYS else advice}")

    def _table(self, route: Route, value: Any) -> Mapping[str, Any]:
        if not isinstance(value, Mapping):
            self.fail(route, f"{route[-1]!r} must be a table, with lines such as name = value under its heading.")
        return value

    def _items(self, route: Route, value: Any) -> list[tuple[str, Route]]:
        """One item needs no brackets."""
        items = [(item, (*route, at)) for at, item in enumerate(value)] if isinstance(value, list) else [(value, route)]
        return [(self._text(at, item), at) for item, at in items]

    def _text(self, route: Route, value: Any) -> str:
        if isinstance(value, list) and route[-1] in KEYS and len(route) > 1:
            self.fail(route, f"there is no key {route[-1]!r} here. {_OUT_OF_PLACE}")
        if isinstance(value, Mapping | list):
            self.fail(route, "this takes one text. Put texts, and names with dots, in quotes.")
        return as_text(value)
