"""The default detector on tasks built from ordinary tables, and what each part of its score adds.

    python benchmarks/outliers_tasks.py TABLES

TABLES is the folder that outliers_tables.R writes.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from common import Table
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from unsmudge import OutlierDetector
from unsmudge.lab.outlier_tasks import KINDS, LABEL, Task, build
from unsmudge.models.outliers.row_model import median_and_upper_spread


def tasks(folder, seed):
    rng = np.random.default_rng(seed)
    for path in sorted(folder.glob("design/*.csv")):
        table = pl.read_csv(path, infer_schema_length=None)
        yield from ((kind, task) for kind in KINDS if (task := build(table, kind, rng)))
    for path in sorted(folder.glob("adbench/*.csv")):
        table = pl.read_csv(path, infer_schema_length=None).sample(fraction=1, shuffle=True, seed=0).head(10_000)
        yield "ADBench's sources", Task(table.drop(LABEL).cast(pl.Float64).to_numpy(), table[LABEL].to_numpy())


def without(part, scorer, found):
    """The score with one part left out, and what remains of its account standardised again."""
    parts, scores = found.select(scorer.parts).to_numpy(), []
    for account in scorer.state["accounts"]:
        whole = parts @ account["weights"] - account["shift"]
        if (weights := account["weights"] * (np.array(scorer.parts) != part)).any():
            (middle, unit), (new_middle, new_unit) = map(median_and_upper_spread, (whole, parts @ weights))
            scores.append((parts @ weights - new_middle) / new_unit * unit + middle)
    return np.max(scores, axis=0)


def measure(x, is_outlier):
    found = (detector := OutlierDetector().fit(x)).explain(x)
    scores = {"the default": found["score"]}
    scores |= {f"without `{part}`": without(part, detector.scorer_, found) for part in detector.scorer_.parts}
    scores["Isolation Forest"] = -IsolationForest(random_state=0).fit(x).score_samples(x)
    return {name: roc_auc_score(is_outlier, score) for name, score in scores.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="for drawing the tasks")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn.mixture")
    results = pl.DataFrame([{"kind": kind} | measure(*task) for kind, task in tasks(arguments.tables, arguments.seed)])
    means = results.group_by("kind").agg(pl.len().alias("tasks"), pl.all().mean()).sort("kind")
    table = Table("Mean ROC AUC", "", *means["kind"])
    for column in means.drop("kind"):
        table.row(column.name, *column)
