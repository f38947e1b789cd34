import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

import unsmudge
from unsmudge import OutlierDetector, UnsmudgeError


def gaussian(rows, columns=8, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


@pytest.fixture(scope="module")
def orders():
    """Row 0 has a wild weight, and row 1 an ordinary total that doesn't fit its row. 5% of the rest is missing."""
    rng = np.random.default_rng(0)
    net = rng.normal(100, 20, 1000).round(2)
    frame = pd.DataFrame(
        {
            "order_id": np.arange(1000),
            "net": net,
            "total": (1.2 * net + rng.normal(0, 0.5, 1000)).round(2),
            "weight": [f"{weight:.1f} kg" for weight in rng.normal(70, 5, 1000)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=1000), "D"),
            "region": rng.choice(["north", "south", "east", "island"], 1000, p=[0.5, 0.3, 0.16, 0.04]),
        }
    )
    for name in ("net", "total", "weight", "region"):
        frame[name] = frame[name].mask((rng.random(1000) < 0.05) & (frame.index > 1))
    frame.loc[0, "weight"] = "720.0 kg"
    frame.loc[1, ["net", "total"]] = [80.0, 145.0]
    return frame.set_axis(frame.index + 5000)


@pytest.fixture(scope="module")
def fitted(orders):
    return OutlierDetector().fit(orders)


def test_scikit_learns_checks_pass():
    check_estimator(OutlierDetector(contamination=0.1, settings={"steps": 20}))


def test_planted_rows_are_flagged_and_gaussian_rows_are_not():
    x = gaussian(10_000)
    assert (OutlierDetector().fit_predict(x) == -1).mean() <= 0.005
    x[:50, 2:5] = 6
    found = OutlierDetector().fit(x).explain(x[:50])
    assert found["flagged"].sum() >= 45
    assert (np.sort(found.select("^column_.$").to_numpy()) == [2, 3, 4]).all()


def test_a_mixed_table_names_the_rows_and_the_columns(orders, fitted):
    found = fitted.explain(orders)
    assert found.index.equals(orders.index)
    assert set(found.nlargest(2, "score")["row"]) == {0, 1}
    assert found["flagged"].iloc[:2].all()
    assert found[["column_1", "value_1"]].iloc[0].tolist() == ["weight", "720.0 kg"]
    assert set(found[["column_1", "column_2"]].iloc[1]) == {"net", "total"}
    np.testing.assert_array_equal(found["score"], -fitted.score_samples(orders))
    np.testing.assert_array_equal(found["flagged"], fitted.predict(orders) == -1)


def test_gaps_and_rare_categories_do_not_flag_a_row(orders, fitted):
    flagged = fitted.predict(orders) == -1
    assert flagged[orders.isna().any(axis=1)].mean() < 0.02
    assert flagged[orders["region"] == "island"].mean() < 0.15


def test_a_score_depends_on_neither_company_nor_column_order_nor_saving(orders, fitted, tmp_path):
    scores = fitted.score_samples(orders)
    fitted.save(tmp_path / "detector.safetensors")
    loaded = unsmudge.load(tmp_path / "detector.safetensors")
    rng = np.random.default_rng(0)
    for size in (1, 7, 300):
        rows = rng.choice(1000, size)
        some = orders.iloc[rows, rng.permutation(6)]
        np.testing.assert_array_equal(loaded.score_samples(some), scores[rows])
    assert loaded.offset_ == fitted.offset_
    np.testing.assert_array_equal(loaded.score_samples(pl.from_pandas(orders.drop(columns="order_id"))), scores)


@pytest.mark.parametrize("model", ["auto", "woe"])
def test_sparse_dense_and_saved_agree(model, tmp_path):
    x = gaussian(300) * (gaussian(300, seed=1) > 0.5)
    OutlierDetector(model).fit(sparse.coo_array(x)).save(tmp_path / "detector")
    scores = unsmudge.load(tmp_path / "detector").score_samples(sparse.csc_matrix(x[::-1]))
    np.testing.assert_array_equal(scores[::-1], OutlierDetector(model).fit(x).score_samples(x))


def test_contamination_sets_the_share_flagged():
    assert (OutlierDetector(contamination=0.2).fit_predict(gaussian(200)) == -1).sum() == 40


def test_an_ignored_column_is_no_evidence():
    x = gaussian(200, 9)
    detector = OutlierDetector(ignore=[8]).fit(x)
    np.testing.assert_array_equal(detector.score_samples(x * ([1] * 8 + [100])), detector.score_samples(x))


def test_an_error_leaves_the_embedding_where_it_was():
    rng = np.random.default_rng(0)
    x = gaussian(1000, 2) @ gaussian(2, 8, seed=1) + 0.05 * gaussian(1000, seed=2)
    dirty = x.copy()
    dirty[np.arange(100), rng.integers(8, size=100)] += rng.choice([-20, 20], 100)
    detector = OutlierDetector().fit(dirty)
    codes = detector.embed(x[:100])
    moved = np.linalg.norm(detector.embed(dirty[:100]) - codes, axis=1)
    between_rows = np.linalg.norm(codes - np.roll(codes, 1, axis=0), axis=1)
    assert np.quantile(moved, 0.9) < 0.2 * np.median(between_rows)


def with_values(x, place, values):
    x[place] = values
    return x


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", ["auto", "woe"])
@pytest.mark.parametrize(
    "x",
    [
        pytest.param(with_values(gaussian(60), np.s_[:, :2], [3, np.nan]), id="constant and empty columns"),
        pytest.param(np.ones((60, 8)), id="all rows the same"),
        pytest.param(np.repeat(gaussian(3), [50, 9, 1], axis=0), id="duplicates"),
        pytest.param(gaussian(12, 400), id="more columns than rows"),
        pytest.param(with_values(gaussian(60), np.s_[:3, 0], [1.7e308, -1.7e308, np.inf]), id="huge values"),
        pytest.param(gaussian(60) * np.logspace(-310, 290, 8), id="huge and tiny columns"),
    ],
)
def test_awkward_data_gets_finite_scores(x, model):
    detector = OutlierDetector(model, settings={"steps": 100}).fit(x)
    new = np.vstack([x, np.full(x.shape[1], 1e300), np.full(x.shape[1], np.nan)])
    assert np.isfinite(detector.score_samples(new)).all()
    assert np.isfinite(detector.embed(new)).all()
    assert detector.predict(new)[-2] == -1
    assert (detector.predict(x) == -1).mean() <= 0.1


def test_one_huge_value_does_not_hide_the_other_outliers():
    x = with_values(gaussian(500), np.s_[:6, 0], [1e300, 9, 9, -9, 10, -10])
    assert roc_auc_score(np.arange(500) < 6, -OutlierDetector().fit(x).score_samples(x)) == 1


@pytest.mark.parametrize(
    ("options", "x", "message"),
    [
        ({}, gaussian(9), "Too few rows"),
        ({}, pl.DataFrame({"a": [1.5, 2.5]}), "Too few rows"),
        ({}, np.arange(50), "Reshape your data"),
        ({}, [[1, 2], [3]], "differ in length"),
        ({}, pl.DataFrame({"id": range(50)}), "no column of numbers"),
        ({"contamination": 5}, gaussian(50), "contamination must be"),
        ({"random_state": -1}, gaussian(50), "seed must be"),
        ({"model": "rvae"}, gaussian(50), "models for rows are: auto, woe"),
        ({"ignore": "prize"}, pl.DataFrame({"price": range(50)}), "Did you mean 'price'"),
        ({"ignore": 0}, sparse.eye(50), "Leave out ignore"),
    ],
)
def test_bad_input_names_the_cause(options, x, message):
    with pytest.raises(UnsmudgeError, match=message):
        OutlierDetector(**options).fit(x)


def test_other_columns_than_at_fitting_are_refused(orders, fitted):
    with pytest.raises(UnsmudgeError, match="lacks 'net', and adds 'gross'"):
        fitted.predict(orders.rename(columns={"net": "gross"}))
    with pytest.raises(UnsmudgeError, match="no rows to score"):
        fitted.predict(orders[:0])
    with pytest.raises(UnsmudgeError, match=r"has 7 features, but .* expecting 8"):
        OutlierDetector().fit(gaussian(50)).predict(gaussian(50, 7))


def test_a_detector_cannot_clean(orders, fitted):
    with pytest.raises(UnsmudgeError, match="not a cleaner"):
        unsmudge.clean(orders, using=fitted)
