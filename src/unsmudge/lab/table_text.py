"""A whole table as text, which is how the lab corrupts and compares tables."""

from collections.abc import Mapping
from typing import Any, TypeGuard

import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.infer import infer_columns
from unsmudge.columns.quantity import Quantity
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import distinct_names
from unsmudge.tables.options import require


def text_of(data: Any) -> pl.DataFrame:
    source = open_table(data)
    names = distinct_names(source.names)
    parts = [chunk.text.rename(dict(zip(chunk.text.columns, names, strict=True))) for chunk in source.chunks()]
    return pl.concat([pl.DataFrame(schema=dict.fromkeys(names, pl.String)), *parts])


def columns_of(text: pl.DataFrame, kinds: Mapping[Any, str] | None = None) -> list[Column]:
    given = {text.columns[at]: kind for name, kind in (kinds or {}).items() for at in require(name, text.columns)}
    return infer_columns(text, text.columns, ["text"] * text.width, given)


def is_real(column: Column) -> TypeGuard[Quantity]:
    """Whether it holds numbers of many values. The thesis treats every other column as categorical."""
    return isinstance(column, Quantity) and not column.levels
