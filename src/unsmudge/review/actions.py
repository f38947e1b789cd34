"""The steps that decide something. Each gives the place to show next, and what to say."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.decisions import CELLS, LABELS, OUTCOMES, Action, Decision
from unsmudge.errors import UnsmudgeError
from unsmudge.report.markup import clip, count
from unsmudge.review import browsing, marks
from unsmudge.review.place import Place
from unsmudge.review.session import Session

Done = tuple[Place, str]
_SAID = {"clean": "labelled clean", "dirty": "labelled dirty", "unsure": "left without a label"}


class Step(NamedTuple):
    """What a page asks for."""

    place: Place
    action: str = "show"
    argument: str = ""
    revision: int | None = None
    """That the page was drawn from."""
    confirmed: bool = False
    """Whether the person has answered the step's `Question` with yes."""


class Question(UnsmudgeError):
    """The step is taken only once it is confirmed."""


def ask(step: Step, *doubts: str | None) -> None:
    if not step.confirmed and any(doubts):
        raise Question(" ".join(filter(None, doubts)))


def chosen_cell(session: Session, place: Place) -> pl.DataFrame:
    """As a line of the ledger, be it a finding or not."""
    if len(finding := browsing.finding_at(session, place)) or not session.table or place.row is None:
        return finding
    return session.cells(np.array([place.row]), place.position)


def chosen_group(session: Session, place: Place) -> pl.DataFrame:
    """Its undecided findings, so that exceptions made one by one stay; or all that can change, once none is left."""
    needed = session.ledger.lazy().select(
        *CELLS, "locked", "held_back", "state", "group", "own_suggestion", "own_change"
    )
    group = needed.filter(group=browsing.group_at(session, place))
    parts = (group.filter(test).collect() for test in (browsing.IS_UNDECIDED, ~pl.col("locked"), pl.lit(True)))
    return next((part for part in parts if len(part)), group.clear().collect())


def decide(session: Session, step: Step) -> Done:
    """Accept, reject or edit the chosen cell, or its group."""
    verb, _, scope = step.action.partition("-")
    cells = (chosen_group if scope else chosen_cell)(session, step.place)
    if cells.is_empty() or (verb != "edit" and "state" not in cells):
        raise UnsmudgeError("Choose a finding first.")
    if verb == "accept" and session.table:
        cells = cells.filter(pl.col("text").ne_missing(pl.col("value")) | pl.col("locked"))
        if cells.is_empty():
            raise UnsmudgeError(
                "No other value is known, so there is nothing to accept. Edit the cell, or reject this."
            )
    said = f"{OUTCOMES[verb].capitalize()} {count(len(cells), 'finding' if 'state' in cells else 'cell')}"
    if verb == "edit":
        text = new_text(session, step, cells)
        same = pl.col("value").eq_missing(text)
        session.record(
            session.decision("edit", cells.filter(~same), text), session.decision("reject", cells.filter(same))
        )
        said += f", written as the column writes it: {clip(text)}" * (text not in (step.argument, None))
    else:
        session.record(session.decision(verb, cells))  # type: ignore[arg-type]
    is_listed = step.place.tab == "findings" and "state" in cells
    return browsing.next_undecided(session, step.place) if is_listed else step.place, said + "."


def new_text(session: Session, step: Step, cells: pl.DataFrame, *doubts: str) -> str | None:
    """What was typed for `cells`, in their column's format. It asks where that is in doubt."""
    if cells["column"].n_unique() > 1 or (column := cells["column"][0]) is None:
        raise UnsmudgeError("Only cells of one column can be edited together.")
    written = session.formats.written(column, step.argument) if step.argument else ""
    text = (step.argument if written is None else written) or None
    session.decision("edit", cells.head(1), text)  # what is refused is not asked about
    unfit = session.formats.doubt(column, step.argument) if written is None else None
    ask(step, unfit, _differing(cells) if text and len(cells) > 1 else None, *doubts)
    return text


def _differing(findings: pl.DataFrame) -> str | None:
    """A warning, unless the run itself found that all the `findings` should have one value."""
    suggested = findings["own_suggestion"].unique(maintain_order=True)
    if len(suggested) > 1:
        examples = ", ".join(f"“{clip(each or '', 24)}”" for each in suggested[:3])
        return f"The right values of these {len(findings):,} cells differ, going by {examples}. All would get this one."
    if suggested[0] is None or (findings["own_change"] == "blank").any():
        return f"Nothing says what these {len(findings):,} cells should hold, so they may differ. All would get this."
    return None


def label(session: Session, step: Step) -> Done:
    """The chosen row, or the one that the argument names. `checked` says that it is right as it would be written."""
    place, row = step.place, int(step.argument) if step.argument else step.place.row
    if row is None:
        raise UnsmudgeError("Choose a row first.")
    action: Action = "clean" if step.action == "checked" else step.action  # type: ignore[assignment]
    labelled, in_row, along = session.label(action, row), session.ledger.filter(row=row), list[Decision]()
    if step.action == "checked":
        doubted = ", ".join(in_row.filter(state="open").sort("position")["column"].fill_null("the image").head(3))
        ask(step, doubted and f"You have not decided on {doubted}. Keep that as it is, and teach the model so?")
        along = [session.decision("accept", in_row.filter(state="repaired"))]
    elif session.images and action == "clean":
        along = [session.decision("reject", in_row.filter(state="accepted"))]
    session.record(*along, labelled)
    said = "Checked." if step.action == "checked" else f"{_SAID[action].capitalize()}."
    warning = marks.dropping(session) if action == "clean" else None
    is_answer = place.tab == "labels" and not step.argument
    return replace(place, row=None) if is_answer else place, f"{said} {warning}" if warning else said


def undo(session: Session, step: Step) -> Done:
    """The page goes back to the cell, row or image that the step was about."""
    undone, place = session.undo(), step.place
    said = "Took back: " + ", ".join(map(_in_words, undone)) + "."
    last = undone[-1]
    if last.cells.is_empty() or (place.tab == "offers" and len(undone) > 1):
        return place, said
    row, column = last.cells.select("row", "column").row(-1 if undone[0].recipe else 0)
    if last.action in LABELS:
        tab = place.tab if place.row == row or place.tab == "data" else "labels"
        return browsing.revealed(session, replace(place, row=row, tab=tab)), said
    position = session.table.names.index(column) if session.table else 0
    return browsing.revealed(session, replace(place, row=row, position=position)), said


def _in_words(decision: Decision) -> str:
    if decision.action in OUTCOMES:
        return f"{OUTCOMES[decision.action]} {count(len(decision.cells), 'finding')}"
    return _SAID.get(decision.action, "the addition to the recipe")
