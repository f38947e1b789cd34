"""One reviewer's work on one run. The caller holds the folder, and makes one call at a time."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.api.applying import apply, open_run
from unsmudge.api.cleaning import clean
from unsmudge.decisions import CELLS, Action, Decision, whole_rows
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source
from unsmudge.findings import IS_OPEN, KEY
from unsmudge.report.groups import grouped
from unsmudge.review.material import ImageMaterial, Material, TableMaterial
from unsmudge.runs.folder import read_record
from unsmudge.runs.log import DecisionLog
from unsmudge.runs.run import check_cells


class Session:
    """A finding is named by its index in `ledger`, which holds for as long as `edition` does."""

    def __init__(self, folder: Path, data: Any = None) -> None:
        self.folder, self.notes = folder, list[str]()
        if data is not None or read_record(folder)[1].decisions:
            self.notes = apply(folder, data).notes
        self._load()

    def decide(self, action: Action, indices: Sequence[int] | np.ndarray, text: str | None = None) -> None:
        """Accept, reject or edit findings. It is on disk when this returns."""
        chosen = self.ledger.select(*CELLS, "locked")[np.asarray(indices, int)]
        if action != "reject" and chosen["locked"].any():
            raise UnsmudgeError("This cell is protected or holds a formula, so it is never changed.")
        new = pl.col("text") if action == "accept" else pl.lit(text or None if action == "edit" else None, pl.String)
        cells = chosen.with_columns(text=new).select(CELLS.names())
        if action == "edit":
            check_cells(cells, self.run.input)
        self._record(Decision(action, self.run.input.fingerprint, cells))

    def label(self, action: Action, row: int) -> None:
        if not 0 <= row < self.run.summary["rows"]:
            raise UnsmudgeError(f"There is no row {row}.")
        self._record(Decision(action, self.run.input.fingerprint, whole_rows([row])))

    @property
    def can_undo(self) -> bool:
        return bool(self._log.standing) and self._log.standing[-1].fingerprint == self.run.input.fingerprint

    def undo(self) -> tuple[Decision, np.ndarray]:
        """Take back the last decision, even of an earlier sitting. Gives it, and the findings that it was about."""
        if not self.can_undo:
            raise UnsmudgeError("There is nothing to undo.")
        last = self._log.standing[-1]
        self._record(Decision("undo", last.fingerprint, whole_rows([])))
        about = self.ledger.select(KEY).with_row_index().join(last.cells, KEY, "semi", nulls_equal=True)
        return last, about["index"].sort().to_numpy()

    @property
    def labels(self) -> dict[int, bool]:
        """Those given to the run, and those of its reviews."""
        trusted = self.run.origin.options.get("trusted", {})
        return {int(row): label != "clean" for row, label in trusted.items()} | self._reviewed_labels

    @property
    def unwritten(self) -> bool:
        """Whether the output on disk differs from what the decisions now say."""
        return not self.ledger.select(self._written.columns).equals(self._written)

    def check_refit(self) -> None:
        if self.run.origin.options.get("using"):
            raise UnsmudgeError("This run used a saved model, which is not refitted. Clean without --using.")
        if len(set(self.labels.values())) < 2:
            raise UnsmudgeError("A refit needs at least one clean and one dirty label.")

    def refit(self) -> str:
        """The run again, which picks up the stored labels and decisions as any rerun does."""
        self.check_refit()
        self.run.input.confirm()
        before = len(self.ledger)
        # A table that can't be read again as it was is refitted from the run's copy.
        is_copy = isinstance(self.run.data, Source) and self.run.data.copy
        result = clean(
            self.run.data if is_copy else self.run.origin.input, output=self.folder, **self.run.origin.options
        )
        self._load()
        refitted = f"Refitted with {len(self.labels):,} labels: {len(self.ledger):,} findings, from {before:,}."
        return " ".join([refitted, *result.run.remarks])

    def write(self) -> str:
        run = apply(self.folder)
        self._load()
        wrote = f"Wrote {self.folder} with {run.summary['applied']:,} of {run.summary['findings']:,} findings applied."
        return " ".join([wrote, *run.remarks])

    def _load(self) -> None:
        run, log = open_run(self.folder), DecisionLog(self.folder)
        self._written = read_record(self.folder)[0].found.ledger.select("text", "decision").collect()
        # Groups go by what the run itself found, so that they stay put while decisions are made.
        listed = run.found.under(log.standing, run.input.fingerprint)
        own = listed.ledger.with_columns(applied="own_applied", text="own_text").collect().rechunk()
        self.run, self._log, self.edition = run, log, secrets.token_hex(4)
        self._found = replace(listed, ledger=own.lazy())
        self.groups, group_of = grouped(own.lazy())
        self.group_of = group_of.collect()["group"].to_numpy()
        self._refresh()
        if isinstance(run.data, Source):
            self.material: Material = TableMaterial(self.folder, run.data, own, run.summary["rows"], self.labels)
        else:
            self.material = ImageMaterial(run.data)

    def _record(self, decision: Decision) -> None:
        self._log.append([decision])
        self._refresh()

    def _refresh(self) -> None:
        standing = self._found.under(self._log.standing, self.run.input.fingerprint, keep_places=True)
        self.ledger = standing.ledger.with_columns(is_open=IS_OPEN).collect()
        self._reviewed_labels = dict(standing.labels)
