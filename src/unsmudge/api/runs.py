"""Joins what a job found with what people decided, and writes the output folder."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from unsmudge import progress
from unsmudge.files.labels import Labels
from unsmudge.files.output import publishing
from unsmudge.files.safe_csv import write_safe_csv
from unsmudge.findings import Outcome
from unsmudge.report import pages
from unsmudge.report.image_exhibits import image_exhibits
from unsmudge.report.table_exhibits import table_exhibits
from unsmudge.runs.decided import Decided
from unsmudge.runs.edits import Edits, read_edits
from unsmudge.runs.ledger import new_ledger
from unsmudge.runs.log import Decision, DecisionLog
from unsmudge.runs.origin import Origin
from unsmudge.runs.run import (
    FINDINGS_FILE,
    MODEL_FILE,
    REPORT_FILE,
    SUMMARY_FILE,
    Run,
    holding,
    holds_run,
    open_run,
)
from unsmudge.runs.subjects import Subject

OUTPUT_NAMES = (FINDINGS_FILE, SUMMARY_FILE, MODEL_FILE, REPORT_FILE)


@dataclass(frozen=True)
class Judged:
    """What a job `found`, with the `decisions` on it so far."""

    found: Any
    subject: Subject
    input: str | None
    options: dict[str, Any]
    decisions: Sequence[Decision] = ()
    notes: Sequence[str] = ()

    @cached_property
    def outcome(self) -> Outcome:
        return _Overruled(self.found, self._decided) if self.decisions or self.notes else self.found

    def edited(self, findings: Any) -> "Judged":
        self.subject.confirm()
        edits = read_edits(findings, self._decided.ledger.collect(), self.subject.fingerprint)
        check_edits(edits, self.subject)
        return replace(self, decisions=[*self.decisions, *edits.decisions], notes=edits.notes)

    def write(self, folder: Path, save_model: Callable[[Path], None]) -> "Judged":
        """Decisions in `folder`, stored or typed into its `findings.csv`, are kept and followed."""
        self.subject.confirm()
        with holding(folder) if holds_run(folder) else nullcontext():
            log, edits = DecisionLog(folder), _pending(folder, self.subject)
            known = set(map(_identity, log.standing)) if self.decisions else set()
            new = [*edits.decisions, *(one for one in self.decisions if _identity(one) not in known)]
            judged = replace(self, decisions=[*log.standing, *new], notes=[*self.notes, *edits.notes])
            publish(folder, judged._decided, save_model, lambda: log.append(new))
        return judged

    def notebook_html(self) -> str:
        ledger = self._decided.ledger if self.decisions else new_ledger(self.found.ledger)
        return pages.notebook(self.outcome.summary, ledger, self.input, self._exhibits)

    @cached_property
    def _exhibits(self) -> dict[str, Any]:
        return image_exhibits(self.found) if self.found.summary["data"] == "images" else table_exhibits(self.found)

    @cached_property
    def _decided(self) -> Decided:
        found, origin = self.found, Origin(self.input, self.subject.fingerprint, self.options)
        ledger, protected = new_ledger(found.ledger), sorted(getattr(found, "protected", ()))
        run = Run(origin, found.summary, self._exhibits, list(found.fields), protected, ledger)
        return Decided(run, self.subject, self.decisions, self.notes)


class _Overruled:
    """An outcome with the fields that decisions change taken from those."""

    def __init__(self, found: Outcome, decided: Decided) -> None:
        self._found, self._decided = found, decided

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._decided if name in ("findings", "ledger", "summary", "cleaned") else self._found, name)


def publish(folder: Path, decided: Decided, save_model: Callable[[Path], object], store: Callable[[], None]) -> None:
    """`store` saves new decisions. It runs once all else is drafted, and before the file that they came from goes."""
    run = decided.run
    progress.report("Saving")
    with publishing(folder) as draft:
        decided.subject.write(draft, decided.ledger)
        write_safe_csv(decided.listing, draft / FINDINGS_FILE)
        (draft / SUMMARY_FILE).write_text(json.dumps(decided.summary | {"run": asdict(run.origin)}, indent=2) + "\n")
        page = pages.report(decided.summary, decided.ledger, run.origin.input, run.exhibits, folder)
        (draft / REPORT_FILE).write_text(page, "utf-8", "replace")
        save_model(draft / MODEL_FILE)
        replace(run, ledger=decided.ledger).save(draft, folder)
        store()


def stored_labels(output: str | os.PathLike[str] | None, subject: Subject, trusted: Labels) -> Labels:
    """`trusted` with the labels from reviews of `output`. Before any training, it fails if writing there would."""
    # Files are measured now, so that a change during the run is noticed.
    if subject.paths or output is not None:
        fingerprint = subject.fingerprint
    if output is None:
        return trusted
    folder = Path(output)
    with holding(folder) if holds_run(folder) else nullcontext():
        _pending(folder, subject)
        labels = trusted | DecisionLog(folder).labels(fingerprint)
    return dict(sorted(labels.items())) if len(set(labels.values())) == 2 else trusted


def check_edits(edits: Edits, subject: Subject) -> None:
    for decision in edits.decisions:
        if decision.action != "accept" and decision.fingerprint == subject.fingerprint:
            subject.check(decision.cells)


def _pending(folder: Path, subject: Subject) -> Edits:
    edits = open_run(folder)[1] if holds_run(folder) else Edits([], [])
    check_edits(edits, subject)
    return edits


def _identity(decision: Decision) -> tuple[str, str, str]:
    return decision.action, decision.fingerprint, decision.cells.write_csv()
