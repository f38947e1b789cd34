import numpy as np
import pytest
from scipy import ndimage

from unsmudge.outliers.pictures import measures
from unsmudge.outliers.pictures.duplicates import originals
from unsmudge.outliers.pictures.survey import RECORD


@pytest.mark.parametrize("deviation", [3, 10, 25])
def test_noise_is_measured_in_levels_whatever_lies_under_it(deviation):
    rng = np.random.default_rng(0)
    under = 128 + 40 * np.sin(np.arange(300) / 9) * np.cos(np.arange(300) / 7)[:, None]
    grey = np.rint([under, under + rng.normal(0, deviation, under.shape)]).clip(0, 255).astype(np.uint8)
    clean, noisy = 255 * measures.noise(measures.blocks(grey))
    assert clean < 0.5
    assert noisy == pytest.approx(deviation, rel=0.25)


def test_softness_grows_with_blur_in_either_direction_and_a_sharp_subject_is_enough():
    square = np.pad(np.full((60, 60), 200.0), 70, constant_values=40)
    blurred = [ndimage.gaussian_filter(square, radius) for radius in (0, 1, 3, (0, 3), (3, 0))]
    with_subject = blurred[2].copy()
    with_subject[10:50, 10:50] = 200
    sharp, slight, soft, *shaken, subject = measures.softness(np.array([*blurred, with_subject]).astype(np.uint8))
    assert sharp < 1 < slight < 3 < 6 < soft
    assert shaken[0] == shaken[1] > 5
    assert subject < 1.2


def test_tones_are_quantiles():
    pixels = np.random.default_rng(0).integers(20, 200, (3, 5000))
    histograms = np.array([np.bincount(each, minlength=256) for each in pixels])
    expected = np.quantile(pixels, [0.01, 0.5, 0.99], axis=1, method="inverted_cdf").T
    np.testing.assert_allclose(255 * measures.tones(histograms, [0.01, 0.5, 0.99]), expected)


@pytest.mark.parametrize("count", [1, 2, 30, 6000])
def test_near_copies_are_grouped_at_any_size_and_nothing_else_is(count):
    rng = np.random.default_rng(count)
    copies, records = count // 10, np.zeros(count, RECORD)
    vectors = rng.normal(size=records["signature"].shape)
    vectors[count - copies :] = vectors[:copies] + 0.1 * vectors[count - copies :]
    records["signature"] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    records["digest"] = np.arange(count).astype("S20")
    found = originals(records, *np.zeros((2, count), bool))
    assert found.tolist() == [*range(count - copies), *range(copies)]
