import numpy as np
import polars as pl
import pytest

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.lab.table_demo import orders

KINDS = {"x": "real", "c": "category"}
TRUTH = pl.DataFrame({"x": [1.0, 2, 3, 4, 5], "c": list("aabbb")})
DIRTY = pl.DataFrame({"x": [9.0, 2, 3, 4, 0], "c": list("abbab")})
CLEANED = pl.DataFrame({"x": [2.0, 2, 7, 4, 5], "c": list("aabab")})


def test_the_scores_are_those_worked_by_hand():
    cell_scores = np.array([[0.9, 0.1], [0.2, 0.8], [0.7, 0.2], [0.1, 0.6], [0.3, 0.3]])
    chances = pl.DataFrame(
        {"row": [1, 1, 3, 3], "column": "c", "value": list("abab"), "probability": [0.9, 0.1, 0.6, 0.4]}
    )
    evaluation = unsmudge.evaluate(DIRTY, TRUTH, cleaned=CLEANED, cell_scores=cell_scores, chances=chances, kinds=KINDS)
    assert evaluation.scores == pytest.approx(
        {
            "row_avpr": (1 + 1 + 3 / 4 + 4 / 5) / 4,
            "row_auc": 2 / 4,
            "cell_avpr": ((1 + 2 / 3) / 2 + 1) / 2,
            "cell_auc": (5 / 6 + 1) / 2,
            **dict.fromkeys(("detection_precision", "detection_recall", "detection_f1"), 3 / 4),
            **dict.fromkeys(("repair_precision", "repair_recall", "repair_f1"), 2 / 4),
            "smse": 1 / 8,
            "accuracy": 1 / 2,
            "brier": (0.1**2 + 0.6**2) / 2,
        }
    )
    counts = evaluation.by_column.select("column", "errors", "caught", "mended", "false_alarms", "spoiled")
    assert counts.rows() == [("x", 2, 2, 1, 1, 1), ("c", 2, 1, 1, 0, 0)]


def test_a_list_of_findings_is_enough():
    findings = pl.DataFrame({"row": [1, 2], "column": ["c", "x"], "probability": [0.9, 0.6], "suggestion": ["a", "8"]})
    scores = unsmudge.evaluate(DIRTY, TRUTH, findings=findings, kinds=KINDS).scores
    assert [scores[name] for name in ("detection_precision", "detection_recall", "accuracy")] == [0.5, 0.25, 0.5]
    strict = unsmudge.evaluate(DIRTY, TRUTH, findings=findings, threshold=0.8, kinds=KINDS).scores
    assert strict["detection_precision"] == 1


def test_given_only_data_it_plants_cleans_and_counts_by_column_and_kind(by_text):
    table, options = orders(600), {"errors": ["typo", "variant"], "share": 0.02, "seed": 4}
    evaluation, planted = unsmudge.evaluate(table, **options), unsmudge.corrupt(table, **options)
    counted = evaluation.breakdown.drop_nulls("kind").select("column", "kind", "errors")
    assert set(counted.rows()) == set(planted.errors.group_by("column", "kind").len().rows())
    cleaned = by_text(planted.dirty, seed=4).cleaned
    restored = sum(
        cleaned[row, column] == true for row, column, true in planted.errors["row", "column", "truth"].rows()
    )
    assert evaluation.by_kind["mended"].sum() == restored > 0.7 * len(planted.errors)


def test_images_are_scored_on_damaged_and_other_pixels():
    truth = np.tile(np.array([[0, 51], [102, 255]], np.uint8), (4, 1, 1))
    dirty, cleaned = truth.copy(), truth.copy()
    dirty[:2, 0, 0], cleaned[1, 0, 0], cleaned[3, 0, 1] = 255, 255, 0
    evaluation = unsmudge.evaluate(dirty, truth, cleaned=cleaned, row_scores=[4, 2, 1, 3])
    expected = {"row_avpr": 5 / 6, "row_auc": 3 / 4, "damaged_error": 1 / 2, "other_error": 0.2**2 / 14}
    assert {name: evaluation.scores[name] for name in expected} == pytest.approx(expected)
    assert evaluation.by_kind.select("errors", "caught", "mended").rows() == [(2, 1, 1)]
    with pytest.raises(UnsmudgeError, match=r"\(3, 2, 2, 1\).*\(4, 2, 2, 1\)"):
        unsmudge.evaluate(dirty, truth, cleaned=cleaned[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cleaned": CLEANED[1:]}, r"cleaned table is \(4, 2\).*\(5, 2\).*same rows"),
        ({"cell_scores": np.zeros((5, 3))}, r"\(5, 3\).*\(5, 2\)"),
        ({"row_scores": [1, 2, np.nan, 4, 5]}, "not numbers"),
        ({"findings": pl.DataFrame({"row": [5], "column": ["x"]})}, "from 0 to 4"),
        ({"findings": pl.DataFrame({"row": [1]})}, "needs the columns row, column"),
        ({"cleaned": CLEANED, "model": "rvae"}, "Leave out model"),
        ({"cleaned": CLEANED, "truth": None}, "--truth"),
        ({"truth": DIRTY}, "nothing to find"),
        ({"model": "forest"}, "rvae.*isolation-forest"),
        ({"model": "ocsvm-marginals"}, "needs clean and dirty labels.*isolation-forest"),
    ],
)
def test_bad_input_says_what_would_work(options, message):
    with pytest.raises(UnsmudgeError, match=message):
        unsmudge.evaluate(DIRTY, **{"truth": TRUTH, "kinds": KINDS} | options)


def test_a_true_value_that_looks_like_a_placeholder_counts_towards_smse():
    true = np.array([*range(200), 99_999, 99_999])
    dirty = np.where(np.isin(np.arange(202), [5, 200]), 50, true)
    scores = unsmudge.evaluate(
        *(pl.DataFrame({"gain": each}) for each in (dirty, true)),
        suggested=pl.DataFrame({"gain": dirty}),
        kinds={"gain": "real"},
    ).scores
    assert scores["smse"] == pytest.approx(((dirty - true) ** 2).sum() / ((true[[5, 200]] - true.mean()) ** 2).sum())
