import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats


@pytest.fixture
def thesis(tmp_path, monkeypatch):
    """Runs the command on a small table that stands in for a benchmark."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.thesis import __main__ as command

    (tmp_path / "tables").mkdir()
    numbers = np.random.default_rng(0).normal(size=(200, 3)).round(3)
    pl.DataFrame(numbers, list("abc")).write_csv(tmp_path / "tables" / "wine.csv")
    (tmp_path / "tables" / "columns.json").write_text(json.dumps({"wine": {"real": list("abc")}}))
    monkeypatch.setitem(command.SETTINGS, "full", replace(command.SETTINGS["full"], tables=("wine",), repeats=2))
    return lambda *options: command.main(
        [str(tmp_path), "--output", str(tmp_path / "out"), "--only", "tables", *options]
    )


def test_the_full_setting_tunes_repeats_and_resumes(thesis, tmp_path):
    def fits():
        return {path: json.loads(path.read_text()) for path in (tmp_path / "out" / "fits").iterdir()}

    options = "--setting", "full", "--models", "isolation-forest"
    thesis(*options, "--most-fits", "2")
    early = {path: path.stat().st_ino for path in fits()}
    assert len(early) == 2
    assert not (tmp_path / "out" / "full").exists()
    thesis(*options)
    assert {path: path.stat().st_ino for path in early} == early

    *tried, repeat = sorted(fits().values(), key=lambda record: record["fit"]["seed"])
    merits = {
        one["fit"]["settings"]["sample"]: one["result"]["isolation-forest"]["validation"]["row_avpr"] for one in tried
    }
    assert len(merits) == 5
    assert merits[repeat["fit"]["settings"]["sample"]] == max(merits.values())
    scores = pl.read_csv(tmp_path / "out" / "full" / "tables.csv")["row_avpr"]
    assert f"{scores.mean():.3f} ± {stats.sem(scores):.3f}" in (tmp_path / "out" / "full" / "tables.md").read_text()
    assert (tmp_path / "out" / "full" / "tables.png").read_bytes().startswith(b"\x89PNG")


def test_the_t_test_is_students(thesis):
    from benchmarks.thesis.reporting import summary

    # Means 2 and 5 with unit variances give t = 3 / sqrt(2 / 3) on four degrees of freedom.
    p = 2 * stats.t.sf(3 / np.sqrt(2 / 3), 4)
    assert summary(np.array([1.0, 2, 3]), np.array([4.0, 5, 6])) == f"2.000 ± 0.577 (p {p:.3f})"
