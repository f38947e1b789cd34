"""Whole-process times and peak memory, side by side with the peers, with nothing compiled beforehand."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import polars as pl
from common import TABLES, Table, against, arguments, read_text, real_columns
from PIL import Image

from unsmudge.lab.image_corruption import stamp_at_random, watermark
from unsmudge.lab.image_demo import landscapes

PYOD = """
import sys, pandas
from pyod.models.vae import VAE
frame = pandas.read_csv(sys.argv[1])
VAE(verbose=0).fit(pandas.get_dummies(frame, columns=frame.columns.difference(sys.argv[2:])).to_numpy("float32"))
"""
COPY = "import sys, polars; polars.scan_csv(sys.argv[1], infer_schema=False).sink_csv(sys.argv[2])"


def measure(*command, python=sys.executable, cache=None):
    """Seconds, and peak memory in GB. `cache` is a folder in place of the user's own."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    environment |= {"XDG_CACHE_HOME": str(cache)} if cache else {}
    started = time.perf_counter()
    process = subprocess.Popen([python, *map(str, command)], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def clean(path, scratch, *options):
    """The first run on a file finds nothing prepared."""
    output = scratch / f"{path.name}.out"
    return measure("-m", "unsmudge", "clean", path, "-o", output, *options, cache=output.with_suffix(".cache"))


def peer(options, scratch):
    table = Table("Against fitting PyOD's VAE", "table", "seconds", "PyOD, seconds", "times as fast (target)", "GB")
    for name in options.tables or TABLES:
        path = options.data / "tables" / f"{name}.dirty.csv"
        theirs, _ = measure("-c", PYOD, path, *real_columns(options.data, name), python=options.python)
        ours, memory = clean(path, scratch)
        target = {"wine": 4, "adult": 8}.get(name, 4)
        table.row(name, f"{ours:.1f}", f"{theirs:.1f}", against(theirs / ours, target), f"{memory:.2f}")


def small(options, scratch):
    read_text(options.data / "tables" / "adult.dirty.csv").head(200).write_csv(path := scratch / "small.csv")
    first = clean(path, scratch)[0]
    ours, theirs = np.median([[clean(path, scratch)[0], measure("-c", "import jax, polars")[0]] for _ in range(5)], 0)
    table = Table("200 rows", "first run, seconds", "second run", "import jax, polars", "ratio (limit)")
    table.row(f"{first:.2f}", f"{ours:.2f}", f"{theirs:.2f}", against(ours / theirs, 2, True))


def one_row(options, scratch):
    from sklearn.ensemble import IsolationForest

    import unsmudge

    adult = pl.read_csv(options.data / "tables" / "adult.dirty.csv")
    unsmudge.clean(adult).cleaner.save(scratch / "model")
    cleaner, numbers = unsmudge.load(scratch / "model"), adult.select(pl.all().rank("dense")).to_numpy()
    forest = IsolationForest(random_state=0).fit(numbers)
    calls = (lambda row: cleaner.clean(adult[row]).findings, lambda row: forest.score_samples(numbers[[row]]))
    times = [[timeit(partial(call, row), number=1) for call in calls] for row in range(200)]
    ours, theirs = 1_000 * np.median(times, 0)
    table = Table("One row under a loaded model", "ms", "Isolation Forest, ms", "ratio (limit)")
    table.row(f"{ours:.1f}", f"{theirs:.1f}", against(ours / theirs, 3, True))


def start(options, scratch):
    commands = ("-m", "unsmudge", "--help"), ("-c", "import typer")
    ours, theirs = np.min([[measure(*command)[0] for command in commands] for _ in range(9)], axis=0)
    Table("Starting", "--help, seconds", "import typer, seconds", "ratio (limit)").row(
        ours, theirs, against(ours / theirs, 2, True)
    )


def repeated(frame, rows, varied, path):
    """A file of `rows` rows drawn from `frame`. The numbers in column `varied` are nudged, so that few rows repeat."""
    with path.open("wb") as file:
        for at in range(0, rows, 500_000):
            part = frame.sample(min(500_000, rows - at), with_replacement=True, seed=at)
            nudged = (
                (pl.col(varied).cast(int, strict=False) + pl.int_range(pl.len()) % 997)
                .cast(str)
                .fill_null(pl.col(varied))
            )
            part.with_columns(nudged).write_csv(file, include_header=not at)
    return path


def using(options, scratch):
    adult = options.data / "tables" / "adult.dirty.csv"
    clean(adult, scratch)
    path = repeated(read_text(adult), 3_000_000, "fnlwgt", scratch / "large.csv")
    copy = min(measure("-c", COPY, path, scratch / f"copy{turn}.csv")[0] for turn in range(3))
    ours, memory = clean(path, scratch, "--using", scratch / f"{adult.name}.out")
    table = Table("A saved model on 3 million rows of Adult", "seconds", "Polars copy, seconds", "ratio (limit)", "GB")
    table.row(f"{ours:.0f}", f"{copy:.1f}", against(ours / copy, 15, True), f"{memory:.2f}")


def growth(options, scratch):
    rng, table = (
        np.random.default_rng(options.seed),
        Table("Growth", "rows", "columns", "seconds", "ratio (limit)", "GB"),
    )
    for rows, columns in ((100_000, 12), (1_000_000, 12), (100_000, 120)):
        values = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)) + 0.3 * rng.normal(size=(rows, columns))
        frame = pl.DataFrame(values.round(2))
        frame.with_columns(pl.col(frame.columns[::3]).cast(int).cast(str).str.replace("^", "level ")).write_csv(
            path := scratch / f"{rows}x{columns}.csv"
        )
        seconds, memory = clean(path, scratch)
        if (rows, columns) == (100_000, 12):
            base = seconds
        table.row(rows, columns, f"{seconds:.1f}", against(seconds / base, 12, True), f"{memory:.2f}")


def many_values(options, scratch):
    rng = np.random.default_rng(options.seed)
    names = np.array(["".join(letters) for letters in rng.choice(list("abcdefghilmnoprstu"), (25_000, 11))])
    customer = rng.integers(len(names), size=200_000)
    written = [
        name[:5] + "z" + name[6:] if slip else name
        for name, slip in zip(names[customer], rng.random(200_000) < 0.01, strict=True)
    ]
    frame = pl.DataFrame(
        {
            "customer": written,
            "region": [f"region {n % 40}" for n in customer],
            "amount": rng.lognormal(3, 1, 200_000).round(2),
        }
    )
    frame.write_csv(path := scratch / "customers.csv")
    seconds, memory = clean(path, scratch)
    right = read_text(scratch / f"{path.name}.out" / "cleaned.csv")["customer"].to_numpy() == names[customer]
    typos = np.array(written) != names[customer]
    table = Table("200,000 rows with a column of 25,000 values", "seconds", "GB (limit)", "typos", "mended", "spoiled")
    table.row(
        f"{seconds:.0f}",
        against(memory, 2, True),
        int(typos.sum()),
        int(right[typos].sum()),
        int((~right[~typos]).sum()),
    )


def huge(options, scratch):
    table = Table("Larger than memory", "data", "findings", "seconds", "GB (limit)")

    def show(label, path):
        seconds, memory = clean(path, scratch)
        findings = json.loads((scratch / f"{path.name}.out" / "summary.json").read_text())["findings"]
        table.row(label, findings, f"{seconds:.0f}", against(memory, 1.5, True))

    wanted = options.tables or ("csv", "parquet", "images")
    adult = read_text(options.data / "tables" / "adult.dirty.csv")
    if "csv" in wanted:
        show("CSV: 30 million rows of Adult", repeated(adult, 30_000_000, "fnlwgt", scratch / "adult.csv"))
    if "parquet" in wanted:
        (folder := scratch / "adult").mkdir()
        for part in range(30):
            adult.sample(1_000_000, with_replacement=True, seed=part).write_parquet(folder / f"{part:02}.parquet")
        show("The same in 30 Parquet files", folder)
    if "images" in wanted:
        rng, stamps = np.random.default_rng(options.seed), [watermark((32, 32), "OK", opacity=0.6)]
        (folder := scratch / "pictures").mkdir()
        for part in range(100):
            for row, image in enumerate(stamp_at_random(landscapes(1_000, 32, rng), stamps, 0.2, rng).dirty):
                Image.fromarray(image).save(folder / f"{part:02}{row:03}.png", compress_level=1)
        show("100,000 PNG files of 32x32", folder)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, small, one_row, start, using, growth, many_values, huge)}
    parser = arguments(__doc__, parts)
    parser.add_argument("--python", default=sys.executable, help="one that has PyOD and PyTorch")
    options = parser.parse_args()
    for part in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](options, Path(scratch))
