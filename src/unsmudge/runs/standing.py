"""How each finding stands, given a run's ledger and the decisions so far."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from unsmudge.runs.ledger import DECIDED_CAUSE, KEY, with_cells
from unsmudge.runs.log import CELLS, LABELS, Decision

_WORDS = {"accept": "accepted", "reject": "rejected", "edit": "edited"}


class Standing:
    """Findings are named by their place in `ledger`. Each step costs time only for the findings that it touches."""

    def __init__(
        self,
        ledger: pl.DataFrame,
        decisions: Sequence[Decision],
        fingerprint: str,
        protected: Sequence[str] = (),
        blanks: Mapping[str, str] | None = None,
    ) -> None:
        self.fingerprint, self._blanks = fingerprint, blanks or {}
        numbered = [
            one.cells.with_columns(
                step=step, action=pl.lit(one.action), same_input=pl.lit(one.fingerprint == fingerprint)
            )
            for step, one in enumerate(decisions)
            if one.action not in LABELS
        ]
        empty = pl.DataFrame(schema={**CELLS, "step": pl.Int32, "action": pl.String, "same_input": pl.Boolean})
        cells = pl.concat([empty, *numbered], rechunk=True)
        wanted = cells.filter("same_input", pl.col("action") != "reject").unique(KEY, keep="last", maintain_order=True)
        unlisted = wanted.join(ledger, KEY, "anti", nulls_equal=True, maintain_order="left").select(CELLS.names())
        self._unlisted = unlisted.with_columns(locked=pl.col("column").is_in(protected).is_in([True]))
        self.ledger = with_cells(ledger.lazy(), self._unlisted).collect().rechunk()
        located = _locate(cells, self.ledger)
        unused = cells.filter(~pl.col("same_input")).join(located, KEY, "anti", nulls_equal=True).n_unique(KEY)
        stale = {row for one in decisions if one.action in LABELS for row in one.cells["row"]}

        self.labels: dict[int, bool] = {}
        self._decision = pl.Series([None] * len(self.ledger), dtype=pl.String)
        self._text = self._decision.clone()
        self._history: list[tuple[np.ndarray, pl.Series, pl.Series] | dict[int, bool]] = []
        parts = located.partition_by("step", as_dict=True)
        for step, one in enumerate(decisions):
            part = parts.get((step,), located.clear())
            self.add(one._replace(cells=one.cells if one.action in LABELS else part), part["index"].to_numpy())
        self.set_aside = unused + len(stale - self.labels.keys())
        """How many decisions and labels are of no use, because the input has changed."""

    def add(self, decision: Decision, indices: np.ndarray) -> None:
        """`indices` are the findings that the decision's cells stand for."""
        if decision.action in LABELS:
            self._history.append(self.labels)
            if decision.fingerprint == self.fingerprint:
                self.labels = self.labels | dict.fromkeys(decision.cells["row"], decision.action == "dirty")
        else:
            self._history.append((indices, self._decision.gather(indices), self._text.gather(indices)))
            self._decision.scatter(indices, _WORDS[decision.action])
            self._text.scatter(indices, decision.cells["text"])

    def undo(self) -> np.ndarray:
        """Take back the last decision, and give the findings that it was about."""
        before = self._history.pop()
        if isinstance(before, dict):
            self.labels = before
            return np.empty(0, int)
        indices, decision, text = before
        self._decision.scatter(indices, decision)
        self._text.scatter(indices, text)
        return indices

    def lazy(self) -> pl.LazyFrame:
        """The ledger as it stands."""
        return self._followed(self.ledger.with_columns(decision=self._decision, given=self._text).lazy())

    def over(self, whole: pl.LazyFrame) -> pl.LazyFrame:
        """A `whole` ledger as it stands, where this one holds just its rows with decisions."""
        decided = self.ledger.select(*KEY, decision=self._decision, given=self._text).lazy()
        ledger = with_cells(whole, self._unlisted).drop("decision")
        ledger = self._followed(ledger.join(decided, KEY, "left", nulls_equal=True, maintain_order="left"))
        # A cell that was listed only for its decision goes when that is undone.
        return ledger.filter(pl.col("cause").ne_missing(DECIDED_CAUSE) | pl.col("decision").is_not_null())

    def _followed(self, ledger: pl.LazyFrame) -> pl.LazyFrame:
        decision, given = pl.col("decision"), pl.col("given")
        approved = decision.is_in(["accepted", "edited"])
        # A rejection may carry a text that someone drafted without applying it.
        blank = pl.col("column").replace_strict(self._blanks, default=None, return_dtype=pl.String)
        text = given.fill_null(pl.when(approved).then(blank).otherwise("own_text"))
        rewritten = text.ne_missing(pl.col("own_text"))
        called_clean = pl.col("row").is_in([row for row, dirty in self.labels.items() if not dirty])
        is_change = pl.col("column").is_null() | text.ne_missing(pl.col("value"))
        reason = pl.format('{} "{}" → "{}": your decision', "column", pl.col("value").fill_null(""), text.fill_null(""))
        return ledger.with_columns(
            text=text,
            suggestion=pl.when(rewritten).then(text).otherwise("own_suggestion"),
            reason=pl.when(rewritten).then(reason).otherwise("own_reason"),
            applied=approved.fill_null(pl.col("own_applied") & ~called_clean) & is_change & ~pl.col("locked"),
            decision=decision.fill_null(pl.when(called_clean).then(pl.lit("rejected"))),
        ).drop("given")


def _locate(cells: pl.DataFrame, ledger: pl.DataFrame) -> pl.DataFrame:
    """The decided cells that bear on this ledger, each with its `index` there.

    If the input has changed, rows may have moved. Then a decision holds only where it can do no harm: it leaves the
    same value alone, or makes the very change that the run suggests anyway.
    """
    findings = ledger.select(*KEY, "own_text", found="value").with_row_index("index")
    harmless = (pl.col("action") == "reject") | pl.col("text").eq_missing(pl.col("own_text"))
    return cells.join(findings, KEY, nulls_equal=True, maintain_order="left").filter(
        pl.col("same_input") | (harmless & pl.col("value").eq_missing(pl.col("found")))
    )
