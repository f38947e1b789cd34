"""Typed columns to text and back, through Polars."""

import polars as pl

from unsmudge.files.tables.source import Storage

_MOMENT_PATTERNS = {pl.Date: "%Y-%m-%d", pl.Datetime: "%Y-%m-%d %H:%M:%S%.f", pl.Time: "%H:%M:%S%.f"}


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
        return values.dt.to_string(_MOMENT_PATTERNS[values.dtype.base_type()])  # type: ignore[index]
    return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)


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
