import numpy as np
import pytest
from PIL import Image

from unsmudge.models.marks.grid import smoothly_filled
from unsmudge.models.marks.photographs.locating import Template
from unsmudge.models.marks.photographs.picture import Box, Picture, resampled


@pytest.mark.parametrize("seed", range(10))
def test_a_box_is_resampled_as_pillow_does_it(seed):
    rng = np.random.default_rng(seed)
    image, (top, left, height, width) = rng.random((60, 70, 1), np.float32), rng.uniform(10, 25, 4).tolist()
    shape = rng.integers(14, 60, 2).tolist()
    box = (left, top, left + width, top + height)
    expected = Image.fromarray(image[..., 0]).resize(shape[::-1], Image.Resampling.LANCZOS, box)
    np.testing.assert_allclose(resampled(image, Box(top, left, height, width), shape)[..., 0], expected, atol=1e-4)


def test_shrinking_averages_and_the_edge_goes_on():
    image = np.random.default_rng(0).integers(0, 255, (12, 18, 3), np.uint8)
    means = image.reshape(4, 3, 6, 3, 3).mean((1, 3))
    np.testing.assert_allclose(resampled(image, Box(0, 0, 12, 18), (4, 6)), means, atol=1e-3)
    padded = np.pad(image, ((2, 0), (0, 3), (0, 0)), "edge")
    np.testing.assert_array_equal(resampled(image, Box(-2, 0, 14, 21), (14, 21)), padded)


def test_a_mark_is_not_located_in_the_stripes_past_a_pictures_side():
    window = np.zeros((40, 100, 1), np.float32)
    window[18:22, 30:90] = 1
    # A dot on the right side goes on beyond it as just such a bar.
    pixels = np.zeros((200, 600, 1), np.float32)
    pixels[98:102, -2:] = 1
    near = Box(80, 505, 40, 100)
    assert Template.of([window] * 2).found(Picture(pixels, np.asarray, np.asarray), near).box == near


def test_a_large_hole_in_a_slope_is_filled_with_that_slope():
    slope = np.indices((301, 400)).sum(0, dtype=np.float32)[..., None] / 700
    hole = np.pad(np.ones((251, 330), bool), ((25, 25), (31, 39)))
    np.testing.assert_allclose(smoothly_filled(slope * ~hole[..., None], hole), slope, atol=0.005)
