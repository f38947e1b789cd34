"""What a recipe says, as a flat list of entries, so that recipes can be laid over each other and compared."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from unsmudge.errors import UnsmudgeError

Entry = tuple[str, ...]
"""The keys that lead to a value. An item of a list that recipes add to is the last key, and its value is `LISTED`."""
LISTED = True

PATHS = ("output", "using", "trusted")
"""These belong to one run, so no later one inherits them."""
READING = ("separator", "encoding", "header_line", "sheet", "range", "table", "query")
SINGLE = (*PATHS, *READING, "repair", "model", "seed", "decimal", "day_order", "time", "target", "fail_above")
WHOLE_LISTS = ("key", "by", "fail_on")
ADDING_LISTS = ("ignore", "protect", "missing", "rules")
TABLES = ("rename", "settings")
OF_A_COLUMN = {"kind": "kinds", "keep": "keep", "map": "maps"}
"""Each with its keyword in Python."""
KEYWORDS = (*SINGLE, *WHOLE_LISTS, *ADDING_LISTS, *TABLES, *OF_A_COLUMN.values())


@dataclass(frozen=True)
class Recipe:
    entries: Mapping[Entry, Any] = field(default_factory=dict)
    places: Mapping[Entry, Callable[[], str]] = field(default_factory=dict, compare=False, repr=False)
    """For the entries that come from a file: each gives its name and line."""

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """From keywords of `clean`, with lists as lists."""
        entries: dict[Entry, Any] = {}
        for name, value in keywords.items():
            if name in ADDING_LISTS:
                entries |= {(name, str(item)): LISTED for item in value or ()}
            elif name in TABLES:
                entries |= {
                    (name, str(key)): [*item] if isinstance(item, tuple) else item
                    for key, item in (value or {}).items()
                    if item is not None
                }
            elif name in WHOLE_LISTS:
                entries |= {(name,): [str(item) for item in value]} if value else {}
            elif name in SINGLE and value is not None:
                entries[name,] = value
        for column, kind in (keywords.get("kinds") or {}).items():
            entries["columns", str(column), "kind"] = kind
        for column, values in (keywords.get("keep") or {}).items():
            entries |= {kept(column, value): LISTED for value in values}
        for column, pairs in (keywords.get("maps") or {}).items():
            entries |= {mapped(column, old): "" if new is None else str(new) for old, new in pairs.items()}
        return cls(entries)

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that it sets, as `clean` takes them."""
        keywords: dict[str, Any] = {}
        for entry, value in self.entries.items():
            match entry:
                case ("columns", column, "kind"):
                    keywords.setdefault("kinds", {})[column] = value
                case ("columns", column, "keep", text):
                    keywords.setdefault("keep", {}).setdefault(column, []).append(text)
                case ("columns", column, "map", text):
                    keywords.setdefault("maps", {}).setdefault(column, {})[text] = value
                case (name, item) if name in ADDING_LISTS:
                    keywords.setdefault(name, []).append(item)
                case (name, key):
                    keywords.setdefault(name, {})[key] = value
                case (name,):
                    keywords[name] = value
        return keywords

    @property
    def rules(self) -> list[str]:
        return self.keywords.get("rules", [])

    @property
    def keep(self) -> dict[str, list[str]]:
        """For each column, the values that are right as they stand."""
        return self.keywords.get("keep", {})

    @property
    def maps(self) -> dict[str, dict[str, str]]:
        """For each column, what to write in place of some values. An empty text makes the cell missing."""
        return self.keywords.get("maps", {})

    def __or__(self, later: "Recipe") -> "Recipe":
        """Both, and the `later` where they differ."""
        overruled = {rival(entry) for entry in later.entries}
        entries = {entry: value for entry, value in self.entries.items() if entry not in overruled}
        places = {entry: place for entry, place in self.places.items() if entry not in later.entries}
        return Recipe(entries | dict(later.entries), places | dict(later.places))

    def __sub__(self, other: "Recipe") -> "Recipe":
        return self._where(lambda entry: other.entries.get(entry) != self.entries[entry])

    def only(self, *keywords: str) -> "Recipe":
        return self._where(lambda entry: keyword_of(entry) in keywords)

    def without(self, *keywords: str) -> "Recipe":
        return self._where(lambda entry: keyword_of(entry) not in keywords)

    @contextmanager
    def placing(self, entry: Entry) -> Iterator[None]:
        """An error in the block is about `entry`, and says where that is written."""
        try:
            yield
        except UnsmudgeError as error:
            if entry not in self.places:
                raise
            raise UnsmudgeError(f"{self.places[entry]()}: {error}") from None

    def _where(self, wanted: Callable[[Entry], bool]) -> "Recipe":
        return Recipe({entry: value for entry, value in self.entries.items() if wanted(entry)}, self.places)


def kept(column: Any, value: Any) -> Entry:
    return "columns", str(column), "keep", str(value)


def mapped(column: Any, value: Any) -> Entry:
    return "columns", str(column), "map", str(value)


def rival(entry: Entry) -> Entry | None:
    """A value is kept or mapped, but not both."""
    return {"keep": mapped, "maps": kept}.get(keyword_of(entry), lambda *_: None)(*entry[1::2])


def keyword_of(entry: Entry) -> str:
    return OF_A_COLUMN[entry[2]] if entry[0] == "columns" else entry[0]


def is_item(entry: Entry) -> bool:
    return keyword_of(entry) in (*ADDING_LISTS, "keep")
