import numpy as np
import pytest

CITIES = ["Birmingham", "San Francisco", "Montgomery", "São Paulo", "Winston-Salem", "St. Louis"] * 60


@pytest.mark.parametrize(
    ("stray", "right", "cause"),
    [
        ("Birminxham", "Birmingham", "typo"),
        ("Birmnigham", "Birmingham", "typo"),
        ("Montgomry", "Montgomery", "typo"),
        ("BIRMINGHAM", "Birmingham", "case"),
        (" San  Francisco ", "San Francisco", "spacing"),
        ("San\u00a0Francisco", "San Francisco", "spacing"),
        ("SÃ£o Paulo", "São Paulo", "spelling"),
        ("Winston Salem", "Winston-Salem", "spelling"),
        ("St Louis", "St. Louis", "spelling"),
        ("Montgomery,", "Montgomery", "spelling"),
    ],
)
def test_a_misspelt_name_is_mended(mend, stray, right, cause):
    cleaned, (finding,) = mend(CITIES, stray)
    assert (cleaned, finding["cause"]) == ([right], cause)
    assert f'"{right}", which 60 cells have' in finding["reason"]


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        (CITIES, ["South San Francisco"]),
        (["al"] * 300 + ["ga"] * 50, ["ak"]),
        (["Plant 12", "Plant 14"] * 150, ["Plant 13"]),
        (["Type A", "Type B"] * 150, ["Type C"]),
        (["A", "B", "C"] * 100, ["A+", "B-", "C#"]),
        (["typical", "absent"] * 150, ["atypical"]),
        (["male"] * 300, ["female"]),
        (["AA"] * 300 + ["aa"] * 200, ["Aa"] * 30),
        (["HbSS"] * 12_000 + ["HbAA"] * 7_970, ["HbSC"] * 30),
        (["Austria"] * 900 + ["Germany"] * 900, ["Australia"] * 6),
        (["US", "DE", "FR", "MA", "NL"] * 60 + [None] * 20, ["NA"] * 2),
    ],
)
def test_a_rare_true_value_is_kept(mend, usual, rare):
    assert mend(usual, *rare)[0] == rare


@pytest.mark.parametrize(("stray", "usual"), [("Sao Paulo", "São Paulo"), ("Montgomery*", "Montgomery")])
def test_a_word_of_its_own_or_a_footnote_is_only_reported(mend, stray, usual):
    cleaned, (finding,) = mend(CITIES, stray)
    assert (cleaned, finding["suggestion"]) == ([stray], usual)


def test_a_missing_cell_is_never_matched_to_a_name(mend):
    strays = ["nan", "NaN", "None", "null", None, "N/A"]
    assert mend(["Nan", "Dan", "Jan", "Nona", "Nell"][1:] * 80, *strays)[0] == strays


def test_a_repeated_typo_is_mended_where_typos_are_common(mend):
    strays = ["Birminxham"] * 3 + ["Mxntgomery", "San Franxisco", "Winstxn-Salem", "Montgxmery", "Birxingham"]
    assert set(mend(CITIES, *strays)[0]) <= set(CITIES)


def test_typos_are_found_among_very_many_values(mend):
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abcdefghilmnoprstu"), 11)) for _ in range(3_000)]
    strays = [name[:4] + "z" + name[5:] for name in names[-150:]]
    assert mend(names * 8, *strays)[0] == names[-150:]


def test_another_word_for_yes_or_no_is_given_the_columns_own(mend):
    cleaned, findings = mend(["yes", "no"] * 100, "Y", "0", "No ")
    assert cleaned == ["Y", "0", "no"] and [finding["suggestion"] for finding in findings] == ["yes", "no", "no"]


def test_a_code_takes_its_columns_pattern(mend):
    phones = [f"({200 + n}) 555-{1000 + 7 * n}" for n in range(200)]
    cleaned, findings = mend(phones, "205.555.0199", "2055550198", "555-0197")
    assert cleaned == ["(205) 555-0199", "(205) 555-0198", "555-0197"]
    assert "pattern" in findings[2]["reason"]


def test_a_postcode_gets_its_zero_back(mend):
    zips = [f"{2100 + 431 * n:05}" for n in range(40)] * 6
    assert mend(zips, "2100", name="zip")[0] == ["02100"]


def test_a_value_run_into_the_column_before_is_moved_back(by_text):
    cities, states = ["Bend", "Gary", "San Diego"] * 50, ["OR", "IN", "CA"] * 50
    result = by_text({"city": [*cities, "San Diego CA", "Eureka CA"], "state": [*states, None, None]})
    assert result.cleaned[-2:].rows() == [("San Diego", "CA"), ("Eureka", "CA")]


def test_swapped_neighbours_are_swapped_back_only_if_they_cannot_stand_where_they_are(by_text):
    rng = np.random.default_rng(0)
    colours, sizes = (rng.choice(values, 200).tolist() for values in (["red", "green"], ["small", "large"]))
    words = by_text({"colour": [*colours, "small"], "size": [*sizes, "red"]})
    assert words.findings["suggestion"].to_list() == ["red", "small"] and not words.findings["applied"].any()
    table = {"colour": [*colours, "SMALL"], "size": [*map(str.upper, sizes), "red"]}
    assert by_text(table).cleaned.row(-1) == ("red", "SMALL")
    assert by_text(table, protect="size").cleaned.row(-1) == ("SMALL", "red"), "half a move loses a text"


def test_a_word_among_initials_is_reported_with_its_initial(mend):
    cleaned, (word, other) = mend(["f", "m"] * 60, "Female", "other")
    assert cleaned == ["Female", "other"] and word["suggestion"] == "f" and other is None


def test_a_mark_that_a_column_keeps_adding_is_a_note_and_a_lone_one_is_stray(mend):
    assert mend(["Higher", "Lower", "Same"] * 40, *["Higher*"] * 4)[1] == [None] * 4
    assert mend(["Higher", "Lower", "Same"] * 40, "Higher*")[1][0]["suggestion"] == "Higher"


def test_a_pattern_adds_no_mark_that_could_mean_something(mend):
    (finding,) = mend([f"DE#'t 97-{n:04},*" for n in range(80)], "DET# 97-0542")[1]
    assert finding is None or "*" not in (finding["suggestion"] or "")
