import time

import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.files.tables import source
from unsmudge.tables import fitting
from unsmudge.tables.options import TableOptions
from unsmudge.tables.repeats import Seen
from unsmudge.tables.rule_syntax import read_rules

RULES = ["id unique", "email required", r"sku matches [A-Z]{3}-\d{3}", "shipped >= ordered"]


@pytest.fixture
def parcels():
    """Row 20 repeats the id of row 3, 30 has no email, 40 has an odd sku, and 50 was shipped too early."""
    rng = np.random.default_rng(0)
    ordered = np.datetime64("2024-01-01") + rng.integers(0, 200, 200)
    frame = pl.DataFrame(
        {
            "id": [f"P{n:04}" for n in range(200)],
            "email": [f"user{n}@example.com" for n in rng.permutation(200)],
            "sku": [f"{rng.choice(['ABC', 'XYZ'])}-{rng.integers(100, 120)}" for _ in range(200)],
            "ordered": ordered.astype(str),
            "shipped": (ordered + rng.integers(0, 5, 200)).astype(str),
        }
    )
    frame[20, "id"], frame[30, "email"], frame[40, "sku"] = "P0003", None, "ABC-12345"
    frame[50, "shipped"] = str(ordered[50] - 2)
    return frame


def broken(result):
    return dict(result.findings.filter(cause="rule").select("row", "reason").rows())


@pytest.mark.parametrize("repair", ["sure", "blank"])
def test_each_kind_of_rule_finds_its_row_and_no_row_is_dropped(parcels, by_text, repair, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CELLS_A_CHUNK", 5 * 4)
    parcels.write_csv(tmp_path / "in.csv")
    result = by_text(tmp_path / "in.csv", rules=RULES, repair=repair)
    reasons = broken(result)
    assert sorted(reasons) == [20, 30, 40, 50]
    assert "repeats line 5" in reasons[20] and parcels[50, "ordered"] in reasons[50]
    assert result.cleaned["id"].equals(parcels["id"])
    assert result.cleaned.equals(parcels) == (repair == "sure")


def test_near_laws_are_offered_and_can_be_stated_as_they_are(parcels, by_text):
    offers = {offer["rule"]: offer.get("exceptions") for offer in by_text(parcels).summary["offered_rules"]}
    wanted = ["id unique", "email required", "sku matches [A-Z]{3}-[0-9]{3}", "shipped >= ordered"]
    assert [offers[rule] for rule in wanted] == [1] * 4
    stated = by_text(parcels, rules=list(offers))
    assert sorted(broken(stated)) == [20, 30, 40, 50]
    assert not stated.summary["offered_rules"]


def test_rules_hold_under_a_saved_model_whether_it_was_fitted_with_them_or_not(parcels, by_text):
    assert broken(by_text(parcels, rules=RULES).cleaner.clean(parcels)) == broken(
        by_text(parcels).cleaner.clean(parcels, rules=RULES)
    )
    assert list(broken(by_text(parcels).cleaner.clean(parcels[50], rules=RULES))) == [0]


def test_a_broken_rule_is_the_cause_whatever_else_is_wrong(by_text):
    result = by_text({"age": [*map(str, np.random.default_rng(0).integers(20, 80, 60)), "-999"]}, rules="age >= 0")
    assert result.findings["row", "cause"].rows() == [(60, "rule")]


@pytest.mark.parametrize("repair", ["likely", "blank"])
def test_a_duplicate_names_its_original_and_is_never_changed(parcels, by_text, repair):
    frame = pl.concat([parcels[60:], parcels[70], parcels[70]])
    result = by_text(frame, repair=repair)
    assert result.findings["row", "cause"].rows() == [(140, "duplicate row"), (141, "duplicate row")]
    assert result.findings["reason"].str.ends_with("repeats row 10").all()
    assert result.cleaned.equals(frame)


def test_rows_that_repeat_by_chance_are_findings_only_by_a_rule(by_text):
    frame = pl.DataFrame(np.random.default_rng(0).integers(1, 6, (100, 3)))
    assert by_text(frame).findings.is_empty()
    codes = np.random.default_rng(0).integers(98_100, 98_130, 200).astype(str)
    assert by_text({"zip": codes, "town": [f"Town {code[-2:]}" for code in codes]}).findings.is_empty()
    assert len(by_text(frame, rules="rows unique").findings) == len(frame) - frame.n_unique()


def test_first_places_agree_with_a_dictionary_however_the_hashes_arrive():
    rng, seen, first = np.random.default_rng(0), Seen(), {}
    hashes = rng.integers(0, 3_000, 5_000).astype(np.uint64)
    expected = [first.setdefault(one, place) for place, one in enumerate(hashes)]
    parts = np.split(np.arange(5_000), np.sort(rng.integers(0, 5_000, 60)))
    assert np.concatenate([seen.first_places(hashes[part], part) for part in parts]).tolist() == expected


def test_a_pattern_that_would_backtrack_for_ever_takes_no_time(by_text):
    frame, started = {"code": ["a" * 5_000 + "!", *["aaa"] * 30]}, time.process_time()
    assert list(broken(by_text(frame, rules="code matches (a+)+"))) == [0]
    assert time.process_time() - started < 10


@pytest.mark.parametrize(
    ("rule", "parts"),
    [
        ("a, b unique", [("unique", [0, 1], None)]),
        ("A is required", [("required", [0], None)]),
        ("b matches x->y=z|in 1,2", [("pattern", [1], "x->y=z|in 1,2")]),
        ("a in new, required", [("set", [0], ["new", "required"])]),
        ("a matches <= 5", [("range", [2], [("<=", "5")])]),
        ("price in usd required", [("required", [3], None)]),
        ("a >= 18", [("range", [0], [(">=", "18")])]),
        ('a >= "18"', [("comparison", [0, 4], ">=")]),
        ("0 < a <= b", [("comparison", [0, 1], "<="), ("range", [0], [(">", "0")])]),
        ("a ≠ b", [("comparison", [0, 1], "!=")]),
    ],
)
def test_a_rules_words_are_told_from_names_and_values(rule, parts):
    names = ["a", "b", "a matches", "price in usd", "18"]
    assert [one[1:] for one in read_rules(TableOptions(rules=[rule]), names)] == parts


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ("ids unique", "Did you mean 'id'"),
        ("shipped >= orderd", "Did you mean 'ordered'"),
        ("sku matches [A-", "no usable pattern"),
        ("sku matches a)|(b", "no usable pattern"),
        (r"sku matches (a)\1", "backreferences"),
        ("sku is fine", "Cannot read the rule"),
    ],
)
def test_a_bad_rule_is_refused_before_the_table_is_read(parcels, by_text, monkeypatch, rule, says):
    monkeypatch.setattr(fitting, "draw_sample", None)
    with pytest.raises(UnsmudgeError, match=says):
        by_text(parcels, rules=rule)


def test_only_like_is_compared_with_like(parcels, by_text):
    with pytest.raises(UnsmudgeError, match="comparison, but 'sku' is read as"):
        by_text(parcels, rules="shipped > sku")
    moments = parcels.with_columns(ordered=pl.col("ordered") + " 15:30")
    assert list(broken(by_text(moments, rules="shipped >= ordered"))) == [50]
