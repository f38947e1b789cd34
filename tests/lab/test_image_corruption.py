import numpy as np
import pytest

from unsmudge.lab.image_corruption import Stamp, lines, salt_and_pepper, squares, stamp, stamp_at_random


def test_a_stamp_blends_and_counts_only_where_it_changes_something():
    clean = np.array([[[100, 200]], [[255, 0]], [[100, 200]]], np.uint8)
    damage = stamp(clean, [Stamp(np.array([[0.4, 0]]), 1)], np.array([0, 0, -1]))
    assert damage.dirty.tolist() == [[[162, 200]], [[255, 0]], [[100, 200]]]
    assert damage.error.tolist() == [0, -1, -1]


@pytest.mark.parametrize("seed", range(5))
def test_lines_cross_the_image_and_squares_fit_in_it(seed):
    rng = np.random.default_rng(seed)
    for line in lines((20, 30), rng):
        assert line.opacity.sum() - line.opacity[1:-1, 1:-1].sum() == 2
    assert [square.opacity.sum() for square in squares((7, 30), rng)] == [36] * 4


def test_shares_rates_and_labels_are_as_asked():
    rng, clean = np.random.default_rng(0), np.full((200, 20, 20), 0.5)
    damage = stamp_at_random(clean, squares((20, 20), rng), 0.3, rng)
    labels = damage.trusted(3, rng)
    assert (damage.error >= 0).sum() == 60
    assert sorted(labels.values()) == ["clean"] * 3 + ["dirty"] * 12
    assert all((damage.dirty[row] != 0.5).any() == (label == "dirty") for row, label in labels.items())
    noisy = salt_and_pepper(clean, 0.5, 0.1, rng).dirty
    assert [(noisy == 0).mean(), (noisy == 1).mean()] == pytest.approx([0.025, 0.025], abs=0.003)
