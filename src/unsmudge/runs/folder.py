"""What an output folder keeps of its run: enough to review it and apply decisions without fitting again."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.input import file_bytes, fingerprint_of
from unsmudge.files.model_file import read_model
from unsmudge.files.safe_csv import write_safe_csv
from unsmudge.findings import Findings
from unsmudge.runs.origin import Origin
from unsmudge.runs.revisions import Revisions

FINDINGS_FILE = "findings.csv"
SUMMARY_FILE = "summary.json"
MODEL_FILE = "model.safetensors"
REPORT_FILE = "report.html"
OUTPUT_NAMES = (FINDINGS_FILE, SUMMARY_FILE, MODEL_FILE, REPORT_FILE)
RECORD_FILE, LEDGER_FILE, LOCK_FILE = ".unsmudge-run.json", ".unsmudge-ledger.parquet", ".unsmudge-lock"
REVISIONS_FILE = ".unsmudge-revisions.parquet"
COPY_FILE = ".unsmudge-input"
"""With an extension: the rows of a database, or what came from standard input."""
FORMAT_VERSION = 1


class Record(NamedTuple):
    origin: Origin
    fingerprint: str
    found: Findings
    """As they stood when they were written."""
    exhibits: dict[str, Any]
    """What the report shows of the data itself."""
    revisions: Revisions
    written: Sequence[str] = ()
    """The digests by which `findings.csv` is known to be untouched."""

    @property
    def provenance(self) -> dict[str, Any]:
        return {"input": self.origin.input, "fingerprint": self.fingerprint, "options": self.origin.options}


def save_record(record: Record, draft: Path) -> None:
    """With its `findings.csv`, so that later edits to that can be told."""
    write_safe_csv(record.revisions.stamped(record.found.listing), draft / FINDINGS_FILE)
    stored = {
        "version": FORMAT_VERSION,
        "origin": record.provenance,
        "summary": record.found.own_summary,
        "exhibits": record.exhibits,
        "fields": record.found.fields,
        "protected": record.found.protected,
        "written": [list_digest(draft)],
        "revision": record.revisions.latest,
    }
    try:
        record.found.ledger.sink_parquet(draft / LEDGER_FILE, compression_level=1, row_group_size=50_000)
        record.revisions.earlier.write_parquet(draft / REVISIONS_FILE, compression_level=1)
    except pl.exceptions.ComputeError as error:  # as Polars reports a full disk
        raise OSError(str(error)) from None
    (draft / RECORD_FILE).write_text(json.dumps(stored))


def stored_model(path: str | PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The job and the state of a model file, or of the model in a run's folder."""
    return read_model(Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path))


def holds_run(folder: Path) -> bool:
    return (folder / RECORD_FILE).is_file()


def read_record(folder: Path) -> Record:
    _require_run(folder)
    try:
        stored = json.loads((folder / RECORD_FILE).read_text())
        if is_known := stored["version"] <= FORMAT_VERSION:
            ledger, origin = pl.scan_parquet((folder / LEDGER_FILE).read_bytes()), stored["origin"]
            ledger.select(pl.struct(pl.all()).hash().max()).collect()  # damage shows here, not halfway through a job
            revisions = Revisions(origin["fingerprint"], stored.get("revision", 0))
            if revisions.latest:
                revisions = replace(revisions, earlier=pl.read_parquet((folder / REVISIONS_FILE).read_bytes()))
            record = Record(
                Origin(origin["input"], origin["options"]),
                origin["fingerprint"],
                Findings.of(ledger, stored["fields"], stored["summary"], stored["protected"]),
                stored["exhibits"],
                revisions,
                stored["written"],
            )
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError):
        raise UnsmudgeError(
            f"The record of the run in {folder} is damaged. Remove {RECORD_FILE} there and clean again; "
            "stored decisions are kept."
        ) from None
    if not is_known:
        raise UnsmudgeError(f"The run in {folder} was made by a newer unsmudge. Upgrade unsmudge.")
    return record


def is_edited(folder: Path, record: Record) -> bool:
    """Whether `findings.csv` has been saved since it was written."""
    return list_digest(folder) not in (None, *record.written)


def list_digest(folder: Path) -> str | None:
    return fingerprint_of(file_bytes(path)) if (path := folder / FINDINGS_FILE).is_file() else None


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other processes out of a run's folder. The system lets go of the lock if the process dies."""
    from filelock import FileLock, Timeout

    _require_run(folder)
    lock = FileLock(folder.resolve() / LOCK_FILE, blocking=False, thread_local=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise UnsmudgeError(
            f"{folder} is in use by another unsmudge, most likely a review. Use that one, or stop it first."
        ) from None
    except OSError as error:
        raise UnsmudgeError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def _require_run(folder: Path) -> None:
    if not holds_run(folder):
        problem = "holds no run" if folder.is_dir() else "is not a folder"
        raise UnsmudgeError(f"{folder} {problem}. Give the output folder of `unsmudge clean`.")
