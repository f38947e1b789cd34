import numpy as np
import pytest

from unsmudge.outliers.scaling import centre_and_spread


def test_a_normal_column_gets_its_mean_and_deviation_despite_gaps_and_wild_values():
    column = np.random.default_rng(0).normal(50, 4, 10_000)
    column[:4] = [np.nan, np.inf, -1e308, 1e308]
    assert centre_and_spread(column) == pytest.approx((50, 4), rel=0.03)


def test_a_rare_flag_is_two_spreads_out():
    assert centre_and_spread(np.arange(1000) == 0) == (0, 0.5)


@pytest.mark.parametrize("seed", range(10))
def test_the_scale_follows_a_change_of_unit(seed):
    rng = np.random.default_rng(seed)
    column = np.round(rng.exponential(size=200) ** 2, rng.integers(3)) * (rng.random(200) < rng.uniform(0.1, 1))
    factor, shift = 10.0 ** rng.integers(-3, 9), rng.normal()
    centre, spread = centre_and_spread(column)
    assert centre_and_spread(factor * column + shift) == pytest.approx((factor * centre + shift, factor * spread))
