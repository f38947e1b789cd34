"""What a person decided about some cells, rows or images."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import polars as pl

Action = Literal["accept", "reject", "edit", "clean", "dirty", "undo"]
LABELS = ("clean", "dirty")
CELLS = pl.Schema(
    {"row": pl.Int64(), "line": pl.Int64(), "column": pl.String(), "value": pl.String(), "text": pl.String()}
)
"""What a decision is about. `text` replaces `value`. An image or a labelled row has no column."""


class Decision(NamedTuple):
    action: Action
    fingerprint: str
    """Of the input that it was made on."""
    cells: pl.DataFrame


def whole_rows(rows: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({name: rows if name == "row" else [None] * len(rows) for name in CELLS}, CELLS)


def labels_of(decisions: Sequence[Decision], fingerprint: str | None = None) -> dict[int, bool]:
    """Whether each labelled row is dirty: of the input with that fingerprint, or of any."""
    return {
        row: decision.action == "dirty"
        for decision in decisions
        if decision.action in LABELS and fingerprint in (None, decision.fingerprint)
        for row in decision.cells["row"]
    }
