"""A run with its decisions applied."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl

from unsmudge.runs.ledger import recounted
from unsmudge.runs.log import Decision
from unsmudge.runs.run import Run
from unsmudge.runs.standing import Standing
from unsmudge.runs.subjects import Subject


class Decided:
    """`findings` and `summary` are the content of `findings.csv` and `summary.json`."""

    def __init__(self, run: Run, subject: Subject, decisions: Sequence[Decision], notes: Sequence[str] = ()) -> None:
        rows = pl.concat([pl.Series("row", [], pl.Int64), *(one.cells["row"] for one in decisions)])
        concerned = run.ledger.filter(pl.col("row").is_in(rows.implode())) if decisions else run.ledger.clear()
        standing = Standing(concerned.collect(), decisions, run.origin.fingerprint, run.protected, run.blanks)
        self.run, self.subject, self.ledger = run, subject, subject.settled(standing.over(run.ledger))
        self.summary = recounted(run.summary, self.ledger, len(standing.labels), standing.set_aside)
        self.summary["notes"] = [*self.summary["notes"], *notes]
        self.notes = self.summary["notes"][len(run.summary["notes"]) :]
        """The notes that are about the decisions."""

    @property
    def listing(self) -> pl.LazyFrame:
        """What users see: the job's own fields, and `decision` once there is one."""
        counts = self.summary.get("decisions", {})
        is_decided = any(counts.get(word) for word in ("accepted", "edited", "rejected"))
        return self.ledger.select(*self.run.fields, *["decision"] * is_decided)

    @cached_property
    def findings(self) -> pl.DataFrame:
        return self.listing.collect()

    @cached_property
    def cleaned(self) -> Any:
        """The data under the decisions, in the input's own type. A file gives a Polars frame."""
        return self.subject.cleaned(self.ledger)

    def __repr__(self) -> str:
        return f"<Decided: {self.summary['findings']:,} findings, {self.summary['applied']:,} applied>"
