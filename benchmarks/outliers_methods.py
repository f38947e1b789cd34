"""Every detector in the comparisons, and a runner that keeps each result so that a sweep can resume."""

import argparse
import importlib
import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import outliers_networks as networks
import polars as pl
from common import Table
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import minmax_scale
from sklearn.svm import OneClassSVM

import unsmudge
from unsmudge.models import RVAE, WOE
from unsmudge.models.core.tabular import Layout
from unsmudge.models.outliers.woe import COMBINATIONS, combination

RESULTS = Path(__file__).parent / "results" / "outliers.jsonl"
PAPER_SETS = ("cardio", "satellite", "mnist", "internetads", "seizure")
WIDTHS = (16, 64, 128, 256)


def default(x, seed):
    found = unsmudge.OutlierDetector(random_state=seed).fit(x).explain(x)
    return {"": found["score"]} | {part: found[part] for part in unsmudge.models.TrimmedVAE.parts}


def woe(hidden, x, seed):
    """One fit gives all three combinations."""
    detector = unsmudge.OutlierDetector(model=WOE(hidden=hidden), random_state=seed).fit(x)
    parts = detector.explain(x).select(WOE.parts).to_numpy()
    deviation = detector.scorer_.state["deviation"]
    return {name: parts @ combination(name, parts, deviation) for name in COMBINATIONS}


def rvae(x, seed):
    """Both of the thesis's row scores, with every column taken as a number."""
    cells, columns = x.astype(float), x.shape[1]
    layout = Layout(np.zeros(columns, int), np.zeros(columns), np.zeros(columns, bool))
    fitted = RVAE().fit(cells, layout, np.random.default_rng(seed), np.full(len(x), np.nan))
    _, row_score, prediction = fitted.predict(cells)
    return {"-log π": row_score, "likelihood": -prediction.log_likelihood(fitted.columns.rows(cells)).sum(axis=1)}


def pca(x, seed):
    model = PCA(networks.code_size(x), random_state=seed)
    return ((x - model.inverse_transform(model.fit_transform(x))) ** 2).sum(axis=1)


def pyod(module, name, x, seed):
    model = getattr(importlib.import_module(f"pyod.models.{module}"), name)
    settings = {"IForest": {"random_state": seed}, "VAE": {"random_state": seed, "verbose": 0}}.get(name, {})
    return model(**settings).fit(x).decision_scores_


def on_unit_scale(method):
    return lambda x, seed: {"": method(minmax_scale(x), seed)}


PEERS = {
    "LOF": lambda x, seed: -LocalOutlierFactor(10).fit(x).negative_outlier_factor_,
    "Isolation Forest": lambda x, seed: -IsolationForest(random_state=seed).fit(x).score_samples(x),
    "OC-SVM": lambda x, seed: -OneClassSVM().fit(x).score_samples(x),
    "PCA": pca,
    "AE": networks.autoencoder,
    "DRAE": networks.discriminative_autoencoder,
    "EBM": networks.energy_model,
    "PyOD IForest": partial(pyod, "iforest", "IForest"),
    "PyOD ECOD": partial(pyod, "ecod", "ECOD"),
    "PyOD kNN": partial(pyod, "knn", "KNN"),
    "PyOD VAE": partial(pyod, "vae", "VAE"),
}
METHODS = (
    {"default": default, "rvae": rvae}
    | {f"width {hidden}": partial(woe, hidden) for hidden in WIDTHS}
    | {name: on_unit_scale(method) for name, method in PEERS.items()}
)
"""Each takes the rows and a seed, and gives scores by variant; "" is the method's own."""


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of benchmark data, with rows/NAME.npz")
    parser.add_argument("--seconds", type=float, default=np.inf, help="start nothing new after this long; exit 3")
    return parser


def measure(data, runs, seconds):
    """The AUC and time of each (set, method, seed) in `runs`, measuring those that aren't on record."""
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.touch()
    records = {tuple(record["run"]): record for record in map(json.loads, RESULTS.read_text().splitlines())}
    deadline = time.perf_counter() + seconds
    for run in runs:
        if run in records:
            continue
        if time.perf_counter() > deadline:
            print("Out of time. Run again to resume.", file=sys.stderr)
            sys.exit(3)
        name, method, seed = run
        with np.load(data / "rows" / f"{name}.npz") as file:
            x, y = file["X"], file["y"]
        start = time.perf_counter()
        scores = METHODS[method](x, seed)
        took = time.perf_counter() - start
        records[run] = {"run": run, "seconds": took, "auc": {key: roc_auc_score(y, s) for key, s in scores.items()}}
        with RESULTS.open("a") as file:
            print(json.dumps(records[run]), file=file)
    rows = [(*run, *item, records[run]["seconds"]) for run in runs for item in records[run]["auc"].items()]
    return pl.DataFrame(rows, ["set", "method", "seed", "variant", "auc", "seconds"], orient="row")


def show(title, frame):
    table = Table(title, *frame.columns)
    for row in frame.fill_null(np.nan).iter_rows():
        table.row(*row)
