import numpy as np
import polars as pl
import pytest
from scipy import stats

import unsmudge
from unsmudge.lab.baselines import BASELINES, run_baseline


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(50, 4, 300).round(3)
    return pl.DataFrame({"x": x, "y": (x + rng.normal(0, 1, 300)).round(3), "side": ["left"] * 225 + ["right"] * 75})


def test_marginals_of_a_gaussian_and_of_categories_have_closed_forms(table):
    output = run_baseline("marginals", table, settings={"most_components": 3})
    assert output["cell_scores"][:, 0] == pytest.approx(-stats.norm.logpdf(stats.zscore(table["x"])), rel=1e-3)
    assert output["cell_scores"][[0, -1], 2] == pytest.approx(-np.log([0.75, 0.25]))
    assert output["suggested"]["x"].cast(float).to_numpy() == pytest.approx(table["x"].mean(), abs=1e-3)
    assert set(output["chances"].rows()) == {("side", "left", 0.75), ("side", "right", 0.25)}


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_ranks_far_values_first(table, name):
    dirty = table.with_columns(table["x"].clone().scatter(range(6), [0.1, 11.2, 22.3, 81.4, 93.5, 105.6]))
    trusted = {row: "dirty" if row < 6 else "clean" for row in range(3, 40)}
    settings = {"most_components": 3} if "marginals" in name else {}
    scores = unsmudge.evaluate(dirty, table, model=name, trusted=trusted, settings=settings).scores
    assert scores["row_auc"] > 0.9
    assert (scores.get("cell_avpr", 0) > 0.8) == ("marginals" in name)
