"""Joins what a job found with its data and with what people decided, and writes the output folder."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from unsmudge import progress
from unsmudge.decisions import Decision
from unsmudge.errors import UnsmudgeError
from unsmudge.files.labels import DIRTY_ALONE
from unsmudge.files.output import publishing
from unsmudge.files.tables.patches import applied_changes, check_texts
from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.findings import IS_OPEN, Findings, totals
from unsmudge.report import pages
from unsmudge.runs import folder as folders
from unsmudge.runs.edits import Edits, read_edits
from unsmudge.runs.log import DecisionLog
from unsmudge.runs.origin import Origin
from unsmudge.runs.revisions import Revisions
from unsmudge.runs.typed_values import ColumnFormats

if TYPE_CHECKING:  # a table's run must not wait for the libraries of images
    from unsmudge.files.images.sets import ImageSet
    from unsmudge.images import ImageOutcome


@dataclass(frozen=True)
class Run:
    """`findings` and `summary` are the content of `findings.csv` and `summary.json`."""

    origin: Origin
    data: Source | ImageOutcome
    """A table can be patched as it is. Images come with the model that repairs them."""
    found: Findings
    exhibit: Callable[[], dict[str, Any]]
    """Makes what the report shows of the data itself."""
    decisions: Sequence[Decision] = ()
    remarks: Sequence[str] = ()
    """About how an edited list of findings was read, and where edited files were kept."""

    @property
    def input(self) -> Source | ImageSet:
        return self.data if isinstance(self.data, Source) else self.data.images

    @cached_property
    def standing(self) -> Findings:
        """The findings under the decisions."""
        if not self.decisions:
            return self.found
        standing = self.found.under(placed(self.decisions, self.input), self.input.fingerprint)
        return (
            standing if isinstance(self.data, Source) else replace(standing, ledger=self.data.settled(standing.ledger))
        )

    @cached_property
    def findings(self) -> pl.DataFrame:
        return self.standing.listing.collect()

    @cached_property
    def summary(self) -> dict[str, Any]:
        own = self.found.own_summary["notes"]
        if (
            self.decisions
            and not isinstance(self.data, Source)
            and not totals(self.standing.ledger.filter(IS_OPEN))["findings"]
        ):
            from unsmudge.images.outcome import UNCONFIRMED

            own = [note for note in own if not note.startswith(UNCONFIRMED)]
        return self.standing.summary | {"notes": [*own, *self.notes]}

    @property
    def notes(self) -> list[str]:
        """The notes that are about the decisions."""
        labels = {*self.origin.labels.values(), *self.standing.labels.values()}
        unused = [f"Your labels are not used. {DIRTY_ALONE}"] * (isinstance(self.data, Source) and labels == {True})
        return [*self.standing.notes, *unused, *self.remarks]

    @cached_property
    def cleaned(self) -> Any:
        """The data under the decisions, in the input's own type. A file gives a Polars frame."""
        if isinstance(self.data, Source):
            return self.data.patched(applied_changes(self.data, self.standing.ledger))
        self.input.confirm()
        return self.data.repairing(self.standing.ledger).cleaned

    def edited(self, findings: Any) -> Self:
        """Under the edits in a copy of its findings, a frame or a file."""
        self.input.confirm()
        table = self.data if isinstance(self.data, Source) else None
        edits = _checked(read_edits(findings, self.standing, self.input.fingerprint, table), self.input)
        return replace(self, decisions=[*self.decisions, *edits.decisions], remarks=edits.notes)

    def write(self, folder: Path, save_model: Callable[[Path], object]) -> Self:
        """Decisions in `folder`, stored or typed into its `findings.csv`, are kept and followed."""
        self.input.confirm()
        with _holding_any_run(folder):
            log, old = DecisionLog(folder), folders.read_record(folder) if folders.holds_run(folder) else None
            as_read, edits = folders.list_digest(folder), _pending(folder, old, log.standing, self.input)
            known = set(map(_identity, log.standing)) if self.decisions else set()
            new = [*edits.decisions, *(one for one in self.decisions if _identity(one) not in known)]
            run = replace(self, decisions=[*log.standing, *new], remarks=[*self.remarks, *edits.notes])
            progress.report("Saving")
            kept: list[str] = []
            with publishing(folder, folders.OUTPUT_NAMES, kept.append) as draft:
                run = run._draft(draft, folder, run._revisions_after(old, edits))
                self.input.confirm()
                save_model(draft / folders.MODEL_FILE)
                if folders.list_digest(folder) != as_read:
                    raise UnsmudgeError(
                        f"{folders.FINDINGS_FILE} was saved during the write, so nothing is written. Try again."
                    )
                # Last, so that they are stored only once all else is drafted, and before the file that held them goes.
                log.append(new)
        return replace(run, remarks=[*run.remarks, *kept]) if kept else run

    def notebook_html(self) -> str:
        return pages.notebook(self.summary, self.standing.ledger, self.origin.input, self.exhibit())

    def _revisions_after(self, old: folders.Record | None, edits: Edits) -> Revisions:
        if old is None or old.fingerprint != self.input.fingerprint:
            return Revisions(self.input.fingerprint, 1)
        return old.revisions.advanced(old.found.ledger, self.standing.ledger, edits.taken)

    def _draft(self, draft: Path, folder: Path, revisions: Revisions) -> Self:
        run, standing = self, self.standing
        record = folders.Record(self.origin, self.input.fingerprint, standing, self.exhibit(), revisions)
        if isinstance(self.data, Source):
            self.data.write_output(draft, applied_changes(self.data, standing.ledger))
            if self.data.copy:
                shutil.copyfile(self.data.copy, draft / (folders.COPY_FILE + self.data.extension))
        elif notes := self.data.repairing(standing.ledger).write(draft):
            run = replace(self, remarks=[*self.remarks, *notes])
        (draft / folders.SUMMARY_FILE).write_text(json.dumps(run.summary | {"run": record.provenance}, indent=2) + "\n")
        page = pages.report(run.summary, standing.ledger, self.origin.input, record.exhibits, folder)
        (draft / folders.REPORT_FILE).write_text(page, "utf-8", "replace")
        folders.save_record(record, draft)
        return run

    def __repr__(self) -> str:
        summary = self.summary
        return f"<Run: {summary['findings']:,} findings in {summary['rows']:,} rows, {summary['applied']:,} applied>"


def check_cells(cells: pl.DataFrame, data: Source | ImageSet) -> None:
    """Refuse texts that the data cannot hold."""
    if isinstance(data, Source):
        check_texts(data, cells)
    elif cells["text"].is_not_null().any():
        raise UnsmudgeError("The repair of an image can be accepted or rejected, but not edited.")


def placed(decisions: Sequence[Decision], data: Source | ImageSet) -> Sequence[Decision]:
    """With those that were made on another version of the data moved to where they now belong, if that is known."""
    if isinstance(data, Source):
        return decisions
    from unsmudge.images.identity import followed

    return followed(decisions, data)


def _checked(edits: Edits, data: Source | ImageSet) -> Edits:
    for decision in edits.decisions:
        if decision.action != "accept" and decision.fingerprint == data.fingerprint:
            check_cells(decision.cells, data)
    if isinstance(data, Source):
        return edits
    from unsmudge.images.identity import identified

    return edits._replace(decisions=identified(edits.decisions, data))


def stored_decisions(folder: Path | None, data: Source | ImageSet) -> list[Decision]:
    """Those in `folder` that hold for this data. Before any training, it fails if writing there would."""
    # Files are measured now, so that a change during the run is noticed.
    if data.paths or folder is not None:
        data.measure()
    if folder is None:
        return []
    with _holding_any_run(folder):
        stored, record = (
            DecisionLog(folder).standing,
            folders.read_record(folder) if folders.holds_run(folder) else None,
        )
        decisions = [*stored, *_pending(folder, record, stored, data).decisions]
    return [one for one in placed(decisions, data) if one.fingerprint == data.fingerprint]


def _holding_any_run(folder: Path) -> AbstractContextManager[None]:
    return folders.holding(folder) if folders.holds_run(folder) else nullcontext()


def _pending(folder: Path, record: folders.Record | None, stored: Sequence[Decision], data: Source | ImageSet) -> Edits:
    """The edits in the folder's `findings.csv` that are not yet among the `stored` decisions."""
    if record is None or not folders.is_edited(folder, record):
        return Edits()
    is_same = record.fingerprint == data.fingerprint
    now = record.found.under(placed(stored, data) if is_same else stored, record.fingerprint)
    table = data if is_same and isinstance(data, Source) else None
    edits = read_edits(folder / folders.FINDINGS_FILE, now, record.fingerprint, table, (record.revisions, record.found))
    if table:
        formats = ColumnFormats(folder, record.origin, distinct_names(table.names))
        typed = [one.cells for one in edits.decisions if one.action == "edit"]
        edits = edits._replace(notes=[*edits.notes, *formats.notes_on(typed)])
    return _checked(edits, data)


def _identity(decision: Decision) -> tuple[str, str, str]:
    return decision.action, decision.fingerprint, decision.cells.write_csv()
