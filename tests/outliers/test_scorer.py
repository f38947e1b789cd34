import numpy as np
import pytest
from scipy import stats

from unsmudge.outliers.scorer import fitting_rows, threshold_of


def test_the_threshold_sits_in_the_tail_of_normal_scores_and_outliers_barely_move_it():
    scores = stats.norm(5, 2).ppf(np.linspace(0, 1, 10_001)[1:-1])
    assert stats.norm(5, 2).sf(threshold_of(scores, None)) == pytest.approx(1 / 1500, rel=0.15)
    assert threshold_of(np.append(scores, np.full(500, 1000)), None) < 14


def test_a_large_group_is_not_flagged_because_the_rest_are_identical():
    scores = np.repeat([0.0, 1.0, 50.0], [850, 145, 5])
    assert (scores > threshold_of(scores, None)).sum() == 5


@pytest.mark.parametrize(("width", "expected"), [(10, 20_000), (5_000, 4_000)])
def test_large_data_is_fitted_on_a_bounded_sample_from_all_over(width, expected):
    rows = fitting_rows(10**6, width, np.random.default_rng(0))
    assert len(set(rows)) == expected
    assert stats.kstest(rows / 10**6, "uniform").pvalue > 0.01
