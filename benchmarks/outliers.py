"""The default detector beside PyOD's defaults, by ROC AUC and time; or `rvae` beside the thesis's figures."""

import numpy as np
import polars as pl
from outliers_methods import PAPER_SETS, measure, options, show

PYOD = ("PyOD IForest", "PyOD ECOD", "PyOD kNN", "PyOD VAE")
THESIS_AUC = {
    "goldstein/letter": 0.8359,
    "goldstein/breast-cancer": 0.9815,
    "goldstein/pen-global": 0.9316,
    "goldstein/pen-local": 0.9053,
    "goldstein/satellite": 0.9460,
    "goldstein/annthyroid": 0.8211,
    "goldstein/shuttle": 0.9985,
}
"""RVAE in table 3.3 of Eduardo, "Data Cleaning with Variational Autoencoders"."""


def by_group(results, column, groups):
    """The mean AUC over seeds and then over each group's sets, with one table column for each value of `column`."""
    by_set = results.pivot(column, index="set", values="auc", aggregate_function="mean")
    means = [
        by_set.filter(pl.col("set").is_in(sets)).mean().with_columns(set=pl.lit(name)) for name, sets in groups.items()
    ]
    return pl.concat([*means, by_set])


def beside_pyod(arguments):
    widths = {path.stem: np.load(path)["X"].shape[1] for path in sorted(arguments.data.glob("rows/*.npz"))}
    sets = sorted(widths, key=lambda name: -widths[name])
    groups = {"all": sets, "the paper's": list(PAPER_SETS)}
    peers = () if arguments.alone else PYOD
    # Each set's timed runs come one after the other, so that they share the machine's state.
    runs = [(name, method, 0) for name in sets for method in ("default", *peers)]
    runs += [(name, "default", seed) for name in sets for seed in range(1, arguments.seeds)]
    results = measure(arguments.data, runs, arguments.seconds)
    whole, ours = results.filter(variant=""), results.filter(method="default")
    show("ROC AUC", by_group(whole, "method", groups))
    show("The default, by seed", by_group(ours.filter(variant=""), "seed", groups).head(len(groups)))
    show(
        "The default's parts, each alone",
        by_group(ours.filter(pl.col("variant") != ""), "variant", groups).head(len(groups)),
    )
    show(
        "Seconds to fit and score", whole.filter(seed=0).group_by("method", maintain_order=True).agg(pl.sum("seconds"))
    )


def beside_thesis(arguments):
    runs = [(name, method, 0) for name in THESIS_AUC for method in ("rvae", "default")]
    results = measure(arguments.data, runs, arguments.seconds).filter(
        (pl.col("method") == "rvae") | (pl.col("variant") == "")
    )
    results = results.select("set", pl.concat_str("method", "variant", separator=" ").alias("method"), "auc")
    thesis = pl.DataFrame({"set": list(THESIS_AUC), "method": "thesis", "auc": list(THESIS_AUC.values())})
    show("ROC AUC", by_group(pl.concat([thesis, results]), "method", {"all": list(THESIS_AUC)}))


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="runs of the default on each set")
    parser.add_argument("--alone", action="store_true", help="leave out PyOD")
    parser.add_argument("--thesis", action="store_true", help="measure rvae on the sets in DATA/rows/goldstein")
    arguments = parser.parse_args()
    (beside_thesis if arguments.thesis else beside_pyod)(arguments)
