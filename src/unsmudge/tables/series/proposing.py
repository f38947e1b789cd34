"""Whether a table looks like readings in time, so that the summary can propose `--time` and `--by`."""

from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns.labels import Labels
from unsmudge.tables.rows import Rows
from unsmudge.tables.rules import scale_of

TRIED_ROWS = 20_000
MOST_TRIED = 12
"""Of the columns that might name a series, and of those that might be its readings."""
LEAST_READINGS = 30
SMOOTH = 0.5
"""How far a reading may lie from the next, relative to any other of its series."""


def series_options(rows: Rows) -> dict[str, Any] | None:
    """As keywords of `clean`."""
    scales, some = [scale_of(column) or "" for column in rows.columns], slice(TRIED_ROWS)
    measured = [at for at, scale in enumerate(scales) if scale == "number" and rows.columns[at].size == 0][:MOST_TRIED]
    named = [at for at, column in enumerate(rows.columns) if isinstance(column, Labels) or column.kind == "ordinal"]
    for time in [at for at, scale in enumerate(scales) if "date" in scale][:2] if measured else ():
        frame = pl.DataFrame({str(at): rows.values(at)[some] for at in (time, *measured)}, nan_to_null=True)
        sizes = {at: rows.text[at][some].n_unique() for at in named}
        few = sorted((at for at in named if 1 < sizes[at] <= len(frame) / LEAST_READINGS), key=sizes.__getitem__)
        for by in ([], *([at] for at in few[:MOST_TRIED])):
            series = rows.text[by[0]][some] if by else pl.repeat("", len(frame), eager=True)
            if _is_series(frame.with_columns(series=series).drop_nulls(str(time)), str(time), [*map(str, measured)]):
                return {"time": rows.columns[time].name, "by": [rows.columns[at].name for at in by]}
    return None


def _is_series(frame: pl.DataFrame, time: str, measured: list[str]) -> bool:
    if frame.n_unique(["series", time]) < max(0.97 * len(frame), LEAST_READINGS):
        return False
    frame, values = frame.sort("series", time), pl.col(measured)
    moves = frame.select(values.diff().over("series"))
    spread = frame.select((values - values.shuffle(0).over("series")).abs().median()).to_numpy()[0]
    # A count of days or of orders is smooth too, but never turns.
    turns = moves.select((values * values.shift() < 0).mean()).to_numpy()[0]
    return bool(np.any((moves.select(values.abs().median()).to_numpy()[0] < SMOOTH * spread) & (turns > 0.05)))
