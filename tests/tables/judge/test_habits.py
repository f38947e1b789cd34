import numpy as np
import polars as pl
import pytest

import unsmudge
from unsmudge.tables.judge.habits import Habits


def allowed(columns, doubted, probability=0.7, miswritten=False, checked=()):
    text = [pl.Series(column, dtype=pl.String) for column in columns]
    doubted = np.array(doubted).T
    habits = Habits.of(text, doubted, doubted & miswritten)
    return habits.allowed_for(text, probability * doubted, checked)


@pytest.mark.parametrize("value", ["167", None])
def test_a_value_that_is_doubted_again_and_again_is_one_question(value):
    column, doubted = [value] * 25 + ["9", "5"], [True] * 26 + [False]
    assert allowed([column], [doubted])[[0, 25, 26], 0] == pytest.approx([0.7 / (0.7 + 0.3 * 5), 0.7, 0])
    assert allowed([column], [doubted], probability=0.99)[0, 0] > 0.9
    assert allowed([column], [doubted], miswritten=True)[0, 0] == allowed([column], [doubted], checked=[0])[0, 0] == 0.7


def test_a_value_is_no_habit_among_many_other_doubts():
    assert (allowed([["7"] * 9 + [str(n) for n in range(100, 200)]], [[True] * 109]) == 0.7).all()


def test_a_word_is_a_habit_only_if_most_cells_with_it_are_doubted():
    column = [f"Pasture {n} {'ENCL' if n < 9 else 'gate'}" for n in range(40)]
    found = allowed([column], [np.arange(40) < 11])[:, 0]
    assert (found[:9] < 0.5).all() and (found[9:11] == 0.7).all()


def test_rows_from_an_earlier_period_are_no_errors_but_a_lone_slip_is():
    rng = np.random.default_rng(0)
    level = np.where(np.arange(1_500) < 40, 0.7, 1) + rng.normal(0, 0.012, 1_500)
    counts = np.round((level[:, None] + rng.normal(0, 0.004, (1_500, 7))) * np.arange(2_000, 9_000, 1_000)).astype(int)
    counts[700, 2] *= 10
    assert unsmudge.clean(pl.DataFrame(counts)).findings["row"].to_list() == [700]


def test_columns_that_share_the_blame_for_a_conflict_are_no_other_kind_of_row():
    doubted = [np.arange(400) < 30] * 2
    borrowed, own = ([str(n % cycle) for n in range(400)] for cycle in (40, 400))
    assert (allowed([borrowed] * 2, doubted)[:30] == 0.7).all() and (allowed([own] * 2, doubted) < 0.5).all()
