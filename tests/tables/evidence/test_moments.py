from datetime import datetime, timedelta

import pytest

MOMENTS = [datetime(2023, 1, 1) + timedelta(days=2 * n, minutes=37 * n) for n in range(300)]


def written(pattern):
    return [moment.strftime(pattern) for moment in MOMENTS]


@pytest.mark.parametrize(
    ("pattern", "stray", "right"),
    [
        ("%Y-%m-%d", "28/01/2023", "2023-01-28"),
        ("%Y-%m-%d", "Jan 5th, 2023", "2023-01-05"),
        ("%Y-%m-%d", "5 March 2023", "2023-03-05"),
        ("%Y-%m-%d", "2023-1-5", "2023-01-05"),
        ("%Y-%m-%d", "20230105", "2023-01-05"),
        ("%Y-%m-%d", "2023-01-05 00:00:00", "2023-01-05"),
        ("%d/%m/%Y", "2023-01-05", "05/01/2023"),
        ("%d/%m/%Y", "4/7/24", "04/07/2024"),
        ("%m/%d/%Y", "4/7/24", "04/07/2024"),
        ("%d-%b-%y", "2023-01-05", "05-Jan-23"),
        ("%I:%M %p", "19:05", "07:05 PM"),
        ("%I:%M %p", "7:05 a.m.", "07:05 AM"),
        ("%H:%M", "7:05 pm", "19:05"),
        ("%Y-%m-%dT%H:%M:%SZ", "2023/01/05 10:30:00 UTC", "2023-01-05T10:30:00Z"),
    ],
)
def test_a_moment_takes_its_columns_format(mend, pattern, stray, right):
    assert mend(written(pattern), stray)[0] == [right]


@pytest.mark.parametrize(
    ("pattern", "stray", "says"),
    [
        ("%Y-%m-%d", "04/07/2024", "--day-order"),
        ("%Y-%m-%d", "2023-02-30", "no such date"),
        ("%Y-%m-%d", "1900-01-01", "stand-in"),
        ("%Y-%m-%d", "2023-01-05 10:30", "2023-01-05"),
        ("%H:%M", "10:30:45", "10:30"),
        ("%I:%M %p", "7:05", "morning or evening"),
        ("%Y-%m-%d %H:%M", "2023-01-05 10:30+02:00", "time zone"),
    ],
)
def test_a_rewrite_that_guesses_or_loses_something_is_only_reported(mend, pattern, stray, says):
    cleaned, (finding,) = mend(written(pattern), stray)
    assert cleaned == [stray]
    assert says in finding["reason"]


def test_the_day_order_can_be_given(mend):
    assert mend(written("%Y-%m-%d"), "04/07/2024", day_order="mdy")[0] == ["2024-04-07"]


def test_strays_of_one_form_share_one_day_order(mend):
    assert mend(written("%Y-%m-%d"), "28/01/2023", "04/07/2024")[0] == ["2023-01-28", "2024-07-04"]


def test_offsets_that_follow_the_seasons_are_left_alone(mend):
    usual = [f"{moment:%Y-%m-%dT%H:%M:%S}+0{1 + (3 < moment.month < 11)}:00" for moment in MOMENTS]
    assert mend(usual, "2023-05-01T10:00:00-05:00") == (["2023-05-01T10:00:00-05:00"], [None])


def test_a_date_far_from_all_others_is_a_finding(mend):
    cleaned, (finding,) = mend(written("%Y-%m-%d"), "6200-05-21")
    assert cleaned == ["6200-05-21"]
    assert "far from all other dates" in finding["reason"]
