"""What is shown of a table itself, as JSON values: plots, some suspect rows, and what offered rules would repair."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.stream import TableScan

MOST_PLOTS = 200
BINS = 28
COMMON_VALUES = 5
ROWS_SHOWN = 10
MOST_FIELDS = 40
LONGEST = 200
MOST_RULES = 30


def table_exhibits(scan: TableScan) -> dict[str, Any]:
    excerpt, ledger = scan.excerpt, scan.found.ledger
    tally = ledger.group_by("column", text="value").len("count").collect()
    suspects = defaultdict(tally.clear, {name: part for (name,), part in tally.group_by("column")})
    judged = [(scan.names[at], at, column) for at, column in scan.columns.items()]
    judged.sort(key=lambda entry: -suspects[entry[0]]["count"].sum())
    shown = excerpt.suspects.head(ROWS_SHOWN)
    flagged = ledger.filter(pl.col("row").is_in(shown["row"].implode())).select("row", "column").collect()
    rows = [
        _row_exhibit(record, scan.names, flagged.filter(row=record["row"])["column"].to_list())
        for record in shown.iter_rows(named=True)
    ]
    plots = {name: _plot(column, excerpt.sample[str(at)], suspects[name]) for name, at, column in judged[:MOST_PLOTS]}
    largest = sorted(excerpt.repairs.items(), key=lambda rule: -len(rule[1]))[:MOST_RULES]
    return {"plots": plots, "rows": rows, "repairs": {rule: cells.to_dict(as_series=False) for rule, cells in largest}}


def _row_exhibit(record: Mapping[str, Any], names: Sequence[str], flagged: Collection[str]) -> dict[str, Any]:
    """A row's place and cells. Of a wide row: the `flagged` cells, and then the first."""
    shown = sorted(sorted(range(len(names)), key=lambda at: names[at] not in flagged)[:MOST_FIELDS])
    cells = [(names[at], (text := record[str(at)]) and text[:LONGEST]) for at in shown]
    return {"row": record["row"], "line": record["line"], "cells": cells, "more": len(names) - len(shown)}


def _plot(column: Column, sample: pl.Series, suspects: pl.DataFrame) -> dict[str, Any] | None:
    """`suspects` has each flagged `text`, and its `count`."""
    present, filled = sample.filter(~column.is_missing(sample)), suspects.filter(~column.is_missing(suspects["text"]))
    doubted, times = filled["text"], filled["count"].to_numpy()
    about = {"missing": 1 - len(present) / max(len(sample), 1)}
    if present.is_empty():
        return None
    if isinstance(column, Quantity) and column.high > column.low:
        ends = np.array([column.low, column.high])
        plot = _histogram(column.read(present), column.read(doubted), times, column.low, column.high, column.step)
        return about | plot | {"ends": [text[:LONGEST] for text in column.write(ends)]} | _elsewhere(plot, suspects)
    if column.kind in ("identifier", "text"):
        lengths, odd = (text.str.len_chars().to_numpy().astype(float) for text in (present, doubted))
        low, high = max(lengths.min() - 1, 0), np.ceil(np.quantile(lengths, 0.995)) + 1
        plot = _histogram(lengths, odd, times, low, high, 1)
        return about | plot | {"ends": [f"length {low:.0f}", f"{high:.0f}"]} | _elsewhere(plot, suspects)
    common = present.alias("text").value_counts().sort(["count", "text"], descending=[True, False]).head(COMMON_VALUES)
    marked = dict(filled.join(common, "text", "semi").select("text", "count").iter_rows())
    bars = [(text[:LONGEST], count / len(sample), marked.get(text, 0)) for text, count in common.iter_rows()]
    others = 1 - int(common["count"].sum()) / len(present)
    return about | {
        "bars": bars,
        "others": others * (1 - about["missing"]),
        "elsewhere": int(suspects["count"].sum()) - sum(marked.values()),
    }


def _histogram(
    values: np.ndarray, suspects: np.ndarray, times: np.ndarray, low: float, high: float, step: float
) -> dict[str, Any]:
    """Each list has one more place at each end, for what lies below `low` and above `high`."""
    half_steps = (high / 2 - low / 2) / step
    # Bins hold whole steps, or a column of whole numbers would look like a comb.
    width = np.ceil((2 * half_steps + 1) / BINS) * step if half_steps < 1e9 else (high / BINS - low / BINS) * 1.000001
    bins = int((high / 2 - low / 2) / width * 2 + step / width / 2) + 1

    def counts(numbers: np.ndarray, weights: np.ndarray) -> list[int]:
        with np.errstate(over="ignore"):
            places = np.floor((numbers[~np.isnan(numbers)] / 2 - low / 2 + step / 4) / width * 2).clip(-1, bins)
        return np.bincount(places.astype(int) + 1, weights[~np.isnan(numbers)], bins + 2).astype(int).tolist()

    return {"counts": counts(values, np.ones(len(values))), "suspects": counts(suspects, times)}


def _elsewhere(plot: Mapping[str, Any], suspects: pl.DataFrame) -> dict[str, int]:
    return {"elsewhere": int(suspects["count"].sum()) - sum(plot["suspects"])}
