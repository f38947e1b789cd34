import numpy as np
import pytest

from unsmudge.lab.image_corruption import Stamp, lines, squares, stamp, stamp_at_random
from unsmudge.lab.image_demo import landscapes
from unsmudge.models.marks.discovery import Discovery
from unsmudge.models.marks.trial import Trial

SIZE = (20, 20)


@pytest.fixture(scope="module")
def clean():
    return landscapes(400, 20, np.random.default_rng(0))[..., 1:2].copy()


def discover(images, labels=None):
    discovery = Discovery(Trial(images / np.float32(255), 0.002), labels or {})
    discovery.run(np.random.default_rng(0))
    return discovery.marks


@pytest.mark.parametrize(("seed", "opacity", "share"), [(1, 0.5, 0.3), (2, 1, 0.75)])
def test_planted_marks_are_found_without_labels(clean, seed, opacity, share):
    rng = np.random.default_rng(seed)
    stamps = lines(SIZE, rng, opacity=opacity)[:1] + squares(SIZE, rng, opacity=opacity, side=5, count=2)
    damage = stamp_at_random(clean, stamps, share, rng)
    found = discover(damage.dirty)
    assert len(found) == 3
    for candidate in found:
        kind = np.bincount(damage.error[candidate.carriers] + 1).argmax() - 1
        assert len(np.setxor1d(candidate.carriers, np.flatnonzero(damage.error == kind))) <= 2
        estimate = candidate.mark.at(np.arange(400)).opacity.reshape(SIZE)
        assert np.abs(estimate - stamps[kind].opacity).max() < 0.15


def test_a_mark_on_most_of_the_images_is_not_taken_for_their_absence(clean):
    rng = np.random.default_rng(3)
    damage = stamp_at_random(clean, squares(SIZE, rng, [1], opacity=0.6, count=1), 0.8, rng)
    (found,) = discover(damage.dirty)
    np.testing.assert_array_equal(found.carriers, np.flatnonzero(damage.error == 0))


def test_clean_images_have_no_marks(clean):
    assert discover(clean) == []


def test_a_pattern_that_goes_with_a_class_of_image_is_a_mark_only_if_labels_say_so(clean):
    is_upturned = np.arange(400) % 4 == 0
    scenes = np.where(is_upturned[:, None, None, None], clean[:, ::-1] // 2, clean)
    dirty = stamp(scenes, [Stamp(np.pad(np.ones((4, 4)), 8), 1)], is_upturned - 1).dirty
    assert discover(dirty) == []
    (found,) = discover(dirty, dict(enumerate(is_upturned[:12].tolist())))
    np.testing.assert_array_equal(found.carriers, np.flatnonzero(is_upturned))


def test_clean_labels_can_protect_a_pattern(clean):
    rng = np.random.default_rng(4)
    damage = stamp_at_random(clean, squares(SIZE, rng, [1], count=1), 0.3, rng)
    assert discover(damage.dirty, dict.fromkeys(np.flatnonzero(damage.error == 0)[:2].tolist(), False)) == []


def test_a_clean_lookalike_does_not_protect_a_mark(clean):
    rng = np.random.default_rng(4)
    damage = stamp_at_random(clean, squares(SIZE, rng, [1], count=1), 0.3, rng)
    lookalike = int(np.flatnonzero(damage.error == 0)[0])
    line, column = np.argwhere((damage.dirty[lookalike] != clean[lookalike]).any(-1)).mean(0).astype(int)
    damage.dirty[lookalike, line, column : column + 2] = 240
    (found,) = discover(damage.dirty, {lookalike: False})
    assert set(found.carriers) == set(np.flatnonzero(damage.error == 0)) - {lookalike}
