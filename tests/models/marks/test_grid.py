import numpy as np
import pytest

from unsmudge.models.marks.grid import smoothed_over, thumbnails


@pytest.mark.parametrize("seed", range(5))
def test_a_smooth_fill_restores_a_slope_in_each_image_separately(seed):
    rng = np.random.default_rng(seed)
    slopes = np.einsum("ncd,dhw->nhwc", rng.normal(size=(3, 2, 2)), np.indices((9, 7)))
    holes = np.pad(rng.random((3, 7, 5)) < 0.6, ((0, 0), (1, 1), (1, 1)))
    np.testing.assert_allclose(smoothed_over(np.where(holes[..., None], 99, slopes), holes), slopes, atol=1e-4)


def test_a_hole_at_the_border_takes_nothing_from_the_next_image():
    images, holes = np.arange(2.0).repeat(16).reshape(2, 4, 4, 1), np.ones((2, 4, 4), bool)
    holes[:, 1:3, 1:3] = False
    np.testing.assert_allclose(smoothed_over(images + 5 * holes[..., None], holes), images, atol=1e-6)


def test_thumbnails_are_block_means():
    images = np.random.default_rng(0).random((2, 12, 3, 1))
    np.testing.assert_allclose(thumbnails(images, 4), images.reshape(2, 4, 3, 3, 1).mean(2), rtol=1e-6)
