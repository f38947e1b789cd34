"""A run as its output folder keeps it: enough to review it and apply decisions without fitting again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.runs.edits import Edits, read_edits
from unsmudge.runs.origin import Origin, file_bytes, fingerprint_of

FINDINGS_FILE, SUMMARY_FILE, MODEL_FILE, REPORT_FILE = (
    "findings.csv",
    "summary.json",
    "model.safetensors",
    "report.html",
)
RECORD_FILE, LEDGER_FILE, LOCK_FILE = ".unsmudge-run.json", ".unsmudge-ledger.parquet", ".unsmudge-lock"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    origin: Origin
    summary: dict[str, Any]
    """As it was before any decision."""
    exhibits: dict[str, Any]
    """What the report shows of the data itself."""
    fields: list[str]
    """The columns of `findings.csv`."""
    protected: list[str]
    ledger: pl.LazyFrame

    @property
    def blanks(self) -> dict[str, str]:
        """The text for a missing value, in the columns that have one."""
        return {each["name"]: each["missing"] for each in self.summary.get("columns", ()) if each.get("missing")}

    def save(self, draft: Path, folder: Path) -> None:
        """Into the `draft` of `folder`, once it has its `findings.csv`, so that later edits to that can be told."""
        record: dict[str, Any] = vars(self) | {"origin": asdict(self.origin), "version": FORMAT_VERSION}
        # The old file counts too: if a crash or an open spreadsheet keeps it in place, it must not pass for edits.
        files = (draft / FINDINGS_FILE, folder / FINDINGS_FILE)
        record["written"] = sorted({fingerprint_of(file_bytes(file)) for file in files if file.is_file()})
        try:
            record.pop("ledger").sink_parquet(draft / LEDGER_FILE, compression_level=1, row_group_size=50_000)
        except pl.exceptions.ComputeError as error:  # as Polars reports a full disk
            raise OSError(str(error)) from None
        (draft / RECORD_FILE).write_text(json.dumps(record))


def holds_run(folder: Path) -> bool:
    return (folder / RECORD_FILE).is_file()


def open_run(folder: Path) -> tuple[Run, Edits]:
    """The run in `folder`, and what has been changed in its `findings.csv` since that was written."""
    _require_run(folder)
    try:
        record = json.loads((folder / RECORD_FILE).read_text())
        version, written = record.pop("version"), record.pop("written")
        if version <= FORMAT_VERSION:
            ledger = pl.scan_parquet((folder / LEDGER_FILE).read_bytes())
            ledger.select(pl.struct(pl.all()).hash().max()).collect()  # damage shows here, not halfway through a job
            run = Run(**record | {"origin": Origin(**record["origin"]), "ledger": ledger})
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError):
        raise UnsmudgeError(
            f"The record of the run in {folder} is damaged. Remove {RECORD_FILE} there and clean again; "
            "stored decisions are kept."
        ) from None
    if version > FORMAT_VERSION:
        raise UnsmudgeError(f"The run in {folder} was made by a newer unsmudge. Upgrade unsmudge.")
    findings = folder / FINDINGS_FILE
    if not findings.is_file() or fingerprint_of(file_bytes(findings)) in written:
        return run, Edits([], [])
    return run, read_edits(findings, run.ledger.collect(), run.origin.fingerprint)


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
