"""Scores what a tool made of a table."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.errors import UnsmudgeError
from unsmudge.lab import table_metrics as metrics
from unsmudge.lab.evaluate_inputs import ToolOutput, check_shape, ranking, rates, read_listing, read_scores
from unsmudge.lab.table_text import columns_of, is_real, text_of
from unsmudge.tables.options import require

UNKNOWN_KIND = "error"


def evaluate_table(
    data: Any,
    true_data: Any,
    run_tool: Callable[[], ToolOutput],
    planted: pl.DataFrame | None,
    kinds: Mapping[Any, str] | None,
) -> tuple[dict[str, float], pl.DataFrame]:
    """The scores, and the counts for each column and kind of error."""
    truth = text_of(true_data)
    dirty = _aligned("the dirty table", data, truth)
    wrong, columns = metrics.differ(truth, dirty), columns_of(truth, kinds)
    if not wrong.any():
        raise UnsmudgeError("The dirty table equals the truth, so there is nothing to find. Give the dirty one first.")
    tool = run_tool()
    cleaned = None if tool.cleaned is None else _aligned("the cleaned table", tool.cleaned, truth)
    suggested = cleaned if tool.suggested is None else _aligned("the suggested table", tool.suggested, truth)
    cell_scores = read_scores("cell_scores", tool.cell_scores, truth.shape)
    row_scores = read_scores("row_scores", tool.row_scores, truth.shape[:1])

    flagged = None if cleaned is None else metrics.differ(dirty, cleaned)
    if tool.findings is not None:
        findings = _located("findings", tool.findings, ("row", "column"), truth)
        flagged, listed = np.zeros(truth.shape, bool), np.zeros(truth.shape)
        cells = findings["row"].to_numpy(), findings["position"].to_numpy()
        flagged[cells], listed[cells] = True, findings["probability"]
        cell_scores = listed if cell_scores is None else cell_scores
        if tool.suggested is None and "suggestion" in findings:
            suggested = _with_suggestions(dirty, findings)
    if tool.threshold is not None:
        if cell_scores is None:
            raise UnsmudgeError("A threshold needs a score for each cell. Give cell_scores or findings.")
        flagged = cell_scores >= tool.threshold
    if row_scores is None and cell_scores is not None:
        row_scores = cell_scores.max(1)

    scores = ranking("row", np.any(wrong, axis=1), row_scores) | ranking("cell", wrong, cell_scores)
    counts = {"errors": wrong}
    if flagged is not None:
        scores |= rates("detection", metrics.detection(wrong, flagged))
        counts |= {"caught": wrong & flagged, "false_alarms": ~wrong & flagged}
    if cleaned is not None:
        scores |= rates("repair", metrics.repair(truth, dirty, cleaned))
        right = ~metrics.differ(truth, cleaned)
        counts |= {"mended": wrong & right, "spoiled": ~wrong & ~right}
    if suggested is not None:
        scores |= _estimates(columns, truth, suggested, wrong)
        counts["suggested_right"] = wrong & ~metrics.differ(truth, suggested)
    if tool.chances is not None:
        chances = _located("chances", tool.chances, ("column", "value", "probability"), truth)
        scores["brier"] = _brier(columns, truth, chances, wrong)
    elif "accuracy" in scores:
        scores["brier"] = 1 - scores["accuracy"]  # A bare suggestion puts all its weight on one category.
    return scores, _breakdown(truth.columns, counts, planted)


def _aligned(name: str, data: Any, truth: pl.DataFrame) -> pl.DataFrame:
    text = text_of(data)
    check_shape(name, text.shape, truth.shape)
    if text.columns != truth.columns and sorted(text.columns) == sorted(truth.columns):
        return text.select(truth.columns)
    return text.rename(dict(zip(text.columns, truth.columns, strict=True)))


def _located(name: str, given: Any, needed: tuple[str, ...], truth: pl.DataFrame) -> pl.DataFrame:
    listing = read_listing(name, given, needed, len(truth)).with_columns(pl.col("column").fill_null(""))
    positions = {column: require(column, truth.columns)[0] for column in listing["column"].unique()}
    return listing.with_columns(position=pl.col("column").replace_strict(positions, return_dtype=pl.Int64))


def _with_suggestions(dirty: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    parts = findings.drop_nulls("suggestion").partition_by("position", as_dict=True)
    return dirty.with_columns(
        dirty[:, at].clone().scatter(part["row"], part["suggestion"]) for (at,), part in parts.items()
    )


def _estimates(columns: list[Column], truth: pl.DataFrame, guess: pl.DataFrame, wrong: np.ndarray) -> dict[str, float]:
    """A suggestion that is no number counts as the column's mean. A number counts even if it looks like a code."""
    real = [column for column in columns if is_real(column)]
    true = [pl.Series(column.name, column.format.read(truth[column.name]), nan_to_null=True) for column in real]
    guessed = [
        pl.Series(column.name, column.format.read(guess[column.name]), nan_to_null=True).fill_null(own.mean())
        for column, own in zip(real, true, strict=True)
    ]
    names, numbers = [column.name for column in real], truth.with_columns(true)
    known = ~np.isnan(metrics.numbers_of(numbers))
    with np.errstate(divide="ignore", invalid="ignore"):
        smse = metrics.smse(numbers, guess.with_columns(guessed), wrong & known, names)
    return {"smse": smse, "accuracy": metrics.accuracy(truth, guess, wrong, names)}


def _brier(columns: list[Column], truth: pl.DataFrame, chances: pl.DataFrame, wrong: np.ndarray) -> float:
    """Over each categorical column's wrong cells, averaged. A category that is not listed has no chance."""
    each = []
    for at, column in enumerate(columns):
        if is_real(column) or not wrong[:, at].any():
            continue
        cells = pl.DataFrame({"row": np.flatnonzero(wrong[:, at]), "true": truth[:, at].filter(wrong[:, at])})
        own = chances.filter(position=at)
        own = own.join(cells, "row") if "row" in own else own.join(cells, how="cross")
        is_true = ~metrics.differ(own.select("value"), own.select("true"))[:, 0]
        probability = own["probability"].to_numpy()
        each.append((1 + (probability**2 - 2 * probability * is_true).sum() / len(cells)) / 2)
    return float(np.mean(each)) if each else np.nan


def _breakdown(names: list[str], counts: dict[str, np.ndarray], planted: pl.DataFrame | None) -> pl.DataFrame:
    """Cells that were right have no kind."""
    rows, positions = np.nonzero(np.logical_or.reduce(list(counts.values())))
    cells = pl.DataFrame(
        {"row": rows, "position": positions, "column": pl.Series(names).gather(positions)}
        | {name: chosen[rows, positions] for name, chosen in counts.items()}
    )
    if planted is None:
        cells = cells.with_columns(kind=pl.when("errors").then(pl.lit(UNKNOWN_KIND)))
    else:
        cells = cells.join(planted.select("row", "column", "kind"), ["row", "column"], "left")
    order = ("errors", "caught", "mended", "suggested_right", "false_alarms", "spoiled")
    totals = cells.group_by("position", "column", "kind").agg(pl.col(name).sum() for name in order if name in counts)
    return totals.sort("position", "kind", nulls_last=True).drop("position")
