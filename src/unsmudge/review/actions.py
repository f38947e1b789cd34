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
    group = session.ledger.select(*CELLS, "locked", "held_back", "state", "group").filter(
        group=browsing.group_at(session, place)
    )
    return next((part for test in (browsing.IS_UNDECIDED, ~pl.col("locked")) if len(part := group.filter(test))), group)


def decide(session: Session, step: Step) -> Done:
    """Accept, reject or edit the chosen cell, or its group."""
    verb, _, scope = step.action.partition("-")
    cells = (chosen_group if scope else chosen_cell)(session, step.place)
    if cells.is_empty() or (verb != "edit" and "state" not in cells):
        raise UnsmudgeError("Choose a finding first.")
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
    olds, news = (cells[name].unique(maintain_order=True) for name in ("value", "text"))
    # Without suggestions, cells that differ now have nothing to say that they should be the same.
    differing = news if len(news) > 1 or news[0] is not None else olds
    examples = ", ".join(f"“{clip(each or '', 24)}”" for each in differing[:3])
    ask(
        step,
        session.formats.doubt(column, step.argument) if written is None else None,
        f"These {len(cells):,} cells seem to need different values, such as {examples}. All would get this one."
        * (len(differing) > 1),
        *doubts,
    )
    return text


def label(session: Session, step: Step) -> Done:
    """The chosen row, or the one that the argument names. `checked` says that it is right as it would be written."""
    place, row = step.place, int(step.argument) if step.argument else step.place.row
    if row is None:
        raise UnsmudgeError("Choose a row first.")
    action: Action = "clean" if step.action == "checked" else step.action  # type: ignore[assignment]
    labelled, in_row, along = session.label(action, row), session.ledger.filter(row=row), list[Decision]()
    if step.action == "checked":
        along = [session.decision("accept", in_row.filter(state="repaired"))]
    elif session.images and action == "clean":
        along = [session.decision("reject", in_row.filter(state="accepted"))]
    session.record(*along, labelled)
    said = "Checked." if step.action == "checked" else f"{_SAID[action].capitalize()}."
    warning = marks.dropping(session) if action == "clean" else None
    is_answer = place.tab == "labels" and not step.argument
    return replace(place, row=None) if is_answer else place, f"{said} {warning}" if warning else said


def undo(session: Session, step: Step) -> Done:
    """The page goes back to what the step was about."""
    undone, place = session.undo(), step.place
    if undone[0].action == "recipe":
        return place, "Took that out of the recipe again, with its changes."
    main = undone[-1] if undone[-1].action in LABELS and step.place.tab != "offers" else undone[0]
    row, column = main.cells["row"][0], main.cells["column"][0]
    if main.action in LABELS:
        said, is_shown = _SAID[main.action], place.row == row or place.tab == "data"
        place = replace(place, row=row, tab=place.tab if is_shown else "labels")
    else:
        said = f"{OUTCOMES[main.action]} {count(len(main.cells), 'finding')}"
        place = replace(place, row=row, position=session.table.names.index(column) if session.table else 0)
    return browsing.revealed(session, place), f"Took back: {said}."
