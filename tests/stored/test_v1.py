"""What the first release stored opens, whole. `make_v1.py` says how it was made."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors.numpy

import unsmudge
from unsmudge.files.model_file import read_model
from unsmudge.review.session import Session

FROZEN = Path(__file__).with_name("v1")
RESULTS = np.load(FROZEN / "results.npz")
ORDERS = pl.read_csv(FROZEN / "orders.csv", infer_schema=False)
MODELS = ["run/model", "picture-run/model", "faults", "rvae", "detector"]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(FROZEN, tmp_path / "v1"))
    return folder


def arrays_in(state):
    if isinstance(state, dict | list):
        return [array for part in (state.values() if isinstance(state, dict) else state) for array in arrays_in(part)]
    return [state.tobytes()] if isinstance(state, np.ndarray) else []


@pytest.mark.parametrize("name", MODELS)
def test_a_model_loses_no_array_on_its_way_to_the_latest_format(name, tmp_path):
    unsmudge.load(FROZEN / f"{name}.safetensors").save(tmp_path / "again")
    stored = safetensors.numpy.load_file(FROZEN / f"{name}.safetensors")
    kept = arrays_in(read_model(tmp_path / "again")[1])
    # Flags that served only the former policy are all that a table model leaves behind.
    needed = [array for key, array in stored.items() if key != "state" and (name, array.dtype) != ("run/model", bool)]
    # Its first and last layers were stored in blocks of columns. Each column is kept, up to its padding.
    blocks = [array for array in needed if array.tobytes() not in kept]
    assert not blocks or name in ("run/model", "faults")
    for block in blocks:
        assert all(any(column[:2].tobytes() in whole for whole in kept) for column in block)


def test_a_table_model_finds_what_it_found_and_keeps_its_rules_and_options():
    result = unsmudge.load(FROZEN / "run").clean(ORDERS.with_columns(ORDERS["days"].clone().scatter(0, "31")))
    before, now = RESULTS["orders"][1:] >= 0.9, result.cell_probability[1:] >= 0.5
    assert before.sum() > 20 and now[before].all() and now.sum() <= (RESULTS["orders"] >= 0.5).sum() + 2
    assert "breaks the rule 1 <= days <= 30" in result.findings.filter(row=0, column="days")["reason"].item()
    assert {"zip -> city", "product -> department", "total = quantity × price"} <= {*result.summary["dependencies"]}
    assert result.cleaned["city", "state"][11:13].rows() == pl.read_csv(FROZEN / "run/cleaned.csv")[11:13, 3:5].rows()
    assert result.cleaned["zip", "gift"].equals(ORDERS["zip", "gift"])


def test_recurring_faults_are_still_known():
    found = unsmudge.load(FROZEN / "faults.safetensors").clean(RESULTS["numbers"]).findings
    assert found.filter(cause="recurring fault")["row"].sort().to_list() == list(range(0, 400, 10))


def test_a_papers_model_a_detector_and_an_image_model_score_as_they_did():
    rvae = unsmudge.load(FROZEN / "rvae.safetensors").clean(RESULTS["numbers"])
    np.testing.assert_allclose(rvae.cell_probability, RESULTS["rvae"], atol=1e-4)
    detector = unsmudge.load(FROZEN / "detector.safetensors")
    np.testing.assert_allclose(detector.score_samples(ORDERS[:150, 7:13]), RESULTS["detector"], atol=1e-3)
    pictures = unsmudge.load(FROZEN / "picture-run").clean(FROZEN / "pictures.npy")
    np.testing.assert_allclose(pictures.row_score, RESULTS["pictures"], rtol=1e-3, atol=1e-3)


def test_a_table_run_is_written_again_as_it_was_with_its_decisions(copy):
    run = unsmudge.apply("run")
    assert (copy / "run/cleaned.csv").read_bytes() == (FROZEN / "run/cleaned.csv").read_bytes()
    assert (copy / "run/findings.csv").read_bytes() == (FROZEN / "run/findings.csv").read_bytes()
    assert run.summary["decisions"] == json.loads((FROZEN / "run/summary.json").read_text())["decisions"]
    assert sorted(Session(copy / "run").ledger["decision"].drop_nulls()) == ["accepted", "edited", "rejected"]


def test_a_rerun_follows_the_stored_decisions(copy, by_text):
    cleaned = by_text("orders.csv", output="run").cleaned
    assert (cleaned[283, "weight"], cleaned[552, "weight"], cleaned[116, "price"]) == ("1.3 kg", "7", "34,99")


def test_an_image_run_keeps_its_repairs_and_its_rejection(copy):
    run = unsmudge.apply("picture-run")
    before, now = (np.load(folder / "picture-run/cleaned.npy").astype(int) for folder in (FROZEN, copy))
    assert np.abs(before - now).max() <= 1
    assert run.findings["decision"].drop_nulls().to_list() == ["rejected"]


def test_its_list_of_findings_can_be_saved_over_a_later_one(copy):
    session, opened = Session(copy / "run"), (copy / "run/findings.csv").read_text()
    waiting = session.ledger.filter(state="open")
    session.record(session.decision("reject", waiting))
    session.write()
    (copy / "run/findings.csv").write_text(
        opened.replace(",true,decimal point,accepted", ",false,decimal point,accepted")
    )
    assert unsmudge.apply("run").summary["decisions"]["rejected"] == len(waiting) + 2 > 2
