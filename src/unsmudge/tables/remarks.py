"""Findings that only report: about a row as a whole, or about a label. No mode of repair touches their cells."""

from typing import Any

import numpy as np
import polars as pl

from unsmudge.files.tables.source import Chunk
from unsmudge.tables.claims import CELL, RULE

REMARKS = pl.Schema(
    {
        **dict.fromkeys(CELL, pl.Int64()),
        **dict.fromkeys(("cause", "why", "held_back", "suggestion"), pl.String()),
        "probability": pl.Float64(),
    }
)
"""Rows and positions are the table's own. A remark without a position goes to any cell that has no finding."""
NO_ROW_IS_DROPPED = "no row is ever dropped or added, so it must be mended at the source"


def remarks(rows: np.ndarray, position: int | None, cause: str, why: Any, **others: Any) -> pl.DataFrame:
    """Each of `why` and the `others` is one value for all `rows`, or one for each."""
    given = {"position": position, "cause": cause, "why": why, "held_back": NO_ROW_IS_DROPPED}
    given |= {"suggestion": None, "probability": 1.0} | others
    literals = {
        name: pl.lit(pl.Series(value) if isinstance(value, np.ndarray | list) else value)
        for name, value in given.items()
    }
    return pl.DataFrame({"row": rows}).with_columns(**literals).cast(REMARKS)


def places_in(chunk: Chunk) -> np.ndarray:
    """Each row's line, if it has one, and its number, packed into one integer."""
    return (0 if chunk.lines is None else chunk.lines.astype(np.int64) << 32) + chunk.start + np.arange(len(chunk.text))


def in_words(places: np.ndarray, seen_from: np.ndarray) -> pl.Series:
    """What a person would call those rows: by their lines, where that tells them from the rows that speak of them."""
    lines, rows = (pl.Series(part).cast(pl.String) for part in np.divmod(places, 1 << 32))
    return ("line " + lines).zip_with(pl.Series(places >> 32 != seen_from >> 32), "row " + rows)


def joined(found: pl.DataFrame, new: pl.DataFrame, chunk: Chunk, names: list[str], free: list[int]) -> pl.DataFrame:
    """A chunk's findings with the `new` remarks, still one to a cell. `free` are the positions for those without."""
    if new.is_empty():
        return found
    placed, loose = new.drop_nulls("position"), new.filter(pl.col("position").is_null())
    taken = pl.concat([found.select(CELL), placed.select(CELL)]).group_by("row").agg(taken="position")
    # One of the first few is free, unless the row is wrong throughout.
    choice = pl.concat_list(pl.lit(position, pl.Int64) for position in free[:20])
    first = choice.list.set_difference(pl.col("taken").fill_null([])).list.min().fill_null(free[0])
    loose = loose.join(taken, "row", "left", maintain_order="left").with_columns(position=first).drop("taken")
    new = (
        pl.concat([placed, loose])
        .sort(pl.col("cause") != RULE, maintain_order=True)
        .group_by(CELL, maintain_order=True)
        .agg(pl.exclude("why").first(), pl.col("why").str.join("; "))
    )
    shared = found.join(new, CELL, suffix="_new").select(
        *CELL,
        why=pl.col("why_new") + "; " + pl.col("why"),
        cause=pl.when(cause=RULE).then("cause").otherwise("cause_new"),
        probability=pl.max_horizontal("probability", "probability_new"),
    )
    parts = [found.update(shared, CELL)]
    for (position,), part in new.join(found, CELL, "anti").partition_by("position", as_dict=True).items():
        rows = part["row"].to_numpy() - chunk.start
        value = chunk.text[:, position].gather(rows) + ""
        parts.append(
            part.with_columns(
                line=pl.lit(None if chunk.lines is None else pl.Series(chunk.lines[rows])),
                column=pl.lit(names[position]),
                value=value,
                text=pl.col("suggestion").fill_null(pl.lit(value)),
                change=pl.when(pl.col("suggestion").is_not_null()).then(pl.lit("replace")),
                applied=False,
                estimate=False,
                locked=False,
            )
            .select(found.columns)
            .cast(found.schema)
        )
    return pl.concat(parts).sort(CELL)
