"""`repairs.sql`: one transaction of updates, each of which does nothing if its cell has changed since it was read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl
import pyarrow

from unsmudge.files.databases import sql
from unsmudge.files.databases.connections import MIXED
from unsmudge.files.tables.source import by_column

REPAIRS_FILE = "repairs.sql"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,18})(\.\d+)?(e[-+]\d+)?")


class Target(NamedTuple):
    """The table that the updates are for."""

    engine: sql.Engine
    table: Sequence[str]
    key: list[str]
    fixed: list[str]
    """The columns that no update may set: the key, and those that the query or the database computes."""


def script(target: Target, statements: Iterable[str]) -> Iterator[str]:
    yield "-- Written by unsmudge. An update does nothing if its cell no longer holds the old value.\n"
    if target.engine == "PostgreSQL":
        yield "SET client_encoding = 'UTF8';\n"
    yield "BEGIN;\n"
    yield from statements
    yield "COMMIT;\n"


def updates(target: Target, schema: Any, old: Any, new: Any, changes: pl.DataFrame) -> Iterator[str]:
    """For the `changes` that turn one batch, `old`, into `new`. The `schema` has a connection's marks."""
    made = []
    for position, rows, _ in by_column(changes):
        field = schema.field(position)
        guards = [_tests(target, schema.field(name), old[name].take(rows)) for name in (*target.key, field.name)]
        for row, value, *tests in zip(rows.tolist(), _values(target, new[position].take(rows)), *guards, strict=True):
            assignment = f"{sql.name(field.name)} = {_literals(target, field, value)[-1]}"
            made.append(
                (row, position, f"UPDATE {sql.name(*target.table)} SET {assignment} WHERE {' AND '.join(tests)};\n")
            )
    return (statement for *_, statement in sorted(made))


def _tests(target: Target, field: Any, column: Any) -> Iterator[str]:
    """For each value, the condition that a cell of that column holds it."""
    name = sql.name(field.name)
    for value in _values(target, column):
        first, *others = forms = _literals(target, field, value)
        yield f"{name} IN ({', '.join(forms)})" if others else f"{name} {'IS' if value is None else '='} {first}"


def _values(target: Target, column: Any) -> list[Any]:
    """SQLite tells a number from its text. The others read text as the column's type, and so compare it exactly."""
    is_binary = pyarrow.types.is_binary(column.type) or pyarrow.types.is_large_binary(column.type)
    return (column if is_binary or target.engine == "SQLite" else column.cast(pyarrow.large_string())).to_pylist()


def _literals(target: Target, field: Any, value: Any) -> list[str]:
    """In a column of both numbers and text, what reads as a number may be stored as either."""
    is_either = field.metadata == MIXED and isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value)
    return [sql.literal(value, target.engine), *[value] * bool(is_either)]
