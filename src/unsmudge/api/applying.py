"""`apply`: writes a run's output again under the decisions made since."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from unsmudge.api.arguments import PathLike
from unsmudge.api.loading import load
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.opening import open_copy, open_table, parquet_parts
from unsmudge.models import devices
from unsmudge.runs.folder import COPY_FILE, MODEL_FILE, holding, read_record
from unsmudge.runs.origin import Origin
from unsmudge.runs.run import Run
from unsmudge.tables.target.ranking import LABELS_FILE


def apply(folder: PathLike, data: Any = None) -> Run:
    """Apply the edits in a run's `findings.csv`, and the decisions of its reviews, and write its output again.

    Args:
        folder: The output folder of `clean`.
        data: The input, if it was in memory or has moved. It must be as it was when the findings were made.

    Returns:
        The new `cleaned`, `findings` and `summary`.
    """
    devices.claim_process()
    with holding(Path(folder)):
        return write_again(open_run(Path(folder), data), Path(folder))


def write_again(run: Run, folder: Path) -> Run:
    """Write the `run` that was opened from `folder`, under the decisions there."""
    ranked = any(column["kind"] == "target" for column in run.found.own_summary.get("columns", ()))
    fitted = [folder / name for name in (MODEL_FILE, *[LABELS_FILE] * ranked) if (folder / name).is_file()]
    return run.write(folder, lambda draft: [shutil.copyfile(file, draft.with_name(file.name)) for file in fitted])


def open_run(folder: Path, data: Any = None) -> Run:
    """The run in `folder` without its decisions. Its input is refused unless it is as it was."""
    origin, fingerprint, found, exhibits, *_ = read_record(folder)
    found, is_table = found.under([], fingerprint), found.own_summary["data"] == "table"
    if data is None:
        data = _recorded_input(folder, origin)
    elif isinstance(data, str | os.PathLike):
        named, data = data, open_table(data, origin.reading) if is_table else data
        origin = replace(origin, input=getattr(data, "address", None) or str(Path(named).absolute()))
    if is_table:
        table = open_table(data, origin.reading)
        table.confirm(fingerprint)
        return Run(origin, table, found, exhibits.copy)
    fitted = load(folder).fitted
    images = fitted.open(data)
    images.confirm(fingerprint)
    outcome = fitted.clean(images, found.own_summary["repair"])
    return Run(origin, outcome, replace(found, ledger=outcome.settled(found.ledger)), exhibits.copy)


def _recorded_input(folder: Path, origin: Origin) -> Any:
    if origin.input is None:
        raise UnsmudgeError(
            f"The run in {folder} was made from data in memory. In Python, call unsmudge.apply(folder, data). "
            "To review it, save the data to a file and clean that."
        )
    if copy := next(folder.glob(f"{COPY_FILE}*"), None):
        return open_copy(copy, origin.input, origin.reading)
    if not Path(origin.input).exists() and not parquet_parts(Path(origin.input)):
        raise UnsmudgeError(f"The input of this run, {origin.input}, is gone. If it has moved, give it with --input.")
    return origin.input
