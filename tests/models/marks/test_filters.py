import numpy as np
import pytest
from scipy import ndimage

from unsmudge.models.marks.photographs.filters import averaged, largest


@pytest.mark.parametrize("shape", [(1, 2), (20, 31), (3, 9, 4)])
@pytest.mark.parametrize("side", [3, 5, 7, 11, 13])
def test_filters_agree_with_scipy_even_on_planes_smaller_than_they_are(shape, side):
    planes = np.random.default_rng(0).random(shape, np.float32)
    np.testing.assert_allclose(averaged(planes, side), ndimage.uniform_filter(planes, side, axes=(-2, -1)), atol=1e-6)
    for each in (side, side + 1):
        np.testing.assert_array_equal(largest(planes, each), ndimage.maximum_filter(planes, each, axes=(-2, -1)))
