"""What each mode of repair may change, whatever the evidence says."""

import numpy as np
import polars as pl
import pytest

import unsmudge
from unsmudge.lab.human_errors import plant
from unsmudge.lab.table_demo import orders
from unsmudge.lab.table_metrics import differ

RNG = np.random.default_rng(0)
TOWNS = ["Birmingham", "Montgomery", "New York", "Sheffield"] * 60
WHOLE = RNG.integers(10, 900, 300).tolist()


def with_unit(unit):
    return [f"{number}{unit}" for number in WHOLE]


def changes(before, after):
    return {
        (row, name): (old, new)
        for name in before.columns
        for row, (old, new) in enumerate(zip(before[name], after[name], strict=True))
        if old != new
    }


@pytest.mark.parametrize(
    ("usual", "stray", "change", "applied"),
    [
        (TOWNS, "NEW YORK ", "tidy", True),
        (TOWNS, "New-York", "tidy", True),
        (TOWNS, "Birminxham", "respell", True),
        (["Ireland", "Norway", "Portugal"] * 90, "Iceland", "replace", False),
        (with_unit(" mg"), "450 MG", "tidy", True),
        (with_unit(" mg"), "0.3 g", "number", False),
        (with_unit(" patients"), "33 patiemts", "respell", True),
        (with_unit(""), "-999", "blank", False),
    ],
)
def test_each_finding_names_its_change_and_why_it_is_held_back(mend, usual, stray, change, applied):
    (finding,) = mend(usual, stray)[1]
    assert (finding["change"], finding["applied"], finding["held_back"] is None) == (change, applied, applied)


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        (with_unit(" mL"), ["450 µL", "12 dL", "300 ML", "200"]),
        (with_unit(" Mbps"), ["300 MBps", "100 kbps"]),
        (with_unit(" mA"), ["120 MA", "15 A"]),
        (with_unit(""), ["12A", "45 CHF", "(30)", "3RD", "120*", "65?", '40"', "7 weeks", "12,", "90 oz"]),
        (["Co", "Ni", "Fe", "Zn"] * 70, ["CO", "Fe*"]),
        (["Polish", "polish", "Wax", "cloth", "brush"] * 50 + ["Turkey"] * 200, ["turkey"]),
        (["Kowalski", "Petrov", "Andersson", "Lindqvist"] * 70, ["Kowalska", "Petrova", "Andersen", "Lindquist"]),
        (["Propane", "Ethanol", "Chlorate", "Prednisone"] * 70, ["Propene", "Methanol", "Chlorite", "Prednisolone"]),
        (["Chlorinated", "Exclusive", "Symptomatic"] * 90, ["Unchlorinated", "Nonexclusive", "Asymptomatic"]),
        (["resign", "therapist", "well", "ab"] * 70, ["re-sign", "the rapist", "we'll", "a/b"]),
        (["Mcdonald", "Ihc Health", "Devries"] * 90, ["McDonald", "IHC Health", "DeVries"]),
        (["A", "B", "C"] * 90, ["A*", "B?", "C!"]),
        (["Total", "Male", "Female"] * 60 + ["  Under 5", "  Over 65"] * 10, ["  Total"]),
        (["peter.jones@example.com", "anna.meyer@example.com"] * 120, ["peter.jonxs@example.com"]),
        ([f"{200 + n}-555-{1000 + n}" for n in range(200)], ["0207946000", "1.5"]),
        (["yes", "no"] * 120, ["F", "1"]),
    ],
)
def test_sure_leaves_what_could_be_right_as_it_is_written(by_text, usual, rare):
    table = pl.DataFrame({"value": [*usual, *rare]})
    assert changes(table, by_text(table).cleaned) == {}


@pytest.mark.parametrize("flawed", ["Oak Hall ", "Oak  Hall", "Oak\nHall", "oAK Hall", "Oak Hall;", '"Oak Hall"'])
def test_tidying_goes_to_the_sound_form_even_if_it_is_the_rarer(by_text, flawed):
    cleaned = by_text({"site": [*TOWNS, *[flawed] * 9, "Oak Hall"]}).cleaned
    assert cleaned["site"][-1] == "Oak Hall"


def test_spellings_that_their_rows_set_apart_stay_apart(by_text):
    table = pl.DataFrame(
        {"maker": ["Apple", "Nokia"] * 150 + ["APPLE"] * 6, "sector": ["phones"] * 300 + ["music"] * 6}
    )
    assert by_text(table).cleaned.equals(table)


def test_a_column_that_is_padded_throughout_is_left_so(by_text):
    assert by_text({"town": [town.ljust(12) for town in TOWNS]}).findings.is_empty()


def test_padding_that_is_nearly_a_habit_goes_in_one_run(by_text):
    table = pl.DataFrame({"town": [*TOWNS, *["Sheffield "] * 40, *["Leeds ", "Hull "] * 20]})
    assert by_text(table).cleaned["town"].equals(table["town"].str.strip_chars())


def test_a_column_can_be_named_without_its_unit(by_text):
    assert by_text({"town (UK)": [*TOWNS, "SHEFFIELD"]}, protect="town").summary["applied"] == 0


def test_tidy_applies_no_respelling_and_no_rule(by_text):
    result = by_text({"town": [*TOWNS, "BIRMINGHAM", "Birminxham"]}, repair="tidy")
    assert result.cleaned["town"][-2:].to_list() == ["Birmingham", "Birminxham"]
    assert "only to tidy" in result.findings.filter(applied=False)["held_back"].item()


def test_likely_writes_no_guess_over_a_text_that_it_could_not_read():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 70, 400)
    table = pl.DataFrame({"zip": 98_100 + rng.integers(30, size=400), "age": age, "years": age - 18}).cast(pl.String)
    table[5, "zip"], table[6, "age"], table[7, "age"] = "98112-4729", "sixty-nine", "400"
    result = unsmudge.clean(table.with_columns(years=pl.Series(age - 18 + rng.integers(4, size=400))), repair="likely")
    assert (result.cleaned[5, "zip"], result.cleaned[6, "age"]) == ("98112-4729", "sixty-nine")
    assert result.findings.filter(row=6, column="age")["estimate", "applied"].row(0) == (True, False)
    assert int(result.cleaned[7, "age"]) < 80


def test_an_offered_rule_makes_as_many_repairs_as_it_says(by_text):
    dirty = plant(orders(1_500, seed=2), 0.01, ["other-row", "blank"], seed=1, keep=["order_id", "zip", "product"])[0]
    dirty = dirty.rename({"zip": "post, code", "price": "unit-price ($)"})
    first = by_text(dirty)
    offers = {offer["rule"]: offer["repairs"] for offer in first.summary["offered_rules"]}
    for rule in ('"post, code" -> city', 'total = quantity * "unit-price ($)"'):
        assert by_text(dirty, rules=rule).summary["applied"] - first.summary["applied"] == offers[rule] > 5


def test_under_a_rule_a_close_vote_changes_nothing(by_text):
    gates = [["A"] * 5 + ["B"] * 4, ["A"] * 8 + ["C"]]
    table = pl.DataFrame({"flight": [f"F{n}" for n in range(10) for _ in range(9)], "gate": sum(gates * 5, [])})  # noqa: RUF017
    result = by_text(table, rules="flight -> gate")
    assert set(result.cleaned["gate"]) == {"A", "B"}
    assert "not clear" in result.findings.filter(value="B")["held_back"][0]


def test_under_an_equation_only_a_clear_culprit_is_changed(by_text):
    rng = np.random.default_rng(0)
    net, tax = rng.integers([1_000, 100], [9_000, 900], (400, 2)).T
    table = pl.DataFrame({"net": net, "tax": tax, "gross": net + tax})
    table[3, "gross"], table[4, "gross"] = table[3, "gross"] * 100, table[4, "gross"] + 47
    result = by_text(table, rules="gross = net + tax")
    assert changes(table, result.cleaned) == {(3, "gross"): (table[3, "gross"], net[3] + tax[3])}
    assert 4 in result.findings["row"]


def test_an_equation_may_have_constants_and_brackets(by_text):
    rng = np.random.default_rng(0)
    count, price, off = rng.integers(1, 9, 300), rng.uniform(5, 90, 300).round(2), rng.choice([0, 10, 25], 300)
    truth = pl.DataFrame(
        {"n": count, "list price": price, "off": off, "sum": (count * price * (1 - off / 100)).round(2)}
    )
    dirty = truth.clone()
    dirty[7, "sum"], dirty[8, "n"] = truth[7, "sum"] * 100, None
    assert by_text(dirty, rules="sum = n * list price * (1 - off / 100)").cleaned.equals(truth)


@pytest.mark.parametrize("seed", range(4))
def test_sure_changes_no_value_fills_no_blank_and_has_nothing_more_to_change(by_text, seed):
    dirty = plant(orders(600, seed), 0.04, seed=seed)[0]
    cleaned = by_text(dirty).cleaned
    made = changes(dirty, cleaned)
    assert len(made) > 30
    for (_, name), (old, new) in made.items():
        assert old and old.strip() not in ("N/A", "?", "-") and new
        if name in ("quantity", "price", "total", "weight", "days"):
            marks = ["".join(filter(lambda mark: mark in "$kg-", text)) for text in (old, new)]
            assert marks[0] == marks[1]
            assert float(new.strip("$kg ").replace(",", "")) in {
                float(old.strip("'$kg ").replace(",", mark)) for mark in ("", "." * ("." not in old))
            }
    assert by_text(cleaned).cleaned.equals(cleaned)


@pytest.mark.parametrize("repair", ["sure", "likely"])
def test_the_order_of_the_columns_decides_nothing(orders, repair):
    dirty = orders[0][:700]
    shuffled = dirty.select(np.random.default_rng(0).permutation(dirty.columns).tolist())
    one, other = (unsmudge.clean(table, repair=repair).cleaned for table in (dirty, shuffled))
    assert differ(dirty, one).any() and one.equals(other.select(dirty.columns))


def test_small_words_and_barely_listed_ones_are_respelt_only_in_a_carelessly_typed_table(by_text):
    usual = ["Swimming pool", "Children and adults", "Survey 1988-1994", "Phase II", "Building A", "Unit 12"] * 50
    slips = {"Simming pool": usual[0], "Children anwd adults": usual[1], "Survey 19q88-1994": usual[2]}
    true = ["Phase III", "Building B", "Unit 12A"]
    towns = ["Birmingham", "Manchester", "Liverpool", "Sheffield"] * 76 + ["Liverpool"] * 2
    careful = {"topic": [*usual, *slips, *true], "town": towns}
    assert by_text(careful).cleaned["topic"].to_list() == careful["topic"]
    typed = [town[: 2 + row // 4] + "x" + town[3 + row // 4 :] if row < 20 else town for row, town in enumerate(towns)]
    assert by_text(careful | {"town": typed}).cleaned["topic"][300:].to_list() == [*slips.values(), *true]


def test_likely_does_not_blank_an_unread_text_that_also_repeats(by_text):
    lengths = [f"{1_000 + 37 * row}.5" for row in range(200)]
    table = {"length": [*lengths, *["see the note"] * 3], "site": [f"S{row}" for row in range(203)]}
    assert by_text(table, repair="likely").cleaned["length"].to_list() == table["length"]
