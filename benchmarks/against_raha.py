"""Whole-process times of `unsmudge clean` and of Raha's detection, on each planted table of over 5,000 cells.

It needs `raha` and pandas 2. Raha gets 20 rows labelled from the truth, and runs without its knowledge base.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from common import Table, against, read_text
from speed import clean, measure

RAHA = """
import os, sys, tempfile, raha
tempfile.tempdir = os.path.dirname(sys.argv[1])
detection = raha.Detection()
detection.SAVE_RESULTS, detection.ERROR_DETECTION_ALGORITHMS = False, ["OD", "PVD", "RVD"]
detection.run({"name": "table", "path": sys.argv[1], "clean_path": sys.argv[2]})
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of NAME.dirty.csv.gz and NAME.clean.csv.gz")
    parser.add_argument("--python", default=sys.executable, help="one that has Raha")
    options = parser.parse_args()
    table = Table("Against Raha", "table", "cells", "seconds", "Raha, seconds", "times as fast (target)")
    tables = {path: read_text(path) for path in options.folder.glob("*.dirty.csv.gz")}
    for path, dirty in sorted(tables.items(), key=lambda item: item[1].height * item[1].width):
        if (cells := dirty.height * dirty.width) > 5_000:
            with tempfile.TemporaryDirectory() as name:
                paths = [Path(name, f"{state}.csv") for state in ("dirty", "clean")]
                dirty.write_csv(paths[0])
                read_text(path.with_name(path.name.replace(".dirty.", ".clean."))).write_csv(paths[1])
                theirs, ours = measure("-c", RAHA, *paths, python=options.python)[0], clean(paths[0], Path(name))[0]
                table.row(path.name[:30], cells, f"{ours:.1f}", f"{theirs:.1f}", against(theirs / ours, 3))
