import numpy as np

from unsmudge.images.proposals import choose


def test_proposals_are_uncertain_and_spread_away_from_known_labels():
    cluster = np.arange(300) % 3
    codes = 10 * np.eye(3)[cluster] + np.random.default_rng(0).normal(0, 0.1, (300, 3))
    probability = np.where(np.arange(300) < 30, 0.5, 1.0)
    chosen = choose(2, probability, np.zeros((300, 0)), codes, np.ones(300), np.arange(300) == 0)
    assert max(chosen) < 30
    assert sorted(cluster[chosen]) == [1, 2]


def test_a_doubtful_pattern_gets_enough_examples_to_be_confirmed():
    rng, doubts = np.random.default_rng(0), (np.arange(500) < 5)[:, None] * 1.0
    chosen = choose(10, np.zeros(500), doubts, rng.normal(size=(500, 4)), rng.random(500), np.zeros(500, bool))
    assert len(set(chosen)) == 10
    assert (np.array(chosen) < 5).sum() >= 3
