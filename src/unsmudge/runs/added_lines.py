"""Lines that someone has added to a list of findings, to edit cells that were not flagged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from unsmudge.decisions import CELLS
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Chunk, Source, distinct_names
from unsmudge.runs import spreadsheet
from unsmudge.tables.options import require

_NAMED = pl.Schema({"index": pl.UInt32(), **CELLS})


def cells_named(lines: pl.DataFrame, table: Source | None, protected: Sequence[str]) -> pl.DataFrame:
    """The cell that each line names by its `row` or `line` and its `column`, with the line's `index`."""
    if len(idle := lines.filter(~pl.col("applied"))):
        raise UnsmudgeError(
            f"{idle['place'][0]}: this run has no finding in that cell. To edit it all the same, set applied to true."
        )
    if table is None or lines.is_empty():
        # The table that they were about is gone, so they are kept as they were written.
        return lines.drop_nulls("row").with_columns(text=None).select(_NAMED.names()).cast(_NAMED)
    found, names = {}, distinct_names(table.names)
    for chunk in table.chunks():
        numbers = np.empty(0, int) if chunk.lines is None else chunk.lines
        by_line = pl.col("line").replace_strict(numbers, np.arange(len(numbers)), default=None, return_dtype=pl.Int64)
        here = lines.with_columns(at=(pl.col("row") - chunk.start).fill_null(by_line))
        for line in here.filter(pl.col("at").is_between(0, len(chunk.text) - 1)).iter_rows(named=True):
            try:
                found[line["index"]] = _cell(line, chunk, table, names, protected)
            except UnsmudgeError as error:
                raise UnsmudgeError(f"{line['place']}: {error}") from None
    for line in lines.filter(~pl.col("index").is_in(list(found))).iter_rows(named=True):
        where = f"line {line['line']}" if line["row"] is None else f"row {line['row']}"
        raise UnsmudgeError(f"{line['place']}: {table.label} has no data in {where}. Rows count from 0, lines from 1.")
    return pl.DataFrame(list(found.values()), _NAMED, orient="row")


def unchangeable(chunk: Chunk, table: Source) -> np.ndarray:
    """(rows, columns): formulas, keys, nested values, cells under a merge, and rows whose fields can't be placed."""
    fixed = np.tile([storage == "opaque" for storage in table.storage], (len(chunk.text), 1))
    for cells in (chunk.computed, chunk.borrowed):
        fixed |= False if cells is None else cells
    fixed[list(chunk.misfits)] = True
    return fixed


def _cell(line: dict[str, Any], chunk: Chunk, table: Source, names: list[str], protected: Sequence[str]) -> tuple:
    at, position = line["at"], require(line["column"], names)[0]
    row, number = chunk.start + at, None if chunk.lines is None else int(chunk.lines[at])
    value, said = chunk.text[at, position], line["value"]
    # What else the line says guards against a slip between rows, which count from 0, and lines.
    if number and line["line"] not in (None, number):
        raise UnsmudgeError(f"row {row} is line {number}, not line {line['line']}. Give just one of the two.")
    if said is not None and not spreadsheet.is_resaved(value or "", said):
        raise UnsmudgeError(
            f"row {row}, column {names[position]!r} holds {value or ''!r}, not {said!r}. Check the row."
        )
    if names[position] in protected or unchangeable(chunk, table)[at, position]:
        raise UnsmudgeError("that cell is protected or holds a formula, so it is never changed. Remove this line.")
    return line["index"], row, number, names[position], value, None
