"""`apply`: writes a run's output again under the decisions made since."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from unsmudge.api.cleaning import PathLike, load
from unsmudge.api.runs import check_edits, publish
from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import open_images
from unsmudge.files.tables.opening import open_table, parquet_parts
from unsmudge.runs.decided import Decided
from unsmudge.runs.log import DecisionLog
from unsmudge.runs.run import MODEL_FILE, Run, holding, open_run
from unsmudge.runs.subjects import ImageSubject, TableSubject


def apply(folder: PathLike, data: Any = None) -> Decided:
    """Apply the edits in a run's `findings.csv`, and the decisions of its reviews, and write its output again.

    Args:
        folder: The output folder of `clean`.
        data: The input, if it was in memory or has moved. It must be as it was when the findings were made.

    Returns:
        The new `cleaned`, `findings` and `summary`.
    """
    folder = Path(folder)
    with holding(folder):
        run, edits = open_run(folder)
        subject = open_subject(folder, run, data)
        check_edits(edits, subject)
        if isinstance(data, str | os.PathLike):
            run = replace(run, origin=replace(run.origin, input=str(Path(data).absolute())))
        log = DecisionLog(folder)
        decided = Decided(run, subject, [*log.standing, *edits.decisions], edits.notes)
        publish(folder, decided, lambda path: _keep(folder / MODEL_FILE, path), lambda: log.append(edits.decisions))
    return decided


def open_subject(folder: Path, run: Run, data: Any = None) -> TableSubject | ImageSubject:
    """The run's input, refused unless it is as it was."""
    if data is None:
        if (data := run.origin.input) is None:
            raise UnsmudgeError(
                f"The run in {folder} was made from data in memory. In Python, call unsmudge.apply(folder, data). "
                "To review it, save the data to a file and clean that."
            )
        if not Path(data).exists() and not parquet_parts(Path(data)):
            raise UnsmudgeError(f"The input of this run, {data}, is gone. If it has moved, give it with --input.")
    if run.summary["data"] == "table":
        table = TableSubject(open_table(data, run.origin.reading))
        table.confirm(run.origin.fingerprint)
        return table
    fitted = load(folder).fitted
    images = ImageSubject(open_images(data, fitted.reader.layout))
    images.confirm(run.origin.fingerprint)
    images.outcome = fitted.clean(images.images, run.summary["repair"])
    return images


def _keep(model: Path, draft: Path) -> None:
    if model.is_file():
        shutil.copyfile(model, draft)
