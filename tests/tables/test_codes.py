from itertools import groupby, pairwise

import numpy as np
import pytest

from unsmudge.tables.codes import combined, find, next_in_group


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_grouped_as_their_tuples_are(seed):
    codes = np.random.default_rng(seed).integers(-1, 5, (2, 200))
    usable = [row for row in range(200) if 0 <= codes[0, row] < 5 and 0 <= codes[1, row] < 4]
    groups = groupby(sorted(usable, key=lambda row: tuple(codes[:, row])), lambda row: tuple(codes[:, row]))
    expected = [pair for _, rows in groups for pair in pairwise(rows)]
    assert list(zip(*next_in_group(combined(list(codes), [5, 4])), strict=True)) == expected


def test_what_is_not_there_is_not_found():
    assert find(np.array([2, 5, 9]), np.array([9, 1, 5, 10])).tolist() == [2, -1, 1, -1]
    assert find(np.array([]), np.array([3])).tolist() == [-1]
