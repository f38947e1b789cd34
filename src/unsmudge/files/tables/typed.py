"""Typed columns to text and back, through Polars."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from unsmudge.files.tables.source import Storage

_MOMENT_PATTERNS = {pl.Date: "%Y-%m-%d", pl.Datetime: "%Y-%m-%d %H:%M:%S%.f", pl.Time: "%H:%M:%S%.f"}
_MOST_DAYS = 200_000 * 365


def storage_of(dtype: pl.DataType) -> Storage:
    if dtype.is_integer():
        return "integer"
    if dtype.is_numeric():
        return "float"
    if dtype == pl.Boolean:
        return "boolean"
    if dtype.base_type() in _MOMENT_PATTERNS:
        return "moment"
    return "text" if dtype.base_type() in (pl.String, pl.Categorical, pl.Enum) else "opaque"


def to_text(values: pl.Series) -> pl.Series:
    storage = storage_of(values.dtype)
    if storage == "opaque":
        return pl.Series([None] * len(values), dtype=pl.String)
    if storage == "moment":
        return _on_the_calendar(values).dt.to_string(_MOMENT_PATTERNS[values.dtype.base_type()])  # type: ignore[index]
    return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)


def exact_text(values: pl.Series) -> pl.Series:
    """For a file that has no types: with the offset of a time zone, and with what is never judged."""
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return _on_the_calendar(values).dt.to_string(_MOMENT_PATTERNS[pl.Datetime] + "%:z")
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    return spelled(values.to_list()) if storage_of(values.dtype) == "opaque" else to_text(values)


def spelled(values: Iterable[Any]) -> pl.Series:
    """Any Python objects as text, with those that hold others as JSON."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    def spell(value: Any) -> str | None:
        if isinstance(value, list | dict | np.ndarray):
            with suppress(TypeError):  # keys that JSON can't have
                return json.dumps(value, default=plain, ensure_ascii=False)
        return None if value is None else str(value)

    return pl.Series(map(spell, values), dtype=pl.String)


def _on_the_calendar(values: pl.Series) -> pl.Series:
    """Databases store "infinity" as the largest number there is, which is no date that can be written."""
    if values.dtype == pl.Time:
        return values
    a_day = {"ms": 864e5, "us": 864e8, "ns": 864e11}.get(getattr(values.dtype, "time_unit", ""), 1)
    beyond = (values.to_physical().cast(pl.Float64).abs() > _MOST_DAYS * a_day).fill_null(False)
    return values.clone().scatter(beyond.arg_true(), None) if beyond.any() else values


def from_text(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Null where `dtype` cannot hold a text."""
    if isinstance(dtype, pl.Datetime):
        local = texts.str.to_datetime(_MOMENT_PATTERNS[pl.Datetime], time_unit=dtype.time_unit, strict=False)
        return local.dt.replace_time_zone(dtype.time_zone, ambiguous="earliest", non_existent="null")
    if storage_of(dtype) == "moment":
        return texts.str.strptime(dtype, _MOMENT_PATTERNS[dtype.base_type()], strict=False)  # type: ignore[index,arg-type]
    if dtype == pl.Boolean:
        return texts.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    return texts.cast(dtype, strict=False)


def replaced(values: pl.Series, rows: object, texts: pl.Series) -> pl.Series:
    """`values` with new ones, given as text, in `rows`."""
    new = from_text(texts, values.dtype)
    places = pl.int_range(len(values), eager=True).scatter(rows, pl.int_range(len(new), eager=True) + len(values))  # type: ignore[arg-type]
    return pl.concat([values, new.alias(values.name)]).gather(places)
