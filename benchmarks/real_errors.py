"""The errors that people make: repair on tables with real errors, harm on clean ones, and errors planted in others."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from common import TABLES, Table, against, arguments, read_text

import unsmudge
from unsmudge.lab import table_metrics as metrics
from unsmudge.lab.human_errors import KINDS, plant

FLIGHT_RULE = "flight -> sched_dep_time,act_dep_time,sched_arr_time,act_arr_time"
# The options, the target for repair F1 and for precision, and the columns whose truth can't be known.
CASES = {
    "hospital": ({}, 0.93, 0.97, []),
    "beers": ({}, 0.97, 0.97, ["ounces", "abv"]),
    "flights": ({"rules": [FLIGHT_RULE], "repair": "likely"}, 0.75, None, []),
}
SELF_EVIDENT = ("typo", "variant", "stray", "format")
"""Kinds of error whose right value can be read from the cell and its column."""


def repair(options):
    table = Table("Repair (target in brackets)", "table", "wrong cells", "changes", "precision", "recall", "F1")
    for name, (settings, f1, precision, unknown) in CASES.items():
        dirty, truth = (options.data / "dirty" / name / f"{which}.csv" for which in ("dirty", "clean"))
        cleaned = unsmudge.clean(dirty, seed=options.seed, **settings).cleaned
        score = metrics.repair(*(text.drop(unknown) for text in (read_text(truth), read_text(dirty), cleaned)))
        table.row(
            name, score.wrong, score.picked, against(score.precision, precision), score.recall, against(score.f1, f1)
        )


def other_tables(options):
    found = sorted(options.others.glob("*.csv")) if options.others else []
    return {path.stem: path for path in found if not options.tables or path.stem in options.tables}


def harm(options):
    paths = {name: options.data / "tables" / f"{name}.csv" for name in TABLES}
    paths |= {name: options.data / "dirty" / name / "clean.csv" for name in CASES}
    paths = {name: path for name, path in paths.items() if not options.tables or name in options.tables}
    table = Table(
        "Harm on clean tables (limit in brackets)", "table", "cells", "numbers changed", "% changed", "% flagged"
    )
    for name, path in (paths | other_tables(options)).items():
        text, result = read_text(path), unsmudge.clean(path, seed=options.seed)
        before, after = metrics.numbers_of(text), metrics.numbers_of(result.cleaned)
        numbers = int((~np.isnan(before) & (before != after)).sum())
        changed, flagged = (100 * result.summary[count] / before.size for count in ("applied", "findings"))
        table.row(
            name, before.size, against(numbers, 0, True), against(changed, 0.02, True), against(flagged, 0.5, True)
        )


def determined(truth):
    """The cells whose true value another column fixes without exception, with at least two other rows to show it."""
    fixed = np.zeros(truth.shape, bool)
    for key in truth.columns:
        repeated = (truth.select(pl.len().over(key)).to_series() >= 3).to_numpy()
        for at, name in enumerate(truth.columns):
            groups = truth.select(pl.struct(list({key, name}))).n_unique()
            if name != key and repeated.mean() > 0.5 and truth[name].n_unique() > 1 and groups == truth[key].n_unique():
                fixed[:, at] |= repeated
    return fixed


def planted(options):
    by_kind = defaultdict(lambda: np.zeros(4, int))
    totals = [metrics.Hits(0, 0, 0)] * 2
    headings = "table", "errors", "determined", "detection F1", "repair precision", "repair F1"
    table = Table("Planted errors that the row determines", *headings)
    for name, path in other_tables(options).items():
        truth = read_text(path)
        dirty, errors = plant(truth, 0.01, seed=options.seed)
        result = unsmudge.clean(dirty, seed=options.seed)
        kind = np.full(truth.shape, "", object)
        kind[errors["row"], [truth.columns.index(column) for column in errors["column"]]] = errors["kind"]
        flagged = result.cell_probability >= 0.5
        changed, right = ((result.cleaned.fill_null("") == other.fill_null("")).to_numpy() for other in (dirty, truth))
        changed, right = (
            ~changed & (metrics.differ(dirty, result.cleaned) | right),
            right | ~metrics.differ(truth, result.cleaned),
        )
        for each in (*KINDS, ""):
            by_kind[each] += [((kind == each) & mask).sum() for mask in (True, flagged, changed, changed & right)]
        wanted = (kind != "") & (np.isin(kind, SELF_EVIDENT) | determined(truth))
        # Every false alarm and every wrong change counts, wherever it falls.
        scores = [
            metrics.detection(wanted, flagged & (wanted | (kind == ""))),
            metrics.Hits(
                *(int(mask.sum()) for mask in (wanted & changed & right, changed & (wanted | ~right), wanted))
            ),
        ]
        totals = [total + score for total, score in zip(totals, scores, strict=True)]
        table.row(name, len(errors), int(wanted.sum()), scores[0].f1, scores[1].precision, scores[1].f1)
    table.row(
        "all",
        "",
        totals[0].wrong,
        against(totals[0].f1, 0.8),
        against(totals[1].precision, 0.98),
        against(totals[1].f1, 0.85),
    )

    table = Table(
        "By kind, determined or not", "kind", "cells", "flagged", "changed", "repair precision", "repair recall"
    )
    for each, (cells, flagged, changed, right) in by_kind.items():
        score = metrics.Hits(right, changed, cells)
        table.row(
            each or "no error",
            cells,
            flagged / max(cells, 1),
            changed,
            *((score.precision, score.recall) if each else ("", "")),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (repair, harm, planted)}
    parser = arguments(__doc__, parts)
    parser.add_argument("--others", type=Path, help="a folder of clean CSV files, for harm and for planted errors")
    options = parser.parse_args()
    for part in options.only:
        if part != "planted" or options.others:
            parts[part](options)
