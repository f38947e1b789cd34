"""The record of what is wrong in a table or a set of images, and how it stands under people's decisions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import polars as pl

from unsmudge.decisions import CELLS, OUTCOMES, Decision, decided_cells, labels_of

Repair = Literal["sure", "tidy", "likely", "blank", "none"]
REPAIRS: tuple[Repair, ...] = get_args(Repair)

FINDING_PROBABILITY = 0.5
"""A cell or image is a finding from this probability up."""
KEY = ["row", "column"]
IS_OPEN = ~pl.col("applied") & pl.col("decision").is_null() & ~pl.col("locked")
"""Which findings wait for a decision."""

STATES = ("open", "repaired", "accepted", "edited", "rejected", "locked")
STATE = (
    pl.when(pl.col("locked") & pl.col("decision").ne_missing("rejected"))
    .then(pl.lit("locked"))
    .otherwise(pl.coalesce("decision", pl.when("applied").then(pl.lit("repaired")), pl.lit("open")))
)
"""How a finding stands, in one word. Nothing can change a `locked` one, whatever was decided."""
DECIDED_CAUSE = "your decision"
"""Of a cell that is listed only because someone decided on it."""

_ONLY_DECIDED = pl.col("cause").is_in([DECIDED_CAUSE, "decided earlier"]).fill_null(False)
_OWN = ("applied", "suggestion", "text", "reason", "change", "held_back", "estimate")
_BLANKS = {
    "line": pl.lit(None, pl.Int64),
    **dict.fromkeys(("column", "value", "suggestion", "text", "decision"), pl.lit(None, pl.String)),
    **dict.fromkeys(("change", "held_back"), pl.lit(None, pl.String)),
    "estimate": pl.lit(False),
    "locked": pl.lit(False),
}
_COUNTS = {"findings": pl.len(), "applied": pl.col("applied").sum()}


@dataclass
class _Summary:
    """For a few rows it costs as much as their findings, so it can wait until it is read."""

    content: dict[str, Any] | Callable[[], dict[str, Any]]

    def made(self) -> dict[str, Any]:
        self.content = content = self.content() if callable(self.content) else self.content
        return content


@dataclass(frozen=True)
class Findings:
    """One line for each suspect cell or image, most suspect first. Lazy, because millions are held compressed.

    In the `ledger`, `own_applied` and the other columns with that prefix are what the job came to by itself, and
    those without it are how things stand. `text` is what a finding puts in its cell.
    """

    ledger: pl.LazyFrame
    fields: Sequence[str]
    """The columns that users see."""
    _summary: _Summary
    protected: Sequence[str] = ()
    labels: Mapping[int, bool] = field(default_factory=dict)
    set_aside: int = 0
    """How many decisions and labels are of no use, because the input has changed."""
    _undecided: pl.LazyFrame | None = None
    """A ledger that is known to hold no decision, which spares a pass over it."""

    @classmethod
    def of(
        cls,
        found: pl.LazyFrame,
        fields: Sequence[str],
        summary: dict[str, Any] | Callable[[], dict[str, Any]],
        protected: Sequence[str] = (),
    ) -> Self:
        """From what a job `found`, which has at least `row`, `applied`, `reason`, `cause` and `why`."""
        ledger, is_fresh = _as_ledger(found), "decision" not in found.collect_schema()
        return cls(ledger, fields, _Summary(summary), protected, _undecided=ledger if is_fresh else None)

    @property
    def own_summary(self) -> dict[str, Any]:
        """JSON values, with at least `data`, `rows`, `findings`, `applied`, `share_of_rows` and `notes`."""
        return self._summary.made()

    @property
    def listing(self) -> pl.LazyFrame:
        """What users see: the job's own fields, and `decision` once there is one."""
        return self.ledger.select(*self.fields, *["decision"] * bool(self._decided))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The job's own summary, brought up to date with the decisions."""
        own, counts = self.own_summary, {word: self._decided.get(word, 0) for word in OUTCOMES.values()}
        if not (self._decided or self.labels or self.set_aside):
            return own
        summary = own | totals(self.ledger)
        # A column that has gone blank is wrong in every row, whatever is decided about single cells.
        if not (own.get("drift") or {}).get("blank_columns"):
            suspect = rows_with(self.ledger.filter(pl.col("decision").ne_missing("rejected")))
            summary["share_of_rows"] = suspect / max(own["rows"] - len(own.get("skipped", ())), 1)
        summary["decisions"] = counts | {"labels": len(self.labels), "set_aside": self.set_aside}
        if own["data"] == "table":
            by_column = {each.pop("column"): each for each in counted(self.ledger, "column")}
            summary["columns"] = [column | by_column.get(column["name"], {}) for column in own["columns"]]
            summary["causes"] = counted(self.ledger, "cause")
        return summary

    @property
    def notes(self) -> list[str]:
        """What there is to say about the decisions."""
        followed = ", ".join(f"{self._decided[word]:,} {word}" for word in OUTCOMES.values() if word in self._decided)
        unmet = self.ledger.filter("locked", pl.col("decision").is_in(["accepted", "edited"]))
        return [
            *[f"Your decisions are followed: {followed}."] * bool(followed),
            *(
                f"Accepted or edited, but left as found: {each['findings']:,}, since {each['held_back']}."
                for each in (counted(unmet, "held_back") if followed else ())
            ),
            *[f"Decisions and labels made on another version of the input, kept but not used: {self.set_aside:,}."]
            * bool(self.set_aside),
        ]

    def under(self, decisions: Sequence[Decision], fingerprint: str) -> Self:
        """As they stand under just these `decisions`, on the input with that fingerprint."""
        labels = labels_of(decisions, fingerprint)
        ledger, unused = self.following(decided_cells(decisions, fingerprint), labels)
        return replace(self, ledger=ledger, labels=labels, set_aside=unused + len(labels_of(decisions).keys() - labels))

    def following(self, cells: pl.DataFrame, labels: Mapping[int, bool]) -> tuple[pl.LazyFrame, int]:
        """The ledger under these `decided_cells` and labels, and the number of those cells that are of no use.

        A decided cell that is no finding is listed for as long as its decision stands.
        """
        found, cells = self.ledger.filter(~_ONLY_DECIDED), cells.with_row_index("step")
        latest, stale = cells.filter("same_input"), cells.filter(~pl.col("same_input"))
        in_rows = found.filter(pl.col("row").is_in(cells["row"].implode()))
        concerned = in_rows.select(*KEY, "own_text", found="value").collect()
        if len(stale):
            # If the input has changed, rows may have moved. Then a decision holds only where it can do no harm: it
            # leaves the same value alone, or makes the very change that the run suggests anyway.
            harmless = (pl.col("action") == "reject") | pl.col("text").eq_missing(pl.col("own_text"))
            holding = stale.join(concerned, KEY, nulls_equal=True)
            holding = holding.filter(harmless, pl.col("value").eq_missing(pl.col("found"))).select(cells.columns)
            latest = pl.concat([latest, holding]).sort("step")
        latest = latest.unique(KEY, keep="last", maintain_order=True)
        wanted = latest.filter(pl.col("action") != "reject")
        if len(unlisted := wanted.join(concerned, KEY, "anti", nulls_equal=True, maintain_order="left")):
            found = pl.concat([found, self._as_findings(unlisted)], how="diagonal_relaxed")
        rulings = latest.select(*KEY, decision=pl.col("action").replace(OUTCOMES), given="text").lazy()
        ledger = found.drop("decision").join(rulings, KEY, "left", nulls_equal=True, maintain_order="left")
        unused = stale.join(latest, KEY, "anti", nulls_equal=True).n_unique(KEY) if len(stale) else 0
        return self._followed(ledger, labels).select(self.ledger.collect_schema().names()), unused

    @cached_property
    def _decided(self) -> dict[str, int]:
        if self.ledger is self._undecided:
            return {}
        return {each["decision"]: each["findings"] for each in counted(self.ledger.drop_nulls("decision"), "decision")}

    def _as_findings(self, cells: pl.DataFrame) -> pl.LazyFrame:
        locked, why = pl.col("column").is_in(self.protected).is_in([True]), pl.lit(DECIDED_CAUSE)
        added = cells.lazy().select(*CELLS, suggestion="text", applied=False, why=why, cause=why, locked=locked)
        return _as_ledger(
            added.with_columns(
                reason=_decided_reason(pl.col("text")).fill_null(why),
                change=pl.when(pl.col("column").is_not_null()).then(pl.lit("edit")),
                held_back=pl.when(locked).then(pl.lit("the cell is protected")),
            )
        )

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
        applied = approved.fill_null(pl.col("own_applied") & ~called_clean) & is_change & ~pl.col("locked")
        rejected = (decision == "rejected").fill_null(called_clean)
        return ledger.with_columns(
            text=text,
            suggestion=pl.when(rewritten).then(text).otherwise("own_suggestion"),
            reason=pl.when(rewritten).then(_decided_reason(text)).otherwise("own_reason"),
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


def _decided_reason(text: pl.Expr) -> pl.Expr:
    return pl.format('{} "{}" → "{}": your decision', "column", pl.col("value").fill_null(""), text.fill_null(""))
