import numpy as np
import pytest

from unsmudge.lab.image_corruption import lines, squares, stamp_at_random
from unsmudge.lab.image_demo import landscapes
from unsmudge.models.marks.solids import propose_solids


@pytest.mark.parametrize("seed", range(3))
def test_each_rare_solid_mark_gets_a_group_of_its_carriers(seed):
    rng = np.random.default_rng(seed)
    stamps = lines((20, 20), rng, [1])[:2] + squares((20, 20), rng, [0], side=4, count=1)
    damage = stamp_at_random(landscapes(1_000, 20, rng), stamps, 0.09, rng)
    groups = propose_solids(damage.dirty / np.float32(255), np.arange(1_000), 5)
    for mark in range(3):
        assert max(np.mean(damage.error[group.rows] == mark) for group in groups) > 0.9
