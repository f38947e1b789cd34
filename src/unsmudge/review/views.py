"""What the templates need for each tab. Every list is one page long, whatever the size of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.findings import STATES
from unsmudge.images.identity import name_of
from unsmudge.review import actions, browsing
from unsmudge.review.browsing import COLUMNS_A_PAGE, IS_UNDECIDED, LABEL_FILTERS, ROWS_A_PAGE
from unsmudge.review.offers import offers_of
from unsmudge.review.place import Place
from unsmudge.review.session import Session

GROUPS_A_PAGE = 40
FINDINGS_A_PAGE = 8
CHANGES_SHOWN = 12
ROWS_TO_CHECK = 20
LABELS_LISTED = 60
View = dict[str, Any]


def view(session: Session, place: Place) -> View:
    offers = [(offer, offer.is_settled) for offer in offers_of(session)]
    counts = session.ledger.select(findings=pl.len(), open=(pl.col("state") == "open").sum(), applied=pl.sum("applied"))
    common = {
        "is_table": session.table is not None,
        "names": session.table.names if session.table else [],
        "counts": counts.row(0, named=True),
        "labels": session.labels,
        "offers": offers,
        "waiting": sum(bool(offer.size) and not is_settled for offer, is_settled in offers),
        "can_undo": session.can_undo,
        "unwritten": session.unwritten,
        "chosen": None if place.row is None or place.tab == "offers" else _chosen(session, place),
    }
    return common | TABS[place.tab](session, place)


def _chosen(session: Session, place: Place) -> View:
    """The chosen cell among the rest of its row, or the chosen image."""
    assert place.row is not None
    cell = next(actions.chosen_cell(session, place).iter_rows(named=True), {})
    return _rows(session, [place.row])[0] | {"cell": cell, "is_finding": "state" in cell}


def _rows(session: Session, rows: Sequence[int]) -> list[View]:
    """Each with its `findings` by position; and with its `texts`, or the `problem` that its image has."""
    findings: dict[int, dict[int, View]] = {row: {} for row in rows}
    for finding in session.ledger.filter(pl.col("row").is_in(rows)).iter_rows(named=True):
        findings[finding["row"]][finding["position"]] = finding
    shown = (
        [row._asdict() for row in session.table.rows(rows)] if session.table else [_image(session, row) for row in rows]
    )
    return [row | {"findings": findings[row["row"]]} for row in shown]


def _image(session: Session, row: int) -> View:
    assert session.images
    images, problem = session.images.images, None
    try:
        images.confirm_image(row)
    except UnsmudgeError as error:
        problem = str(error)
    return {"row": row, "file": name_of(images, row), "problem": problem, "skipped": images.skipped.get(row)}


def _offers_tab(session: Session, place: Place) -> View:
    offers = offers_of(session)
    if place.offer >= len(offers):
        return {}
    changes = offers[place.offer].changes()
    # Some of each column, and of each old value, so that the examples differ.
    varied = (
        changes.sort(pl.int_range(pl.len()).over("column", "value"), maintain_order=True) if session.table else changes
    )
    examples = varied.head(CHANGES_SHOWN).sort("row")
    rows = {row["row"]: row for row in _rows(session, examples["row"].unique().sort().to_list())}
    return {
        "offer": offers[place.offer],
        "changed": len(changes),
        "examples": [(one, rows[one["row"]]) for one in examples.to_dicts()],
    }


def _findings_tab(session: Session, place: Place) -> View:
    group_of, undecided = session.ledger.select("group", IS_UNDECIDED).get_columns()
    tally = pl.DataFrame(
        {
            "count": np.bincount(group_of.to_numpy()),
            "undecided": np.bincount(group_of.to_numpy(), undecided.to_numpy()).astype(int),
        }
    )
    groups = tally.with_row_index("group").join(
        session.findings.groups.drop("count"), "group", "left", maintain_order="left"
    )
    if groups.is_empty():
        return {}
    group = min(browsing.group_at(session, place), len(groups) - 1)
    members = browsing.members(session, group)
    at = members.select(
        ((pl.col("row") == place.row) & (pl.col("position") == place.position)).arg_true().first()
    ).item()
    first, first_group = (at or 0) - (at or 0) % FINDINGS_A_PAGE, group - group % GROUPS_A_PAGE
    listed = session.ledger.filter(pl.col("rank").is_in(members["rank"][first : first + FINDINGS_A_PAGE].implode()))
    return {
        "at": at,
        "listed": listed.sort("rank").to_dicts(),
        "earlier": members.row(first - 1, named=True) if first else None,
        "later": next(members.slice(first + FINDINGS_A_PAGE, 1).iter_rows(named=True), None),
        "group": groups.row(group, named=True),
        "groups": groups.slice(first_group, GROUPS_A_PAGE).to_dicts(),
        "group_count": len(groups),
    }


def _data_tab(session: Session, place: Place) -> View:
    rows, table = browsing.matching(session, place), session.table
    first = int(np.searchsorted(rows, place.start))
    first = first if first < len(rows) else max(len(rows) - ROWS_A_PAGE, 0)
    kinds = session.findings.kinds
    view = {
        "rows": _rows(session, rows[first : first + ROWS_A_PAGE].tolist()),
        "first": first,
        "matches": len(rows),
        "total": session.rows,
        "earlier": int(rows[max(first - ROWS_A_PAGE, 0)]) if first else None,
        "later": next(iter(rows[first + ROWS_A_PAGE :][:1].tolist()), None),
        "filters": kinds | {"state": ["any", *STATES, *LABEL_FILTERS]},
    }
    if table is None:
        return view
    return view | {
        "positions": range(len(table.names))[place.left :][:COLUMNS_A_PAGE],
        "page_width": COLUMNS_A_PAGE,
        "has_lines": table.has_lines,
    }


def _labels_tab(session: Session, place: Place) -> View:
    labelled = [row for row in session.labels if row < session.rows]
    listed = labelled[:LABELS_LISTED]
    return {
        "goal": ROWS_TO_CHECK,
        "learned": session.learned,
        "labelled": _rows(session, listed),
        "unlisted": len(labelled) - len(listed),
    }


TABS = {"offers": _offers_tab, "findings": _findings_tab, "data": _data_tab, "labels": _labels_tab}
