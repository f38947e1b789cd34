import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from unsmudge.errors import UnsmudgeError
from unsmudge.models import TrimmedVAE
from unsmudge.models.outliers.neighbourhood import fit_neighbourhood, gap_and_loneliness


def fit(x, **settings):
    return TrimmedVAE(**settings).fit(x, np.zeros(x.shape[1], bool), np.random.default_rng(0))


def part(state, x, name):
    return TrimmedVAE().judge(state, x).parts[:, TrimmedVAE.parts.index(name)]


def test_trimming_keeps_a_cluster_of_outliers_from_passing_as_usual():
    rng = np.random.default_rng(0)
    x, outlying = rng.normal(size=(1000, 8)), np.arange(1000) < 120
    x[outlying] = 2.5 + 0.3 * x[outlying]
    trimmed, untrimmed = fit(x), fit(x, trim=0.0)
    assert roc_auc_score(outlying, part(trimmed[0], x, "correlation")) > 0.95
    assert roc_auc_score(outlying, part(untrimmed[0], x, "correlation")) < 0.7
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


def test_it_finds_rows_in_the_hollow_of_a_ring():
    rng = np.random.default_rng(0)
    angle, radius = rng.uniform(0, 7, 1500), rng.normal(2, 0.05, 1500)
    radius[:8] = 1.4
    x = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    state, scores = fit(x)
    assert roc_auc_score(np.arange(1500) < 8, scores) > 0.99
    assert roc_auc_score(np.arange(1500) < 8, part(state, x, "correlation")) < 0.5


def test_the_gap_is_the_mean_mahalanobis_distance_to_the_ten_nearest_other_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)) * 5
    precision = np.linalg.inv(np.cov(x.T, bias=True) + 0.05 * np.diag(x.var(axis=0)))
    expected = np.sort(cdist(x, x, "mahalanobis", VI=precision))[:, 1:11].mean(axis=1)
    np.testing.assert_allclose(gap_and_loneliness(fit_neighbourhood(x, 256, rng), x)[0], expected, rtol=5e-3)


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
