"""Brings a recipe's text up to date, and leaves its comments and layout as they are."""

import re
import uuid
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from unsmudge.errors import UnsmudgeError
from unsmudge.recipe.contents import Entry, Recipe, is_item
from unsmudge.recipe.reading import KEYS, as_text, plain_key, read_recipe

Offers = Mapping[Entry, tuple[Any, str]]
"""Entries to write as comments, each with its value and a remark."""

HEAD = "# A recipe for unsmudge clean --recipe. To take up an offer, remove the # at the start of its line.\n"
_STRING = r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
_OFFER = re.compile(r"^[ \t]*#.*  # offered: .*\n", re.M)
_EMPTY_HEADING = re.compile(r"^\[columns\..*\]\n\s*(?=^\[|\Z)", re.M)


def rewritten(text: str, wanted: Recipe, offers: Offers | None = None) -> str:
    """`text` changed to say what is `wanted`. New `offers` take the place of the old."""
    if offers is not None:
        text = _EMPTY_HEADING.sub("", _OFFER.sub("", text))
    try:
        new = _edited(text, wanted, offers or {})
        if read_recipe(new, "") == wanted and {*_comments(text)} <= {*_comments(new)}:
            return new
    except (TOMLKitError, UnsmudgeError, ValueError):
        pass
    # Tables that are spread over dotted keys can't always be added to. Then the layout goes, but no comment.
    return _edited("".join(f"{comment}\n" for comment in _comments(text)), wanted, offers or {})


def _comments(text: str) -> list[str]:
    return [comment.strip() for comment in re.findall(rf"{_STRING}|(#.*)", text) if comment]


def _edited(text: str, wanted: Recipe, offers: Offers) -> str:
    document, present, mark = tomlkit.parse(text), read_recipe(text, ""), uuid.uuid4().hex
    for entry in present.entries.keys() - wanted.entries.keys():
        _remove(document, entry)
    # An offer is written as an entry and then made a comment, so that it is sure to be one without its #.
    new = {entry: (value, "") for entry, value in (wanted - present).entries.items()}
    new |= {entry: (value, f"{mark} {remark}") for entry, (value, remark) in offers.items()}
    lists = defaultdict(list)
    for entry, (value, comment) in sorted(new.items(), key=lambda item: KEYS.index(item[0][0])):
        if is_item(entry):
            lists[entry[:-1]].append(f"    {_quoted(entry[-1])}," + f" # {comment}" * bool(comment))
        else:
            table, key = _holder(document, entry)
            table[key] = tomlkit.item(value).comment(comment) if comment else value
    for keys, lines in lists.items():
        _extend(*_holder(document, keys), lines)
    return re.sub(rf"^([ \t]*)(.*?) *# {mark}", r"\1# \2  # offered:", document.as_string(), flags=re.M)


def _extend(table: Any, key: str, lines: list[str]) -> None:
    items = table.get(key, [])
    written = items.as_string()[1:-1] if isinstance(items, Array) else ""
    if "\n" not in written:
        written = "".join(f"\n    {item.as_string()}," for item in (items if isinstance(items, list) else [items]))
    # The last item may lack its comma, and a comment may follow it.
    last = [token for token in re.finditer(rf"{_STRING}|#.*|\S", written) if not token[0].startswith("#")][-1:]
    if last and last[0][0] != ",":
        written = f"{written[: last[0].end()]},{written[last[0].end() :]}"
    table[key] = tomlkit.array("\n".join([f"[{written.rstrip()}", *lines, "]"]))


def _remove(document: Any, entry: Entry) -> None:
    table, key = _holder(document, entry[:-1] if is_item(entry) else entry)
    if is_item(entry) and isinstance(items := table[key], list):
        for at in reversed([at for at, item in enumerate(items) if as_text(item) == entry[-1]]):
            del items[at]
        if items or "#" in items.as_string():  # type: ignore[attr-defined]
            return
    del table[key]


def _holder(document: Any, keys: Entry) -> tuple[Any, str]:
    """The table that holds the last of `keys`, made if need be, and that key as it is written there."""
    table = document
    for depth, key in enumerate(keys):
        if depth in (0, 2):
            key = next((written for written in table if plain_key(written) == key), key)
        if depth == len(keys) - 1:
            break
        if isinstance(table.get(key, {}), InlineTable) or key not in table:
            inner = tomlkit.table(is_super_table=keys[0] == "columns" and depth < len(keys) - 2)
            inner.update(table.pop(key, {}))
            table[key] = inner
        table = table[key]
    return table, key


def _quoted(text: str) -> str:
    """In single quotes where that spares a pattern its doubled backslashes."""
    literal = bool(re.search(r'[\\"]', text)) and text.isprintable() and "'" not in text
    return tomlkit.string(text, literal=literal).as_string()
