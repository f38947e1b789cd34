"""Scores what a tool made of a set of images."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import open_images
from unsmudge.images.scale import Scale
from unsmudge.lab.evaluate_inputs import ToolOutput, check_shape, ranking, rates, read_listing, read_scores
from unsmudge.lab.evaluate_tables import UNKNOWN_KIND
from unsmudge.lab.image_metrics import score_images
from unsmudge.lab.table_metrics import detection

MENDED = 0.1
"""An image is mended once its squared error has fallen to this share of what it was."""


def evaluate_images(
    data: Any, true_data: Any, run_tool: Callable[[], ToolOutput], planted: pl.DataFrame | None
) -> tuple[dict[str, float], pl.DataFrame]:
    """The scores, and the counts for each kind of error."""
    pixels = _read(true_data)
    scale, count = Scale.of(pixels), len(pixels)

    def aligned(name: str, given: Any) -> np.ndarray:
        own = _read(given)
        check_shape(name, own.shape, pixels.shape)
        return scale.to_unit(own)

    truth, dirty = scale.to_unit(pixels), aligned("the dirty images", data)
    damaged = (truth != dirty).any(-1)
    if not (wrong := damaged.any((1, 2))).any():
        raise UnsmudgeError("The dirty images equal the truth, so there is nothing to find. Give the dirty ones first.")
    tool = run_tool()
    if tool.suggested is not None or tool.chances is not None:
        raise UnsmudgeError("Images take no suggested or chances, which are for tables. Give the repairs as cleaned.")
    cleaned = None if tool.cleaned is None else aligned("the cleaned images", tool.cleaned)
    row_scores = read_scores("row_scores", tool.row_scores, (count,))
    pixel_scores = read_scores("cell_scores", tool.cell_scores, damaged.shape)
    if row_scores is None and pixel_scores is not None:
        row_scores = pixel_scores.max((1, 2))

    changed = flagged = None if cleaned is None else (cleaned != dirty).any((1, 2, 3))
    if tool.findings is not None:
        findings = read_listing("findings", tool.findings, ("row",), count)
        flagged = np.isin(np.arange(count), findings["row"])
        if row_scores is None:
            row_scores = np.bincount(findings["row"], findings["probability"], count)
    if tool.threshold is not None:
        if row_scores is None:
            raise UnsmudgeError("A threshold needs a score for each image. Give row_scores or findings.")
        flagged = row_scores >= tool.threshold

    scores, counts = ranking("row", wrong, row_scores), {"errors": wrong}
    if pixel_scores is not None:
        scores |= ranking("cell", damaged.ravel(), pixel_scores.ravel())
    if flagged is not None:
        scores |= rates("detection", detection(wrong, flagged))
        counts |= {"caught": wrong & flagged, "false_alarms": ~wrong & flagged}
    if cleaned is not None and changed is not None:
        errors = score_images(truth, dirty, cleaned, np.zeros(count))
        scores |= {"damaged_error": errors.damaged_error, "other_error": errors.other_error}
        before, after = (np.square(images - truth).sum((1, 2, 3)) for images in (dirty, cleaned))
        counts |= {"mended": wrong & (after <= MENDED * before), "spoiled": ~wrong & changed}

    kind = pl.Series("kind", [UNKNOWN_KIND if is_wrong else None for is_wrong in wrong], pl.String)
    if planted is not None:
        kind = kind.scatter(planted["row"], planted["kind"])
    return scores, pl.DataFrame(counts).group_by(kind).sum().sort("kind", nulls_last=True)


def _read(data: Any) -> np.ndarray:
    images = open_images(data, one_size=True)
    return images.read(np.arange(images.count))
