"""What a user knows about single rows, in terms of the columns that a model has. `repeats.py` has `unique`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.moment_format import DAY, MomentFormat, parse, patterns_for
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.errors import UnsmudgeError
from unsmudge.recipe import Recipe
from unsmudge.tables import formulas
from unsmudge.tables.rows import Rows
from unsmudge.tables.rule_syntax import Statement, matching
from unsmudge.tables.rule_syntax import name_in_a_rule as name_in_a_rule

_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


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


@dataclass(frozen=True)
class Check:
    """A cell that is required or must fit a pattern, or two that must compare. A blank breaks only the first."""

    text: str
    form: str
    members: list[int]
    detail: str | None = None
    """The pattern, or the sign."""

    def broken_in(self, rows: Rows) -> np.ndarray:
        if self.form != "comparison":
            return self.broken_by(rows.columns[self.members[0]], rows.text[self.members[0]])
        if self.detail not in _ORDERS:
            same = rows.keys(self.members[0]) == rows.keys(self.members[1])
            return (same == (self.detail == "!=")).fill_null(False).to_numpy()
        values = np.array([rows.values(at) for at in self.members])
        # A day is neither before nor after a moment within it.
        if {scale_of(rows.columns[at]) for at in self.members} == {"date", "datetime"}:
            values = np.floor(values / DAY)
        return ~_ORDERS[self.detail](*values) & ~np.isnan(values).any(0)

    def broken_by(self, column: Column, text: pl.Series) -> np.ndarray:
        """For a check of one column."""
        missing = column.is_missing(text).to_numpy()
        return missing if self.detail is None else ~missing & ~matching(text, self.detail).fill_null(True).to_numpy()


class StatedEquation(NamedTuple):
    members: list[int]
    """The first is the result."""
    formula: formulas.Formula


@dataclass
class Rules:
    equations: list[StatedEquation] = field(default_factory=list)
    dependencies: list[tuple[list[int], int]] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def add(self, statement: Statement, members: list[int], columns: Sequence[Column]) -> None:
        text, form, _, detail = statement
        named = [columns[at] for at in members]
        if form == "dependency":
            self.dependencies.append((members[:-1], members[-1]))
        elif form == "equation" and detail == 1 and {*map(scale_of, named)} != {"number"}:
            self.checks.append(Check(text, "comparison", members, "="))
        elif form == "equation":
            _require(text, "an equation", named, ["number"])
            self.equations.append(StatedEquation(members, detail))
        elif form == "range":
            self.limits.append(_range(text, columns, members[0], detail))
        elif form == "set":
            self.limits.append(_set(text, columns, members[0], detail))
        else:
            if form == "comparison" and detail in _ORDERS:
                _require(text, "a comparison", named, comparable_with(scale_of(named[0]) or "number"))
            self.checks.append(Check(text, form, members, detail))


def bound(
    statements: Sequence[Statement], columns: Sequence[Column], positions: Sequence[int], recipe: Recipe
) -> Rules:
    """The rules about single rows, for `columns` that stand at those `positions` of the header."""
    rules = Rules()
    for statement in (one for one in statements if one.form != "unique"):
        with recipe.placing(("rules", statement.rule)):
            if not {*statement.members} <= {*positions}:
                raise UnsmudgeError(f"Rule {statement.rule!r} names a column that is ignored, or new to the model.")
            rules.add(statement, [positions.index(at) for at in statement.members], columns)
    return rules


def scale_of(column: Column) -> str | None:
    """What its values are measured in, if they lie on a line."""
    form = getattr(column, "format", None)
    if isinstance(form, MomentFormat):
        return "date" * form.has_date + "time" * form.has_time
    return "number" if isinstance(form, NumberFormat) else None


def comparable_with(scale: str) -> list[str]:
    return ["date", "datetime"] if scale.startswith("date") else [scale]


def _require(rule: str, what: str, columns: Sequence[Column], scales: Sequence[str]) -> None:
    for column in (column for column in columns if scale_of(column) not in scales):
        raise UnsmudgeError(
            f"Rule {rule!r} is {what}, but {column.name!r} is read as {column.kind}. "
            + (column.notes[0] if column.notes else "Give --as to change that.")
        )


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
    for sign, edge in bounds:
        value = _value(text, column, edge)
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
