import numpy as np
import pytest

from unsmudge.runs.spreadsheet import day_orders, is_resaved

RESAVED = [
    ("007", "7"), ("1.50", "1.5"), ("1.50", "1,5"), ("72", "72.0"), ("1,234.50", "1234.5"), ("(5)", "-5"),
    ("+44", "44"), ("5%", "5.00%"), ("5%", "0.05"), ("$12.5", "$12.50 "), ("12E3", "1.20E+04"), ("1234.5", "1.234,50"),
    ("4111111111111111111", "4.11111E+18"), ("4111111111111111111", "4111111111111110000"),
    (".5", "0.5"), ("3/4", "4-Mar"), ("1.5", "01. Mai"),
    ("0.123456789012", "0.123456789"), ("0.000000001", "1E-09"), ("2025-01-05", "1/5/2025"), ("2025-01-05", "05.01.25"),
    ("2025-01-05", "45662"), ("01/05/2025", "1/5/2025"), ("01-05-2025", "2025-01-05"), ("5 January 2025", "05-Jan-25"),
    ("2025-01-05 10:30:15", "1/5/2025 10:30"), ("2025-01-05T22:30:15", "01/05/25 10:30 PM"), ("7:10 pm", "19:10:00"),
    ("07:10", "7:10"), ("1-2", "02-Jan"), ("SEPT2", "2-Sep"), ("2025-03", "Mar-25"),
    ("true", "TRUE"), ("False", "FALSCH"), (" two  words", " two  words "), ("Łódź", "?ód?"), ("Zürich", "ZÃ¼rich"),
    ("O’Brien", "Oâ€™Brien"), ("-x", "#NAME?"),
]  # fmt: skip
TYPED = [
    ("007", "008"), ("007", "8"), ("1.50", "1.51"), ("1.54", "1.5"), ("72.0", "7.2"), ("7.2", "72"), ("5", "-5"),
    ("1.5", "5.1"), ("1.234", "1.235"), ("4111111111111111111", "4111111111111111112"), ("2025-01-05", "2025-05-01"),
    ("01/05/2025", "05/01/2025"), ("1/12/2025", "12/1/2025"), ("2025-01-05", "1/6/2025"), ("2025-01-05", "1/5/2024"),
    ("7:10", "7:15"), ("7:10 am", "7:10 pm"), ("true", "FALSE"), ("mobile", "Mobile"), ("Zürich", "Zurich"),
    ("Zürich", "Zärich"), ("東京", "大阪"), ("two  words", "two words"), ("May", "March"), ("$5", "€5"), ("5", "5%"),
    ("5", "$5"), ("2025-03", "2025-03-14"), ("2025-01-05", "2025-01-05 10:30"), ("1200", "1.2"),
]  # fmt: skip


@pytest.mark.parametrize(("written", "read"), RESAVED)
def test_what_a_spreadsheet_does_is_no_edit(written, read):
    assert is_resaved(written, read)


@pytest.mark.parametrize(("written", "read"), TYPED)
def test_what_a_person_does_is_an_edit(written, read):
    assert not is_resaved(written, read)


def test_other_dates_show_that_a_swap_of_day_and_month_is_an_edit():
    swapped = ("2025-01-05", "5/1/2025")
    orders = day_orders([swapped, *((f"2025-03-{day}", f"3/{day}/2025") for day in (14, 15, 16))])
    assert is_resaved(*swapped) and not is_resaved(*swapped, orders)


def test_any_two_texts_can_be_compared():
    rng = np.random.default_rng(0)
    pieces = [*"0159.,-/:e%() ²٣é", "999", "e999", "jan", "pm", "2025"]
    for _ in range(3_000):
        one, other = ("".join(rng.choice(pieces, rng.integers(1, 6))) for _ in range(2))
        assert is_resaved(one, one) and is_resaved(one, other) in (True, False)
