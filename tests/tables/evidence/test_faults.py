import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import unsmudge


def test_a_few_labels_reveal_recurring_faults_and_likely_undoes_them(by_text, tmp_path):
    rng = np.random.default_rng(0)
    centres = np.array([20, 50, 7, 300, 120])
    truth = (centres * np.exp(0.1 * rng.normal(size=(2_000, 1)) + 0.1 * rng.normal(size=(2_000, 5)))).round(1)
    fault, dirty = rng.choice(4, 2_000, p=[0.76, 0.08, 0.08, 0.08]), truth.copy()
    dirty[fault == 1, :2] = 20, 50
    dirty[fault == 2, 2] *= 10
    dirty[fault == 3, 3:] = truth[fault == 3][:, [4, 3]]
    trusted = {int(row): "dirty" if kind else "clean" for kind in range(4) for row in np.flatnonzero(fault == kind)[:8]}

    assert np.array_equal(by_text(dirty, trusted=trusted).cleaned, dirty)
    result = by_text(dirty, trusted=trusted, repair="likely")
    assert average_precision_score(fault > 0, result.row_score) > 0.99
    assert np.isclose(result.cleaned, truth)[fault != 1].all(1).mean() > 0.99
    result.cleaner.save(tmp_path / "model.safetensors")
    assert np.array_equal(unsmudge.load(tmp_path / "model.safetensors").clean(dirty).row_score, result.row_score)


def test_labels_with_nothing_behind_them_make_no_fault(by_text, orders):
    trusted = {row: "dirty" if row % 2 else "clean" for row in range(40)}
    assert by_text(orders[1], trusted=trusted).findings.filter(pl.col("cause") == "recurring fault").is_empty()
