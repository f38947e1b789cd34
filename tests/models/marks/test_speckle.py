import numpy as np
import pytest

from unsmudge.lab.image_corruption import salt_and_pepper
from unsmudge.lab.image_demo import landscapes
from unsmudge.models.marks.speckle import Speckle


@pytest.fixture(scope="module")
def clean():
    return landscapes(80, 32, np.random.default_rng(0)) / np.float32(255)


@pytest.mark.parametrize("share", [0.4, 1])
def test_salt_and_pepper_is_found_pixel_by_pixel(clean, share):
    damage = salt_and_pepper(clean, share, 0.04, np.random.default_rng(1))
    speckle, noisy = Speckle.fit(damage.dirty), damage.error == 0
    np.testing.assert_array_equal(speckle.log_odds(damage.dirty) > 0, noisy)
    flagged, hit = speckle.pixel_chances(damage.dirty[noisy]) > 0.9, (damage.dirty != clean).any(-1)[noisy]
    assert hit[flagged].mean() > 0.99
    assert flagged[hit].mean() > 0.95


def test_impulses_of_any_value_are_mostly_removed(clean):
    rng = np.random.default_rng(2)
    dirty = np.where(rng.random((80, 32, 32, 1)) < 0.04, rng.random(clean.shape, np.float32), clean)
    assert np.square(Speckle.fit(dirty).removed(dirty) - clean).mean() < 0.2 * np.square(dirty - clean).mean()


def test_clean_images_and_dots_in_one_place_are_not_noise(clean):
    assert Speckle.fit(clean) is None
    dotted = clean.copy()
    dotted[:, 24:30:3, 2:10:3] = 1
    assert Speckle.fit(dotted) is None
