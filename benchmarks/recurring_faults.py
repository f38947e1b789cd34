"""Faults that recur over a table's rows, found from ten labels a class."""

import numpy as np
import polars as pl
from common import Table, against, arguments
from sklearn.metrics import average_precision_score

import unsmudge

FACTORS = (10, 1000, 2.2046, 3.785, 0.1)


def with_faults(truth, rng):
    """A quarter of the rows get one of three faults, in columns chosen at random. Returns which, with 0 for none."""
    numbers = [name for name in truth.columns if truth[name].n_unique() > 30]
    stuck, also_stuck, rescaled, left, right = map(str, rng.choice(numbers, 5, replace=False))
    fault = np.where(rng.random(len(truth)) < 0.25, rng.integers(1, 4, len(truth)), 0)
    which, factor = pl.lit(pl.Series(fault)), rng.choice(FACTORS)
    dirty = truth.with_columns(
        *(
            pl.when(which == 1).then(truth[name].quantile(0.5)).otherwise(name).alias(name)
            for name in (stuck, also_stuck)
        ),
        pl.when(which == 2).then((pl.col(rescaled) * factor).round(5)).otherwise(rescaled),
        *(
            pl.when(which == 3).then(other).otherwise(name).alias(name)
            for name, other in ((left, right), (right, left))
        ),
    )
    return dirty, fault, f"{stuck} and {also_stuck} stuck; {rescaled} × {factor:g}; {left} and {right} swapped"


if __name__ == "__main__":
    parser = arguments(__doc__, ["auto", "clsvae"])
    parser.add_argument("--draws", type=int, default=6)
    options = parser.parse_args()
    truth = pl.read_csv(options.data / "tables" / "wine.csv", infer_schema_length=None)
    table = Table("Row AVPR on Wine (target in brackets)", "faults", *options.only)
    for draw in range(options.draws):
        rng = np.random.default_rng([options.seed, draw])
        dirty, fault, description = with_faults(truth, rng)
        chosen = [row for kind in range(4) for row in rng.choice(np.flatnonzero(fault == kind), 10, replace=False)]
        trusted = {int(row): "dirty" if fault[row] else "clean" for row in chosen}
        scores = [unsmudge.clean(dirty, trusted=trusted, model=model).row_score for model in options.only]
        table.row(description, *(against(float(average_precision_score(fault > 0, score)), 0.97) for score in scores))
