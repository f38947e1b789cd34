import numpy as np
import polars as pl
import pytest

import unsmudge

RNG = np.random.default_rng(0)
WEIGHTS = [f"{value:.1f}" for value in RNG.normal(72, 9, 300)]
KILOGRAMS = [f"{value} kg" for value in WEIGHTS]
DOLLARS = [f"${value:,.2f}" for value in RNG.uniform(200, 9_000, 300)]
EUROS = [f"{value:,.2f} €".translate(str.maketrans(",.", ".,")) for value in RNG.uniform(200, 9_000, 300)]
SHARES = [f"{value:.2f}" for value in RNG.uniform(0.05, 0.95, 300)]
COUNTS = [str(value) for value in RNG.integers(200, 9_000, 300)]


@pytest.mark.parametrize(
    ("usual", "stray", "right"),
    [
        (WEIGHTS, "72,5", "72.5"),
        (WEIGHTS, " 72.5", "72.5"),
        (WEIGHTS, "7O.5", "70.5"),
        (KILOGRAMS, "72.5KG", "72.5 kg"),
        (KILOGRAMS, "72.5 kilograms", "72.5 kg"),
        (DOLLARS, "1,234.50 USD", "$1,234.50"),
        ([*DOLLARS, "-$40.00", "-$75.00"], "($250.00)", "-$250.00"),
        (EUROS, "€1234.50", "1.234,50 €"),
        (COUNTS, "1,250", "1250"),
    ],
)
def test_a_number_takes_its_columns_format(mend, usual, stray, right):
    assert mend(usual, stray)[0] == [right]


@pytest.mark.parametrize(
    ("usual", "stray", "suggestion"),
    [
        (WEIGHTS, "72.5 kg", "72.5"),
        (WEIGHTS, "72.5*", "72.5"),
        (KILOGRAMS, "72", "72.0 kg"),
        (DOLLARS, "1234.5", "$1,234.50"),
        (EUROS, "1234.50", "1.234,50 €"),
        (SHARES, "35%", "0.35"),
        (KILOGRAMS, "160 lb", "72.6 kg"),
        (DOLLARS, "€1,200.00", None),
        (COUNTS, "5k", "5000"),
        (WEIGHTS, "-999", None),
        (WEIGHTS, "heavy", None),
        (WEIGHTS, "inf", None),
    ],
)
def test_what_would_change_a_value_is_only_reported(mend, usual, stray, suggestion):
    cleaned, (finding,) = mend(usual, stray)
    assert (cleaned, None if finding["estimate"] else finding["suggestion"]) == ([stray], suggestion)


def test_a_number_that_can_be_read_two_ways_says_how_to_choose(mend):
    usual = [f"{value:.3f}" for value in np.random.default_rng(0).lognormal(4, 2, 400).clip(0.5, 3000)]
    cleaned, (finding,) = mend(usual, "1,250")
    assert cleaned == ["1,250"]
    assert "1250 or 1.25" in finding["reason"] and "--decimal" in finding["reason"]


def test_bounds_markers_and_codes_in_use_are_no_errors(mend):
    strays = ["<0.01", "90+", "over 65", *["refused"] * 12, *["?"] * 12, *["-1"] * 50]
    assert mend(WEIGHTS, *strays) == (strays, [None] * len(strays))


def test_a_marker_that_the_user_names_is_no_error(mend):
    assert mend([float(weight) for weight in WEIGHTS], -999.0, missing=["-999"]) == ([-999.0], [None])


def test_a_stray_marker_is_given_the_usual_spelling_but_may_mean_something_else(mend):
    cleaned, findings = mend([*WEIGHTS, *["n/a"] * 20], "N/A", "?")
    assert cleaned == ["n/a", "?"] and findings[1]["suggestion"] == "n/a"


def test_a_unit_goes_where_the_columns_name_has_it(mend):
    assert mend(WEIGHTS, "72.5 kg", "160 lb", name="Weight (kg)")[0] == ["72.5", "160 lb"]


def test_slips_get_their_exact_value_but_are_not_applied():
    rng = np.random.default_rng(1)
    height = rng.normal(172, 9, 1_500)
    true = np.round(height - 100 + rng.normal(0, 3, 1_500), 1)
    written = true.copy()
    written[:12] *= [100, 10, 1000, -1, 0.01, 100, 10, -1, 100, 10, 0.01, 1000]
    frame = pl.DataFrame({"height": height.round(), "weight": written.round(4)})
    result = unsmudge.clean(frame)
    found = result.findings.filter((pl.col("row") < 12) & (pl.col("column") == "weight")).sort("row")
    assert found["suggestion"].cast(float).to_list() == true[:12].tolist()
    assert "100 times too large; rows like this lie between" in found["reason"][0]
    assert result.cleaned.equals(frame)


@pytest.mark.parametrize(
    ("name", "usual", "stray", "suggestion"),
    [
        ("size", "{}0ML", "1LTR", "1000ML"),
        ("height", "{}", "5' 4\"", "64"),
        ("height", "1{}", "5 ft 4 in", "163"),
        ("duration_minutes", "{}", "1h 15min", "75"),
    ],
)
def test_a_suggestion_comes_from_the_cells_own_text(mend, name, usual, stray, suggestion):
    (kept,), (finding,) = mend([usual.format(55 + row % 37) for row in range(200)], stray, name=name)
    assert kept == stray and (finding["suggestion"], finding["estimate"]) == (suggestion, False)


def test_a_number_does_not_keep_its_value_when_a_unit_that_is_not_known_is_dropped(mend):
    (kept,), (finding,) = mend([f"{55 + row % 37}0ML" for row in range(200)], "2PINT")
    assert kept == "2PINT" and finding["suggestion"] != "2ML"
