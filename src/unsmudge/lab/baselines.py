"""The thesis's classic baselines for tables, on scikit-learn (Eduardo 2022, 3.6.3 and 3.7.3).

They give scores to rank by rather than probabilities, so they are for `evaluate` and not for `clean`.
"""

import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.svm import OneClassSVM

from unsmudge.columns import encoding
from unsmudge.errors import UnsmudgeError
from unsmudge.files.labels import Labels, Trusted, read_labels
from unsmudge.lab.table_text import columns_of, text_of

COMPONENTS = (1, 2, 3, 5, 8, 12, 18, 27, 40)
"""The sizes of mixture that are tried."""


class Table(NamedTuple):
    cells: np.ndarray
    """Standardised numbers and the codes of categories; NaN where missing."""
    sizes: np.ndarray
    labels: Labels
    seed: int

    @property
    def one_hot(self) -> np.ndarray:
        pairs = zip(self.cells.T, self.sizes, strict=True)
        return np.column_stack([own[:, None] == np.arange(size) if size else np.nan_to_num(own) for own, size in pairs])


class Ranking(NamedTuple):
    rows: np.ndarray
    cells: np.ndarray | None = None
    estimates: np.ndarray | None = None


def marginals(table: Table, most_components: int = 40) -> Ranking:
    """Each column alone: a Gaussian mixture chosen by BIC, or the categories' shares."""
    surprise, estimates = np.zeros(table.cells.shape), np.full(table.cells.shape, np.nan)
    for at, size in enumerate(table.sizes):
        present = ~np.isnan(table.cells[:, at])
        values = table.cells[present, at]
        if size:
            shares = np.bincount(values.astype(int)) / len(values)
            surprise[present, at], estimates[:, at] = -np.log(shares[values.astype(int)]), shares.argmax()
        else:
            mixture = _best_mixture(values[:, None], most_components, table.seed)
            surprise[present, at] = -mixture.score_samples(values[:, None])
            estimates[present, at] = mixture.means_[np.abs(values - mixture.means_).argmin(0), 0]
    return Ranking(surprise.sum(1), surprise, estimates)


def ocsvm(table: Table, nu: float = 0.2, gamma: float = 0.1) -> Ranking:
    flat = table.one_hot
    return Ranking(-OneClassSVM(nu=nu, gamma=gamma).fit(flat).decision_function(flat))


def ocsvm_marginals(table: Table, nu: float = 0.2, gamma: float = 0.1, most_components: int = 40) -> Ranking:
    """Adds to each cell's marginal score minus the log chance that its row is clean, by Platt scaling of OC-SVM."""
    if len(set(table.labels.values())) < 2:
        raise UnsmudgeError(
            "Baseline ocsvm-marginals needs clean and dirty labels. Pass trusted, or use one that needs none: "
            "marginals, ocsvm, isolation-forest."
        )
    distance, alone = ocsvm(table, nu, gamma).rows[:, None], marginals(table, most_components)
    distance = distance / (distance.std() or 1)
    platt = LogisticRegression(C=100).fit(distance[list(table.labels)], list(table.labels.values()))
    row_surprise = np.logaddexp(0, platt.decision_function(distance))
    assert alone.cells is not None
    return Ranking(row_surprise + alone.rows, row_surprise[:, None] + alone.cells)


def isolation_forest(table: Table, sample: float = 0.5) -> Ranking:
    flat = table.one_hot
    return Ranking(-IsolationForest(max_samples=sample, random_state=table.seed).fit(flat).score_samples(flat))


BASELINES: dict[str, Callable[..., Ranking]] = {
    "marginals": marginals,
    "ocsvm": ocsvm,
    "ocsvm-marginals": ocsvm_marginals,
    "isolation-forest": isolation_forest,
}


def run_baseline(
    name: str,
    data: Any,
    *,
    kinds: Mapping[Any, str] | None = None,
    trusted: Trusted | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """What the baseline makes of a table, as keywords for `evaluate`."""
    if name not in BASELINES:
        raise UnsmudgeError(f"There is no baseline {name!r}. The baselines are: {', '.join(BASELINES)}.")
    known = list(inspect.signature(BASELINES[name]).parameters)[1:]
    if unknown := [key for key in settings or {} if key not in known]:
        raise UnsmudgeError(f"Baseline {name} has no setting {unknown[0]!r}. Its settings are: {', '.join(known)}.")
    text = text_of(data)
    columns = columns_of(text, kinds)
    if not (seen := encoding.modelled(columns)):
        raise UnsmudgeError("The baselines need a column of numbers or categories, and this table has none.")
    cells, sizes = encoding.encode(columns, text.get_columns()), encoding.layout_of(columns).sizes
    means, deviations = np.where(sizes, 0, np.nanmean(cells, 0)), np.where(sizes, 1, np.nanstd(cells, 0) + 1e-300)
    table = Table((cells - means) / deviations, sizes, read_labels(trusted, len(text)), seed)
    ranking = BASELINES[name](table, **(settings or {}))

    output: dict[str, Any] = {"row_scores": ranking.rows}
    if ranking.cells is not None:
        output["cell_scores"] = np.zeros(text.shape)
        output["cell_scores"][:, seen] = ranking.cells
    if ranking.estimates is not None:
        estimates = zip(seen, (means + deviations * ranking.estimates).T, strict=True)
        output["suggested"] = text.with_columns(
            columns[at].decode(own).alias(text.columns[at]) for at, own in estimates
        )
        output["chances"] = _shares(text.select(columns[at].name for at, size in zip(seen, sizes, strict=True) if size))
    return output


def _best_mixture(values: np.ndarray, most_components: int, seed: int) -> GaussianMixture:
    most = min(most_components, len(np.unique(values)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixtures = [
            GaussianMixture(size, covariance_type="diag", random_state=seed).fit(values)
            for size in COMPONENTS
            if size <= most
        ]
    return min(mixtures, key=lambda mixture: mixture.bic(values))


def _shares(categories: pl.DataFrame) -> pl.DataFrame:
    """A table of chances without rows: each column's are the same throughout."""
    counted = categories.unpivot(variable_name="column").drop_nulls().group_by("column", "value").len()
    return counted.select("column", "value", probability=pl.col("len") / pl.col("len").sum().over("column"))
