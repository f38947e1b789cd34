"""One model on one dirty table."""

import time
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import softmax

import unsmudge
from benchmarks.common import read_text, real_columns
from unsmudge.columns import encoding
from unsmudge.lab.baselines import BASELINES, run_baseline
from unsmudge.lab.table_metrics import differ

VALIDATION_SHARE = 0.1


def fit_table(data, table, sample, noise, seed, model, settings, views, split):
    """Scores for each view: a fitted RVAE is scored in several ways. Without `noise`, the stored errors are used."""
    truth, real = read_text(data / "tables" / f"{table}.csv"), real_columns(data, table)
    kinds = {column: "real" if column in real else "category" for column in truth.columns}
    truth = truth[np.sort(np.random.default_rng(0).permutation(len(truth))[:sample])]
    if noise:
        dirty = unsmudge.corrupt(truth, **noise, kinds=kinds, seed=seed + 1).dirty
    else:
        dirty = read_text(data / "tables" / f"{table}.dirty.csv")
    wrong = differ(truth, dirty)
    validation = validation_rows(wrong.any(1), seed)
    parts = {"validation": validation, "scores": ~validation} if split else {"scores": np.ones(len(truth), bool)}

    started = time.perf_counter()
    if model in BASELINES:
        labels = {row: "dirty" if wrong[row].any() else "clean" for row in np.flatnonzero(validation).tolist()}
        outputs = {model: run_baseline(model, dirty, kinds=kinds, trusted=labels, settings=settings, seed=seed)}
        seconds = time.perf_counter() - started
    else:
        # The thesis told its models each column's kind. The default model gets no hints.
        hints = None if model == "auto" else kinds
        result = unsmudge.clean(dirty, model=model, settings=settings, kinds=hints, seed=seed)
        seconds = time.perf_counter() - started
        results = {model: result} | {name: rescored(result, dirty, changes) for name, changes in views.items()}
        outputs = {name: output_of(each, dirty, wrong, model != "auto") for name, each in results.items()}
    return {
        name: {part: scores_on(rows, dirty, truth, output, kinds) for part, rows in parts.items()}
        | {"seconds": seconds}
        for name, output in outputs.items()
    }


def validation_rows(is_dirty, seed):
    """A tenth of the dirty rows and a tenth of the clean ones."""
    rng, chosen = np.random.default_rng(seed), np.zeros(len(is_dirty), bool)
    for rows in (np.flatnonzero(is_dirty), np.flatnonzero(~is_dirty)):
        chosen[rng.permutation(rows)[: int(np.ceil(VALIDATION_SHARE * len(rows)))]] = True
    return chosen


def rescored(result, dirty, changes):
    fitted = result.cleaner.fitted
    settings = replace(fitted.settings, **changes)
    return unsmudge.Cleaner(replace(fitted, settings=settings, model=replace(fitted.model, model=settings))).clean(
        dirty
    )


def output_of(result, dirty, wrong, has_chances):
    output = {"row_scores": result.row_score, "cell_scores": result.cell_probability, "suggested": result.suggested}
    if not has_chances:
        return output
    fitted, parts = result.cleaner.fitted, []
    seen, rows = encoding.modelled(fitted.columns), np.flatnonzero(wrong.any(1))
    logits = fitted.model.predict(encoding.encode(fitted.columns, dirty[rows].get_columns()))[2].logits
    for slot, at in enumerate(fitted.model.columns.layout.categories):
        column = fitted.columns[seen[at]]
        for code, value in enumerate(column.decode(np.arange(column.size, dtype=float))):
            chances = softmax(logits[:, slot], 1)[:, code]
            parts.append(pl.DataFrame({"row": rows, "column": column.name, "value": value, "probability": chances}))
    return output | {"chances": pl.concat(parts)}


def scores_on(rows, dirty, truth, output, kinds):
    own = {name: value[np.flatnonzero(rows)] for name, value in output.items() if name != "chances"}
    chances = output.get("chances")
    if chances is not None and "row" in chances:
        chances = chances.filter(rows[chances["row"]])
        chances = chances.with_columns(row=(rows.cumsum() - 1)[chances["row"]])
    scores = unsmudge.evaluate(dirty.filter(rows), truth.filter(rows), kinds=kinds, chances=chances, **own).scores
    return {name: value for name, value in scores.items() if name != "brier" or chances is not None}
