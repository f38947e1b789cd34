import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.lab import table_metrics as metrics
from unsmudge.lab.human_errors import KINDS, plant
from unsmudge.lab.table_noise import add_noise


def test_noise_has_the_stated_share_size_and_step():
    rng = np.random.default_rng(0)
    truth = pl.DataFrame({"x": rng.normal(50, 2, 20_000).round(1), "c": rng.choice(list("abc"), 20_000)}).cast(
        pl.String
    )
    dirty = add_noise(truth, rows=0.5, cells=0.2)
    wrong = metrics.differ(truth, dirty)
    assert wrong.mean(0) == pytest.approx([0.1, 0.1], abs=0.01)
    assert (dirty["x"].cast(float) - truth["x"].cast(float)).filter(wrong[:, 0]).std() == pytest.approx(10, rel=0.06)
    assert dirty["x"].str.contains(r"^-?\d+\.\d$").all()
    assert dirty.equals(add_noise(truth, rows=0.5, cells=0.2))


def test_planted_errors_are_just_the_cells_that_differ(orders):
    dirty, errors = plant(orders[1], 0.02)
    differing = np.argwhere((dirty.fill_null("") != orders[1]).to_numpy())
    assert {(row, dirty.columns[at]) for row, at in differing} == {*errors["row", "column"].rows()}
    assert {*errors["kind"]} == {*KINDS}


def test_metrics_on_a_case_worked_by_hand():
    truth = pl.DataFrame({"x": ["1", "3", "5"], "c": ["a", "b", "NA"]})
    dirty = pl.DataFrame({"x": ["9", "3.0", "5"], "c": ["a", "a", None]})
    cleaned = pl.DataFrame({"x": ["2", "4", "5"], "c": ["a", "b", None]})
    wrong = metrics.differ(truth, dirty)
    assert wrong.tolist() == [[True, False], [False, True], [False, False]]
    assert metrics.smse(truth, cleaned, wrong, ["x"]) == 1 / 4
    assert metrics.accuracy(truth, cleaned, wrong, ["x"]) == 1
    assert metrics.repair(truth, dirty, cleaned) == metrics.Hits(right=1, picked=3, wrong=2)
    assert metrics.cell_avpr(wrong, np.array([[0.9, 0.8], [0.1, 0.5], [0.2, 0.1]])) == (1 + 1 / 2) / 2
    assert metrics.brier(np.array([0]), np.array([[0.5, 0.5]])) == 0.25
    with pytest.raises(UnsmudgeError, match="Cannot compare"):
        metrics.differ(truth, dirty[:2])
