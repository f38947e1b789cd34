"""Getting about: which rows the filters let through, and where a move leads. Nothing here changes anything."""

import operator
from dataclasses import replace

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.findings import STATES
from unsmudge.images.identity import name_of
from unsmudge.review.place import Place
from unsmudge.review.session import Session

ROWS_A_PAGE = 24
COLUMNS_A_PAGE = 40
LABEL_FILTERS = {"labelled clean": False, "labelled dirty": True}
IS_UNDECIDED = pl.col("state").is_in(["open", "repaired"])


def matching(session: Session, place: Place) -> np.ndarray:
    """The rows that the search and the filters let through, in order."""
    passing = np.ones(session.rows, bool)
    in_column = [] if place.within is None else [pl.col("position") == place.within]
    tests = [pl.col(name) == wanted for name in ("cause", "change") if (wanted := getattr(place, name))]
    if place.state in LABEL_FILTERS:
        wanted_rows = [row for row, dirty in session.labels.items() if dirty == LABEL_FILTERS[place.state]]
        passing &= _marked(session, np.array(wanted_rows, int))
    elif place.state:
        tests.append(pl.col("state") == place.state if place.state in STATES else pl.col("state").is_not_null())
    # A column by itself asks for its findings; with a search, it says where to look.
    if tests or (in_column and not place.search):
        passing &= _marked(session, _rows(session, *tests, *in_column))
    if place.search and session.table:
        written = pl.col("applied") & pl.col("text").str.contains("(?i)" + pl.escape_regex(place.search))
        passing &= session.table.containing(place.search, place.within) | _marked(
            session, _rows(session, written, *in_column)
        )
    elif place.search and session.images:
        names = (name_of(session.images.images, row) or str(row) for row in range(session.rows))
        passing &= np.array([place.search.casefold() in name.casefold() for name in names])
    return np.flatnonzero(passing)


def finding_at(session: Session, place: Place) -> pl.DataFrame:
    """The chosen cell's line of the ledger, or no line."""
    at = ((session.ledger["row"].eq_missing(place.row)) & (session.ledger["position"] == place.position)).arg_true()
    return session.ledger.slice(at[0], 1) if len(at) else session.ledger.clear()


def group_at(session: Session, place: Place) -> int:
    return _in_the_list(session, place)[0]


def members(session: Session, group: int) -> pl.DataFrame:
    """The `row`, `position` and `rank` of a group's findings, in order."""
    return session.ledger.lazy().filter(group=group).select("row", "position", "rank").sort("rank").collect()


def at_first(session: Session, place: Place, *tests: pl.Expr, last: bool = False) -> Place:
    """At the first finding, in the order of the list, that passes the first of the `tests` that any passes."""
    for test in tests:
        passing = session.ledger.lazy().filter(test).select("row", "position", "group", "rank")
        if len(first := passing.bottom_k(1, by=["group", "rank"], reverse=last).drop("rank").collect()):
            return replace(place, **first.row(0, named=True))
    return place


def next_undecided(session: Session, place: Place) -> Place:
    """Starting again from the top after the last."""
    return at_first(session, place, IS_UNDECIDED & _beyond(session, place, 1), IS_UNDECIDED)


def moved(session: Session, place: Place, down: int, across: int) -> Place:
    """By an arrow key: among the findings and their groups, or among the cells or images."""
    if place.tab == "findings":
        if down:
            return at_first(session, place, _beyond(session, place, down), last=down < 0)
        return at_first(session, place, pl.col("group") == group_at(session, place) + across)
    width = len(session.table.names) if session.table else 1
    place = replace(place, position=int(np.clip(place.position + across, 0, width - 1)))
    if place.tab != "data" or not len(rows := matching(session, place)):
        return place
    step = down if session.table else down + across
    if place.row is None:
        at = np.searchsorted(rows, place.start)
    else:
        at = np.searchsorted(rows, place.row, "right") if step > 0 else np.searchsorted(rows, place.row) + step
    row = int(rows[np.clip(at, 0, len(rows) - 1)])
    return revealed(session, replace(place, row=row) if step or place.row is None else place)


def gone_to(session: Session, place: Place, wanted: str, position: int | None) -> Place:
    """At the row with that key in the column at `position`, or else at that line or row."""
    table, number = session.table, wanted.strip().replace(",", "")
    if table and position is not None:
        row = next(iter(table.equal_to([wanted, wanted.strip()], position).tolist()), None)
        lacking = f"No row has {wanted!r} in {table.names[position]}."
    else:
        by_line, row = bool(table and table.has_lines), int(number) if number.isdecimal() and len(number) < 18 else None
        row = table.row_at(row) if table and by_line and row is not None else row
        lacking = f"There is no data in {'line' if by_line else 'row'} {wanted.strip()}."
    if row is None or row >= session.rows:
        raise UnsmudgeError(lacking)
    place = replace(place, row=row, position=place.position if position is None else position)
    if row not in matching(session, place):
        place = replace(place, search="", within=None, cause="", change="", state="")
    return revealed(session, place)


def revealed(session: Session, place: Place) -> Place:
    """With the grid or the gallery turned to the page that has the chosen cell."""
    if place.row is None or place.tab != "data":
        return place
    rows = matching(session, place)
    first, at = np.searchsorted(rows, [place.start, place.row])
    if at < len(rows) and not first <= at < first + ROWS_A_PAGE:
        place = replace(place, start=int(rows[at - at % ROWS_A_PAGE]))
    return replace(place, left=place.position - place.position % COLUMNS_A_PAGE)


def _beyond(session: Session, place: Place, direction: int) -> pl.Expr:
    """Which findings come after the chosen one in the list, or before it."""
    (group, rank), beyond = _in_the_list(session, place), operator.gt if direction > 0 else operator.lt
    return beyond(pl.col("group"), group) | ((pl.col("group") == group) & beyond(pl.col("rank"), rank))


def _in_the_list(session: Session, place: Place) -> tuple[int, int]:
    """The group and the rank of the chosen finding. Any other cell stands before the first of the page's group."""
    return next(finding_at(session, place)["group", "rank"].iter_rows(), (place.group, -1))


def _rows(session: Session, *tests: pl.Expr) -> np.ndarray:
    return session.ledger.lazy().filter(*tests).select("row").collect()["row"].to_numpy()


def _marked(session: Session, rows: np.ndarray) -> np.ndarray:
    marked = np.zeros(session.rows, bool)
    marked[rows] = True
    return marked
