"""False and missed flags on Gaussian rows, and time and memory as the data grows."""

import argparse
import resource
import time

import numpy as np
from common import Table

from unsmudge import OutlierDetector

PLANTED = 50


def measure(rows, columns):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns), np.float32)
    start = time.perf_counter()
    false = (OutlierDetector().fit_predict(x) == -1).mean()
    seconds = time.perf_counter() - start
    for row in x[:PLANTED]:
        row[rng.choice(columns, 3, replace=False)] = rng.choice([-6, 6], 3)
    found = (OutlierDetector().fit(x).predict(x[:PLANTED]) == -1).sum()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return rows, columns, f"{false:.2%}", found, f"{seconds:.1f}", round(megabytes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="+", metavar="ROWSxCOLUMNS", help="smallest first: memory is the peak so far")
    shapes = parser.parse_args().shapes
    table = Table("Gaussian rows", "rows", "columns", "flagged", f"found of {PLANTED}", "seconds", "peak MB")
    for shape in shapes:
        table.row(*measure(*map(int, shape.split("x"))))
