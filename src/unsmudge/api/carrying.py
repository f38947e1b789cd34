"""Carries the decisions of earlier runs over to another version of their table: by value, and by a row's key."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from unsmudge.decisions import CELLS, LABELS, Decision
from unsmudge.errors import UnsmudgeError
from unsmudge.files.output import replacing
from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.findings import KEY
from unsmudge.recipe import Recipe
from unsmudge.runs.folder import LEDGER_FILE, RECORD_FILE, holds_run
from unsmudge.runs.log import DecisionLog
from unsmudge.tables.excerpt import read_rows
from unsmudge.tables.options import TableOptions

KEYS_FILE = ".unsmudge-keys.parquet"
"""The key of each row of the latest input, and of the rows of earlier ones whose decisions have not found them yet."""
_KEYS = pl.Schema({"input": pl.String(), "row": pl.Int64(), "key": pl.String()})
_DECIDED = pl.Schema({**CELLS, "action": pl.String(), "input": pl.String()})


def rejected_repairs(folder: Path, unless_of: Source | None = None) -> Recipe:
    """Keeps each value whose tidying or respelling was rejected in every cell, `unless_of` that very input."""
    if not holds_run(folder) or (decided := _decided_in(folder)).is_empty():
        return Recipe()
    try:
        fingerprint = json.loads((folder / RECORD_FILE).read_bytes())["origin"]["fingerprint"]
        ledger = pl.scan_parquet(folder / LEDGER_FILE)
        # A run from before findings had a `change` made few others.
        by_value = pl.col("own_change").is_in(["tidy", "respell"]) if "own_change" in ledger.collect_schema() else True
        repairs = ledger.filter("own_applied", by_value, pl.col("cause") != "rule").select(*KEY, "value").collect()
    except (OSError, ValueError, LookupError, pl.exceptions.PolarsError):
        raise UnsmudgeError(f"The record of the run in {folder} is damaged. Remove {RECORD_FILE} there.") from None
    if unless_of and fingerprint == unless_of.fingerprint:
        return Recipe()
    repairs = repairs.drop_nulls().join(decided.filter(input=fingerprint), KEY, "left", maintain_order="left")
    values = repairs.group_by("column", "value", maintain_order=True).agg(pl.col("action").eq_missing("reject").all())
    return Recipe.of(keep=dict(values.filter("action").group_by("column", maintain_order=True).agg("value").rows()))


@dataclass(frozen=True)
class Keys:
    """Of one table's rows. One that is blank or repeated names no row."""

    source: Source
    options: TableOptions
    known: pl.DataFrame

    @classmethod
    def of(cls, source: Source, options: TableOptions) -> Self:
        positions = [options.find(name, source.names)[0] for name in options.key]
        # With its columns' names, a key can't be taken for one of another kind.
        cells = [
            pl.nth(at).str.strip_chars().alias(str(name).casefold())
            for name, at in zip(options.key, positions, strict=True)
        ]
        key = pl.when(pl.all_horizontal(cell.is_not_null() for cell in cells)).then(
            pl.struct(cells).struct.json_encode()
        )
        parts = [chunk.text.select(key=key).with_row_index("row", chunk.start) for chunk in source.chunks()]
        known = pl.concat(
            [part.with_columns(input=pl.lit(source.fingerprint)).select(*_KEYS).cast(_KEYS) for part in parts]
            or [pl.DataFrame(schema=_KEYS)]
        )
        return cls(source, options, known.drop_nulls().filter(pl.col("key").is_unique()))

    def decisions_from(self, folders: Sequence[Path], standing: Sequence[Decision]) -> list[Decision]:
        """Those about cells that hold the same text as they did, and have no `standing` decision of their own."""
        earlier = pl.concat(
            [_decided_in(folder).join(_keys_in(folder), ["input", "row"], maintain_order="left") for folder in folders]
        )
        moved = earlier.drop("row", "line", "input").join(self.known, "key", maintain_order="left")
        if moved.is_empty():
            return []
        names, parts = distinct_names(self.source.names), [pl.DataFrame(schema=_DECIDED)]
        rows = read_rows(self.source, moved["row"])
        for (name,), cells in moved.partition_by("column", as_dict=True).items():
            for at in self.options.look_for(name, names)[:1]:
                now = cells.unique("row", keep="last", maintain_order=True).join(
                    rows.select("row", "line", value=str(at)), ["row", "value"], nulls_equal=True, maintain_order="left"
                )
                parts.append(now.with_columns(column=pl.lit(names[at])).select(*_DECIDED))
        new = pl.concat(parts).join(_cells_of(standing), KEY, "anti", maintain_order="left")
        by_action = new.partition_by("action", as_dict=True).items()
        return [Decision(action, self.source.fingerprint, cells.select(*CELLS)) for (action,), cells in by_action]

    def save(self, folder: Path) -> None:
        waiting = _keys_in(folder).join(_decided_in(folder), ["input", "row"], "semi").join(self.known, "key", "anti")
        with replacing(folder / KEYS_FILE) as draft:
            pl.concat([waiting, self.known]).write_parquet(draft)


def _keys_in(folder: Path) -> pl.DataFrame:
    path = folder / KEYS_FILE
    try:
        return pl.read_parquet(path.read_bytes()).cast(_KEYS) if path.is_file() else pl.DataFrame(schema=_KEYS)
    except (OSError, pl.exceptions.PolarsError):
        raise UnsmudgeError(f"{path} is damaged. Remove it; decisions then stay with their own input.") from None


def _decided_in(folder: Path) -> pl.DataFrame:
    return _cells_of(DecisionLog(folder).standing)


def _cells_of(decisions: Sequence[Decision]) -> pl.DataFrame:
    """The latest word on each cell of each input."""
    parts = [
        one.cells.with_columns(action=pl.lit(one.action), input=pl.lit(one.fingerprint))
        for one in decisions
        if one.action not in LABELS
    ]
    return pl.concat([pl.DataFrame(schema=_DECIDED), *parts]).unique(["input", *KEY], keep="last", maintain_order=True)
