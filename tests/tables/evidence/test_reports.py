import numpy as np
import polars as pl
from sklearn.metrics import f1_score


def catalogue(sources):
    """Twelve sources describe 60 books. Some are careless, and careless ones copy each other."""
    rng = np.random.default_rng(0)
    book, source = np.divmod(np.arange(720), 12)
    wrong = rng.random((720, 3)) < np.linspace(0.02, 0.7, 12)[source, None]
    facts = rng.integers(100, 900, (60, 3))[book] + wrong * rng.integers(1, 4, (720, 3))
    table = pl.DataFrame(facts, ["pages", "grams", "price"], orient="row")
    return table.with_columns(book=pl.Series([f"B{n:03}" for n in book]), by=np.array(sources)[source]), wrong


def test_reports_that_others_outvote_are_found_and_left_alone(by_text):
    table, wrong = catalogue([f"shop {letter}" for letter in "abcdefghijkl"])
    result = by_text(table)
    assert f1_score(wrong.ravel(), result.cell_probability[:, :3].ravel() >= 0.5) > 0.85
    assert result.cleaned.equals(table) and result.findings["reason"].str.contains("of the 12 reports on book").any()


def test_values_that_differ_by_year_are_no_reports(by_text):
    assert "disputed" not in by_text(catalogue(range(2001, 2013))[0]).findings["cause"]


def test_a_report_that_none_outvotes_is_never_replaced(by_text):
    result = by_text(catalogue([f"shop {letter}" for letter in "abcdefghijkl"])[0], repair="likely")
    unsettled = result.findings.filter(pl.col("reason").str.contains("no value has a majority"))
    assert len(unsettled) > 5 and not unsettled["applied"].any()
