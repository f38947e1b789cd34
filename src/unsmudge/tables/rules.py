"""What a user knows: a dependency, an equation, a range, or a set of allowed values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.moment_format import MomentFormat, parse, patterns_for
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.errors import UnsmudgeError
from unsmudge.tables import formulas

EXAMPLES = '"zip -> city,state", "total = quantity * price", "0 <= age <= 120" or "size in small,medium,large"'
_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)(?!\w)"""


@dataclass(frozen=True)
class Limit:
    """The values that one column may hold: those in a range, or those in a set."""

    text: str
    position: int
    low: float = -np.inf
    high: float = np.inf
    allowed: list[str] = field(default_factory=list)

    def broken_by(self, column: Column, text: pl.Series) -> np.ndarray:
        if self.allowed:
            allowed = column.keys(pl.Series(self.allowed)).to_list()
            return (~column.keys(text).is_in(allowed)).fill_null(False).to_numpy()
        assert isinstance(column, Quantity)
        values = column.format.read(text)
        return (values < self.low) | (values > self.high)


class StatedEquation(NamedTuple):
    members: list[int]
    """The first is the result."""
    formula: formulas.Formula


@dataclass
class Rules:
    equations: list[StatedEquation] = field(default_factory=list)
    dependencies: list[tuple[list[int], int]] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)


def parse_rules(texts: Sequence[str], columns: Sequence[Column], find: Callable[[str], int]) -> Rules:
    """`find` gives the position of a named column."""
    rules = Rules()

    def column_at(name: str) -> int:
        return find(_unquoted(name))

    for text in texts:
        text = text.strip().replace("→", "->").replace("≤", "<=").replace("≥", ">=")
        if found := _match(r"(.+?)\s*-+>\s*(.+)", text):
            left, right = ([column_at(name) for name in _items(side)] for side in found[1:])
            if {*left} & {*right} or len(left) > 3:
                raise UnsmudgeError(f"Rule {text!r} needs one to three columns before the arrow, and others after it.")
            rules.dependencies += [(left, dependent) for dependent in right]
        elif found := _match(r"([^<>=]+?)\s*==?\s*([^<>=]+)", text):
            rules.equations.append(_equation(text, columns, column_at, found[1], found[2]))
        elif found := _match(r"(.+?)\s+(?:between\s+(.+?)\s+and\s+(.+)|in\s+\[?(\S+?)\s*\.\.\s*(\S+?)\]?)", text):
            low, high = (bound for bound in found[2:] if bound)
            rules.limits.append(_range(text, columns, column_at(found[1]), [(">=", low), ("<=", high)]))
        elif found := _match(r"([^<>]+?)\s+in\s+[\[{(]?(.+?)[\]})]?", text):
            rules.limits.append(_set(text, columns, column_at(found[1]), _items(found[2])))
        elif found := _match(r"(.+?)\s*(<=?)\s*(.+?)\s*(<=?)\s*(.+)", text):
            bounds = [(found[2].replace("<", ">"), found[1]), (found[4], found[5])]
            rules.limits.append(_range(text, columns, column_at(found[3]), bounds))
        elif found := _match(r"(.+?)\s*([<>]=?)\s*(.+)", text):
            rules.limits.append(_range(text, columns, column_at(found[1]), [(found[2], found[3])]))
        else:
            raise UnsmudgeError(f"Cannot read the rule {text!r}. Write it like {EXAMPLES}.")
    return rules


def name_in_a_rule(name: str) -> str:
    """In quotes, unless it can be taken for nothing else."""
    if re.fullmatch(r"[^\W\d]\w*( \w+)*", name) and not re.search(r"(?i) (in|between) ", name):
        return name
    return f"`{name}`" if '"' in name else f'"{name}"'


def _match(pattern: str, text: str) -> list[str] | None:
    """The whole text and each group, where the pattern fits. What is in quotes is not looked into."""
    found = re.fullmatch(pattern, re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), text), re.I | re.S)
    return found and [text[slice(*found.span(group))] for group in range(len(found.groups()) + 1)]


def _equation(
    rule: str, columns: Sequence[Column], column_at: Callable[[str], int], result: str, right: str
) -> StatedEquation:
    members = [column_at(result)]

    def as_member(term: re.Match[str]) -> str:
        if re.fullmatch(r"\d*\.?\d+", term[0]):
            return term[0]
        if (position := column_at(term[0])) not in members:
            members.append(position)
        return f"_{members.index(position)}"

    # A name may hold an operator, as in "net-price", so those of the table are tried first.
    known = sorted((column.name for column in columns if re.search(r"[-+*/()]", column.name)), key=len, reverse=True)
    term = "|".join([_QUOTED, *map(re.escape, known), r"[^-+*/()\s](?:[^-+*/()]*[^-+*/()\s])?"])
    try:
        formula = formulas.parse(re.sub(term, as_member, right.translate(str.maketrans("×−÷", "*-/")), flags=re.I))
    except SyntaxError:
        formula = None
    if formula is None or len(members) < 2 or 0 in formulas.places(formula):
        raise UnsmudgeError(f"Rule {rule!r} needs one column before the =, and others after it, joined by + - * or /.")
    for column in (columns[position] for position in members):
        if not (isinstance(column, Quantity) and isinstance(column.format, NumberFormat)):
            raise UnsmudgeError(
                f"Rule {rule!r} is an equation, but {column.name!r} is read as {column.kind}. Give --as to change that."
            )
    return StatedEquation(members, formula)


def _items(text: str) -> list[str]:
    return [_unquoted(item) for item in re.findall(rf"\s*({_QUOTED}|[^,]+)", text)]


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'`])(.*)\1$""", r"\2", text.strip(), flags=re.S)


def _value(rule: str, column: Quantity, text: str) -> float:
    value = column.format.read(pl.Series([text]))[0]
    if np.isnan(value) and isinstance(column.format, MomentFormat):
        pattern = patterns_for(text).get("")
        value = pattern and parse(text, pattern)
    elif np.isnan(value):
        value = pl.Series([text]).cast(pl.Float64, strict=False)[0]
    if value is None:
        raise UnsmudgeError(f"Rule {rule!r}: {text!r} is not a value like {column.describe()['format']}.")
    return float(value)


def _range(text: str, columns: Sequence[Column], position: int, bounds: list[tuple[str, str]]) -> Limit:
    column, low, high = columns[position], -np.inf, np.inf
    if not isinstance(column, Quantity):
        raise UnsmudgeError(
            f"Rule {text!r} is a range, but {column.name!r} is read as {column.kind}. Give --as to change that."
        )
    for sign, bound in bounds:
        value = _value(text, column, _unquoted(bound))
        if sign.startswith(">"):
            low = value if sign == ">=" else np.nextafter(value, np.inf)
        else:
            high = value if sign == "<=" else np.nextafter(value, -np.inf)
    if low > high:
        raise UnsmudgeError(f"Rule {text!r} allows no value: its lower bound is above its upper one.")
    return Limit(text, position, float(low), float(high))


def _set(text: str, columns: Sequence[Column], position: int, items: list[str]) -> Limit:
    column = columns[position]
    if isinstance(column, Quantity):
        items = column.write(np.array([_value(text, column, item) for item in items])).to_list()
    return Limit(text, position, allowed=items)
