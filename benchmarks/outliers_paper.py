"""The WOE paper's comparison: ten runs, Friedman's test, Holm's procedure, the ensembles and the hidden width."""

import numpy as np
import polars as pl
from outliers_methods import PAPER_SETS, WIDTHS, WOE, measure, options, show
from scipy import stats

RUNS, WIDTH_RUNS = 10, 3
BASELINES = {"LOF": 1, "Isolation Forest": RUNS, "OC-SVM": 1, "PCA": 1, "AE": RUNS, "DRAE": RUNS, "EBM": RUNS}
OTHERS = {"default": 5, "PyOD IForest": 1, "PyOD ECOD": 1, "PyOD kNN": 1, "PyOD VAE": 1}


def holm(mean_ranks, control, sets):
    """Each method's mean rank against the control's, with Holm's correction (Demšar 2006, section 3.2.2)."""
    error = np.sqrt(len(mean_ranks) * (len(mean_ranks) + 1) / (6 * sets))
    z = {name: (rank - mean_ranks[control]) / error for name, rank in mean_ranks.items() if name != control}
    table = pl.DataFrame({"method": list(z), "z": list(z.values()), "p": 2 * stats.norm.sf(np.abs(list(z.values())))})
    corrected = (pl.col("p") * (pl.len() - pl.int_range(pl.len()))).cum_max().clip(upper_bound=1)
    return table.sort("p").with_columns(corrected=corrected)


def means(results, index, statistic="mean"):
    table = results.pivot("set", index=index, values="auc", aggregate_function=statistic)
    return table.with_columns(mean=pl.mean_horizontal(PAPER_SETS))


def main(arguments):
    standard_width = f"width {WOE().hidden}"
    repeats = BASELINES | {standard_width: RUNS} | OTHERS
    repeats |= {f"width {hidden}": WIDTH_RUNS for hidden in WIDTHS if hidden != WOE().hidden}
    runs = [(name, method, seed) for method in repeats for name in PAPER_SETS for seed in range(repeats[method])]
    results = measure(arguments.data, runs, arguments.seconds)
    standard = results.filter(method=standard_width)
    woe = standard.filter(variant="woe").with_columns(method=pl.lit("woe"))
    compared = pl.concat([woe, results.filter(variant="")])
    table = means(compared, "method")
    show("Mean ROC AUC", table)
    show("Its standard deviation over runs", means(compared, "method", pl.element().std()).drop_nulls())

    papers = table.filter(pl.col("method").is_in(["woe", *BASELINES]))
    auc = papers.select(PAPER_SETS).to_numpy()
    ranks = stats.rankdata(-auc, axis=0).mean(axis=1)
    show("Mean rank", papers.select("method", rank=pl.Series(ranks)).sort("rank"))
    friedman = stats.friedmanchisquare(*auc)
    print(f"\nFriedman's test: chi-squared {friedman.statistic:.2f}, p = {friedman.pvalue:.4f}")
    show("Holm's procedure against woe", holm(dict(zip(papers["method"], ranks, strict=True)), "woe", len(PAPER_SETS)))
    show("Ways to combine the scores", means(standard, "variant"))
    show("Hidden width", means(results.filter(pl.col("seed") < WIDTH_RUNS, variant="woe"), "method"))


if __name__ == "__main__":
    main(options(__doc__).parse_args())
