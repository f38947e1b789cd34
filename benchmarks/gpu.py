"""Whether a GPU agrees with the CPU, how long the command takes on each, and how much of the GPU's memory it holds."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import Table

from unsmudge.lab.image_demo import write_demo
from unsmudge.lab.table_demo import dirty_orders


def gpu_megabytes():
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query).split()[0])


def run(platform, *arguments):
    """The seconds that a command takes, and the most GPU memory in use meanwhile."""
    command = [sys.executable, "-m", "unsmudge", *map(str, arguments)]
    started, most = time.perf_counter(), 0
    with subprocess.Popen(command, env=os.environ | {"JAX_PLATFORMS": platform}, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            most = max(most, gpu_megabytes())
            time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, most


def agreement(one, other):
    """Of two runs' findings: the share that both have, the share of changes that both make, and the widest gap."""
    first, second = (pl.read_csv(folder / "findings.csv", infer_schema_length=None) for folder in (one, other))
    key = [name for name in ("row", "column") if name in first.columns]
    both = first.join(second, key, "full")
    gaps = (both["probability"] - both["probability_right"]).abs().drop_nulls()
    changed = both.filter(pl.col("applied").fill_null(False) | pl.col("applied_right").fill_null(False))
    alike = changed["applied"].eq_missing(changed["applied_right"]).mean()
    return len(gaps) / len(both), alike, f"{np.max(gaps.to_numpy()):.0e}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="CSV files to try besides the generated data")
    headings = (
        "data",
        "model",
        "CPU, s",
        "GPU, s",
        "GPU, MB",
        "same findings",
        "same changes",
        "probabilities differ by",
    )
    table = Table("The GPU against the CPU", *headings)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dirty_orders(rows=20_000)[0].write_csv(folder / "orders.csv")
        write_demo(folder / "landscapes")
        for data in (folder / "orders.csv", folder / "landscapes", *parser.parse_args().tables):
            fitting = ["--model", "rvae", "--set", "epochs=10"] * data.is_file()  # the default table model needs no GPU
            for model, options in (
                ("fitted on each", fitting),
                ("saved", ["--using", folder / f"{data.stem}-cpu-fitted on each"]),
            ):
                outputs = [folder / f"{data.stem}-{platform}-{model}" for platform in ("cpu", "cuda")]
                on_cpu = run("cpu", "clean", data, "-o", outputs[0], *options)[0]
                on_gpu, memory = run("cuda", "clean", data, "-o", outputs[1], *options)
                table.row(data.name, model, f"{on_cpu:.0f}", f"{on_gpu:.0f}", memory, *agreement(*outputs))
