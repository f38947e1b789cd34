"""The big decisions: a rule, a map of variants or a mark, each of which settles many cells or images at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Protocol

import polars as pl

from unsmudge.decisions import OUTCOMES, Decision
from unsmudge.errors import UnsmudgeError
from unsmudge.images.policy import SURE
from unsmudge.recipe import Recipe
from unsmudge.recipe.contents import kept, mapped
from unsmudge.report.markup import count
from unsmudge.review import actions, values
from unsmudge.review.actions import Done, Step
from unsmudge.review.live_findings import LiveFindings
from unsmudge.review.session import Session

MOST_OFFERS = 100


class Offer(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def is_settled(self) -> bool: ...

    def changes(self) -> pl.DataFrame:
        """The cells or images that confirming it would change."""

    def confirmed(self, chosen: Sequence[str]) -> list[Decision]: ...

    def declined(self, chosen: Sequence[str]) -> list[Decision]: ...


@dataclass(frozen=True)
class Rule:
    kind = "rule"
    session: Session
    title: str
    size: int
    exceptions: int

    @property
    def is_settled(self) -> bool:
        return ("rules", self.title) in self.session.recipe.entries

    @property
    def repairs(self) -> dict[str, list[Any]] | None:
        """As the run kept them. A run of the first release has none."""
        return self.session.exhibits.get("repairs", {}).get(self.title)

    def changes(self) -> pl.DataFrame:
        return values.free(self.session, self._cells)

    @cached_property
    def _cells(self) -> pl.DataFrame:
        repairs = pl.DataFrame(self.repairs, {"row": pl.Int64, "position": pl.Int64, "text": pl.String}).sort("row")
        parts = [
            self.session.cells(part["row"].to_numpy(), position).with_columns(part["text"])
            for (position,), part in repairs.group_by("position", maintain_order=True)
        ]
        return pl.concat(parts or [self.session.cells(repairs["row"].to_numpy(), 0)])

    def confirmed(self, chosen: Sequence[str]) -> list[Decision]:
        return [self.session.addition(Recipe.of(rules=[self.title])), self.session.decision("accept", self.changes())]

    def declined(self, chosen: Sequence[str]) -> list[Decision]:
        return []


@dataclass(frozen=True)
class Variants:
    kind = "map"
    session: Session
    column: str
    title: str
    """The name to write."""
    counts: dict[str, int]

    @property
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def waiting(self) -> list[str]:
        said = self.session.recipe.entries
        return [
            one for one in self.counts if kept(self.column, one) not in said and mapped(self.column, one) not in said
        ]

    @property
    def is_settled(self) -> bool:
        return not self.waiting

    def changes(self) -> pl.DataFrame:
        return values.replacements(self.session, self.column, dict.fromkeys(self.waiting, self.title))

    def confirmed(self, chosen: Sequence[str]) -> list[Decision]:
        pairs = dict.fromkeys(self._among(chosen), self.title)
        cells = values.replacements(self.session, self.column, pairs)
        return [
            self.session.addition(Recipe.of(maps={self.column: pairs})),
            self.session.decision("edit", cells, self.title),
        ]

    def declined(self, chosen: Sequence[str]) -> list[Decision]:
        apart = self._among(chosen)
        return [
            self.session.addition(Recipe.of(keep={self.column: apart})),
            values.kept(self.session, self.column, apart),
        ]

    def _among(self, chosen: Sequence[str]) -> list[str]:
        if among := [
            variant for at, variant in enumerate(self.counts) if str(at) in chosen and variant in self.waiting
        ]:
            return among
        raise UnsmudgeError("Tick at least one variant.")


@dataclass(frozen=True)
class Mark:
    kind = "mark"
    session: Session
    title: str
    size: int
    reason: str
    picture: str | None

    @property
    def is_settled(self) -> bool:
        return self.changes().is_empty()

    def changes(self) -> pl.DataFrame:
        """Its sure carriers. Accepting an image repairs all its damage, so one with another mark waits for that."""
        held = self.session.ledger.filter(pl.col("own_held_back").is_not_null(), pl.col("probability") >= SURE)
        unconfirmed = set(held.filter(pl.col("state").is_in(["open", "rejected"]))["cause"]) - set(
            held.filter(state="accepted")["cause"]
        )
        marks = pl.col("cause").str.split(", ")
        others = marks.list.set_intersection(pl.lit(sorted(unconfirmed - {self.title}), pl.List(pl.String)))
        return held.filter(
            pl.col("decision").is_null(), ~pl.col("locked"), marks.list.contains(self.title), others.list.len() == 0
        ).sort("rank")

    def confirmed(self, chosen: Sequence[str]) -> list[Decision]:
        """The label on its plainest carrier confirms the mark to the model, for images yet to come."""
        images = self.changes()
        plainest = images.filter(cause=self.title)["row"].head(1)
        return [self.session.decision("accept", images), *(self.session.label("dirty", row) for row in plainest)]

    def declined(self, chosen: Sequence[str]) -> list[Decision]:
        return [self.session.decision("reject", self.changes().filter(cause=self.title))]


def offers_of(session: Session) -> list[Offer]:
    """The largest first. The list stays the same until a refit."""
    return _offers_in(session, session.findings)


@lru_cache(maxsize=1)
def _offers_in(session: Session, findings: LiveFindings) -> list[Offer]:
    summary, offers = session.run.found.own_summary, list[Offer]()
    if session.images:
        pictures = {mark["name"]: mark["picture"] for mark in session.exhibits["marks"]}
        held = set(findings.ledger.drop_nulls("own_held_back")["cause"].str.split(", ").explode())
        causes = (cause for cause in summary["causes"] if cause["name"] in held)
        offers += (
            Mark(session, one["name"], one["images"], one["reason"], pictures.get(one["name"])) for one in causes
        )
    offers += (
        Rule(session, one["rule"], one["repairs"], one.get("exceptions", 0))
        for one in summary.get("offered_rules", ())
        if one["repairs"] or one.get("exceptions")
    )
    offers += (Variants(session, one["column"], one["to"], one["variants"]) for one in summary.get("offered_maps", ()))
    return sorted(offers, key=lambda offer: -offer.size)[:MOST_OFFERS]


def confirm(session: Session, step: Step) -> Done:
    return _answer(session, step, "Confirmed", offers_of(session)[step.place.offer].confirmed)


def decline(session: Session, step: Step) -> Done:
    return _answer(session, step, "Left as found", offers_of(session)[step.place.offer].declined)


def undo(session: Session, step: Step) -> Done:
    """Any undo. Among the offers, the page goes back to the one that it opens again."""
    before = waiting(session)
    place, said = actions.undo(session, step)
    return replace(place, offer=next((at for at in waiting(session) if at not in before), place.offer)), said


def waiting(session: Session) -> list[int]:
    """Where the offers stand that would change something, and have no answer yet."""
    return [at for at, offer in enumerate(offers_of(session)) if offer.size and not offer.is_settled]


def _answer(session: Session, step: Step, said: str, answer: Callable[[Sequence[str]], list[Decision]]) -> Done:
    """The argument lists the variants that are ticked."""
    session.record(*(decisions := answer(step.argument.split())))
    settled = sum(len(one.cells) for one in decisions if one.action in OUTCOMES)
    following = next((at for at in waiting(session) if at >= step.place.offer), step.place.offer)
    stored = ", and put into the recipe" * any(one.recipe for one in decisions)
    return replace(
        step.place, offer=following
    ), f"{said} for {count(settled, 'cell' if session.table else 'image')}{stored}."
