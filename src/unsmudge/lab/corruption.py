"""`corrupt`: known errors in a copy of clean data."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.recognising import holds_images
from unsmudge.files.images.sets import open_images
from unsmudge.files.output import check_output, publishing
from unsmudge.files.safe_csv import write_safe_csv
from unsmudge.files.tables.opening import open_table
from unsmudge.lab import corrupt_images, corrupt_tables
from unsmudge.lab.image_corruption import Damage

ERRORS_FILE, TRUSTED_FILE = "errors.csv", "trusted.csv"
TRUSTED_EACH = 10


@dataclass(frozen=True)
class Corruption:
    dirty: Any
    truth: Any
    """Both in the input's own type. A table's file gives Polars frames, and images give arrays."""
    errors: pl.DataFrame
    """`row` and `kind`; for a table also `column`, `truth` and `dirty`, and for a folder of images `file`."""
    trusted: dict[int, str]
    """True labels for a few clean rows and a few with each kind of error, for models that need them."""


def corrupt(
    data: Any,
    errors: str | Sequence[str] = (),
    *,
    share: float | None = None,
    output: str | os.PathLike[str] | None = None,
    seed: int = 0,
    cells: float | None = None,
    scale: float | None = None,
    temper: float | None = None,
    keep: str | Sequence[str] | None = None,
    kinds: Mapping[Any, str] | None = None,
    opacity: float | None = None,
    text: str | None = None,
) -> Corruption:
    """Plant errors in a copy of a table or a set of images.

    Args:
        data: Anything that `clean` takes. It is never modified.
        errors: For a table, "human" (the default) or some of its kinds, or one of the thesis's noises. For images,
            any of "lines", "squares" (both by default) and "watermark", or "salt-and-pepper".
        share: Of the cells for human errors (0.01), of the rows for a noise (0.1), or of the images (0.35).
        output: A folder for the dirty data and the truth, in the input's format, and for lists of errors and labels.
        seed: The same data and seed give the same errors.
        cells: The chance that a noise hits each cell of a chosen row (0.2), or each pixel of a chosen image (0.05).
        scale: The size of a noise, in standard deviations of the column. Default: the thesis's for that noise.
        temper: A noise draws a wrong category in proportion to its share raised to this (0).
        keep: Columns to leave alone.
        kinds: Kinds by column name, in place of the inferred ones.
        opacity: Of the marks: by default 1 for lines and squares, and 0.4 for a watermark.
        text: What a watermark says.
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise UnsmudgeError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    for name, value in {"share": share, "cells": cells, "opacity": opacity, "temper": temper or None}.items():
        if value is not None and not 0 < value <= 1:
            raise UnsmudgeError(f"{name} cannot be {value}. Give a number above 0 and up to 1.")
    if scale is not None and not 0 < scale < np.inf:
        raise UnsmudgeError(f"scale cannot be {scale}. Give a number above 0.")
    names = [errors] if isinstance(errors, str) else list(errors)
    options = {"share": share, "cells": cells, "scale": scale, "temper": temper, "keep": keep, "kinds": kinds}
    given = {name: value for name, value in (options | {"opacity": opacity, "text": text}).items() if value is not None}

    job: Any = corrupt_images if holds_images(data) else corrupt_tables
    source = open_images(data, one_size=True) if job is corrupt_images else open_table(data)
    names, usable = job.choose(names)
    if useless := [name for name in given if name not in usable]:
        raise UnsmudgeError(f"{useless[0]} has no meaning for {', '.join(names)}. These do: {', '.join(usable)}.")
    if output is not None:
        check_output(Path(output), (*job.output_names(source), ERRORS_FILE, TRUSTED_FILE), source.paths)
    planted = job.plant(source, names, seed, **given)
    if not len(planted.errors):
        raise UnsmudgeError(f"No error of {', '.join(names)} fits this data. Try other errors, or a larger share.")
    corruption = Corruption(planted.dirty, planted.truth, planted.errors, _labels(planted.errors, planted.rows, seed))
    if output is not None:
        _write(Path(output), planted.write, corruption)
    return corruption


def _labels(errors: pl.DataFrame, rows: int, seed: int) -> dict[int, str]:
    kind = np.full(rows, -1)
    kind[errors["row"]] = errors["kind"].rank("dense")
    return dict(sorted(Damage(np.empty(0), kind).trusted(TRUSTED_EACH, np.random.default_rng(seed)).items()))


def _write(folder: Path, write_data: Callable[[Path], None], corruption: Corruption) -> None:
    with publishing(folder) as draft:
        write_data(draft)
        write_safe_csv(corruption.errors, draft / ERRORS_FILE)
        labels = pl.DataFrame({"row": list(corruption.trusted), "label": list(corruption.trusted.values())})
        labels.write_csv(draft / TRUSTED_FILE)
