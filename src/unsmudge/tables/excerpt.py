"""A bounded part of a table, gathered while it is judged, so that a report needs no pass of its own."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from unsmudge.files.tables.source import Chunk, Source
from unsmudge.progress import track

SAMPLE_ROWS = 5_000
SAMPLE_CELLS = 200_000
SUSPECT_ROWS = 40
REPAIRS_A_RULE = 20_000


class Excerpt:
    """`sample` is a random sample of the rows, and `suspects` are some with findings. Both have a column `row`."""

    def __init__(self, width: int) -> None:
        self._size = int(np.clip(SAMPLE_CELLS // width, 200, SAMPLE_ROWS))
        self._rng = np.random.default_rng(0)
        self._sample = self._suspects = pl.DataFrame(schema=_schema(width) | {"rank": pl.Float64})
        self._waiting: list[tuple[Chunk, pl.DataFrame]] = []
        self.repairs: dict[str, pl.DataFrame] = {}
        """The first that each offered rule would make: `row`, `position` and `text`."""

    def add_repairs(self, rule: str, cells: pl.DataFrame) -> None:
        if len(cells):
            new = cells.select("row", "position", text="suggestion").drop_nulls()
            self.repairs[rule] = pl.concat([self.repairs.get(rule, new.clear()), new]).head(REPAIRS_A_RULE)

    @property
    def sample(self) -> pl.DataFrame:
        self._catch_up()
        return self._sample

    @property
    def suspects(self) -> pl.DataFrame:
        self._catch_up()
        return self._suspects

    def add(self, chunk: Chunk, found: pl.DataFrame) -> None:
        """A first chunk of a few rows waits, since those seldom get a report."""
        self._waiting.append((chunk, found))
        if chunk.start or len(chunk.text) > SUSPECT_ROWS:
            self._catch_up()

    def _catch_up(self) -> None:
        while self._waiting:
            self._take_from(*self._waiting.pop(0))

    def _take_from(self, chunk: Chunk, found: pl.DataFrame) -> None:
        tickets = self._rng.random(len(chunk.text))
        rows = np.argsort(tickets)[: self._size]
        self._sample = _lowest(self._sample, _taken(chunk, rows).with_columns(rank=tickets[rows]), self._size)
        if found.is_empty():
            return
        # The most suspect of each cause come first, so that the rows shown differ.
        ranked = found.sort("probability", descending=True, maintain_order=True)
        ranked = ranked.with_columns(rank=pl.int_range(pl.len()).over("cause") - pl.col("probability")).sort(
            "rank", "row"
        )
        best = ranked.unique("row", keep="first", maintain_order=True).head(SUSPECT_ROWS)
        taken = _taken(chunk, best["row"].to_numpy() - chunk.start).with_columns(best["rank"])
        self._suspects = _lowest(self._suspects, taken, SUSPECT_ROWS)


def read_rows(source: Source, rows: Iterable[int]) -> pl.DataFrame:
    """Those rows of a table, in its own order: `row`, `line`, and the text of each column, named by position."""
    wanted, parts = np.unique(np.fromiter(rows, int)), [pl.DataFrame(schema=_schema(len(source.names)))]
    for chunk in track(source.chunks(), "Reading", source.expected_chunks):
        parts.append(
            _taken(chunk, wanted[(wanted >= chunk.start) & (wanted < chunk.start + len(chunk.text))] - chunk.start)
        )
    return pl.concat(parts, rechunk=True)


def _schema(width: int) -> dict[str, type[pl.DataType]]:
    return {str(position): pl.String for position in range(width)} | {"row": pl.Int64, "line": pl.Int64}


def _taken(chunk: Chunk, rows: np.ndarray) -> pl.DataFrame:
    lines = pl.lit(None) if chunk.lines is None else pl.Series(chunk.lines[rows])
    # Gathered strings still point into their chunk's buffers; copying them lets the chunk go.
    text = chunk.text[rows].select(pl.all() + "")
    return text.with_columns(row=pl.Series(rows + chunk.start, dtype=pl.Int64), line=lines.cast(pl.Int64))


def _lowest(kept: pl.DataFrame, new: pl.DataFrame, count: int) -> pl.DataFrame:
    return pl.concat([kept, new]).sort("rank", "row").head(count).select(pl.col(pl.String) + "", "row", "line", "rank")
