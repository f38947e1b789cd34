import csv
import io

import numpy as np
import pytest

from unsmudge import UnsmudgeError
from unsmudge.files.tables import source
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import ReadOptions


@pytest.fixture
def opened(tmp_path):
    def opened(text, encoding="utf-8", **options):
        (path := tmp_path / "in.csv").write_bytes(text.encode(encoding))
        return open_table(path, ReadOptions(**options))

    return opened


@pytest.fixture
def written(tmp_path, changes):
    def written(table, *cells):
        table.write(out := tmp_path / "out.csv", changes(*cells))
        return out.read_bytes().decode(table.details["encoding"])

    return written


def lines(rows, end="\n", separator=","):
    return "".join(separator.join(row) + end for row in rows)


def misfits(table):
    return {chunk.start + at: misfit for chunk in table.chunks() for at, misfit in chunk.misfits.items()}


SURROUNDINGS = {
    "a source after a blank line": ("", "\nRoyal Mail\n"),
    "a note with commas": ("", "Source: Parcels, Northern unit, 2024, 7\n"),
    "padded footnotes": ("", ",,,\n[1] Estimated,,,\n[2] Revised,,,\n"),
    "a count of rows": ("", "(60 rows)"),
    "an end of report": ("", "End of report\n"),
    "Ctrl-Z": ("", "\x1a"),
    "comments": ("# Parcels\n# One, two, three, four\n#a,b,c,d\n", "# done\n"),
    "hundreds of comments": ("# Depot: Leeds, North\n#\n" * 200, ""),
    "a copyright": ("", "\nCopyright,2024,Parcels\n"),
    "a title with commas": ("Parcels, by town, 2024\n", ""),
    "a title as wide as the table": ("Parcels, by town, by service, 2024\n", ""),
    "settings": ("Depot,Leeds,North\nPrinted,2024-01-05,noon\n\n", ""),
    "a title and a page number": ("Parcels,,,Page 1\n", ""),
    "a title that pandas has named": ("Parcels,Unnamed: 1,Unnamed: 2,Unnamed: 3\n", ""),
}


@pytest.mark.parametrize("kind", SURROUNDINGS)
def test_what_stands_round_a_table_is_no_data_and_is_kept(opened, written, parcels, rows_of, kind):
    above, below = SURROUNDINGS[kind]
    table = opened(above + lines([parcels.names, *parcels.rows]) + below)
    assert (table.names, rows_of(table), misfits(table)) == (parcels.names, parcels.rows, {})
    parcels.rows[0][0], parcels.rows[59][3] = "Hull", "7"
    assert written(table, (0, 0, "Hull"), (59, 3, "7")) == above + lines([parcels.names, *parcels.rows]) + below


@pytest.mark.parametrize("last", [["Total", "", "480.0", "7770"], ["Hull", "", "", ""], ["", "", "", "9"]])
def test_a_last_row_of_data_is_no_footer(opened, parcels, rows_of, last):
    assert rows_of(opened(lines([parcels.names, *parcels.rows, last])))[-1] == [cell or None for cell in last]


@pytest.mark.parametrize("names", [["#", "service", "weight", "miles"], ["town", " service", " weight", " miles"]])
def test_a_header_is_not_taken_for_a_comment_or_a_title(opened, parcels, names):
    assert opened(lines([names, *parcels.rows])).names == names


@pytest.mark.parametrize(
    "first", [["Hull", "road", "heavy", "far"], ["Hull", "sea", "NA", "?"], ["Hull", "sea", "x", "9"]]
)
def test_a_dirty_first_row_is_no_part_of_the_header(opened, parcels, rows_of, first):
    assert rows_of(opened(lines([parcels.names, first, *parcels.rows])))[0] == first


def test_short_rows_have_empty_last_cells_and_grow_for_a_value(opened, written, parcels, rows_of):
    rows = [row + ["late"] * (at % 3 == 0) for at, row in enumerate(parcels.rows)]
    table = opened(lines([[*parcels.names, "note", "unused"], *rows]))
    assert rows_of(table) == [(row + [None] * 2)[:6] for row in rows] and not table.notes
    rows[1] += ["", "x"]
    assert written(table, (1, 5, "x"), (2, 4, None)) == lines([table.names, *rows])


def test_a_separator_after_each_row_adds_no_column(opened, parcels, rows_of):
    assert rows_of(opened(lines([parcels.names]) + lines(parcels.rows, ",\n"))) == parcels.rows


@pytest.mark.parametrize("stops", ["a|b|c|d", "a;b;c;d;e"])
def test_a_mark_in_every_row_but_the_header_is_no_separator(opened, parcels, rows_of, stops):
    rows = [[row[0], stops] for row in parcels.rows]
    assert rows_of(opened(lines([["town", "stops"], *rows]))) == rows


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_row_names_as_r_writes_them_get_a_column(opened, parcels, rows_of, separator):
    rows = [[f"parcel {at}", *row] for at, row in enumerate(parcels.rows)]
    table = opened(lines([[f'"{cell}"' for cell in row] for row in [parcels.names, *rows]], separator=separator))
    assert (table.names, rows_of(table)) == (["row name", *parcels.names], rows)


@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("Leeds,road,1,5,104", "5 fields"),
        ("Leeds,1.5,104", "3 fields"),
        ("Northern depots", "1 field,"),
        ("Leeds,ro\nad,1.5,104", "line break"),
        ('"Leeds","road","1.5","104', "never closed"),
    ],
)
def test_a_row_that_cannot_be_placed_is_listed_and_never_changed(opened, written, parcels, rows_of, changes, row, why):
    text = lines([parcels.names, *parcels.rows[:9], [row], *parcels.rows[9:]])
    table = opened(text)
    assert rows_of(table) == [*parcels.rows[:9], [None] * 4, *parcels.rows[9:]]
    assert list(misfits(table)) == [9] and misfits(table)[9][0] == row and why in misfits(table)[9][1]
    assert written(table, (9, 0, "Hull")) == text and table.patched(changes())[9, "town"] == row


def test_a_last_line_cut_short_is_a_finding(tmp_path, by_text, parcels):
    (path := tmp_path / "in.csv").write_text(text := lines([parcels.names, *parcels.rows]) + "Leeds,roa")
    finding = by_text(path, repair="likely", output=tmp_path / "out").findings.filter(line=62).row(0, named=True)
    assert "cut short" in finding["reason"] and not finding["applied"]
    assert (tmp_path / "out" / "cleaned.csv").read_text().endswith(text[-30:])


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("closing", ['12" wide', '12"', "none"])
def test_a_lone_quote_swallows_no_rows(opened, written, parcels, rows_of, separator, closing):
    parcels.rows[5][1], parcels.rows[40][1] = '"by hand', closing
    table = opened(lines([parcels.names, *parcels.rows], separator=separator))
    assert rows_of(table) == parcels.rows
    parcels.rows[5][3], parcels.rows[6][0] = "1", "Hull"
    assert written(table, (5, 3, "1"), (6, 0, "Hull")) == lines([parcels.names, *parcels.rows], separator=separator)


@pytest.mark.parametrize("given", [None, "1-2"])
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Route,,Load,\ntown,service,weight,miles", ["Route town", "Route service", "Load weight", "Load miles"]),
        ("town,service,Limit,\n,,low,high", ["town", "service", "Limit low", "Limit high"]),
        ("town,service,weight,miles\n,,kg,mi", ["town", "service", "weight kg", "miles mi"]),
        ("town,service,Sent,\n,,2023,2024", ["town", "service", "Sent 2023", "Sent 2024"]),
    ],
)
def test_a_header_of_two_rows_is_joined(opened, parcels, rows_of, header, names, given):
    table = opened(f"{header}\n{lines(parcels.rows[:30])}{header}\n{lines(parcels.rows[30:])}", header_line=given)
    assert (table.names, table.details["header_line"], rows_of(table)) == (names, "1-2", parcels.rows)


def test_a_header_that_recurs_is_no_data_and_changes_the_fingerprint(opened, written, parcels, rows_of):
    between = [["Part two"], [], ["South", *parcels.names[1:]], ["# more"], ["# One", " two", " three", " four"]]
    text = lines([parcels.names, *parcels.rows[:30], *between, *parcels.rows[30:]])
    table = opened(text)
    assert rows_of(table) == parcels.rows and "first on line 32" in table.notes[0]
    assert written(table, (30, 3, "1")) == text.replace(",130\n", ",1\n")
    assert table.fingerprint != table.measure(), "decisions made when those lines were rows name other rows"


def test_a_first_line_like_data_gets_a_note_and_years_do_not(opened, parcels, rows_of):
    table = opened(lines(parcels.rows))
    assert "--header-line 0" in table.notes[0] and rows_of(table) == parcels.rows[1:]
    years = [["zip", "2022", "2023", "2024"], *([row[3], row[2], row[2], row[3]] for row in parcels.rows)]
    assert not opened(lines(years)).notes


@pytest.mark.parametrize("given", ["two", "2-1", "0-1", -1])
def test_a_bad_header_line_says_what_would_work(opened, given):
    with pytest.raises(UnsmudgeError, match="such as 1-2"):
        opened("a,b\n1,2\n", header_line=given)


@pytest.mark.parametrize(
    ("encoding", "values"),
    [
        ("utf-8", ["€5"]),
        ("utf-8", ["a\0b"]),
        ("cp1252", ["£5"]),
        ("cp1252", ["Zoë", "Müller", "café"]),
        ("cp1250", ["Plzeň", "Přerov"]),
        ("cp1251", ["Москва"]),
        ("cp932", ["東京", "大阪"]),
        ("utf-16-le", ["é"]),
    ],
)
def test_an_encoding_is_found_from_a_few_cells(opened, parcels, rows_of, encoding, values):
    for row, value in zip(parcels.rows[50:], values, strict=False):
        row[1] = value
    table = opened(lines([parcels.names, *parcels.rows]), encoding)
    assert (table.details["encoding"], rows_of(table)) == (encoding, parcels.rows)


def test_a_backslash_before_a_letter_is_never_an_escape(opened, written, rows_of):
    text = "id,path\n" + "".join(f'{n},"C:\\new\\{n} \\"copy\\""\n' for n in range(9))
    table = opened(text)
    assert rows_of(table)[0] == ["0", 'C:\\new\\0 "copy"']
    assert written(table, (0, 1, 'C:\\new\\x "copy"')) == text.replace("\\0", "\\x")


@pytest.mark.parametrize("seed", range(60))
def test_any_dialect_reads_as_it_was_written_and_changes_only_where_asked(opened, written, rows_of, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(source, "CELLS_A_CHUNK", int(rng.choice([10, 10_000])))
    dialect = {"delimiter": rng.choice(list(",;\t|")), "lineterminator": rng.choice(["\n", "\r\n"])}
    dialect["quoting"] = int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    if rng.random() < 0.3:
        dialect |= {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"}
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])

    def cell():
        return "x" + "".join(rng.choice(list("abc €,;|\t\"'\\\n"), rng.integers(6)))

    def as_text(rows):
        csv.writer(text := io.StringIO(newline=""), **dialect).writerows([["id", "a", "b", "c"], *rows])
        return text.getvalue()

    rows = [[str(1000 + n), cell(), cell(), cell()] for n in range(150)]
    table = opened(as_text(rows), encoding)
    assert rows_of(table) == rows
    new = [(row, int(rng.integers(1, 4)), cell()) for row in range(0, 150, 7)]
    for row, position, text in new:
        rows[row][position] = text
    text = written(table, *new).removeprefix("\ufeff")
    assert list(csv.reader(io.StringIO(text, newline=""), **dialect))[1:] == rows
    assert dialect["quoting"] == csv.QUOTE_MINIMAL or text == as_text(rows)
