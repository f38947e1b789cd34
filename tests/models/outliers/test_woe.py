import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from unsmudge.errors import UnsmudgeError
from unsmudge.models import WOE
from unsmudge.models.outliers.shallow_vae import column_variance, decode, encode
from unsmudge.models.outliers.woe import combination, four_scores


@pytest.fixture(scope="module")
def x():
    """Rows on a plane. The first ten lie off it, and the next ten far along it."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(1000, 2))
    factors[10:20] *= 5 / np.linalg.norm(factors[10:20], axis=1, keepdims=True)
    x = factors @ rng.normal(size=(2, 8)) + 0.05 * rng.normal(size=(1000, 8))
    x[:10] += rng.normal(size=(10, 8))
    return x


@pytest.fixture(scope="module")
def fitted(x):
    return WOE().fit(x, np.zeros(8, bool), np.random.default_rng(0))


def test_it_finds_rows_off_the_plane_and_rows_far_along_it(fitted):
    assert roc_auc_score(np.arange(1000) < 20, fitted[1]) > 0.98


def test_the_four_scores_match_scipy(x, fitted):
    state = fitted[0]
    weights, scaled = state["weights"], (x - state["centre"]) / state["unit"]
    mean, log_variance = encode(weights, scaled)
    posterior = stats.norm(mean, np.exp(log_variance / 2))
    draws = [decode(weights, mean + posterior.std() * noise) for noise in state["noise"]]
    likelihood = stats.norm.logpdf(scaled, draws, np.sqrt(column_variance(weights))).sum(axis=2).mean(axis=0)
    cross_entropy = 0.5 * (np.log(2 * np.pi) + posterior.moment(2))
    informative = mean[:, mean.var(axis=0) >= 0.01].T
    surprise = 0
    for code in informative:
        counts, _, bins = stats.binned_statistic(code, None, "count", 20, (code.min() - 1e-4, code.max() + 1e-4))
        surprise -= np.log((counts[bins - 1] + 1) / (1000 + 22))
    error = ((scaled - decode(weights, mean)) ** 2).sum(axis=1)
    expected = np.column_stack([-likelihood, (cross_entropy - posterior.entropy()).sum(axis=1), surprise, error])
    assert 2 <= len(informative) < 16
    np.testing.assert_allclose(four_scores(state, x)[0], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_weights_are_the_reciprocal_ranks_of_spearman_correlation(seed):
    rng = np.random.default_rng(seed)
    parts = stats.zscore(np.exp(rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4))))
    correlations = [stats.spearmanr(part, parts.mean(axis=1)).statistic for part in parts.T]
    weights = combination("woe", parts, np.ones(4))
    np.testing.assert_allclose(weights[np.argsort(correlations)], np.array([3, 4, 6, 12]) / 25)


@pytest.mark.parametrize("combine", ["elbo", "average"])
def test_the_other_combinations(x, combine):
    state, scores = WOE(combine=combine).fit(x, np.zeros(8, bool), np.random.default_rng(0))
    raw = four_scores(state, x)[0]
    expected = raw[:, 0] + raw[:, 1] if combine == "elbo" else stats.zscore(raw).mean(axis=1)
    np.testing.assert_allclose(stats.zscore(scores), stats.zscore(expected), atol=1e-3)


@pytest.mark.parametrize("settings", [{"combine": "best"}, {"hidden": 0}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(UnsmudgeError, match=f"Setting {next(iter(settings))} cannot be"):
        WOE(**settings)
