import re
import string
import unicodedata

import numpy as np
import polars as pl
import pytest

from unsmudge.tables.name_variants import variants_among


def groups(*texts):
    counted = pl.DataFrame({"text": texts, "count": range(len(texts), 0, -1)})
    return [{group["to"], *group["variants"]} for group in variants_among(counted)]


def fingerprint(text):
    """OpenRefine's, as its manual describes it."""
    plain = unicodedata.normalize("NFKD", text.strip().lower()).encode("ascii", "ignore").decode()
    return " ".join(sorted({*re.sub(f"[{re.escape(string.punctuation)}]", "", plain).split()}))


@pytest.mark.parametrize(
    "names",
    [
        ("USA", "us", "United States", "U.S."),
        ("AIRBUS", "AIRBUS INDUSTRIE"),
        ("MCDONNELL DOUGLAS", "MCDONNELL DOUGLAS AIRCRAFT CO", "MCDONNELL DOUGLAS CORPORATION"),
        ("New York", "NYC", "NewYork"),
        ("Tom Cruise", "Cruise, Tom"),
        ("Marks & Spencer", "Marks and Spencer plc"),
    ],
)
def test_variants_of_one_name_are_one_group(names):
    assert groups(*names, "Canada", "Boeing", "France") == [{*names}]


def test_names_that_only_look_alike_stay_apart():
    assert not groups(
        *("Virginia", "West Virginia", "York", "New York Mills", "A+", "A-", "A", "C#", "C", "1.5 mg", "15 mg"),
        *("2 to 1", "1 to 2", "<5 years", ">5 years", "Iceland", "Ireland", "General Motors Co", "General Foods Co"),
    )


def test_whatever_shares_a_fingerprint_is_grouped():
    rng, words = np.random.default_rng(0), ["Café", "cafe", "North", "O'Neil", "ONeil", "St.", "St", "co-op", "Coop"]
    texts = {
        rng.choice([" ", ", ", "  "]).join(rng.choice(words, rng.integers(1, 4))) + rng.choice(["", "!", " "])
        for _ in range(300)
    }
    group_of = {text: at for at, group in enumerate(groups(*sorted(texts))) for text in group}
    for text in texts:
        alike = [other for other in texts if fingerprint(other) == fingerprint(text)]
        assert len({group_of.get(other, other) for other in alike}) == 1


def test_sister_firms_and_titles_that_end_like_a_firm_stay_apart():
    assert groups("Motec GmbH", "Motec Pty Ltd", "Acme Ltd", "Acme Limited") == [{"Acme Ltd", "Acme Limited"}]
    assert not groups("Bad", "Bad Company", *(f"Song {number}" for number in range(60)))


def test_initials_count_only_among_few_names():
    others = [f"Quiet {number} Zone" for number in range(2_000)]
    assert groups("WAR", "Well All Right", *others[:20]) == [{"WAR", "Well All Right"}]
    assert not groups("WAR", "Well All Right", *others)


def test_a_word_goes_with_its_only_abbreviation():
    assert groups("Each", "EA", "Kit", "KT", "Box", "Bag", "Bar", "BA") == [{"Each", "EA"}, {"Kit", "KT"}]


@pytest.mark.parametrize(("worse", "better"), [("SOUL MAN", "Soul Man"), ("Malmo", "Malmö"), ("You'Re", "You're")])
def test_of_two_equally_common_spellings_the_fuller_is_offered(worse, better):
    assert variants_among(pl.DataFrame({"text": [worse, better], "count": [1, 1]}))[0]["to"] == better
