"""Off-topic pictures in Fashion-MNIST's test set, and time and memory as an array of its pictures grows."""

import resource
import time

import numpy as np
from common import Table
from images import fashion_file
from sklearn.metrics import roc_auc_score

from unsmudge import OutlierDetector

STRANGERS, COPIES = 50, 200


def pictures(part):
    return fashion_file(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)


if __name__ == "__main__":
    rng, test, classes = np.random.default_rng(0), pictures("t10k"), fashion_file("t10k-labels-idx1-ubyte.gz", 8)
    table = Table(f"One class with {STRANGERS} of the others", "model", "ROC AUC", "others flagged", "own flagged")
    sets = [np.vstack([rng.permutation(test[classes != one])[:STRANGERS], test[classes == one]]) for one in range(10)]
    for model in ("auto", "woe"):
        figures = []
        for x in sets:
            found, is_other = OutlierDetector(model).fit(x).explain(x), np.arange(len(x)) < STRANGERS
            flagged = found["flagged"].to_numpy()
            figures.append(
                [roc_auc_score(is_other, found["score"]), flagged[is_other].mean(), flagged[~is_other].mean()]
            )
        table.row(model, *np.mean(figures, axis=0))

    table = Table(
        "Growth", "pictures", "CPU seconds", "peak MB", f"of {COPIES} darker copies, found", "flagged besides"
    )
    for count in (6_000, 60_000):
        x, start = np.vstack([x := pictures("train")[:count], (x[:COPIES] * 0.9).astype(np.uint8)]), time.process_time()
        found = OutlierDetector().fit(x).explain(x)
        seconds, megabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        copies = found["duplicate_of"][count:].is_not_null().sum()
        table.row(count, f"{seconds:.1f}", megabytes, copies, f"{found['flagged'][:count].mean():.1%}")
