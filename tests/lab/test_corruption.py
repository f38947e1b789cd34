import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from scipy import stats

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.lab.table_demo import orders


@pytest.fixture(scope="module")
def numbers():
    rng = np.random.default_rng(0)
    colours = rng.choice(["red", "green", "blue"], 3_000, p=[0.1, 0.18, 0.72])
    return pl.DataFrame({"x": stats.zscore(rng.normal(size=3_000)).round(4), "colour": colours})


@pytest.fixture(scope="module")
def pictures():
    return np.random.default_rng(0).integers(60, 200, (40, 24, 32), np.uint8)


@pytest.mark.parametrize(
    ("noise", "cdf"),
    [
        ("gaussian", stats.norm(0, 5).cdf),
        ("laplace", stats.laplace(0, 4).cdf),
        ("log-normal", stats.lognorm(0.75).cdf),
        ("mixture", lambda x: 0.6 * stats.norm.cdf(x, -0.5, 3) + 0.4 * stats.norm.cdf(x, 0.5, 3)),
    ],
)
def test_a_noise_has_the_thesiss_distribution(numbers, noise, cdf):
    dirty = unsmudge.corrupt(numbers, noise, share=1, cells=1).dirty
    assert stats.kstest(dirty["x"] - numbers["x"], cdf).pvalue > 0.01


def test_wrong_categories_follow_the_tempered_shares(numbers):
    dirty = unsmudge.corrupt(numbers, "categorical", share=1, cells=1, temper=0.5).dirty
    assert dirty["x"].equals(numbers["x"])
    assert (dirty["colour"] != numbers["colour"]).all()
    assert (dirty.filter(numbers["colour"] == "red")["colour"] == "blue").mean() == pytest.approx(2 / 3, abs=0.08)


def test_a_file_changes_only_where_the_list_of_errors_says(tmp_path):
    text = orders(300).write_csv(separator=";", line_terminator="\r\n").replace("Denver", "Dénver")
    (tmp_path / "in.csv").write_bytes(text.encode("cp1252"))
    errors = unsmudge.corrupt(tmp_path / "in.csv", share=0.03, keep="zip", output=tmp_path / "out").errors
    assert (tmp_path / "out" / "truth.csv").read_bytes() == text.encode("cp1252")
    before, after = text.split("\r\n"), (tmp_path / "out" / "dirty.csv").read_bytes().decode("cp1252").split("\r\n")
    changed = {
        (row, name, old)
        for row, lines in enumerate(zip(before[1:-1], after[1:-1], strict=True))
        for name, old, new in zip(*(line.split(";") for line in (before[0], *lines)), strict=True)
        if old != new
    }
    assert changed == set(errors.select("row", "column", "truth").rows())
    assert len(changed) == pytest.approx(0.03 * 300 * 13, rel=0.3)
    assert "zip" not in errors["column"]


def test_a_typed_frame_keeps_its_types_and_the_seed_decides_the_errors():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"n": rng.integers(1, 999, 400), "city": rng.choice(["Lisbon", "Porto"], 400)}, range(7, 407))
    first, same, other = (unsmudge.corrupt(frame, ["slip", "typo"], share=0.2, seed=seed) for seed in (1, 1, 2))
    assert first.dirty.dtypes.equals(frame.dtypes)
    assert first.truth.equals(frame)
    assert first.dirty.equals(same.dirty)
    assert not first.dirty.equals(other.dirty)
    assert (first.dirty != frame).to_numpy().sum() == len(first.errors)
    assert set(first.errors.select("column", "kind").rows()) == {("n", "slip"), ("city", "typo")}


@pytest.mark.parametrize(("errors", "kinds"), [("lines", 4), ("squares", 4), ("watermark", 1), ("salt-and-pepper", 1)])
def test_images_get_errors_in_the_share_asked_for(pictures, errors, kinds):
    corruption = unsmudge.corrupt(pictures, errors, share=0.75)
    changed = corruption.dirty != pictures
    assert np.flatnonzero(changed.any((1, 2))).tolist() == corruption.errors["row"].to_list()
    assert (len(corruption.errors), corruption.errors["kind"].n_unique()) == (30, kinds)
    assert all((label == "dirty") == changed[row].any() for row, label in corruption.trusted.items())
    if errors == "squares":
        assert set(changed.sum((1, 2))) == {0, 36}


def test_a_folder_of_images_stays_a_folder(pictures, tmp_path):
    (tmp_path / "in").mkdir()
    for row, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / "in" / f"{row:02}.png")
    corruption = unsmudge.corrupt(tmp_path / "in", output=tmp_path / "out")
    for name, expected in (("dirty", corruption.dirty), ("truth", pictures)):
        assert np.array_equal([Image.open(path) for path in sorted((tmp_path / "out" / name).iterdir())], expected)
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"dirty", "truth", "errors.csv", "trusted.csv"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": "lines"}, "no error 'lines' for tables.*typo.*gaussian"),
        ({"errors": ["gaussian", "typo"]}, "two runs"),
        ({"share": 10}, "up to 1"),
        ({"scale": 2}, "scale has no meaning for human"),
        ({"keep": "color"}, "Did you mean 'colour'"),
        ({"errors": "typo", "keep": "colour"}, "No error of typo fits"),
    ],
)
def test_bad_options_say_what_would_work(numbers, options, message):
    with pytest.raises(UnsmudgeError, match=message):
        unsmudge.corrupt(numbers, **options)
