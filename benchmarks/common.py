"""What the table benchmarks share: their data, and how they print."""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl

TABLES = ("wine", "adult", "credit", "letter")


def arguments(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="the parts to run")
    parser.add_argument("--tables", nargs="+", help="the tables to run them on")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def read_text(path):
    return pl.read_csv(path, infer_schema=False)


def real_columns(data, name):
    return json.loads((data / "tables" / "columns.json").read_text())[name]["real"]


class Table:
    """Prints a Markdown table row by row, since a row can take minutes."""

    def __init__(self, title, *headings):
        print(f"\n## {title}\n")
        self.row(*headings)
        self.row(*["---"] * len(headings))

    def row(self, *cells):
        print("| " + " | ".join(map(shown, cells)) + " |", flush=True)


def shown(value):
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def against(value, target, lower_is_better=False):
    """A figure beside its target, marked where it misses."""
    if target is None:
        return shown(value)
    met = value <= target if lower_is_better else value >= target
    return f"{shown(value)} ({target}){'' if met else ' MISS'}"
