import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from unsmudge.lab.outlier_tasks import KINDS, LABEL, build


@pytest.mark.parametrize("kind", KINDS)
def test_outliers_are_few_written_like_the_rest_and_apart_from_them(kind):
    digits = load_digits()
    table = pl.DataFrame(digits.data[:, 16:40]).with_columns(pl.Series(LABEL, digits.target))
    x, is_outlier = build(table, kind, np.random.default_rng(0))
    assert 0 < is_outlier.mean() <= 0.35
    assert (x == x.round().clip(0)).all()
    to_usual = NearestNeighbors().fit(x[~is_outlier]).kneighbors(x, 3)[0][:, -1]
    assert roc_auc_score(is_outlier, to_usual) > 0.6


def test_a_table_without_classes_gives_no_task_by_class():
    assert build(pl.DataFrame(np.eye(200)), "class", np.random.default_rng(0)) is None
