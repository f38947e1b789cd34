import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

import unsmudge
from unsmudge.tables.target import ranking


@pytest.fixture(scope="module")
def flowers():
    """Three kinds, which two of the columns tell apart, and which of their labels were changed."""
    rng = np.random.default_rng(0)
    kind, wrong = rng.integers(0, 3, 600), rng.random(600) < 0.05
    names = np.array(["iris", "rose", "=lily"])[(kind + wrong * rng.integers(1, 3, 600)) % 3]
    sizes = (rng.normal(size=(600, 2)) + 4 * np.array([[0, 0], [1, 0], [0, 1]])[kind]).round(2)
    return pl.DataFrame({"width": sizes[:, 0], "height": sizes[:, 1], "kind": names}), wrong


def test_wrong_labels_come_first_and_are_never_changed(flowers, by_text, tmp_path, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_ROWS", 400)
    frame, wrong = flowers
    frame.write_csv(tmp_path / "in.csv")
    result = by_text(tmp_path / "in.csv", target="kind", repair="likely", output=tmp_path / "out")
    doubt = result.cell_probability[:, 2]
    assert average_precision_score(wrong, doubt) > 0.85
    assert doubt.sum() == pytest.approx(wrong.sum(), rel=0.4)
    assert result.cleaned["kind"].equals(frame["kind"])
    assert {*result.findings.filter(cause="label")["row"]} == {*np.flatnonzero(doubt >= 0.5)}
    unsmudge.apply(tmp_path / "out")
    written = pl.read_csv(tmp_path / "out" / "suspect_labels.csv")
    assert written["row"].equals(result.suspect_labels["row"]) and len(written) == 600 and "'=lily" in written["label"]
    assert result.cleaner.clean(frame.drop("kind")).cleaned.equals(frame.drop("kind"))


def test_a_target_is_no_evidence_and_one_that_cant_be_ranked_says_why(flowers, by_text):
    frame = flowers[0].with_columns(price=pl.int_range(600) * 1.37)
    result = by_text(frame, target="price")
    assert "price" not in [column.name for column in result.cleaner.fitted.columns]
    assert result.findings.equals(by_text(frame, ignore="price").findings)
    assert any("not ranked: it has 600 different values" in note for note in result.summary["notes"])
