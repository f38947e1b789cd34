from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from unsmudge.cli import app
from unsmudge.errors import UnsmudgeError


def run(*arguments):
    return CliRunner().invoke(app, ["outliers", *arguments], catch_exceptions=False).output


@pytest.fixture(autouse=True)
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"height": rng.normal(170, 8, 200).round(1), "=team": rng.choice(["@red", "@blue"], 200)})
    frame[17, "height"] = 1700.0
    frame.write_csv("people.csv", separator=";")


def test_it_writes_every_row_with_the_worst_first_and_text_as_text():
    assert "line 19: score" in (said := run("people.csv"))
    assert "height = 1700.0" in said
    found = pl.read_csv("people.outliers.csv")
    assert found.select("row", "line", "flagged", "column_1").row(0) == (17, 19, True, "height")
    assert sorted(found["row"]) == list(range(200))
    assert found["column_2"][0] == "'=team"
    assert found["value_2"][0].startswith("'@")


def test_a_saved_detector_gives_the_same_file():
    run("people.csv", "--save", "detector.safetensors", "--seed", "3", "--contamination", "0.05")
    first = Path("people.outliers.csv").read_bytes()
    assert "Flagged 10 of 200" in run("people.csv", "--using", "detector.safetensors")
    assert Path("people.outliers.csv").read_bytes() == first
    with pytest.raises(UnsmudgeError, match="keeps the options"):
        run("people.csv", "--using", "detector.safetensors", "--model", "woe")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "people.csv"], "in use for something else"),
        (["-o", "notes.csv"], "in use for something else"),
        (["--save", "notes.csv"], "in use for something else"),
        (["-o", "nowhere/scores.csv"], "no folder nowhere"),
        (["-o", "scores.xlsx"], r"ends in \.csv"),
    ],
)
def test_a_bad_target_is_refused_and_nothing_is_touched(arguments, message):
    Path("notes.csv").write_text("mine\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(UnsmudgeError, match=message):
        run("people.csv", *arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
