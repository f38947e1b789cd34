import csv
import gzip
import io
import json

import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.files.safe_csv import unguarded, write_safe_csv
from unsmudge.files.tables import delimited, source
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import ReadOptions

HEADER = ["id", "name", "amount"]
ROWS = [[f"{n:03}", ["Zoë", "Müller, Jo", 'say "hi"', "two\nlines", "café"][n % 5], f"{n}.50"] for n in range(30)]


def as_csv(rows, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


VARIANTS = {
    "plain": lambda rows: as_csv(rows).encode(),
    "semicolons": lambda rows: as_csv(rows, delimiter=";").encode(),
    "tabs": lambda rows: as_csv(rows, delimiter="\t").encode(),
    "pipes": lambda rows: as_csv(rows, delimiter="|").encode(),
    "all quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL).encode(),
    "single quotes": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL, quotechar="'").encode(),
    "backslashes": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\").encode(),
    "crlf": lambda rows: as_csv(rows, lineterminator="\r\n").encode(),
    "no last line end": lambda rows: as_csv(rows).rstrip().encode(),
    "byte order mark": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "windows": lambda rows: as_csv(rows).encode("cp1252"),
    "title": lambda rows: ("Sales report\n\n" + as_csv(rows)).encode(),
    "padded title": lambda rows: ("Sales report,,\n,,\n" + as_csv(rows)).encode(),
    "separator line": lambda rows: ("sep=;\n" + as_csv(rows, delimiter=";")).encode(),
    "blank rows": lambda rows: (as_csv(rows[:3]) + "\n,,\n" + as_csv(rows[3:]) + "\n\n").encode(),
}


@pytest.mark.parametrize("cells_a_chunk", [3, 1_000])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_alike_and_changes_only_in_the_repaired_cells(
    tmp_path, monkeypatch, variant, cells_a_chunk, changes, rows_of
):
    monkeypatch.setattr(source, "CELLS_A_CHUNK", cells_a_chunk)
    monkeypatch.setattr(delimited, "MOST_FOOTER_ROWS", 2)
    (path := tmp_path / "in.csv").write_bytes(VARIANTS[variant]([HEADER, *ROWS]))
    table = open_table(path)
    assert (table.names, rows_of(table)) == (HEADER, ROWS)

    table.write(tmp_path / "out.csv", changes((0, 1, "a;b,c|\td"), (3, 2, "7"), (29, 2, None)))
    expected = [list(row) for row in ROWS]
    expected[0][1], expected[3][2], expected[29][2] = "a;b,c|\td", "7", ""
    assert (tmp_path / "out.csv").read_bytes() == VARIANTS[variant]([HEADER, *expected])


@pytest.mark.parametrize("seed", range(15))
def test_any_cell_can_be_replaced_by_any_text(tmp_path, seed, changes):
    rng = np.random.default_rng(seed)

    def text():
        return "x" + "".join(rng.choice(list('ab ,"\n'), rng.integers(5)))

    rows = [[text() for _ in HEADER] for _ in range(25)]
    (path := tmp_path / "in.csv").write_text(as_csv([HEADER, *rows]), newline="")
    new = [(row, int(rng.integers(3)), text()) for row in range(0, 25, 2)]
    open_table(path).write(tmp_path / "out.csv", changes(*new))
    for row, position, value in new:
        rows[row][position] = value
    assert list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text(), newline=""))) == [HEADER, *rows]


def test_lines_are_those_that_an_editor_shows(tmp_path):
    (path := tmp_path / "in.csv").write_text('Title\n\na,b\n1,"x\ny"\n\n2,z\n')
    assert next(open_table(path).chunks()).lines.tolist() == [4, 7]


def test_gzip_in_gives_gzip_out(tmp_path, changes):
    (path := tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"a,b\n1,2\n"))
    table = open_table(path)
    table.write(out := tmp_path / f"out{table.extension}", changes((0, 1, "3")))
    assert gzip.decompress(out.read_bytes()) == b"a,b\n1,3\n"


@pytest.mark.parametrize(
    ("text", "rows"),
    [("price\n1,5\n2,25\n3\n", [["1,5"], ["2,25"], ["3"]]), ("a;b\n1,5;2,5\n3,5;4\n", [["1,5", "2,5"], ["3,5", "4"]])],
)
def test_a_decimal_comma_is_no_separator(tmp_path, text, rows, rows_of):
    (path := tmp_path / "in.csv").write_text(text)
    assert rows_of(open_table(path)) == rows


def test_what_is_inferred_can_be_overridden(tmp_path, rows_of):
    (path := tmp_path / "in.csv").write_bytes("1 ř\n2 b\n".encode("cp1250"))
    assert rows_of(open_table(path, ReadOptions(" ", "cp1250", 0))) == [["1", "ř"], ["2", "b"]]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"a,b\n1,2\n3,4,5\n6,7,8,9\n1,2,3,4,5\n", "line 3: the row has 3 fields.* most rows fit no better"),
        (np.random.default_rng(0).bytes(3_000), "is not text(?!.*--encoding)"),
        (bytes(3_000), "is not text(?!.*--encoding)"),
        (b"a,b\n1,2\n3," + b"x" * 200_000 + b"\n", "line 3: a cell is over the limit"),
        (b",".join([b"a"] * 6_000) + b"\n", "the limit is 5,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, content, says, rows_of):
    (path := tmp_path / "in.csv").write_bytes(content)
    with pytest.raises(UnsmudgeError, match=says):
        rows_of(open_table(path))


def test_json_lines_change_only_in_the_repaired_values(tmp_path, changes, rows_of):
    lines = ['{"id":12345678901234567890,"x": 1.50,"tags":[{"x":1}],"name":"a"}', "", '{"id": 2, "x": 2}']
    (path := tmp_path / "in.jsonl").write_text("\n".join(lines))
    table = open_table(path)
    assert rows_of(table) == [["12345678901234567890", "1.50", None, "a"], ["2", "2", None, None]]
    table.write(out := tmp_path / "out.jsonl", changes((0, 1, "2.5"), (1, 1, None), (1, 3, "12")))
    first, _, last = out.read_text().split("\n")
    assert first == lines[0].replace("1.50", "2.5")
    assert json.loads(last) == {"id": 2, "x": None, "name": "12"}


def test_a_bad_json_line_is_named(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"a": 1}\n[1]\n')
    with pytest.raises(UnsmudgeError, match="line 2"):
        open_table(path)


def test_our_own_csv_holds_no_formula_and_reads_back(tmp_path):
    texts = ["=1+1", "+x", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "'plain", "-12.5", "plain"]
    write_safe_csv(pl.DataFrame({"text": texts}), tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert [text for text in written["text"] if text.lstrip()[0] in "=+-@"] == ["-12.5"]
    assert written.select(unguarded(pl.col("text"))).to_series().to_list() == texts


@pytest.mark.parametrize("seed", range(5))
def test_records_read_as_pythons_csv_module_reads_them(tmp_path, monkeypatch, seed, rows_of):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(source, "CELLS_A_CHUNK", 6)
    fields = ["a", "", " b ", '"c,d"', '""', '"e""f"', '""""', "\ufeffg", "#h", "é", '"i" j', 'k"l', '" "', '"m\nn"']
    text = "x,y,z\n" + "1,2,3\n" * 300 + "".join(f"{','.join(rng.choice(fields, 2))},9\r\n" for _ in range(40))
    (path := tmp_path / "odd.csv").write_bytes(text.encode())
    expected = [[field or None for field in row] for row in csv.reader(io.StringIO(text, newline=""))][1:]
    assert rows_of(open_table(path, ReadOptions(encoding="utf-8"))) == expected


def test_a_repair_is_quoted_as_the_rest_of_its_column_is(tmp_path, changes):
    (path := tmp_path / "r.csv").write_text('"name","size"\n' + '"a",1.5\n' * 5 + '"B","10,2"\n')
    open_table(path).write(tmp_path / "out.csv", changes((5, 0, "b"), (5, 1, "10.2")))
    assert (tmp_path / "out.csv").read_text().endswith('"a",1.5\n"b",10.2\n')
