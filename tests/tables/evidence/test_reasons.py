"""What a finding says must make sense to the table's owner."""

import numpy as np
import polars as pl
import pytest

import unsmudge
from unsmudge.tables.claims import about
from unsmudge.tables.evidence.values.wording import MISSPELT, Wording
from unsmudge.tables.judge.accounts import best_accounts
from unsmudge.tables.judge.learned import LearnedJudge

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


@pytest.mark.parametrize(
    ("odd", "plain"),
    [("Lumen Technolgy Ltd", True), ("Lumen Stret Ltd", True), ("Yarris Street Ltd", False), ("Technolgy", False)],
)
def test_a_lone_misspelling_of_a_word_that_free_text_keeps_using_is_plain(odd, plain):
    texts = pl.Series([*(f"Harris Street Technology {number}" for number in range(50)), odd])
    once = np.ones(len(texts), int)
    assert Wording.fit(texts, once).measure(texts, once)[MISSPELT].tolist() == [0] * 50 + [plain]


def test_what_is_plainly_misspelt_is_a_finding_whatever_the_judge_says(by_text, monkeypatch):
    look = LearnedJudge.look

    def passing_all(judge, suspects):
        seen = look(judge, suspects)
        return seen._replace(log_odds=np.full(seen.log_odds.shape, -9.0))

    monkeypatch.setattr(LearnedJudge, "look", passing_all)
    result = by_text({"firm": [*(f"Firm {number} Technology" for number in range(90)), "Lumen Technolgy"]})
    assert result.findings.select("row", "suggestion", "applied").rows() == [(90, "Lumen Technology", False)]


def test_a_value_that_is_only_new_is_not_offered_the_commonest_old_one():
    table = pl.DataFrame({"animal": RNG.choice(["CAT", "DOG", "HORSE"], 400), "age": RNG.integers(1, 15, 400)})
    found = unsmudge.clean(table).cleaner.clean(pl.DataFrame({"animal": ["FERRET"], "age": [4]})).findings
    assert found.select("cause", "suggestion").rows() == [("new value", None)]


def test_each_source_gives_a_cell_one_reason():
    claims = [
        about(np.array([0]), 0, "New York", 2.0, cause, why).with_columns(source=pl.lit(source))
        for source, cause, why in [
            ("text", "spelling", "a"),
            ("text", "typo", "b"),
            ("dependencies", "dependency", "c"),
        ]
    ]
    assert best_accounts(pl.concat(claims))["why"].to_list() == ["a, and c"]


@pytest.mark.parametrize("mark", ["*", "(D)", "Suppressed"])
def test_a_value_that_was_withheld_is_no_finding(mend, mark):
    assert mend(INCHES, mark) == ([mark], [None])


def test_a_suffix_that_several_codes_have_is_no_finding(mend):
    codes = [f"CT-{letter}{number % 4}_{number:03}" for letter in "CEW" for number in range(200)]
    assert mend(codes, "CT-W3_015-I", "CT-C3_009-I", "CT-E1_044-M")[1] == [None] * 3
    assert mend(codes, "CT-W3_015-I")[1][0]["cause"] == "pattern"


@pytest.mark.parametrize(("noise", "why"), [(0, "is given more finely"), (1e-3, "half of this column")])
def test_a_usual_number_is_called_too_fine_only_where_the_others_are_round(by_text, noise, why):
    heights = [f"{int(text) + RNG.normal(0, noise):.12g}" for text in INCHES]
    evidence = by_text({"height": heights}).cleaner.fitted.evidence
    (column,) = next(one for one in evidence if one.name == "values").columns
    assert column.estimates(["68.1102401234"])[0].why.startswith(why)
