import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from unsmudge.errors import UnsmudgeError
from unsmudge.models import TrimmedVAE


def fit(x, **settings):
    return TrimmedVAE(**settings).fit(x, np.zeros(x.shape[1], bool), np.random.default_rng(0))


def part(state, x, name):
    return TrimmedVAE().judge(state, x).parts[:, TrimmedVAE.parts.index(name)]


def test_trimming_keeps_the_vae_from_learning_a_cluster_of_outliers():
    rng = np.random.default_rng(0)
    x, outlying = rng.normal(size=(1000, 8)), np.arange(1000) < 120
    x[outlying] = 2.5 + 0.3 * x[outlying]
    trimmed, untrimmed = fit(x), fit(x, trim=0.0)
    assert roc_auc_score(outlying, part(trimmed[0], x, "reconstruction")) > 0.95
    assert roc_auc_score(outlying, part(untrimmed[0], x, "reconstruction")) < 0.5
    assert roc_auc_score(outlying, trimmed[1]) > 0.95


def test_it_finds_ordinary_values_that_break_a_relation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 8))
    x[:, 1] = x[:, 0] + 0.05 * x[:, 1]
    x[:10, :2] = [1, -1]
    state, scores = fit(x)
    assert roc_auc_score(np.arange(1000) < 10, scores) > 0.99
    blame = TrimmedVAE().judge(state, x[:10]).blame
    assert (np.sort(np.argsort(blame, axis=1)[:, -2:]) == [0, 1]).all()


def test_the_correlation_part_is_the_sterner_mahalanobis_distance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 8)) @ rng.normal(size=(8, 8))
    state, _ = fit(x)
    distances = []
    for judge in state["judges"]:
        core = judge["landmarks"]  # all of it, at this size
        precision = np.linalg.inv(np.cov(core.T, bias=True) + TrimmedVAE().ridge * np.eye(8))
        distances.append(cdist((x - judge["centre"]) / judge["unit"], np.zeros((1, 8)), "mahalanobis", VI=precision))
    index = TrimmedVAE.parts.index("correlation")
    logs = np.log(np.max(distances, axis=0)[:, 0] + state["offset"][index])
    expected = (logs - np.median(logs)) / (np.quantile(logs, 0.84) - np.median(logs))
    np.testing.assert_allclose(part(state, x, "correlation"), expected, atol=1e-2)


def test_new_rows_score_like_the_fitted_ones_even_where_these_are_memorised():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 150, 400))
    state, scores = fit(x)
    assert abs(np.median(TrimmedVAE().judge(state, new).score) - np.median(scores)) < 1


def test_trimming_most_rows_is_refused():
    with pytest.raises(UnsmudgeError, match="trim cannot be"):
        TrimmedVAE(trim=0.8)
