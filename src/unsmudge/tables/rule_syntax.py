"""Reads a rule's text. That takes only a table's header, so a fault in a rule is known before any work."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.tables import formulas
from unsmudge.tables.options import TableOptions

EXAMPLES = (
    '"zip -> city,state", "total = quantity * price", "0 <= age <= 120", "size in small,medium,large", '
    '"id unique", "email required", "sku matches [A-Z]{3}-[0-9]+" or "shipped >= ordered"'
)
ALL_ROWS = "rows"
_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)(?!\w)"""
_SIGNS = str.maketrans({"→": "->", "≤": "<=", "≥": ">=", "≠": "!="})
_REVERSED = str.maketrans("<>", "><")


class Statement(NamedTuple):
    """A rule, or one part of it."""

    rule: str
    form: Literal["dependency", "equation", "range", "set", "comparison", "pattern", "required", "unique"]
    members: list[int]
    """Positions in the header. A dependent comes last, and a result first. No members make whole rows unique."""
    detail: Any = None
    """A formula, signs with their bounds, the allowed values, a sign, or a pattern."""


def read_rules(options: TableOptions, names: Sequence[Any]) -> list[Statement]:
    reader = _Reader([*map(str, names), *options.rename], lambda name: options.find(_unquoted(name), names)[0])
    statements = []
    for rule in options.rules:
        with options.recipe.placing(("rules", rule)):
            statements += [Statement(rule, *part) for part in reader.read(rule.strip())]
    return statements


def name_in_a_rule(name: str) -> str:
    """In quotes, unless it can be taken for nothing else."""
    if re.fullmatch(r"[^\W\d]\w*( \w+)*", name) and not re.search(r"(?i) (in|between|matches)\b", name):
        return name
    return f"`{name}`" if '"' in name else f'"{name}"'


def matching(text: pl.Series, pattern: str) -> pl.Series:
    """Which whole texts fit. Polars' engine never backtracks, so its time grows only with the length of a text."""
    return text.str.contains(f"^(?:{pattern})$")


class _Reader(NamedTuple):
    names: Sequence[str]
    column_at: Callable[[str], int]

    def read(self, text: str) -> list[tuple[Any, ...]]:
        if (found := _match(r"([^<>=]+?)\s+matches\s+(.+)", text)) and self._is_about_columns(found[1], text):
            return [("pattern", [self.column_at(found[1])], _pattern(text, _unquoted(found[2])))]
        text = text.translate(_SIGNS)
        found = _match(r"([^<>=]+?)(?:\s+is|\s+are)?\s+(unique|required)", text)
        if found and self._is_about_columns(found[1], text):
            if found[2].lower() == "required":
                return [("required", [self.column_at(name)]) for name in _items(found[1])]
            whole = found[1].lower() == ALL_ROWS and not self._is_column(ALL_ROWS)
            return [("unique", [] if whole else [*map(self.column_at, _items(found[1]))])]
        if found := _match(r"(.+?)\s*-+>\s*(.+)", text):
            left, right = ([self.column_at(name) for name in _items(side)] for side in found[1:])
            if {*left} & {*right} or len(left) > 3:
                raise UnsmudgeError(f"Rule {text!r} needs one to three columns before the arrow, and others after it.")
            return [("dependency", [*left, dependent]) for dependent in right]
        if found := _match(r"([^<>=]+?)\s*(?:!=|<>)\s*([^<>=]+)", text):
            return [("comparison", [self.column_at(found[1]), self.column_at(found[2])], "!=")]
        if found := _match(r"([^<>=]+?)\s*==?\s*([^<>=]+)", text):
            return [self._equation(text, found[1], found[2])]
        if found := _match(r"(.+?)\s+(?:between\s+(.+?)\s+and\s+(.+)|in\s+\[?(\S+?)\s*\.\.\s*(\S+?)\]?)", text):
            low, high = (bound for bound in found[2:] if bound)
            return self._bounded(found[1], [(">=", low), ("<=", high)])
        if found := _match(r"([^<>]+?)\s+in\s+[\[{(]?(.+?)[\]})]?", text):
            return [("set", [self.column_at(found[1])], [*map(_unquoted, _items(found[2]))])]
        if found := _match(r"(.+?)\s*([<>]=?+)\s*(.+?)\s*([<>]=?)\s*(.+)", text):
            return self._bounded(found[3], [(found[2].translate(_REVERSED), found[1]), (found[4], found[5])])
        if found := _match(r"(.+?)\s*([<>]=?)\s*(.+)", text):
            if not self._is_column(found[1]) and _is_value(found[1]):
                return self._bounded(found[3], [(found[2].translate(_REVERSED), found[1])])
            return self._bounded(found[1], [(found[2], found[3])])
        raise UnsmudgeError(f"Cannot read the rule {text!r}. Write it like {EXAMPLES}.")

    def _is_column(self, name: str) -> bool:
        try:
            self.column_at(name)
        except UnsmudgeError:
            return False
        return True

    def _is_about_columns(self, subject: str, text: str) -> bool:
        """Not so in "wins in 2020 >= 1" or "status in new, required", where a rule's word is part of something else."""
        starts = (name for name in self.names if text.casefold().startswith(f"{name.casefold()} "))
        if any(len(name) > len(subject) for name in starts):
            return False
        return all(map(self._is_column, _items(subject))) or not _match(r".+ (in|between) .+", text)

    def _bounded(self, name: str, bounds: list[tuple[str, str]]) -> list[tuple[Any, ...]]:
        """A bound is a value, or another column."""
        position = self.column_at(name)
        # A bare 18 is a number even where a column has that name.
        columns = [
            (sign, bound)
            for sign, bound in bounds
            if not _is_value(bound) or (self._is_column(bound) and not re.fullmatch(r"[-+\d.,/: ]+", bound))
        ]
        values = [(sign, _unquoted(bound)) for sign, bound in bounds if (sign, bound) not in columns]
        try:
            compared = [("comparison", [position, self.column_at(bound)], sign) for sign, bound in columns]
        except UnsmudgeError as error:
            raise UnsmudgeError(f"A bound that is not a value must be a column. {error}") from None
        return [*compared, *[("range", [position], values)] * bool(values)]

    def _equation(self, rule: str, result: str, right: str) -> tuple[Any, ...]:
        members = [self.column_at(result)]

        def as_member(term: re.Match[str]) -> str:
            if re.fullmatch(r"\d*\.?\d+", term[0]):
                return term[0]
            if (position := self.column_at(term[0])) not in members:
                members.append(position)
            return f"_{members.index(position)}"

        # A name may hold an operator, as in "net-price", so those of the table are tried first.
        known = sorted((name for name in self.names if re.search(r"[-+*/()]", name)), key=len, reverse=True)
        term = "|".join([_QUOTED, *map(re.escape, known), r"[^-+*/()\s](?:[^-+*/()]*[^-+*/()\s])?"])
        try:
            formula = formulas.parse(re.sub(term, as_member, right.translate(str.maketrans("×−÷", "*-/")), flags=re.I))
        except SyntaxError:
            formula = None
        if formula is None or len(members) < 2 or 0 in formulas.places(formula):
            raise UnsmudgeError(
                f"Rule {rule!r} needs one column before the =, and others after it, joined by + - * or /."
            )
        return "equation", members, formula


def _is_value(text: str) -> bool:
    return bool(re.search(r"\d|^[-+]?inf$", text))


def _pattern(rule: str, pattern: str) -> str:
    try:
        pl.Series([""]).str.contains(pattern)  # alone too, or "a)|(b" would reach out of its brackets
        matching(pl.Series([""]), pattern)
    except pl.exceptions.PolarsError as error:
        problem = re.findall(r"error: (.+)", str(error))[-1:] or [str(error).strip().partition("\n")[0]]
        raise UnsmudgeError(f"Rule {rule!r} has no usable pattern: {problem[0].rstrip('.')}.") from None
    return pattern


def _match(pattern: str, text: str) -> list[str] | None:
    """The whole text and each group, where the pattern fits. What is in quotes is not looked into."""
    found = re.fullmatch(pattern, re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), text), re.I | re.S)
    return found and [text[slice(*found.span(group))] for group in range(len(found.groups()) + 1)]


def _items(text: str) -> list[str]:
    return re.findall(rf"\s*({_QUOTED}|[^,]+)", text)


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'`])(.*)\1$""", r"\2", text.strip(), flags=re.S)
