"""The ledger: the findings of a table or of images in one form, with all that a decision needs.

`own_applied`, `own_suggestion`, `own_text` and `own_reason` are what the run came to by itself. The columns without
that prefix are how things stand after the decisions. `text` is what a finding puts in its cell if it is applied.
"""

from collections.abc import Mapping
from typing import Any

import polars as pl

from unsmudge.findings import counted, totals

KEY = ["row", "column"]
DECIDED_CAUSE = "decided earlier"
_OWN = ("applied", "suggestion", "text", "reason")
_NEEDED = {
    "line": pl.lit(None, pl.Int64),
    "column": pl.lit(None, pl.String),
    "value": pl.lit(None, pl.String),
    "suggestion": pl.lit(None, pl.String),
    "text": pl.lit(None, pl.String),
    "decision": pl.lit(None, pl.String),
    "locked": pl.lit(False),
}

IS_OPEN = ~pl.col("applied") & pl.col("decision").is_null() & ~pl.col("locked")
"""Which findings wait for a decision."""


def new_ledger(findings: pl.LazyFrame) -> pl.LazyFrame:
    present = findings.collect_schema()
    ledger = findings.with_columns(**{name: blank for name, blank in _NEEDED.items() if name not in present})
    return ledger.with_columns(pl.col("row").cast(pl.Int64), *(pl.col(name).alias(f"own_{name}") for name in _OWN))


def with_cells(ledger: pl.LazyFrame, cells: pl.DataFrame) -> pl.LazyFrame:
    """Add decided cells that are no findings of this run, as happens after a refit."""
    reason = pl.lit("decided in an earlier review")
    added = cells.with_columns(suggestion="text", applied=False, reason=reason, why=reason, cause=pl.lit(DECIDED_CAUSE))
    return pl.concat([ledger, new_ledger(added.lazy())], how="diagonal_relaxed") if len(cells) else ledger


def recounted(summary: Mapping[str, Any], ledger: pl.LazyFrame, labels: int, set_aside: int) -> dict[str, Any]:
    """A run's own summary, brought up to date with the decisions."""
    decided = {each["decision"]: each["findings"] for each in counted(ledger.drop_nulls("decision"), "decision")}
    if not (decided or labels or set_aside):
        return dict(summary)
    counts = {name: decided.get(name, 0) for name in ("accepted", "edited", "rejected")}
    result = {**summary, **totals(ledger)}
    result["decisions"] = counts | {"labels": labels, "set_aside": set_aside}
    if summary["data"] == "table":
        by_column = {each.pop("column"): each for each in counted(ledger, "column")}
        result["columns"] = [column | by_column.get(column["name"], {}) for column in summary["columns"]]
        result["causes"] = counted(ledger, "cause")
    notes = list(summary["notes"])
    if decided:
        notes.append(
            "Your decisions are followed: " + ", ".join(f"{n:,} {name}" for name, n in counts.items() if n) + "."
        )
    if set_aside:
        notes.append(f"Decisions and labels made on another version of the input, kept but not used: {set_aside:,}.")
    return result | {"notes": notes}
