"""`unsmudge outliers` on pictures, beside cleanvision: false alarms, F1 on planted faults, and time.

    python benchmarks/outliers_pictures.py FOLDER [FOLDER ...] --peer PYTHON

Each folder holds sound, distinct pictures of one kind. PYTHON is an interpreter that has cleanvision.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import Table

from unsmudge.lab.picture_faults import FAULTS
from unsmudge.outliers.pictures.reading import open_pictures

PEER_NAMES = {
    "blank": "low_information",
    "dark": "dark",
    "bright": "light",
    "blurred": "blurry",
    "noisy": None,
    "grey": "grayscale",
    "odd size": "odd_size",
    "odd shape": "odd_aspect_ratio",
    "duplicate": "exact_duplicates",
    "near duplicate": "near_duplicates",
}
PEER = """
import sys
from cleanvision import Imagelab
lab = Imagelab(sys.argv[1])
lab.find_issues(verbose=False)
lab.issues.to_json(sys.argv[2], orient="index")
"""
SHARE = 0.04
"""Of the pictures, for each fault."""


def timed(*command):
    """Seconds on the clock and on the CPUs, for the whole process."""

    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, before = time.perf_counter(), used()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return np.array([time.perf_counter() - start, used() - before])


def ours(folder, scratch):
    """The files with each problem, and the time. As with cleanvision, an original counts with its copies."""
    seconds = timed(sys.executable, "-m", "unsmudge", "outliers", folder, "-o", scratch / "ours.csv")
    frame = pl.read_csv(scratch / "ours.csv", infer_schema_length=None).sort("row")
    found = {}
    for file, problems, original in frame.filter("flagged")["file", "problems", "duplicate_of"].rows():
        for problem in problems.split(", "):
            found.setdefault(problem, set()).update([file, *([frame["file"][original]] if "dup" in problem else [])])
    return found, seconds


def theirs(python, folder, scratch):
    seconds = timed(python, "-c", PEER, folder, scratch / "theirs.json")
    issues = json.loads((scratch / "theirs.json").read_text())
    return {
        problem: {Path(file).name for file, flags in issues.items() if flags.get(f"is_{name}_issue")}
        for problem, name in PEER_NAMES.items()
    }, seconds


def plant(source, folder, rng):
    """Each picture gets one fault at most. Returns the files with each, and under "sound" those with none."""
    pictures, truth = open_pictures(source), {}
    has_colour = np.mean([pictures.read(row, None, 50).image.mode == "RGB" for row in range(len(pictures))]) > 0.9
    problems = [name for name in FAULTS if has_colour or name != "grey"] * round(SHARE * len(pictures))
    for row, problem in zip(rng.permutation(len(pictures)), problems + ["sound"] * len(pictures), strict=False):
        picture = pictures.read(row, None).image
        suffix = ".jpg" if pictures.items[row].suffix in (".jpg", ".webp") else ".png"
        versions = [picture] * (problem == "sound" or "duplicate" in problem)
        versions += [FAULTS[problem](picture, rng)] if problem != "sound" else []
        for version, image in enumerate(versions):
            image.save(folder / (name := f"{row}-{version}{suffix}"), quality=90, compress_level=1)
            truth.setdefault(problem, set()).add(name)
    return truth


def tally(found, truth, problem):
    """Hits, false alarms and misses. Only a sound picture can be a false alarm: a black one is blank and dark too."""
    named, planted = found.get(problem, set()), truth.get(problem, set())
    return np.array([len(named & planted), len(named & truth["sound"]) * bool(planted), len(planted - named)])


def f1(counts):
    return 2 * counts[0] / (counts @ [2, 1, 1]) if counts.any() else np.nan


def main(arguments):
    counts, times, alarms = {}, [], []
    for source in arguments.folders:
        for seed in range(-1, arguments.seeds):
            with tempfile.TemporaryDirectory() as name:
                (folder := (scratch := Path(name)) / "pictures").mkdir()
                truth = plant(source, folder, np.random.default_rng(seed)) if seed >= 0 else None
                folder = folder if truth else source
                runs = ours(folder, scratch), theirs(arguments.peer, folder, scratch)
            if not truth:
                flagged = [len(set().union(*(found[key] for key in found if key != "grey"))) for found, _ in runs]
                alarms.append((source.name, len(open_pictures(source)), *flagged))
                times.append((source.name, runs[0][1], runs[1][1]))
                continue
            for problem in PEER_NAMES:
                tallies = np.array([tally(found, truth, problem) for found, _ in runs])
                counts[source.name, problem] = counts.get((source.name, problem), 0) + tallies

    table = Table("Untouched: pictures flagged, leaving out grey", "folder", "pictures", "unsmudge", "cleanvision")
    for row in alarms:
        table.row(*row)
    names = [source.name for source in arguments.folders]
    table = Table("F1: unsmudge / cleanvision", "fault", *names, "mean")
    for problem in PEER_NAMES if counts else ():
        scores = np.array([list(map(f1, counts[name, problem])) for name in names])
        mean = scores[~np.isnan(scores[:, 0])].mean(axis=0) if not np.isnan(scores).all() else scores[0]
        table.row(problem, *("" if np.isnan(one) else f"{one:.2f} / {other:.2f}" for one, other in (*scores, mean)))
    table = Table("Seconds, untouched: clock (CPU)", "folder", "unsmudge", "cleanvision", "times as fast")
    for name, own, peer in times:
        table.row(name, *("{:.1f} ({:.1f})".format(*each) for each in (own, peer, peer / own)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--peer", default=sys.executable, help="a Python that has cleanvision")
    parser.add_argument("--seeds", type=int, default=2, help="plantings in each folder")
    main(parser.parse_args())
