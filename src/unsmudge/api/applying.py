"""`apply`: writes a run's output again under the decisions made since."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from unsmudge.api.arguments import PathLike
from unsmudge.api.loading import load
from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import open_images
from unsmudge.files.tables.opening import open_table, parquet_parts
from unsmudge.runs.folder import MODEL_FILE, holding, read_record
from unsmudge.runs.run import Run


def apply(folder: PathLike, data: Any = None) -> Run:
    """Apply the edits in a run's `findings.csv`, and the decisions of its reviews, and write its output again.

    Args:
        folder: The output folder of `clean`.
        data: The input, if it was in memory or has moved. It must be as it was when the findings were made.

    Returns:
        The new `cleaned`, `findings` and `summary`.
    """
    model = Path(folder, MODEL_FILE)
    with holding(Path(folder)):
        return open_run(Path(folder), data).write(
            Path(folder), lambda draft: model.is_file() and shutil.copyfile(model, draft)
        )


def open_run(folder: Path, data: Any = None) -> Run:
    """The run in `folder` without its decisions. Its input is refused unless it is as it was."""
    origin, fingerprint, found, exhibits = read_record(folder)[0]
    if isinstance(data, str | os.PathLike):
        origin = replace(origin, input=str(Path(data).absolute()))
    elif data is None:
        if (data := origin.input) is None:
            raise UnsmudgeError(
                f"The run in {folder} was made from data in memory. In Python, call unsmudge.apply(folder, data). "
                "To review it, save the data to a file and clean that."
            )
        if not Path(data).exists() and not parquet_parts(Path(data)):
            raise UnsmudgeError(f"The input of this run, {data}, is gone. If it has moved, give it with --input.")
    found = found.under([], fingerprint)
    if found.own_summary["data"] == "table":
        table = open_table(data, origin.reading)
        table.confirm(fingerprint)
        return Run(origin, table, found, exhibits.copy)
    fitted = load(folder).fitted
    images = open_images(data, fitted.reader.layout)
    images.confirm(fingerprint)
    outcome = fitted.clean(images, found.own_summary["repair"])
    return Run(origin, outcome, replace(found, ledger=outcome.settled(found.ledger)), exhibits.copy)
