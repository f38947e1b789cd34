"""Labels flipped at random, ranked by `target=` and by the self-confidence of cross-validated boosted trees."""

import time

import numpy as np
import polars as pl
from common import Table, against
from published import arguments, read
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import unsmudge

PARTS = {
    "measured": {
        "wine": ("tables/wine.csv", "quality"),
        "wine type": ("tables/wine.csv", "wine_type"),
        "adult": ("tables/adult.csv", "income"),
        "credit": ("tables/credit.csv", "default payment next month"),
        "letter": ("tables/letter.csv", "lettr"),
    },
    "tuned": {
        "churn": ("modeldata/mlc_churn", "churn"),
        "loans": ("modeldata/credit_data", "Status"),
        "jobs": ("modeldata/hpc_data", "class"),
        "telecom": ("modeldata/wa_churn", "churn"),
        "spam": ("openintro/email", "spam"),
    },
}
FLIPPED, MARGIN = 0.05, 0.03


def flipped(labels, rng):
    names, codes = np.unique(labels.to_numpy().astype(str), return_inverse=True)
    wrong = rng.permutation(len(codes)) < FLIPPED * len(codes)
    codes = np.where(wrong, (codes + rng.integers(1, len(names), len(codes))) % len(names), codes)
    return pl.Series(labels.name, names[codes]), codes, wrong


def self_confidence(table, codes, seed):
    numbers = table.select(pl.all().cast(pl.Float64, strict=False))
    is_category = [numbers[name].null_count() > table[name].null_count() for name in table.columns]
    cells = [
        text.rank("dense") - 1 if named else numbers[text.name] for text, named in zip(table, is_category, strict=True)
    ]
    is_category = [named and column.max() < 250 for column, named in zip(cells, is_category, strict=True)]
    trees = HistGradientBoostingClassifier(categorical_features=is_category, random_state=seed)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    chances = cross_val_predict(trees, pl.DataFrame(cells).to_numpy(), codes, cv=folds, method="predict_proba")
    return chances[np.arange(len(codes)), codes]


def main():
    options = arguments(__doc__, PARTS).parse_args()
    for part in options.only:
        headings = "boosted trees", "AVPR (target)", "flipped", "estimated", "findings", "of them flipped", "seconds"
        printed = Table(f"Wrong labels: {part}", "table", *headings)
        for name, (path, target) in PARTS[part].items():
            if options.tables and name not in options.tables:
                continue
            table = read(options, path)
            labels, codes, wrong = flipped(table[target], np.random.default_rng(options.seed))
            theirs = average_precision_score(wrong, -self_confidence(table.drop(target), codes, options.seed))
            started = time.process_time()
            result = unsmudge.clean(table.with_columns(labels), target=target, seed=options.seed)
            doubt, seconds = result.cell_probability[:, table.columns.index(target)], time.process_time() - started
            ours = against(average_precision_score(wrong, doubt), round(theirs + MARGIN, 3))
            found = wrong[doubt >= 0.5]
            share = found.mean() if len(found) else np.nan
            printed.row(name, theirs, ours, wrong.sum(), round(doubt.sum()), len(found), share, round(seconds))


if __name__ == "__main__":
    main()
