import numpy as np
import polars as pl
import pytest

from unsmudge.tables import store


@pytest.mark.parametrize("piece", [7, 60, 1_000])
def test_findings_come_back_ranked_and_ties_keep_their_order(monkeypatch, piece):
    monkeypatch.setattr(store, "PIECE", piece)
    rng = np.random.default_rng(piece)
    found = pl.DataFrame({"row": np.arange(120), "probability": rng.choice([0.5, 0.7, 0.999], 120)})
    held = store.Store(found.clear())
    for part in found.iter_slices(25):
        held.add(part)
    assert held.ranked().collect().equals(found.sort(["probability", "row"], descending=[True, False]))


def test_a_run_writes_the_same_files_however_its_findings_are_packed(orders, cleaned_orders, tmp_path, monkeypatch):
    cleaned_orders.cleaner.clean(orders[0], output=tmp_path / "out")
    whole = {path.name: path.read_bytes() for path in tmp_path.glob("out/[!.]*")}
    monkeypatch.setattr(store, "PIECE", 20)
    cleaned_orders.cleaner.clean(orders[0], output=tmp_path / "out")
    assert {path.name: path.read_bytes() for path in tmp_path.glob("out/[!.]*")} == whole
