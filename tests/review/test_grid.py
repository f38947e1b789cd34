import numpy as np
import polars as pl
import pytest

from unsmudge.files.tables import source
from unsmudge.files.tables.opening import open_table
from unsmudge.review.table_text import TableText


def lines(page):
    return [int(text.split()[-1]) for text in page.locator("#grid tbody th").all_inner_texts()]


def go(page, wanted):
    page.fill("#wanted", wanted)
    page.keys("Enter")


def test_the_grid_is_searched_filtered_and_paged(page, run, serve):
    table, findings = pl.read_csv(run.parent / "orders.csv"), pl.read_csv(run / "findings.csv", infer_schema=False)
    page.goto(serve(run, "data"))
    assert lines(page) == [*range(2, 26)] and page.locator("#grid tr[data-row='1'] .open").inner_text() == "NO"
    page.keys("PageDown")
    assert lines(page) == [*range(26, 50)]
    page.keys("/", *"yoRK", "Enter")
    assert lines(page) == ((table["city"].str.to_lowercase() == "york").arg_true()[:24] + 2).to_list()
    page.press("text=Show all")
    assert page.input_value("#search") == ""
    gift = findings.filter(value="NO").row(0, named=True)
    for name, choice, expected in (
        ("within", "3", findings.filter(column="gift")),
        ("cause", gift["cause"], findings.filter(cause=gift["cause"])),
        ("change", "tidy", findings.filter(change="tidy")),
        ("state", "rejected", findings.clear()),
    ):
        page.select_option(f"#{name}", choice)
        page.keys()
        assert lines(page) == expected["line"].cast(int).unique().sort()[:24].to_list()
        page.press("text=Show all")


def test_any_cell_is_reached_read_in_full_and_edited(page, run, serve, changes):
    table = pl.read_csv(run.parent / "orders.csv", infer_schema=False)
    page.goto(serve(run, "data"))
    go(page, "6")
    page.keys(*["ArrowRight"] * 6)
    assert (page.inner_text("#chosen .name"), page.inner_text("#chosen h2")[:2008]) == (table.columns[6], table[4, 6])
    go(page, "402")
    assert "no data in line 402" in page.said()
    page.select_option("#by", "0")
    go(page, "A1300")
    assert 302 in lines(page) and "not flagged" in page.inner_text("#chosen")
    page.edit("e", "B7")
    page.dblclick("#grid tr[data-row='301'] td >> nth=2")
    page.fill("#editor[open] textarea", "")
    page.keys("Enter")
    page.keys("/", *"b7", "Enter", "Escape", "w")
    assert lines(page) == [302] and changes() == {(300, "id"): "B7", (301, "city"): None}


def test_a_typed_number_gets_the_columns_format_and_anything_else_is_asked_about(page, run, serve, changes):
    page.goto(serve(run, "data") + "&row=0&position=4")
    page.edit("e", "148.5")
    assert "148,5" in page.said()
    page.keys("j")
    page.edit("e", "a\0b")
    assert "Line 3, column 'price'" in page.inner_text("#objection") and page.input_value("textarea") == "a\0b"
    page.fill("textarea", "abc")
    page.keys("Enter")
    assert "price holds numbers like" in page.inner_text("#objection")
    page.press("text=Save anyway")
    page.keys("w")
    assert changes() == {(0, "price"): "148,5", (1, "price"): "abc"}


def test_a_wide_table_is_paged_sideways_and_a_protected_cell_stays(page, serve, by_text, tmp_path):
    pl.DataFrame({f"c{at}": [f"x{at}", f"y{at}"] * 15 for at in range(45)}).write_csv(tmp_path / "wide.csv")
    by_text(tmp_path / "wide.csv", protect="c44", output=tmp_path / "wide")
    page.goto(serve(tmp_path / "wide", "data") + "&row=0")
    page.press("#row-cells button >> nth=-1")
    assert page.inner_text("#grid [aria-current]") == "x44" and page.is_disabled("[data-key=e]")


@pytest.mark.parametrize("seed", range(3))
def test_the_stored_text_agrees_with_the_table_however_it_is_chunked(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(source, "CELLS_A_CHUNK", int(rng.integers(6, 40)))
    words = ["Ärger", "ärger", "a.c", "abc", "(", "two\nlines", None, "ABC"]
    rows = [[f"k{row}", *(words[at] for at in rng.integers(len(words), size=2))] for row in range(150)]
    pl.DataFrame(rows, dict.fromkeys("abc", pl.String), orient="row").write_csv(tmp_path / "t.csv")
    text, chosen = TableText(open_table(tmp_path / "t.csv"), tmp_path), np.sort(rng.choice(150, 30, replace=False))
    assert [row.texts for row in text.rows(chosen)] == [rows[row] for row in chosen]
    assert text.cells(chosen, 2)["value"].to_list() == [rows[row][2] for row in chosen]
    for wanted in ("ÄR", "a.c", "(", "k14", "o\nl"):
        assert text.containing(wanted, None).tolist() == [
            any(wanted.lower() in (one or "").lower() for one in row) for row in rows
        ]
    assert text.equal_to(["abc"], 1).tolist() == [at for at, row in enumerate(rows) if row[1] == "abc"]
    starts = np.cumsum([2, *(1 + row.count("two\nlines") for row in rows)])
    assert [text.row_at(line) for line in starts[:-1]] == [*range(150)] and text.row_at(1) is None
