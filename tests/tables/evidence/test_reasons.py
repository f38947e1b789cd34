"""What a finding says must make sense to the table's owner."""

import numpy as np
import polars as pl
import pytest

import unsmudge

RNG = np.random.default_rng(0)
INCHES = [str(height) for height in RNG.normal(68, 4, 300).round().astype(int)]


@pytest.mark.parametrize(
    ("written", "inches"), [("6'", "72"), ("5'6", "66"), ("165cm", "65"), ("5 feet and 8 inches", "68")]
)
def test_a_height_in_another_unit_is_converted_but_left(mend, written, inches):
    cleaned, (finding,) = mend(INCHES, written)
    assert cleaned == [written]
    assert (finding["suggestion"], finding["cause"]) == (inches, "unit")


def test_a_quote_in_front_of_a_number_is_no_unit(mend):
    assert mend(INCHES, "'66", "'67'")[0] == ["66", "67"]


def test_feet_and_inches_do_not_teach_a_column_to_group_with_apostrophes(mend):
    assert "'" not in mend(INCHES, "5'10", "5'11", "7,283,465")[0][-1]


def test_a_year_is_not_taken_for_another_unit():
    years = [*RNG.integers(1966, 1999, 600), 1071]
    found = unsmudge.clean(pl.DataFrame({"year": years, "plays": RNG.integers(0, 90, 601)})).findings
    assert found.filter(row=600, column="year")["cause"].to_list() == ["unlikely"]


def test_a_vast_amount_that_its_row_adds_up_to_is_no_finding():
    quantity, cost = RNG.integers(1, 9, 500), np.append(RNG.uniform(20, 140, 499).round(2), 412_000)
    table = pl.DataFrame({"quantity": quantity, "cost": cost, "total": (quantity * cost).round(2)})
    assert "decimal point" not in unsmudge.clean(table).findings.filter(row=499)["cause"]


def test_the_letters_of_an_odd_code_are_not_respelt():
    codes = [f"{5800 + at % 15}-01-{400 + at % 15}-7061" for at in range(600)]
    table = pl.DataFrame({"stock": [*codes, "5411-00-SHE-LTER"], "count": RNG.integers(1, 50, 601)})
    assert unsmudge.clean(table).findings.select("row", "suggestion").rows() == [(600, None)]


def test_a_lone_misspelling_of_a_word_that_free_text_keeps_using_is_found(by_text):
    syllables = ["ka", "lo", "mir", "zen", "tu", "bra", "vos", "qui", "nex", "dal"]
    names = ["".join(RNG.choice(syllables, 4)).title() + " Technology Ltd" for _ in range(400)]
    result = by_text({"firm": [*names, "Lumen Technolgy Ltd"]})
    assert result.findings.select("row", "suggestion").rows() == [(400, "Lumen Technology Ltd")]
