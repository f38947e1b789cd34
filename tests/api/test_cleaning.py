import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import safetensors.numpy
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.lab.table_metrics import differ
from unsmudge.tables import sample


def numbers(rows=300, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(rows, 1)) + 0.2 * rng.normal(size=(rows, columns))).round(2)


@pytest.mark.parametrize(
    "convert", [np.array, pd.DataFrame, pl.DataFrame, lambda array: pl.DataFrame(array).to_arrow()]
)
def test_each_type_comes_back_as_itself_with_its_error_repaired(convert):
    values = numbers()
    true, values[7, 2] = values[7, 2], 9.0
    data = convert(values)
    result = unsmudge.clean(data, repair="likely")
    assert type(result.cleaned) is type(result.suggested) is type(data)
    assert result.cell_probability.shape == values.shape
    assert result.row_score.argmax() == 7
    repaired = np.asarray(result.cleaned)[7, 2]
    assert repaired == pytest.approx(true, abs=0.7)
    assert repaired == round(repaired, 2), "a suggestion is a value that its column could hold"


def test_repair_modes(orders, cleaned_orders):
    dirty, cleaner, flagged = orders[0], cleaned_orders.cleaner, cleaned_orders.cell_probability >= 0.5
    assert flagged.sum() == len(cleaned_orders.findings)
    assert cleaned_orders.findings["probability"].is_sorted(descending=True)
    assert cleaner.clean(dirty, repair="none").cleaned.equals(dirty)
    assert cleaner.clean(dirty, repair="likely").findings["applied"].all()
    blanked = cleaner.clean(dirty, repair="blank").cleaned
    assert {*blanked.to_numpy()[flagged]} <= {None, "?", "N/A", "-"}
    assert not differ(blanked, dirty)[~flagged].any()


def test_a_protected_column_is_judged_but_not_changed(orders, cleaned_orders):
    result = cleaned_orders.cleaner.clean(orders[0], repair="likely", protect="city")
    assert "city" in result.findings["column"]
    assert result.cleaned["city"].equals(orders[0]["city"])


def test_awkward_columns_work():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(numbers(50), index=[0] * 50, columns=["x", "x", 3, ("a", 1)])
    frame = frame.assign(
        same=1.0,
        none=np.nan,
        distinct=[f"id-{n}" for n in range(50)],
        huge=rng.uniform(1, 2, 50) * 1e300,
        tiny=rng.uniform(1, 2, 50) * 1e-300,
        spiked=[1e300, -1.7e308, np.inf, -np.inf, *rng.normal(size=46)],
        lists=[[n] for n in range(50)],
    )
    result = unsmudge.clean(frame)
    pd.testing.assert_frame_equal(result.cleaned, frame)
    assert np.isfinite(result.cell_probability).all() and np.isfinite(result.row_score).all()
    assert (result.cell_probability[:4, 9] > 0.5).all()
    assert result.suggested["huge"].between(0.9e300, 2.1e300).all()


@pytest.mark.parametrize("shape", [(200, 1), (60, 500)])
def test_one_column_and_very_many(shape):
    values = numbers(*shape)
    values[3, 0] = 40
    assert unsmudge.clean(values).cell_probability.argmax() == 3 * shape[1]


def test_very_many_categories(by_text):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"customer": [f"c{n}" for n in rng.permutation(100_000) % 50_000], "x": rng.normal(size=100_000)}
    )
    assert by_text(frame).cleaned.equals(frame)


def test_a_table_larger_than_the_sample_is_mended_throughout(orders, by_text, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 1)
    truth = pl.concat([orders[1].select("shipping", "days")] * 5)
    rows = (truth["shipping"] == "Standard").arg_true()[::1_500]
    typos = ["Standrad", "Stnadard", "Stadard", "Stamdard", "Stanndard"][: len(rows)]
    assert by_text(truth.with_columns(truth["shipping"].clone().scatter(rows, typos))).cleaned.equals(truth)


def test_duplicates_and_totals_are_noted_and_left(by_text):
    amounts = [*np.random.default_rng(0).choice(9_000, 60, replace=False).tolist()]
    amounts.append(amounts[0])
    frame = pl.DataFrame({"item": ["pen"] * 61 + ["Total"], "amount": [*amounts, sum(amounts)]})
    result = by_text(frame, repair="likely")
    assert (result.summary["duplicate_rows"], result.summary["totals_row"]) == (1, True)
    assert result.findings.is_empty()


def test_a_saved_model_takes_columns_in_any_order_and_notes_drift(orders, cleaned_orders):
    new = (
        orders[1][:200]
        .with_columns(city=None, gift=pl.lit("no"), shipping=pl.lit("Drone"), extra=1)
        .cast({"city": pl.String})
    )
    result = cleaned_orders.cleaner.clean(new.select(reversed(new.columns)))
    assert result.cleaned.columns == new.columns[::-1]
    assert result.summary["drift"] == {
        "new_values": {"shipping": ["Drone"]},
        "blank_columns": ["city"],
        "constant_columns": ["gift", "shipping"],
        "new_columns": ["extra"],
    }


def test_embeddings_are_not_disturbed_by_errors():
    values = numbers(1_000)
    cleaner, dirty = unsmudge.clean(values).cleaner, values[:100].copy()
    dirty[:, 1] += 8
    clean_codes, dirty_codes = cleaner.embed(values[:100]), cleaner.embed(dirty)
    assert np.abs(dirty_codes - clean_codes).mean() < 0.6 * np.abs(clean_codes - clean_codes[::-1]).mean()


def test_the_transformer_cleans_in_a_pipeline_and_pickles():
    values = numbers()
    target, dirty = values.sum(1), values[:5].copy()
    dirty[:, 0] = 30
    pipeline = clone(make_pipeline(unsmudge.CleaningTransformer("likely"), LinearRegression())).fit(values, target)
    assert pickle.loads(pickle.dumps(pipeline)).predict(dirty) == pytest.approx(target[:5], abs=1.5)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"repair": "all"}, "sure, tidy, likely"),
        ({"ignore": "zap"}, "Did you mean 'zip'"),
        ({"model": "magic"}, "auto, .*rvae"),
        ({"settings": {"depth": 3}}, "Its settings are"),
        ({"settings": {"learning_rate": "fast"}}, "learning_rate cannot be"),
        ({"settings": {"learning_rate": 1e30}}, "diverged"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_option_says_what_would_work(orders, options, says):
    with pytest.raises(UnsmudgeError, match=says):
        unsmudge.clean(orders[0][:100, 2:], **options)


def test_too_few_rows_and_lacking_columns_are_named(orders, cleaned_orders):
    with pytest.raises(UnsmudgeError, match="5 rows, too few"):
        unsmudge.clean(orders[0][:5])
    with pytest.raises(UnsmudgeError, match="lacks the column 'city'"):
        cleaned_orders.cleaner.clean(orders[0].drop("city"))


def test_a_bad_model_file_is_named(cleaned_orders, tmp_path):
    cleaned_orders.cleaner.save(path := tmp_path / "model.safetensors")
    newer = {"unsmudge": json.dumps({"format_version": 99})}
    for content, says in (
        (path.read_bytes()[:-100], "truncated"),
        (b"a,b\n1,2\n", "not a model file"),
        (safetensors.numpy.save({"w": np.zeros(2)}), "not an unsmudge model"),
        (safetensors.numpy.save({"w": np.zeros(2)}, newer), "Upgrade"),
    ):
        path.write_bytes(content)
        with pytest.raises(UnsmudgeError, match=says):
            unsmudge.load(path)
