"""One or more tests for each promise in docs/promises.md."""

import json
import random
import socket

import numpy as np
import polars as pl
import pytest
import safetensors

import unsmudge
from unsmudge.files.tables import source
from unsmudge.lab import table_demo
from unsmudge.lab.table_metrics import detection, differ, repair
from unsmudge.lab.table_noise import add_noise


def test_sure_mends_errors_and_spoils_nothing(orders, cleaned_orders):
    dirty, truth = orders
    score = repair(truth, dirty, cleaned_orders.cleaned)
    assert score.precision == 1
    assert score.recall > 0.2
    ruled = repair(truth, dirty, unsmudge.clean(dirty, rules=table_demo.TRUE_RULES).cleaned)
    assert ruled.precision == 1
    assert ruled.recall > 0.55
    assert dirty.equals(table_demo.dirty_orders(seed=3, rows=2_000)[0]), "the input was modified"


def test_a_clean_table_is_left_alone(orders):
    result = unsmudge.clean(orders[1])
    assert result.cleaned.equals(orders[1])
    assert len(result.findings) < 0.002 * result.cell_probability.size


def test_a_saved_model_changes_a_new_value_only_in_case_spacing_or_format(orders, cleaned_orders):
    new = orders[1][:4].with_columns(product=pl.Series(["Desk lamps", "Standing desk", "DESK LAMP", " Desk lamp"]))
    result = cleaned_orders.cleaner.clean(new)
    assert result.cleaned["product"].to_list() == ["Desk lamps", "Standing desk", "Desk lamp", "Desk lamp"]
    assert {*result.findings.filter(pl.col("column") == "product")["row"]} == {0, 1, 2, 3}
    assert result.cleaned[:2].equals(new[:2])


def test_every_change_is_recorded_and_all_else_comes_back(orders, cleaned_orders):
    dirty, restored = orders[0], cleaned_orders.cleaned.clone()
    applied = cleaned_orders.findings.filter("applied")
    assert len(applied) > 25
    for finding in applied.to_dicts():
        assert restored[finding["row"], finding["column"]] == finding["suggestion"]
        restored[finding["row"], finding["column"]] = finding["value"]
    assert restored.equals(dirty)


def test_untouched_cells_keep_their_bytes(tmp_path, by_text):
    rows = [f'{n:03};"1,50";{10**18 + 7 * n * n};Birmingham\r\n' for n in range(80)]
    text = "code;price;id;city\r\n" + "".join(rows)
    (tmp_path / "in.csv").write_bytes(text.replace("Birmingham", "birmingham", 1).encode("utf-16"))
    by_text(tmp_path / "in.csv", output=tmp_path / "out")
    assert (tmp_path / "out" / "cleaned.csv").read_bytes() == text.encode("utf-16")


def test_probabilities_mean_what_they_say():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3_000, 2)) @ rng.normal(size=(2, 8)) + 0.3 * rng.normal(size=(3_000, 8))
    truth = pl.DataFrame(values.round(2)).cast(pl.String)
    dirty = add_noise(truth, rows=0.15, seed=1)
    probability = unsmudge.clean(dirty).cell_probability
    found = detection(differ(truth, dirty), probability >= 0.5)
    assert found.precision == pytest.approx(probability[probability >= 0.5].mean(), abs=0.1)
    assert found.recall > 0.7


def test_the_same_seed_gives_the_same_result_and_no_global_state_moves(orders, cleaned_orders):
    before = np.random.get_state()[1].tolist(), random.getstate()
    again = unsmudge.clean(orders[0])
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before
    assert again.findings.equals(cleaned_orders.findings)
    assert np.array_equal(again.cell_probability, cleaned_orders.cell_probability)


def test_a_rows_result_does_not_depend_on_company_chunks_or_saving(orders, cleaned_orders, tmp_path, monkeypatch):
    cleaned_orders.cleaner.save(tmp_path / "model.safetensors")
    loaded = unsmudge.load(tmp_path / "model.safetensors")
    assert loaded.clean(orders[0]).findings.equals(cleaned_orders.findings)
    monkeypatch.setattr(source, "CELLS_A_CHUNK", 14 * 24)
    for rows in (np.random.default_rng(0).permutation(2_000)[:300], cleaned_orders.findings["row"][:1].to_numpy()):
        result = loaded.clean(orders[0][rows])
        assert result.cleaned.equals(cleaned_orders.cleaned[rows])
        assert result.suggested.equals(cleaned_orders.suggested[rows])
        np.testing.assert_allclose(result.cell_probability, cleaned_orders.cell_probability[rows], atol=1e-9)
        np.testing.assert_allclose(result.row_score, cleaned_orders.row_score[rows], rtol=1e-6)


def test_an_ignored_column_is_no_evidence(orders):
    dirty = orders[0][:500]
    results = [
        unsmudge.clean(frame, ignore="state") for frame in (dirty, dirty.with_columns(pl.col("state").shuffle(0)))
    ]
    assert results[0].findings.equals(results[1].findings)
    assert "state" not in results[0].findings["column"]


def test_a_model_is_one_safetensors_file_with_a_version(cleaned_orders, tmp_path):
    cleaned_orders.cleaner.save(tmp_path / "model.safetensors")
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]
    with safetensors.safe_open(tmp_path / "model.safetensors", "numpy") as file:
        assert json.loads(file.metadata()["unsmudge"])["format_version"] == 2


def test_an_interrupted_run_leaves_earlier_results_and_other_files_intact(cleaned_orders, tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size}

    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "notes.txt").write_text("mine")
    cleaned_orders.write(tmp_path)
    before = contents()
    other = cleaned_orders.cleaner.clean(cleaned_orders.cleaned)
    monkeypatch.setattr(unsmudge.Cleaner, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        other.write(tmp_path)
    assert contents() == before
    assert before[tmp_path / "notes.txt"] == b"mine"


def test_a_file_that_unsmudge_did_not_write_is_never_replaced(cleaned_orders, tmp_path):
    (tmp_path / "cleaned.csv").write_text("mine")
    with pytest.raises(unsmudge.UnsmudgeError, match="not written by unsmudge"):
        cleaned_orders.write(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("cleaned.csv", "mine")]


def test_no_socket_is_opened(orders, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(socket.socket, "__init__", lambda *args, **_: opened.append(args))
    unsmudge.clean(orders[0][:500], ignore="state", output=tmp_path)
    assert (tmp_path / "findings.csv").exists()
    assert not opened


def test_the_giants_of_a_column_that_spans_orders_of_magnitude_are_no_findings():
    rng = np.random.default_rng(0)
    body = np.append(np.exp(rng.normal(0, 2.2, 90)), [900, 1_600])
    animals = pl.DataFrame(
        {
            "body": body.round(3),
            "brain": (body**0.9 * rng.lognormal(0, 0.4, 92)).round(3),
            "sleep": rng.normal(10, 3, 92).round(1),
        }
    )
    assert not {90, 91} & set(unsmudge.clean(animals).findings["row"])
