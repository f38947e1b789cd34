import numpy as np
import pytest

from unsmudge.errors import UnsmudgeError
from unsmudge.lab.image_metrics import score_images


def test_scores_match_a_hand_calculation():
    truth = np.zeros((2, 1, 2))
    scores = score_images(truth, np.array([[[1.0, 0]], [[0, 0]]]), np.array([[[0.1, 0]], [[0, 0.3]]]), np.array([0, 1]))
    assert (scores.avpr, scores.clean_images_changed) == (0.5, 1)
    assert (scores.damaged_error, scores.other_error, scores.gain_db) == pytest.approx((0.01, 0.03, 20))


def test_different_shapes_are_refused():
    with pytest.raises(UnsmudgeError, match="same images"):
        score_images(np.zeros((2, 3, 3)), np.zeros((2, 3, 3)), np.zeros((1, 3, 3)), np.zeros(2))
