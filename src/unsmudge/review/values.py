"""Decisions about a value and not just a cell. They go into the recipe, and are made on this table's cells at once."""

from collections.abc import Mapping, Sequence

import polars as pl

from unsmudge.decisions import CELLS, Decision
from unsmudge.errors import UnsmudgeError
from unsmudge.recipe import RECIPE_FILE, Recipe
from unsmudge.report.markup import clip, count
from unsmudge.review import actions, browsing
from unsmudge.review.actions import Done, Step
from unsmudge.review.place import Place
from unsmudge.review.session import Session


def always_keep(session: Session, step: Step) -> Done:
    cell, column, value = _chosen(session, step)
    others = kept(session, column, [value]).cells.filter(pl.col("row") != step.place.row)
    rejected = session.decision("reject", pl.concat([others, cell.select(others.columns)]))
    session.record(session.addition(Recipe.of(keep={column: [value]})), rejected)
    return _onwards(session, step), f"{RECIPE_FILE} now keeps “{clip(value, 40)}” in {clip(column, 40)}."


def always_replace(session: Session, step: Step) -> Done:
    cell, column, value = _chosen(session, step)
    others = replacements(session, column, {value: None}).filter(pl.col("row") != step.place.row)
    unflagged = len(others.join(session.ledger.filter(column=column), "row", "anti"))
    doubt = f"This also changes {count(unflagged, 'cell')} with “{clip(value, 40)}” that nothing has flagged."
    text = actions.new_text(session, step, cell, doubt * bool(unflagged))
    if text == value:
        raise UnsmudgeError("That is the value as it stands. Type another, or choose Always keep.")
    edited = session.decision("edit", pl.concat([others, cell.select(others.columns)]), text)
    session.record(session.addition(Recipe.of(maps={column: {value: text}})), edited)
    return _onwards(
        session, step
    ), f"{RECIPE_FILE} now replaces “{clip(value, 40)}”. Edited {count(len(edited.cells), 'cell')}."


def kept(session: Session, column: str, values: Sequence[str]) -> Decision:
    """Rejects the undecided findings that have those values."""
    findings = session.ledger.filter(browsing.IS_UNDECIDED, pl.col("value").is_in(values), column=column)
    return session.decision("reject", findings)


def replacements(session: Session, column: str, pairs: Mapping[str, str | None]) -> pl.DataFrame:
    """The free cells that a map changes, each with its new `text`."""
    assert session.table
    position = session.table.names.index(column)
    cells = session.cells(session.table.equal_to(list(pairs), position), position)
    return free(session, cells).with_columns(text=pl.col("value").replace_strict(pairs, return_dtype=pl.String))


def free(session: Session, cells: pl.DataFrame) -> pl.DataFrame:
    """Those that can be changed and have no decision of their own, which would say more than a general one."""
    decided = session.ledger.lazy().drop_nulls("decision").select("row", "column")
    undecided = cells.lazy().filter(~pl.col("locked")).join(decided, ["row", "column"], "anti", maintain_order="left")
    return undecided.select(*CELLS, "locked", "held_back").collect()


def _chosen(session: Session, step: Step) -> tuple[pl.DataFrame, str, str]:
    cell = actions.chosen_cell(session, step.place)
    if cell.is_empty() or not session.table or not cell["value"][0]:
        raise UnsmudgeError("Choose a cell that has a value first.")
    return cell, cell["column"][0], cell["value"][0]


def _onwards(session: Session, step: Step) -> Place:
    return browsing.next_undecided(session, step.place) if step.place.tab == "findings" else step.place
