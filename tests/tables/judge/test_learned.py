"""What the shipped judge makes of tables that it has never seen."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, f1_score

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.tables.judge.weights import SHIPPED

SUBJECTS = ["Repair of", "Inspection of", "Replacement of", "Cleaning of", "Complaint about", "Request for"]
THINGS = "kitchen window ceiling bathroom elevator basement entrance heating garden staircase balcony".split()  # noqa: SIM905


def flagged(result, name):
    return sorted(result.findings.filter(column=name)["row"])


def test_the_weights_are_small():
    assert SHIPPED.stat().st_size < 5_000_000


def test_a_fifth_of_a_constant_column_can_be_wrong(by_text):
    rng = np.random.default_rng(0)
    wrong = rng.random(400) < 0.2
    years = np.where(wrong, rng.choice([*range(300, 1_500), *range(2_600, 4_000)], 400), 2018)
    result = by_text({"year": years, "site": rng.choice(THINGS, 400), "visits": rng.poisson(30, 400)})
    assert average_precision_score(wrong, result.cell_probability[:, 0]) > 0.95
    assert wrong[flagged(result, "year")].all() and len(flagged(result, "year")) > 25
    assert {*result.findings.filter(column="year")["suggestion"]} == {"2018"}


def test_the_long_tail_of_a_column_of_areas_is_no_error():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"area": rng.lognormal(8, 2.5, 800).round(2), "use": rng.choice(THINGS, 800)})
    assert unsmudge.clean(table).findings.is_empty()


def test_a_typo_that_occurs_once_in_free_text_is_found_and_a_rare_word_is_not(by_text):
    rng = np.random.default_rng(0)
    notes = [f"{rng.choice(SUBJECTS)} {rng.choice(THINGS)} in unit {row}" for row in range(300)]
    typos = {10: ("kitchen", "kitchne"), 90: ("elevator", "elevtor"), 200: ("staircase", "stairczse")}
    for row, (_, typo) in typos.items():
        notes[row] = f"Repair of {typo} in unit {row}"
    notes[50], notes[60] = "Repair of chimney in unit 50", "Request for widow in unit 60"
    result = by_text({"note": notes, "floor": rng.integers(9, size=300)})
    assert result.findings.sort("row")["row", "suggestion"].rows() == [
        (row, f"Repair of {word} in unit {row}") for row, (word, _) in typos.items()
    ]


def test_the_wrong_cells_rank_first_when_a_quarter_of_a_dependent_column_is_wrong(by_text):
    rng = np.random.default_rng(0)
    store, wrong = rng.integers(40, size=900), rng.random(900) < 0.25
    manager = np.where(wrong, (store + rng.integers(1, 40, 900)) % 40, store)
    result = by_text(
        {
            "store": [f"S{n:03}" for n in store],
            "town": [f"Town {n}" for n in store],
            "manager": [f"M-{n}" for n in manager],
        }
    )
    assert average_precision_score(wrong, result.cell_probability[:, 2]) > 0.9


def test_a_rare_answer_is_no_error(by_text):
    rng = np.random.default_rng(0)
    answers = rng.choice(["White", "Black", "Asian", "Pacific Islander"], 1_000, p=[0.85, 0.11, 0.037, 0.003])
    assert by_text({"group": answers, "score": rng.integers(1, 6, 1_000)}).findings.is_empty()


@pytest.fixture(scope="module")
def mildly_wrong():
    """A fifth of the prices are a few times too high, which could be a second kind of goods."""
    rng = np.random.default_rng(0)
    price, wrong = rng.normal(50, 6, 500).round(), rng.random(500) < 0.2
    table = pl.DataFrame({"price": np.where(wrong, price + 60, price), "stock": rng.poisson(9, 500)})
    return table.with_columns(thing=rng.choice(THINGS, 500)), price, wrong


def test_twenty_corrected_rows_teach_the_judge_this_table(by_text, mildly_wrong, tmp_path):
    table, price, wrong = mildly_wrong
    rows = by_text(table).propose_labels(20)
    result = by_text(table, trusted={row: {"price": price[row]} if wrong[row] else "clean" for row in rows})
    assert len({*rows}) == 20 and f1_score(wrong, result.cell_probability[:, 0] >= 0.5) > 0.8
    assert result.cleaned["price"].to_list() == np.where(np.isin(range(500), rows), price, table["price"]).tolist()
    assert not {*rows} & {*result.propose_labels(20)}
    result.cleaner.save(tmp_path / "model")
    assert f1_score(wrong, unsmudge.load(tmp_path / "model").clean(table).cell_probability[:, 0] >= 0.5) > 0.8

    content = by_text(table, trusted=dict.fromkeys(rows, "clean"))
    assert len(content.findings) < 0.1 * wrong.sum()


def test_a_recurring_edit_is_suggested_for_like_cells_and_corrections_can_come_from_a_file(by_text, tmp_path):
    names = [f"{thing} {row}" + " (old)" * (row % 5 == 0) for row, thing in enumerate(THINGS * 20)]
    lines = [f"{row},,item,{names[row].removesuffix(' (old)')}" for row in (0, 5, 10)]
    (tmp_path / "checked.csv").write_text("\n".join(["row,label,column,value", *lines, "1,clean,,"]))
    result = by_text({"item": names}, trusted=tmp_path / "checked.csv")
    assert flagged(result, "item") == list(range(0, 220, 5))
    assert result.findings.filter(row=15)["suggestion", "applied"].row(0) == (names[15].removesuffix(" (old)"), False)
    assert result.findings.filter("applied")["row"].sort().to_list() == [0, 5, 10]


def test_a_correction_of_an_unknown_column_is_refused(by_text, mildly_wrong):
    with pytest.raises(UnsmudgeError, match="Did you mean 'price'"):
        by_text(mildly_wrong[0], trusted={3: {"prise": 4}})
