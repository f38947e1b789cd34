"""Random errors in tables: detection, repair and calibration, for the default model and for RVAE."""

import time

import numpy as np
from common import TABLES, Table, against, arguments, read_text, real_columns

import unsmudge
from unsmudge.columns import encoding
from unsmudge.lab import table_metrics as metrics
from unsmudge.lab.table_noise import add_noise

# Row AVPR, cell AVPR, SMSE and accuracy.
TARGETS = {
    "wine": (0.91, 0.84, 0.50, 0.93),
    "adult": (0.89, 0.75, 0.95, 0.73),
    "credit": (0.95, 0.85, 0.48, 0.78),
    "letter": (0.95, 0.86, None, 0.60),
}
# Row AVPR and cell AVPR with the π score, SMSE and Brier score, from the RVAE authors' code on the same files.
AUTHORS = {
    "wine": (0.787, 0.650, 0.745, 0.131),
    "adult": (0.625, 0.473, 1.057, 0.279),
    "credit": (0.704, 0.555, 0.734, 0.203),
    "letter": (0.897, 0.652, None, 0.349),
}
SCENARIOS = {
    "1% of rows": {"rows": 0.01},
    "50% of rows": {"rows": 0.5},
    "Laplace noise": {"noise": "laplace"},
    "scattered": {"rows": 1.0, "cells": 0.02},
}


class Run:
    def __init__(self, options, name, noise=None, model="auto"):
        self.truth, self.real = read_text(options.data / "tables" / f"{name}.csv"), real_columns(options.data, name)
        if noise is None:
            self.dirty = read_text(options.data / "tables" / f"{name}.dirty.csv")
        else:
            self.dirty = add_noise(self.truth, real=self.real, seed=options.seed + 1, **noise)
        self.wrong = metrics.differ(self.truth, self.dirty)
        # The authors told their model each column's kind. The default model gets no hints.
        kinds = {column: "real" if column in self.real else "category" for column in self.truth.columns}
        started = time.perf_counter()
        self.result = unsmudge.clean(
            self.dirty, model=model, seed=options.seed, kinds=None if model == "auto" else kinds
        )
        self.seconds = f"{time.perf_counter() - started:.0f}"

    def detection(self):
        result = self.result
        return metrics.row_avpr(self.wrong, result.row_score), metrics.cell_avpr(self.wrong, result.cell_probability)

    def repair(self):
        compared = self.truth, self.result.suggested, self.wrong, self.real
        return metrics.smse(*compared), metrics.accuracy(*compared)

    def calibration(self):
        flagged = self.result.cell_probability >= 0.5
        found = metrics.detection(self.wrong, flagged)
        return float(self.result.cell_probability[flagged].mean()), found.precision, found.recall

    def mended_and_spoiled(self, repair):
        cleaned = (
            self.result.cleaned if repair == "sure" else self.result.cleaner.clean(self.dirty, repair=repair).cleaned
        )
        still_wrong = metrics.differ(self.truth, cleaned)
        return int((self.wrong & ~still_wrong).sum()), int((~self.wrong & still_wrong).sum())

    def brier(self):
        fitted = self.result.cleaner.fitted
        cells, true = (encoding.encode(fitted.columns, text.get_columns()) for text in (self.dirty, self.truth))
        logits = fitted.model.predict(cells)[2].logits
        chances = np.exp(logits - logits.max(-1, keepdims=True))
        chances /= chances.sum(-1, keepdims=True)
        scores = []
        for slot, at in enumerate(fitted.model.columns.layout.categories):
            rows = self.wrong[:, at] & ~np.isnan(true[:, at])
            scores.append(metrics.brier(true[rows, at].astype(int), chances[rows, slot]))
        return float(np.mean(scores))


def default(options, noise=None):
    title = "The default model (target in brackets)" + ", on a fresh draw of the errors" * (noise is not None)
    table, rest = Table(title, "table", "row AVPR", "cell AVPR", "SMSE", "accuracy", "seconds"), []
    for name in options.tables:
        run = Run(options, name, noise)
        figures = zip((*run.detection(), *run.repair()), TARGETS[name], (False, False, True, False), strict=True)
        table.row(name, *(against(*figure) for figure in figures), run.seconds)
        probability, precision, recall = run.calibration()
        calibration = probability, precision, against(abs(probability - precision), 0.1, True), against(recall, 0.55)
        rest.append(
            (
                name,
                *calibration,
                int(run.wrong.sum()),
                *run.mended_and_spoiled("sure"),
                *run.mended_and_spoiled("likely"),
            )
        )
    headings = "table", "mean probability", "share wrong", "gap", "cover", "wrong cells"
    table = Table("Its findings and repairs", *headings, "sure mends", "sure spoils", "likely mends", "likely spoils")
    for row in rest:
        table.row(*row)


def fresh(options):
    default(options, {})


def rvae(options):
    table = Table(
        "RVAE (its authors' figure in brackets)", "table", "row AVPR", "cell AVPR", "SMSE", "Brier", "seconds"
    )
    for name in options.tables:
        run = Run(options, name, model="rvae")
        figures = zip((*run.detection(), run.repair()[0], run.brier()), AUTHORS[name], strict=True)
        table.row(name, *(f"{own:.3f} ({theirs})" if theirs else "" for own, theirs in figures), run.seconds)


def scenarios(options):
    table = Table("Other errors: default / RVAE", "table", "errors", "row AVPR", "cell AVPR", "SMSE", "accuracy")
    for name in options.tables:
        for scenario, noise in SCENARIOS.items():
            runs = [Run(options, name, noise, model) for model in ("auto", "rvae")]
            pairs = zip(*((*run.detection(), *run.repair()) for run in runs), strict=True)
            table.row(name, scenario, *("" if np.isnan(own) else f"{own:.3f} / {other:.3f}" for own, other in pairs))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (default, fresh, rvae, scenarios)}
    options = arguments(__doc__, parts).parse_args()
    options.tables = options.tables or TABLES
    for part in options.only:
        parts[part](options)
