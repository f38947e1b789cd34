import pytest
from stdnum import ean, iban, luhn

CODES = {
    "iban": [f"DE{iban.calc_check_digits(f'DE00{n:018}')}{n:018}" for n in range(370_400_440, 370_400_500)],
    "barcode": [f"{n}{ean.calc_check_digit(str(n))}" for n in range(400_638_133_300, 400_638_133_360)],
    "card": [f"{n}{luhn.calc_check_digit(str(n))}" for n in range(411_111_111_111_100, 411_111_111_111_160)],
}


@pytest.mark.parametrize("name", CODES)
def test_a_wrong_check_digit_is_reported(mend, name):
    *usual, last = CODES[name]
    wrong = last[:-1] + str((int(last[-1]) + 1) % 10)
    cleaned, findings = mend(usual, last, wrong, name=name)
    assert cleaned == [last, wrong] and findings[0] is None and findings[1]["cause"] == "invalid"


def test_an_email_and_a_phone_number_that_cannot_exist_are_reported(mend):
    (email,) = mend([f"user{n}@example.org" for n in range(60)], "user7@example", name="email")[1]
    (phone,) = mend([f"(212) 736-{3000 + 7 * n}" for n in range(60)], "(112) 736-3001", name="phone")[1]
    assert "no email address" in email["reason"] and "no phone number" in phone["reason"]


@pytest.mark.parametrize(("garbled", "right"), [("MÃ¼nchen", "München"), ('The ""Old"" Inn', 'The "Old" Inn')])
def test_what_a_program_garbled_is_restored_even_if_it_occurs_once(mend, garbled, right):
    assert mend(["Berlin", "Hamburg", "Bremen"] * 20, garbled)[0] == [right]


def test_an_escape_is_only_reported_since_the_text_may_be_html(mend):
    cleaned, (finding,) = mend(["Berlin", "Hamburg", "Bremen"] * 20, "Tom &amp; Co")
    assert (cleaned, finding["suggestion"]) == (["Tom &amp; Co"], "Tom & Co")


def test_an_abbreviation_that_the_column_writes_out_is_reported(mend):
    cleaned, findings = mend(["Fort Worth", "North Main Street", "Dallas"] * 20, "Ft. Worth", "N. Main Street")
    assert cleaned == ["Ft. Worth", "N. Main Street"]
    assert [finding["suggestion"] for finding in findings] == ["Fort Worth", "North Main Street"]


def test_a_long_zip_code_is_valid(mend):
    assert mend([str(98_100 + n % 30) for n in range(300)], "98112-4729", name="zip")[1] == [None]


def test_a_zip_code_that_lost_its_zero_is_reported_with_it(mend):
    cleaned, (finding,) = mend([str(15_200 + n % 30) for n in range(300)], "2554", name="zip")
    assert (cleaned, finding["suggestion"]) == (["2554"], "02554")


def test_a_rare_zip_code_from_the_next_county_is_valid(mend):
    short = [str(1_000 + 137 * n) for n in range(12)]
    assert mend([str(15_200 + n % 30) for n in range(600)], *short, "15690", name="zip")[1][-1] is None
