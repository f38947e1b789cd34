"""Whether a result passes the limit that was set on its findings."""

import difflib
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.findings import Findings, rows_with
from unsmudge.tables.value_decisions import MAPPED

ANY, DRIFT = "any", "drift"
CAUSES = (
    *("rule", "broken row", "duplicate row", "new value", "missing", "placeholder", "unlikely", "dependency"),
    *("arithmetic", "typo", "case", "spacing", "spelling", "abbreviation", "garbled", "format", "pattern", "invalid"),
    *("not a number", "not a date", "not a time", "stray text", "ambiguous", "unit", "decimal point", "sign"),
    *("next column", "recurring fault", "correction", "like a correction", MAPPED),
    *("spike", "stuck", "gap", "repeated time", "label", "repeated", "disputed"),
)
"""Of a table's findings. A gate on a cause that doesn't exist would pass everything."""


class Gate(NamedTuple):
    share: float
    """Of the rows, those that count against it."""
    limit: float | None
    causes: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.limit is None or self.share <= self.limit


def limit_from(given: Any) -> float:
    text = str(given).strip().replace(",", ".")
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise UnsmudgeError(f"--fail-above takes a share from 0 to 1, such as 0.05 or 5%, but got {given!r}.")
    return share


def causes_from(given: Sequence[str], of_tables: bool = True) -> list[str]:
    """Several may stand in one text, with commas between them."""
    known = [*CAUSES, DRIFT, ANY]
    causes = [
        " ".join(one.lower().replace("-", " ").replace("_", " ").split()) for text in given for one in text.split(",")
    ]
    for cause in (cause for cause in causes if of_tables and cause not in known):
        close = difflib.get_close_matches(cause, known, 1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The causes are: {', '.join(known)}."
        raise UnsmudgeError(f"--fail-on takes a cause of findings, and there is no {cause!r}. {advice}")
    return causes


def gate_of(standing: Findings, fail_above: Any, fail_on: Sequence[str]) -> Gate:
    """Findings that were rejected don't count, nor do those that only follow a map. Naming causes sets a limit of 0."""
    summary, causes = standing.own_summary, causes_from(fail_on, False)
    limit = limit_from(fail_above) if fail_above is not None else 0.0 if causes else None
    every, drift = ANY in causes or not causes, summary.get("drift") or {}
    # These are wrong in every row, though no single cell of them can be called so.
    gone = drift.get("blank_columns") and (every or DRIFT in causes)
    if gone or (DRIFT in causes and any(not shift["expected"] for shift in summary.get("shifts", ()))):
        return Gate(1.0, limit, causes)
    cause = pl.col("cause").fill_null("")
    counts = cause.is_in(causes) | (every & (cause != MAPPED))
    counted = standing.ledger.filter(
        counts, pl.col("decision").ne_missing("rejected"), pl.col("probability").is_not_null()
    )
    return Gate(rows_with(counted) / max(summary["rows"] - len(summary.get("skipped", ())), 1), limit, causes)
