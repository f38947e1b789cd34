"""Writes `v1/`: what commit c451cc9 stores, made from generated data, with the results that it gave.

Run it in an empty folder, with that commit's `src` first on `PYTHONPATH`. The files are frozen: never make them again
with later code.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

import unsmudge
from unsmudge.lab.image_corruption import Stamp, salt_and_pepper, stamp_at_random
from unsmudge.lab.image_demo import landscapes
from unsmudge.lab.table_demo import dirty_orders

SMALL = {"width": 16, "latent": 8}
RULES = ["product -> department", "1 <= days <= 30", "shipping in Standard,Express,Overnight"]


def as_relative(folder, name):
    """A run records its input's absolute path, which would name the machine that it was made on."""
    for file in (folder / "summary.json", folder / ".unsmudge-run.json"):
        file.write_text(file.read_text().replace(json.dumps(str(Path(name).absolute())), json.dumps(name)))


def table_run():
    orders = dirty_orders(seed=1, rows=600)[0]
    spilled = pl.int_range(pl.len()).is_in([11, 12])
    orders.with_columns(
        city=pl.when(spilled).then(pl.col("city") + " " + pl.col("state")).otherwise("city"),
        state=pl.when(~spilled).then("state"),
    ).write_csv("orders.csv")
    result = unsmudge.clean("orders.csv", output="run", rules=RULES, ignore="gift", protect="zip", settings=SMALL)
    findings = pl.read_csv("run/findings.csv", infer_schema=False).with_row_index()
    free = findings.filter(pl.col("column") != "zip")
    rejected = free.filter(applied="true")["index"][0]
    accepted, edited = free.filter(pl.col("suggestion").is_not_null(), applied="false")["index"][:2]
    findings[rejected, "applied"] = "false"
    findings[accepted, "applied"] = findings[edited, "applied"] = "true"
    findings[edited, "suggestion"] = '"7"'
    findings.drop("index").write_csv("run/findings.csv")
    unsmudge.apply("run")
    as_relative(Path("run"), "orders.csv")
    return {"orders": result.cell_probability}


def number_models():
    rng = np.random.default_rng(0)
    truth = ([20, 50, 7, 300] * np.exp(0.1 * rng.normal(size=(400, 1)) + 0.1 * rng.normal(size=(400, 4)))).round(1)
    dirty = truth * np.where(np.arange(400)[:, None] % 10 == 0, [1, 1, 10, 1], 1)
    trusted = {row: "clean" if row % 10 else "dirty" for row in range(0, 100, 5)}
    faults = unsmudge.clean(dirty, trusted=trusted, settings=SMALL)
    faults.cleaner.save("faults.safetensors")
    rvae = unsmudge.clean(dirty, model="rvae", settings={"epochs": 3, "hidden": 16, "latent": 4})
    rvae.cleaner.save("rvae.safetensors")
    detector = unsmudge.OutlierDetector().fit(pl.read_csv("orders.csv", infer_schema=False)[:150, 7:13])
    detector.save("detector.safetensors")
    return {
        "numbers": dirty,
        "faults": faults.cell_probability,
        "rvae": rvae.cell_probability,
        "detector": detector.score_samples(pl.read_csv("orders.csv", infer_schema=False)[:150, 7:13]),
    }


def image_run():
    rng, (rows, columns) = np.random.default_rng(0), np.indices((16, 16))
    marks = [Stamp(1.0 * (rows == 9), 0), Stamp(0.5 * ((abs(rows - 4) < 3) & (abs(columns - 9) < 4)), 1)]
    marked = stamp_at_random(landscapes(150, 16, rng)[..., 1], marks, 0.35, rng).dirty
    np.save("pictures.npy", salt_and_pepper(marked, 0.3, 0.04, rng).dirty)
    result = unsmudge.clean("pictures.npy", output="picture-run", settings={"steps": 50, "width": 4})
    findings = pl.read_csv("picture-run/findings.csv", infer_schema=False)
    findings[0, "applied"] = "false"
    findings.write_csv("picture-run/findings.csv")
    unsmudge.apply("picture-run")
    as_relative(Path("picture-run"), "pictures.npy")
    return {"pictures": result.row_score}


np.savez_compressed("results.npz", **table_run(), **number_models(), **image_run())
