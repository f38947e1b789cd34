import numpy as np
import pytest

from unsmudge.models.masked.neighbours import CANDIDATES, _largest


@pytest.mark.parametrize("count", [80, 399, 600, 1_013, 20_000])
def test_the_bundled_search_finds_the_largest_scores(count):
    scores = np.random.default_rng(count).random((9, count))
    np.testing.assert_array_equal(np.sort(_largest(scores)), np.sort(np.argsort(-scores)[:, :CANDIDATES]))
