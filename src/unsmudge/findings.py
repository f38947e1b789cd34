"""The record of what is wrong in a table or a set of images, and how it stands under people's decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
import polars as pl

from unsmudge.decisions import CELLS, LABELS, Decision, labels_of

Repair = Literal["sure", "tidy", "likely", "blank", "none"]
REPAIRS: tuple[Repair, ...] = get_args(Repair)

FINDING_PROBABILITY = 0.5
"""A cell or image is a finding from this probability up."""
KEY = ["row", "column"]
IS_OPEN = ~pl.col("applied") & pl.col("decision").is_null() & ~pl.col("locked")
"""Which findings wait for a decision."""

_DECIDED_CAUSE = "decided earlier"
_WORDS = {"accept": "accepted", "edit": "edited", "reject": "rejected"}
_OWN = ("applied", "suggestion", "text", "reason", "change", "held_back", "estimate")
_BLANKS = {
    "line": pl.lit(None, pl.Int64),
    **dict.fromkeys(("column", "value", "suggestion", "text", "decision"), pl.lit(None, pl.String)),
    **dict.fromkeys(("change", "held_back"), pl.lit(None, pl.String)),
    "estimate": pl.lit(False),
    "locked": pl.lit(False),
}
_COUNTS = {"findings": pl.len(), "applied": pl.col("applied").sum()}


@dataclass(frozen=True)
class Findings:
    """One line for each suspect cell or image, most suspect first. Lazy, because millions are held compressed.

    In the `ledger`, `own_applied` and the other columns with that prefix are what the job came to by itself, and
    those without it are how things stand. `text` is what a finding puts in its cell.
    """

    ledger: pl.LazyFrame
    fields: Sequence[str]
    """The columns that users see."""
    own_summary: dict[str, Any]
    """JSON values, with at least `data`, `rows`, `findings`, `applied`, `share_of_rows` and `notes`."""
    protected: Sequence[str] = ()
    labels: Mapping[int, bool] = field(default_factory=dict)
    set_aside: int = 0
    """How many decisions and labels are of no use, because the input has changed."""

    @classmethod
    def of(
        cls, found: pl.LazyFrame, fields: Sequence[str], summary: dict[str, Any], protected: Sequence[str] = ()
    ) -> Self:
        """From what a job `found`, which has at least `row`, `applied`, `reason`, `cause` and `why`."""
        return cls(_as_ledger(found), fields, summary, protected)

    @property
    def listing(self) -> pl.LazyFrame:
        """What users see: the job's own fields, and `decision` once there is one."""
        return self.ledger.select(*self.fields, *["decision"] * bool(self._decided))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The job's own summary, brought up to date with the decisions."""
        own, counts = self.own_summary, {word: self._decided.get(word, 0) for word in _WORDS.values()}
        if not (self._decided or self.labels or self.set_aside):
            return own
        summary = own | totals(self.ledger) | {"notes": [*own["notes"], *self.notes]}
        summary["decisions"] = counts | {"labels": len(self.labels), "set_aside": self.set_aside}
        if own["data"] == "table":
            by_column = {each.pop("column"): each for each in counted(self.ledger, "column")}
            summary["columns"] = [column | by_column.get(column["name"], {}) for column in own["columns"]]
            summary["causes"] = counted(self.ledger, "cause")
        return summary

    @property
    def notes(self) -> list[str]:
        """What there is to say about the decisions."""
        followed = ", ".join(f"{self._decided[word]:,} {word}" for word in _WORDS.values() if word in self._decided)
        unused = f"Decisions and labels made on another version of the input, kept but not used: {self.set_aside:,}."
        return [f"Your decisions are followed: {followed}."] * bool(followed) + [unused] * bool(self.set_aside)

    def under(self, decisions: Sequence[Decision], fingerprint: str, keep_places: bool = False) -> Self:
        """As they stand under just these `decisions`, on the input with that fingerprint.

        A decided cell that is no finding, as happens after a refit, is listed for as long as its decision stands. With
        `keep_places` it stays listed, so that each finding keeps its place.
        """
        cells, labels = _decided_cells(decisions, fingerprint), labels_of(decisions, fingerprint)
        in_rows = self.ledger.filter(pl.col("row").is_in(cells["row"].unique().implode()))
        concerned = in_rows.select(*KEY, "own_text", found="value").collect()
        wanted = cells.filter("same_input", pl.col("action") != "reject").unique(KEY, keep="last", maintain_order=True)
        unlisted = wanted.join(concerned, KEY, "anti", nulls_equal=True, maintain_order="left")
        # If the input has changed, rows may have moved. Then a decision holds only where it can do no harm: it leaves
        # the same value alone, or makes the very change that the run suggests anyway.
        harmless = (pl.col("action") == "reject") | pl.col("text").eq_missing(pl.col("own_text"))
        stale = cells.filter(~pl.col("same_input")).join(concerned, KEY, nulls_equal=True)
        stale = stale.filter(harmless, pl.col("value").eq_missing(pl.col("found"))).select(cells.columns)
        latest = pl.concat([cells.filter("same_input"), stale]).sort("step").unique(KEY, keep="last")
        unused = cells.filter(~pl.col("same_input")).join(latest, KEY, "anti", nulls_equal=True).n_unique(KEY)

        rulings = latest.select(*KEY, decision=pl.col("action").replace(_WORDS), given="text").lazy()
        ledger = self._listing_too(unlisted).drop("decision")
        ledger = self._followed(ledger.join(rulings, KEY, "left", nulls_equal=True, maintain_order="left"), labels)
        ledger = ledger.select(self.ledger.collect_schema().names())
        if not keep_places:
            ledger = ledger.filter(pl.col("cause").ne_missing(_DECIDED_CAUSE) | pl.col("decision").is_not_null())
        return replace(self, ledger=ledger, labels=labels, set_aside=unused + len(labels_of(decisions).keys() - labels))

    @cached_property
    def _decided(self) -> dict[str, int]:
        return {each["decision"]: each["findings"] for each in counted(self.ledger.drop_nulls("decision"), "decision")}

    def _listing_too(self, cells: pl.DataFrame) -> pl.LazyFrame:
        reason, locked = pl.lit("decided in an earlier review"), pl.col("column").is_in(self.protected).is_in([True])
        added = cells.lazy().select(
            *CELLS, suggestion="text", applied=False, reason=reason, why=reason, cause=pl.lit(_DECIDED_CAUSE)
        )
        added = _as_ledger(added.with_columns(locked=locked))
        return pl.concat([self.ledger, added], how="diagonal_relaxed") if len(cells) else self.ledger

    def _followed(self, ledger: pl.LazyFrame, labels: Mapping[int, bool]) -> pl.LazyFrame:
        """The `ledger` with all that follows from each finding's `decision` and the text `given` with it."""
        decision, columns = pl.col("decision"), self.own_summary.get("columns", ())
        approved = decision.is_in(["accepted", "edited"])
        markers = {each["name"]: each["missing"] for each in columns if each.get("missing")}
        blank = pl.col("column").replace_strict(markers, default=None, return_dtype=pl.String)
        # A rejection may carry a text that someone drafted without applying it.
        text = pl.col("given").fill_null(pl.when(approved).then(blank).otherwise("own_text"))
        rewritten = text.ne_missing(pl.col("own_text"))
        called_clean = pl.col("row").is_in([row for row, dirty in labels.items() if not dirty])
        is_change = pl.col("column").is_null() | text.ne_missing(pl.col("value"))
        reason = pl.format('{} "{}" → "{}": your decision', "column", pl.col("value").fill_null(""), text.fill_null(""))
        applied = approved.fill_null(pl.col("own_applied") & ~called_clean) & is_change & ~pl.col("locked")
        rejected = (decision == "rejected").fill_null(called_clean)
        return ledger.with_columns(
            text=text,
            suggestion=pl.when(rewritten).then(text).otherwise("own_suggestion"),
            reason=pl.when(rewritten).then(reason).otherwise("own_reason"),
            change=pl.when(rewritten).then(pl.lit("edit")).otherwise("own_change"),
            estimate=pl.col("own_estimate") & ~rewritten,
            applied=applied,
            held_back=pl.when(rejected).then(pl.lit("you rejected it")).when(~applied).then("own_held_back"),
            decision=decision.fill_null(pl.when(called_clean).then(pl.lit("rejected"))),
        )


def totals(ledger: pl.LazyFrame) -> dict[str, int]:
    """How many `findings` there are, and how many are `applied`."""
    return ledger.select(**_COUNTS).collect().row(0, named=True)


def counted(ledger: pl.LazyFrame, key: str) -> list[dict[str, Any]]:
    """The `totals` for each value of `key`, commonest first."""
    return ledger.group_by(key).agg(**_COUNTS).sort(["findings", key], descending=[True, False]).collect().to_dicts()


def rows_with(ledger: pl.LazyFrame) -> int:
    return ledger.select("row").collect()["row"].sort().n_unique()


def _as_ledger(found: pl.LazyFrame) -> pl.LazyFrame:
    """With every column of a ledger. Those that it has already stay as they are."""
    present = found.collect_schema()
    ledger = found.with_columns(**{name: blank for name, blank in _BLANKS.items() if name not in present})
    return ledger.with_columns(
        pl.col("row").cast(pl.Int64), **{f"own_{name}": name for name in _OWN if f"own_{name}" not in present}
    )


def _decided_cells(decisions: Sequence[Decision], fingerprint: str) -> pl.DataFrame:
    """The cells of all decisions but labels, each with its `step`, its `action` and whether on the `same_input`."""
    made = [one for one in decisions if one.action not in LABELS]
    steps = pl.DataFrame(
        [(step, one.action, one.fingerprint == fingerprint) for step, one in enumerate(made)],
        {"step": pl.Int64, "action": pl.String, "same_input": pl.Boolean},
        orient="row",
    )
    cells = pl.concat([pl.DataFrame(schema=CELLS), *(one.cells for one in made)], rechunk=True)
    return cells.hstack(steps[np.repeat(np.arange(len(made)), [len(one.cells) for one in made])])
