from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.columns.base import Hints
from unsmudge.columns.infer import infer_columns
from unsmudge.columns.labels import Labels
from unsmudge.columns.number_format import NumberFormat

RNG = np.random.default_rng(0)
DAYS = [date(2023, 1, 1) + timedelta(3 * n) for n in range(300)]


def infer(values, name="value", **options):
    return infer_columns(pl.DataFrame({name: [str(value) for value in values]}), [name], ["text"], **options)[0]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("real", RNG.normal(size=300).round(3)),
        ("real", [*RNG.normal(size=300).round(3), "oops"]),
        ("count", RNG.poisson(80, 300)),
        ("ordinal", RNG.integers(1, 6, 300)),
        ("category", RNG.choice(["red", "green", "blue"], 300)),
        ("boolean", RNG.choice(["Y", "N"], 300)),
        ("money", [f"${value:,.2f}" for value in RNG.uniform(5, 5000, 300)]),
        ("percentage", [f"{value}%" for value in RNG.integers(100, size=300)]),
        ("measure", [f"{value} ml" for value in RNG.integers(900, size=300)]),
        ("date", [f"{day:%b %d, %Y}" for day in DAYS]),
        ("time", [f"{n % 24}:{n % 60:02}" for n in range(300)]),
        ("datetime", [f"{day} 10:{n % 60:02}:07.25" for n, day in enumerate(DAYS)]),
        ("code", [f"{value:05}" for value in RNG.choice(RNG.integers(20_000, size=30), 300)]),
        ("identifier", range(300)),
        ("identifier", RNG.integers(10**18, 2 * 10**18, 300)),
        ("identifier", [f"{a}-{b:02}-{c:02}" for a, b, c in RNG.integers([1000, 1, 1], [3000, 30, 60], (300, 3))]),
        ("text", [f"note number {n} of many" + "!" * (n % 17) for n in range(300)]),
        ("constant", ["same"] * 300),
        ("empty", ["NA"] * 300),
    ],
)
def test_kinds(kind, values):
    assert infer(values).kind == kind


def test_ids_that_are_all_valid_dates_stay_ids():
    assert infer([f"{day:%y-%m-%d}" for day in DAYS], name="sample_id").kind == "identifier"


def test_a_column_has_one_day_order():
    column = infer([*(f"{day:%d/%m/%Y}" for day in DAYS if day.day <= 12), "28/01/2023"])
    assert column.read(pl.Series(["04/07/2024"]))[0] == (date(2024, 7, 4) - date(1970, 1, 1)).days * 86_400


def test_dates_that_can_be_read_two_ways_stay_text_and_say_so():
    values = [f"{day:%d/%m/%Y}" for day in DAYS if day.day <= 12]
    column = infer(values, name="due")
    assert column.kind == "text"
    assert "'due'" in column.notes[0] and "--day-order" in column.notes[0]
    assert infer(values, hints=Hints(day_order="dmy")).kind == "date"


def test_other_columns_settle_a_doubtful_decimal_mark():
    frame = pl.DataFrame({"a": [f"{n % 9 + 1},{100 + n}" for n in range(60)], "b": [f"{n},5" for n in range(60)]})
    doubtful, _ = infer_columns(frame, frame.columns, ["text"] * 2)
    assert doubtful.read(pl.Series(["1,250"]))[0] == 1.25
    assert "--decimal" in infer(frame["a"]).notes[0]


def test_a_given_kind_wins_or_says_why_it_cannot():
    assert infer(RNG.poisson(80, 300), kinds={"value": "category"}).kind == "category"
    with pytest.raises(UnsmudgeError, match="cannot be read as real"):
        infer(["red", "blue"] * 20, kinds={"value": "real"})
    with pytest.raises(UnsmudgeError, match="The kinds are"):
        infer(["red", "blue"] * 20, kinds={"value": "colour"})


@pytest.mark.parametrize("seed", range(20))
def test_any_number_format_is_inferred_and_reads_back_what_it_writes(seed):
    rng = np.random.default_rng(seed)
    decimal, grouping = [(".", ""), (".", ","), (",", "."), (",", " "), (".", "'")][seed % 5]
    prefix, suffix = [("", ""), ("$", ""), ("", " €"), ("", " kg")][seed % 4]
    negative = rng.choice([NumberFormat.negative, "({prefix}{digits}{suffix})"])
    values = rng.normal(0, 10 ** rng.integers(3, 8), 200).round(2)
    text = NumberFormat(prefix, suffix, decimal, grouping, 2, 2, str(negative)).write(values)
    column = infer(text)
    assert column.read(text).tolist() == values.tolist()
    assert column.write(values).to_list() == text.to_list()


@pytest.mark.parametrize("repeats", [1, 500])
def test_the_same_cells_are_missing_in_a_short_and_a_long_column(repeats):
    text = pl.Series([*"abcdefghijklmnop", " N/A", "?", None] * repeats)
    assert Labels(name="x", kind="category").is_missing(text).to_list() == ([False] * 16 + [True] * 3) * repeats
