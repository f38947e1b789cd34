"""Takes the steps of all open pages, one at a time, and says what each shows next.

There is one rule for conflicts. A step names the revision that its page was drawn from, and unless that is the
current one it changes nothing. While a job runs, no revision is current.
"""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from unsmudge.decisions import LABELS, OUTCOMES
from unsmudge.errors import UnsmudgeError
from unsmudge.report.pages import title_of
from unsmudge.review import actions, browsing, marks, offers, values, views
from unsmudge.review.actions import Done, Question, Step
from unsmudge.review.jobs import Job
from unsmudge.review.place import Place
from unsmudge.review.proposals import proposed_rows
from unsmudge.review.session import Session

DURING_A_JOB = -1
_MOVES = {"down": (1, 0), "up": (-1, 0), "right": (0, 1), "left": (0, -1)}
_STALE = "That was not saved: something else was decided or written since this page was drawn. Look again."
_BUSY = "That was not saved, since the run is busy. Try again when it is done."


class Steps:
    def __init__(self, session: Session) -> None:
        self.session, self._lock = session, threading.Lock()
        self._job: Job | None = None
        self._proposed: list[int] | None = None
        self._looks: dict[str, Callable[[Step], Place]] = {
            "show": lambda step: step.place,
            "reveal": lambda step: browsing.revealed(session, step.place),
            "move": lambda step: browsing.moved(session, step.place, *_MOVES[step.argument]),
            "group": lambda step: browsing.at_first(session, step.place, pl.col("group") == int(step.argument)),
            "go": self._go,
        }
        self._changes: dict[str, Callable[[Session, Step], Done]] = {
            **{verb + scope: actions.decide for verb in OUTCOMES for scope in ("", "-group")},
            **dict.fromkeys((*LABELS, "checked"), actions.label),
            "always-keep": values.always_keep,
            "always-replace": values.always_replace,
            "confirm": offers.confirm,
            "decline": offers.decline,
            "undo": offers.undo,
            "write": self._write,
            "refit": self._refit,
        }

    def take(self, step: Step) -> dict[str, Any]:
        """What the template needs after the step."""
        with self._lock:
            reply: dict[str, Any] = {"message": "", "failed": False, "question": False}
            place, job, was_busy = step.place, self._job, self._is_busy
            if not was_busy:
                place = self._within_the_data(place)
                if self._job and self._job.outcome and step.revision == DURING_A_JOB:
                    reply["message"], reply["failed"] = self._job.outcome
                elif step.revision is None:
                    reply["message"], self.session.notes = " ".join(self.session.notes), []
            try:
                if step.action not in self._looks:
                    change = self._changes[step.action]
                    if was_busy or step.revision != self.session.revision:
                        raise UnsmudgeError(_BUSY if was_busy else _STALE)
                    place, reply["message"] = change(self.session, step._replace(place=place))
                elif not was_busy:
                    place = self._looks[step.action](step._replace(place=place))
            except UnsmudgeError as error:
                reply = {"message": str(error), "failed": True, "question": isinstance(error, Question)}
            return reply | self._view(place, was_busy or self._job is not job)

    @property
    def _is_busy(self) -> bool:
        return bool(self._job and not self._job.outcome)

    def _view(self, place: Place, has_waited: bool) -> dict[str, Any]:
        """A page that met a job is shown that job once, so that it hears how it ended however soon that was."""
        session = self.session
        if not has_waited and place.tab == "labels" and place.row is None and self._proposed is None:
            self._job, has_waited = Job("Choosing what to check", self._propose), True
        title = title_of(session.run.found.own_summary, session.run.origin.input)
        if has_waited:
            return {"title": title, "place": place, "revision": DURING_A_JOB, "job": self._job}
        place = self._with_a_choice(place)
        return {"title": title, "place": place, "revision": session.revision} | views.view(session, place)

    def _within_the_data(self, place: Place) -> Place:
        """An address may be of another run."""
        width = len(self.session.table.names) if self.session.table else 1
        fits = (place.row or 0) < self.session.rows and max(place.position, place.left, place.within or 0) < width
        return place if fits and place.tab in views.TABS else Place()

    def _with_a_choice(self, place: Place) -> Place:
        session = self.session
        if not place.tab:
            place = Place("offers" if offers.waiting(session) else "findings" if len(session.ledger) else "data")
        if place.row is None and place.tab == "findings":
            return browsing.at_first(session, place, pl.col("state") == "open", pl.col("state").is_not_null())
        if place.row is None and place.tab == "labels":
            seen = session.seen
            place = replace(place, row=next((row for row in self._proposed or () if row not in seen), None), position=0)
            return browsing.at_first(session, place, pl.col("row") == (-1 if place.row is None else place.row))
        return place

    def _go(self, step: Step) -> Place:
        """The argument is a column's position or nothing, a colon, and the key or the line."""
        position, _, wanted = step.argument.partition(":")
        return browsing.gone_to(self.session, step.place, wanted, int(position) if position else None)

    def _propose(self) -> str:
        self._proposed = []  # so that a failure is not tried for ever
        self._proposed = proposed_rows(self.session)
        return ""

    def _write(self, session: Session, step: Step) -> Done:
        self._job = Job("Writing the cleaned data", session.write)
        return step.place, ""

    def _refit(self, session: Session, step: Step) -> Done:
        session.check_refit()
        actions.ask(step, marks.dropping(session))
        self._job = Job("Refitting with what you checked", lambda: session.refit() + self._propose())
        return replace(step.place, tab="labels", row=None), ""
