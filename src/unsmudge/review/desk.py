"""Turns a key or a click into a step of the session, and says what the page shows next."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from unsmudge import progress
from unsmudge.decisions import LABELS
from unsmudge.errors import UnsmudgeError
from unsmudge.report.markup import count
from unsmudge.report.pages import title_of
from unsmudge.review.session import Session

GROUPS_A_PAGE = 40
FINDINGS_A_PAGE = 8
_PAST = {"accept": "Accepted", "reject": "Rejected", "edit": "Edited"}


@dataclass(frozen=True)
class Cursor:
    """Where a page stands. The page sends it with every step, so a step is about what the person was looking at."""

    edition: str = ""
    tab: str = "findings"
    finding: int = 0
    row: int | None = None
    """The row that is up for a label."""


@dataclass
class Job:
    title: str
    task: str = "Starting"
    done: int = 0
    total: int | None = None
    outcome: tuple[str, bool] | None = None
    """Once it has ended: what to say, and whether it failed."""


class Desk:
    def __init__(self, session: Session) -> None:
        self.session, self._lock = session, threading.Lock()
        self._job: Job | None = None
        self._passed: set[int] = set()
        self._warm = False

    def step(self, cursor: Cursor, action: str, argument: Any = None) -> dict[str, Any]:
        """What the template needs after the step."""
        with self._lock:
            message, failed = " ".join(self.session.notes), False
            self.session.notes = []
            if self._job and self._job.outcome:
                (message, failed), self._job = self._job.outcome, None
            if cursor.edition != self.session.edition:
                if action != "show":
                    message, failed, action = "The findings have been renewed. Nothing was decided.", True, "show"
                cursor = self._resumed(cursor) if not self._job else cursor
            if not self._job:
                try:
                    cursor, said = self._act(cursor, action, argument)
                    message = said or message
                    cursor = self._with_proposal(replace(cursor, tab="findings") if failed else cursor, message)
                except UnsmudgeError as error:
                    message, failed = str(error), True
            common = {"message": message, "failed": failed, "cursor": cursor, "job": self._job and replace(self._job)}
            common["title"] = title_of(self.session.run.summary, self.session.run.origin.input)
            return common if self._job else common | self._view(cursor)

    def _resumed(self, cursor: Cursor) -> Cursor:
        session = self.session
        waiting = np.flatnonzero(session.ledger["is_open"])
        among = waiting if len(waiting) else np.arange(len(session.ledger))
        first = int(among[session.group_of[among].argmin()]) if len(among) else 0
        return Cursor(session.edition, cursor.tab, first)

    def _act(self, cursor: Cursor, action: str, argument: Any) -> tuple[Cursor, str]:
        session = self.session
        match action:
            case "show":
                return cursor, ""
            case "tab":
                return replace(cursor, tab="labels" if argument == "labels" else "findings"), ""
            case "undo":
                return self._undo(cursor)
            case "refit":
                session.check_refit()
                self._start("Refitting with your labels", session.refit, forgets=True)
            case "write":
                self._start("Writing the cleaned data", session.write, forgets=True)
            case "clean" | "dirty" | "pass" if cursor.tab == "labels":
                if cursor.row is None:
                    return cursor, ""
                if action == "pass":
                    self._passed.add(cursor.row)
                    return replace(cursor, row=None), ""
                session.label(action, cursor.row)  # type: ignore[arg-type]
                return replace(cursor, row=None), f"Labelled {action}."
            case _ if cursor.tab == "findings" and 0 <= cursor.finding < len(session.ledger):
                return self._act_on_finding(cursor, action, argument)
        return cursor, ""

    def _act_on_finding(self, cursor: Cursor, action: str, argument: Any) -> tuple[Cursor, str]:
        session, finding, message = self.session, cursor.finding, ""
        group = int(session.group_of[finding])
        members = self._members(group)
        verb, _, scope = action.partition("-")
        if verb in _PAST:
            chosen = np.array([finding])
            if scope == "group":
                # The exceptions that were made one by one stay as they are.
                undecided = members[session.ledger["decision"].gather(members).is_null().to_numpy()]
                chosen = undecided if len(undecided) else members
                free = chosen[~session.ledger["locked"].gather(chosen).to_numpy()]
                chosen = free if len(free) else chosen
            session.decide(verb, chosen, None if argument is None else str(argument))  # type: ignore[arg-type]
            finding, message = self._next_undecided(finding), f"{_PAST[verb]} {count(len(chosen), 'finding')}."
        elif action in LABELS:
            row = session.ledger["row"][finding]
            session.label(action, row)  # type: ignore[arg-type]
            message = f"Labelled {action}."
        elif action == "move":
            at = int(np.searchsorted(members, finding)) + int(argument)
            beyond = group + (at >= len(members)) - (at < 0)
            if beyond != group and 0 <= beyond < len(session.groups):
                finding = self._members(beyond)[0 if beyond > group else -1]
            else:
                finding = members[np.clip(at, 0, len(members) - 1)]
        elif action in ("group", "move-group"):
            wanted = int(argument) + (group if scope else 0)
            finding = self._members(int(np.clip(wanted, 0, len(session.groups) - 1)))[0]
        elif action == "finding":
            finding = np.clip(int(argument), 0, len(session.ledger) - 1)
        return replace(cursor, finding=int(finding)), message

    def _undo(self, cursor: Cursor) -> tuple[Cursor, str]:
        undone, indices = self.session.undo()
        if undone.action in LABELS:
            row = undone.cells["row"][0]
            return replace(cursor, row=row), f"Took back: labelled {undone.action}."
        said = f"Took back: {_PAST[undone.action].lower()} {count(len(undone.cells), 'finding')}."
        return (replace(cursor, tab="findings", finding=int(indices[0])) if len(indices) else cursor), said

    def _members(self, group: int) -> np.ndarray:
        return np.flatnonzero(self.session.group_of == group)

    def _next_undecided(self, finding: int) -> int:
        """The next in the order of the page, starting again from the top after the last."""
        ledger, group_of = self.session.ledger, self.session.group_of
        undecided = np.flatnonzero(ledger["decision"].is_null() & ~ledger["locked"])
        if not len(undecided):
            return finding
        later_groups = (group_of[undecided].astype(int) - group_of[finding]) % len(self.session.groups)
        return int(
            undecided[(later_groups * len(ledger) + (undecided - finding * (later_groups == 0)) % len(ledger)).argmin()]
        )

    def _with_proposal(self, cursor: Cursor, message: str) -> Cursor:
        if cursor.tab != "labels" or cursor.row is not None or self._job:
            return cursor
        if not self._warm:
            self._start("Choosing what to label", lambda: self._warm_up(message))
            return cursor
        return replace(cursor, row=self.session.material.propose(self.session.labels, self._passed))

    def _warm_up(self, message: str) -> str:
        """The first proposal loads the model. `message` is said once that is over."""
        self.session.material.propose(self.session.labels, self._passed)
        self._warm = True
        return message

    def _start(self, title: str, work: Callable[[], str], forgets: bool = False) -> None:
        """Until the job ends, the session is its alone."""
        job = self._job = Job(title)
        self._warm &= not forgets

        def note(task: str, done: int, total: int | None) -> None:
            job.task, job.done, job.total = task, done, total

        def run() -> None:
            outcome = "That failed; the terminal says why. Your decisions are saved.", True
            try:
                with progress.watching(note):
                    outcome = work(), False
            except UnsmudgeError as error:
                outcome = str(error), True
            finally:
                job.outcome = outcome

        threading.Thread(target=run, daemon=True).start()

    def _view(self, cursor: Cursor) -> dict[str, Any]:
        session = self.session
        ledger, labels = session.ledger, session.labels
        view = {
            "summary": session.run.summary,
            "is_table": session.run.summary["data"] == "table",
            "counts": {"findings": len(ledger), "open": ledger["is_open"].sum(), "applied": ledger["applied"].sum()},
            "labels": {"dirty": sum(labels.values()), "clean": len(labels) - sum(labels.values())},
            "can_undo": session.can_undo,
            "unwritten": session.unwritten,
        }
        row = cursor.row
        if cursor.tab == "findings":
            if not 0 <= cursor.finding < len(ledger):
                return view
            view |= self._findings_view(cursor.finding)
            row = ledger["row"][cursor.finding]
        if row is None:
            return view
        in_row = ledger.filter(pl.col("row") == row).to_dicts()
        exhibit = session.material.exhibit(row, {finding["column"] for finding in in_row})
        return view | {"exhibit": exhibit, "in_row": in_row, "label": labels.get(row)}

    def _findings_view(self, finding: int) -> dict[str, Any]:
        session, group = self.session, int(self.session.group_of[finding])
        members, ledger = self._members(group), session.ledger
        at = int(np.searchsorted(members, finding))
        listed = members[at - at % FINDINGS_A_PAGE :][:FINDINGS_A_PAGE]
        undecided = np.bincount(session.group_of, ledger["decision"].is_null() & ~ledger["locked"]).astype(int)
        first = group - group % GROUPS_A_PAGE
        groups = session.groups.with_columns(undecided=undecided)
        return {
            "finding": ledger.row(finding, named=True),
            "at": at,
            "listed": ledger[listed].with_columns(index=listed).to_dicts(),
            "earlier": int(members[at - at % FINDINGS_A_PAGE - 1]) if at >= FINDINGS_A_PAGE else None,
            "later": int(members[members > listed[-1]][0]) if listed[-1] < members[-1] else None,
            "group": groups.row(group, named=True),
            "groups": groups.slice(first, GROUPS_A_PAGE).to_dicts(),
            "group_count": len(groups),
        }
