"""What a person decided about some cells, rows or images."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

Action = Literal["accept", "reject", "edit", "clean", "dirty", "unsure", "recipe", "undo"]
LABELS = ("clean", "dirty", "unsure")
"""The actions that are about a whole row or image. `unsure` takes any earlier label away."""
OUTCOMES = {"accept": "accepted", "edit": "edited", "reject": "rejected"}
"""The actions that are about a cell, and what each makes of a finding."""
CELLS = pl.Schema(
    {"row": pl.Int64(), "line": pl.Int64(), "column": pl.String(), "value": pl.String(), "text": pl.String()}
)
"""What a decision is about. `text` replaces `value`. An image or a labelled row has no column."""


class Decision(NamedTuple):
    action: Action
    fingerprint: str
    """Of the input that it was made on."""
    cells: pl.DataFrame
    joined: bool = False
    """Whether it was made in one step with the decision before it, and so is undone with it."""
    digests: Sequence[str] = ()
    """Of each image's content, by which it is found again in a set that has changed."""
    recipe: Mapping[str, Any] | None = None
    """For the action `recipe`: the keywords that were `added` to it, and those that they `replaced`."""


def whole_rows(rows: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({name: rows if name == "row" else [None] * len(rows) for name in CELLS}, CELLS)


def as_one_step(decisions: Sequence[Decision]) -> list[Decision]:
    return [one._replace(joined=at > 0) for at, one in enumerate(decisions)]


def labels_of(
    decisions: Sequence[Decision], fingerprint: str | None = None, given: Mapping[int, bool] | None = None
) -> dict[int, bool]:
    """Whether each labelled row is dirty, on the input with that fingerprint or on any. They overrule those `given`."""
    latest = {row: "dirty" if dirty else "clean" for row, dirty in (given or {}).items()} | {
        row: decision.action
        for decision in decisions
        if decision.action in LABELS and fingerprint in (None, decision.fingerprint)
        for row in decision.cells["row"]
    }
    return {row: label == "dirty" for row, label in sorted(latest.items()) if label != "unsure"}


def decided_cells(decisions: Sequence[Decision], fingerprint: str) -> pl.DataFrame:
    """The cells that were decided, oldest first, each with its `action` and whether that was on the `same_input`."""
    made = [one for one in decisions if one.action in OUTCOMES]
    steps = pl.DataFrame(
        [(one.action, one.fingerprint == fingerprint) for one in made],
        {"action": pl.String, "same_input": pl.Boolean},
        orient="row",
    )
    cells = pl.concat([pl.DataFrame(schema=CELLS), *(one.cells for one in made)], rechunk=True)
    return cells.hstack(steps[np.repeat(np.arange(len(made)), [len(one.cells) for one in made])])


def with_reviews(
    labels: Mapping[int, bool], corrections: Mapping[int, Any], decisions: Sequence[Decision]
) -> tuple[dict[int, bool], dict[int, Any]]:
    """The labels and the corrected rows that a table's model can learn from, with those of its reviews.

    A row that is called clean, but for cells that were accepted or edited, is a corrected row.
    """
    labels = labels_of(decisions, given=labels)
    cells = decided_cells(decisions, "").filter(pl.col("row").is_in([row for row in labels if not labels[row]]))
    cells = cells.unique(["row", "column"], keep="last", maintain_order=True).filter(pl.col("action") != "reject")
    by_row = cells.group_by("row", maintain_order=True)
    corrections = {**corrections, **{row: dict(part.select("column", "text").rows()) for (row,), part in by_row}}
    is_of_use = corrections or not all(labels.values())
    return {row: dirty for row, dirty in labels.items() if row not in corrections and is_of_use}, corrections
