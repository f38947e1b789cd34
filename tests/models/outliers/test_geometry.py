import numpy as np
import pytest
from scipy.spatial.distance import cdist

from unsmudge.models.outliers.geometry import distance_to_nearest, principal_axes


def test_the_expected_distance_matches_actual_draws():
    rng = np.random.default_rng(0)
    x, reference = rng.normal(size=(5, 3)), rng.normal(size=(200, 3))
    picked = rng.random((4000, 1, 200)) < 16 / 200
    drawn = np.where(picked, cdist(x, reference), np.inf).min(axis=2).mean(axis=0)
    np.testing.assert_allclose(distance_to_nearest(x, reference, 16), drawn, rtol=0.03)


def test_principal_axes_match_the_covariance_matrix():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 6)) * [5, 3, 1, 1, 1, 1] @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    x -= x.mean(axis=0)
    values, vectors = np.linalg.eigh(np.cov(x.T, bias=True))
    axes, variances, rest = principal_axes(x, 2, rng)
    np.testing.assert_allclose(variances, values[:-3:-1], rtol=1e-5)
    np.testing.assert_allclose(np.abs(axes @ vectors[:, :-3:-1]), np.eye(2), atol=1e-6)
    assert rest == pytest.approx(values[:4].mean(), rel=1e-4)
