import json
import shlex

import polars as pl
from typer.testing import CliRunner

from unsmudge.cli import app
from unsmudge.lab.table_demo import orders


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_corrupt_then_clean_then_evaluate(tmp_path, monkeypatch, by_text):
    monkeypatch.chdir(tmp_path)
    orders(500).write_csv("my orders.csv")
    advice = run("corrupt", "my orders.csv", "--errors", "typo", "--share", "0.02").partition("unsmudge ")[2]
    evaluate = shlex.split(advice)[:-1]
    run("clean", "my orders.corrupted/dirty.csv", "-o", "out")
    run(*evaluate, "out/cleaned.csv", "--findings", "out/findings.csv", "-o", "scored")
    planted, found = (
        set(pl.read_csv(path, columns=["row", "column"]).rows())
        for path in ("my orders.corrupted/errors.csv", "out/findings.csv")
    )
    scores = json.loads((tmp_path / "scored" / "scores.json").read_text())
    assert scores["detection_recall"] == len(planted & found) / len(planted) > 0.7


def test_evaluate_alone_reports_each_column_and_kind(tmp_path, by_text):
    orders(500).write_parquet(tmp_path / "orders.parquet")
    printed = run("evaluate", str(tmp_path / "orders.parquet"), "--errors", "variant", "--ignore", "state")
    counts = {line.split()[0]: line.split()[1:] for line in printed.splitlines() if line}
    assert counts["kind"][:3] == ["errors", "caught", "mended"]
    assert int(counts["variant"][2]) > int(counts["city"][0]) > 0
    assert "state" not in counts
