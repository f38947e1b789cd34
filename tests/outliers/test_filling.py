import numpy as np

from unsmudge.outliers.filling import filled, fit_factors


def test_a_gap_gets_its_conditional_mean():
    rng = np.random.default_rng(0)
    factors = {"centre": rng.normal(size=4), "loadings": rng.normal(size=(4, 2)), "noise": np.array(0.3)}
    covariance = factors["loadings"] @ factors["loadings"].T + 0.3 * np.eye(4)
    known = np.array([1.0, -2.0])
    shift = covariance[2:, :2] @ np.linalg.solve(covariance[:2, :2], known - factors["centre"][:2])
    result = filled(factors, np.array([[*known, np.nan, np.nan]]))
    np.testing.assert_allclose(result[0], [*known, *(factors["centre"][2:] + shift)])


def test_a_relation_is_learned_from_rows_with_gaps():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(1000, 1)) * [1, -1, 1, 1] + 0.05 * rng.normal(size=(1000, 4))
    gaps = rng.random(truth.shape) < 0.15
    x = np.where(gaps, np.nan, truth)
    assert np.abs(filled(fit_factors(x, rng), x) - truth)[gaps].mean() < 0.1
