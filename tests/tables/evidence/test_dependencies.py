import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.lab.table_demo import TRUE_RULES, orders

TRUTH = orders(1_500, seed=1)


def spoil(frame, column, rows, values=None):
    """By default, each cell gets a value of another row that differs from its own."""
    others = values or [frame[column].filter(frame[column] != frame[row, column])[row] for row in rows]
    return frame.with_columns(frame[column].clone().scatter(rows, others))


def test_dependencies_and_products_are_found(by_text):
    result = by_text(TRUTH)
    assert {"zip -> city", "product -> price", "total = quantity × price"} <= {*result.summary["dependencies"]}
    assert result.findings.is_empty()


@pytest.mark.parametrize("column", ["city", "state", "department", "price", "total"])
def test_a_determined_cell_is_reported_and_under_a_rule_mended_and_filled(by_text, column):
    dirty = spoil(spoil(TRUTH, column, [100, 200, 300]), column, [400, 500], [None, "N/A"])
    result = by_text(dirty)
    assert result.cleaned.equals(dirty)
    assert result.findings.filter(column=column).sort("row")["suggestion"].equals(TRUTH[column][100:600:100])
    assert by_text(dirty, rules=TRUE_RULES).cleaned.equals(TRUTH)


def test_the_reason_can_be_checked(by_text):
    (reason,) = by_text(spoil(TRUTH, "city", [7])).findings["reason"]
    others = (TRUTH["zip"] == TRUTH[7, "zip"]).sum() - 1
    assert reason.endswith(f"{others} other rows with zip {TRUTH[7, 'zip']} say {TRUTH[7, 'city']}")


@pytest.mark.parametrize("rules", [[], ["zip -> city,state"]])
def test_a_wrong_key_does_not_spoil_what_it_determines(by_text, rules):
    elsewhere = TRUTH.filter(pl.col("state") != TRUTH[9, "state"])[0, "zip"]
    result = by_text(spoil(TRUTH, "zip", [9], [elsewhere]), rules=rules)
    assert result.cleaned.drop("zip").equals(TRUTH.drop("zip"))
    assert 9 in result.findings["row"]


def test_two_columns_can_determine_a_third(by_text):
    rng = np.random.default_rng(0)
    zone, size = rng.integers(6, size=(2, 1_200))
    rate = rng.choice(["slow", "usual", "quick", "air", "sea"], (6, 6))[zone, size]
    truth = pl.DataFrame({"zone": [f"zone {n}" for n in zone], "size": [f"box {n}" for n in size], "rate": rate})
    assert by_text(spoil(truth, "rate", [5, 50, 500]), repair="likely").cleaned.equals(truth)


def test_sums_and_differences_mend_slips_and_fill_gaps(by_text):
    gross, tax = np.random.default_rng(0).integers([1_000, 50], [9_000, 900], (400, 2)).T
    truth = pl.DataFrame({"gross": gross, "tax": tax, "net": gross - tax})
    dirty = spoil(spoil(truth, "net", [3, 4], [truth[3, "net"] * 100, None]), "tax", [5], [-truth[5, "tax"]])
    assert by_text(dirty).cleaned.equals(dirty)
    assert by_text(dirty, repair="likely").cleaned.equals(truth)
    assert by_text(dirty, rules="net = gross - tax").cleaned.equals(truth)


def test_refunds_and_discounts_survive(by_text):
    rng = np.random.default_rng(0)
    quantity, price = rng.integers(1, 9, 1_000), rng.uniform(5, 90, 1_000).round(2)
    quantity[:12] *= -1
    total = quantity * price
    total[20:35] *= 0.9
    total[40:50] *= -1
    frame = pl.DataFrame({"quantity": quantity, "price": price, "total": total.round(2)})
    assert by_text(frame).cleaned.equals(frame)


@pytest.mark.parametrize("rows_at_new_price", [1, 2, 20])
def test_a_price_that_changes_midway_survives(by_text, rows_at_new_price):
    frame = TRUTH.select("product", "price", "department")
    rows = (frame["product"] == frame[0, "product"]).arg_true()[-rows_at_new_price:].to_list()
    frame = spoil(frame, "price", rows, ["$123.45"] * len(rows))
    assert by_text(frame).cleaned.equals(frame)


def test_exceptions_that_share_another_value_survive(by_text):
    measures = [f"measure {n}" for n in range(30)]
    rows = [
        (f"clinic {n}", measure, f"{'ak' if n == 0 else 'al'}_{measure}") for n in range(40) for measure in measures
    ]
    frame = pl.DataFrame(rows, ["clinic", "measure", "average"], orient="row")
    assert by_text(frame).findings.is_empty()


def test_blanks_that_mean_does_not_apply_are_not_filled(by_text):
    frame = TRUTH.with_columns(pl.when(pl.col("shipping") != "Overnight").then("city"))
    assert by_text(frame).cleaned.equals(frame)


def test_a_stated_dependency_settles_a_close_vote_under_likely(by_text):
    frame = pl.DataFrame(
        {"flight": [f"F{n}" for n in range(12) for _ in range(5)], "gate": ["A", "A", "A", "B", "C"] * 12}
    )
    assert by_text(frame, rules=["flight -> gate"], repair="likely").cleaned["gate"].to_list() == ["A"] * 60


@pytest.mark.parametrize("rule", ["1 <= days <= 30", "days between 1 and 30", "Days in 1..30", "days < 31"])
def test_a_range_reports_what_lies_outside(by_text, rule):
    dirty = spoil(TRUTH, "days", [4], ["31"])
    result = by_text(dirty, rules=[rule])
    assert result.findings.filter(pl.col("cause") == "rule")["row"].to_list() == [4]
    assert result.cleaned.equals(dirty)


def test_a_set_mends_near_misses_and_shields_its_own_values(by_text):
    dirty = spoil(TRUTH.select("shipping"), "shipping", [1, 2, 3], ["Expres", "Pigeon", "Standart"])
    result = by_text(dirty, rules=["shipping in Standard, Standart, Express, Overnight"])
    assert result.cleaned["shipping"][1:4].to_list() == ["Express", "Pigeon", "Standart"]
    assert sorted(result.findings["row"]) == [1, 2]


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ("zipp -> city", "Did you mean 'zip'"),
        ("zip city", "Write it like"),
        ("city > 3", "read as category"),
        ("days > soon", "not a value"),
        ("total = quantity ** price", "joined by"),
        ("total = total * 2", "one column before"),
        ("total = quantity * prise", "Did you mean 'price'"),
        ("total = quantity * city", "is an equation, but 'city'"),
    ],
)
def test_a_bad_rule_says_what_is_wrong(by_text, rule, says):
    with pytest.raises(UnsmudgeError, match=says):
        by_text(TRUTH, rules=[rule])


def test_a_broken_sum_is_reported_though_any_member_could_be_wrong(by_text):
    net, tax = np.random.default_rng(0).integers([1_000, 100], [9_000, 900], (500, 2)).T
    result = by_text({"net": net, "tax": tax, "gross": net + tax + 300 * (np.arange(500) == 100)})
    assert {*result.findings["row"]} == {100} and not result.findings["applied"].any()
