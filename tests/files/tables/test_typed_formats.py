import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.styles import Font

from unsmudge import UnsmudgeError
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import CHANGES, ReadOptions

ARROW = pa.table(
    {
        "small": pa.array([1, 2, None], pa.int8()),
        "id": pa.array([2**63 + 1, 2**63 + 3, 5], pa.uint64()),
        "single": pa.array([0.1, 0.2, 0.3], pa.float32()),
        "money": pa.array([Decimal("1.50"), Decimal("2.25"), None], pa.decimal128(9, 2)),
        "name": pa.array(["a", "b", "a"]).dictionary_encode(),
        "text": ["x", "y", None],
        "flag": [True, False, None],
        "day": [date(2024, 1, 2), date(2024, 3, 4), None],
        "moment": pa.array(
            [datetime(2024, 1, 2, 3), datetime(2024, 7, 2, 3, 4, 5), None], pa.timestamp("ms", "Europe/Paris")
        ),
        "clock": [time(1, 2), time(3, 4), None],
        "nested": [[1], [2, 3], None],
    }
).replace_schema_metadata({"owner": "tests"})


def second_row_into_first(table):
    text = next(table.chunks()).text.row(1)
    return pl.DataFrame([(0, at, cell) for at, cell in enumerate(text) if cell], CHANGES, orient="row")


def test_every_arrow_type_survives_a_repair(tmp_path):
    expected = ARROW.take([1, 1, 2]).set_column(10, "nested", ARROW["nested"])
    patched = (table := open_table(ARROW)).patched(second_row_into_first(table))
    assert patched.schema.equals(ARROW.schema, check_metadata=True)
    assert patched.to_pylist() == expected.to_pylist()

    pq.write_table(ARROW, tmp_path / "in.parquet")
    (table := open_table(tmp_path / "in.parquet")).write(tmp_path / "out.parquet", second_row_into_first(table))
    assert pq.read_schema(tmp_path / "out.parquet").equals(pq.read_schema(tmp_path / "in.parquet"), check_metadata=True)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected.to_pylist()


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.to_pandas,
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: table.to_pandas().convert_dtypes(),
    ],
)
def test_every_pandas_type_survives_a_repair(convert):
    frame = convert(ARROW.drop_columns("nested")).set_axis(["r", "r", "s"])
    patched = (table := open_table(frame)).patched(second_row_into_first(table))
    pd.testing.assert_frame_equal(patched, frame.iloc[[1, 1, 2]])


def test_every_polars_type_survives_a_repair():
    frame = pl.DataFrame(ARROW.drop_columns("nested")).with_columns(
        level=pl.Series(["x", "y", "x"], dtype=pl.Enum(["x", "y"]))
    )
    patched = (table := open_table(frame)).patched(second_row_into_first(table))
    assert patched.schema == frame.schema
    assert patched.equals(frame[[1, 1, 2]])


@pytest.mark.parametrize(
    "array",
    [
        np.float32([[0.1, 2], [0.7, 4]]),
        np.int16([[1, 2], [3, 4]]),
        np.array([["a", "b"], ["cc", "d"]]),
        np.array([[1, "b"], [2, "d"]], object),
    ],
)
def test_every_numpy_type_survives_a_repair(array):
    patched = (table := open_table(array)).patched(second_row_into_first(table))
    assert patched.dtype == array.dtype
    assert patched.tolist() == array[[1, 1]].tolist()


def test_a_folder_or_pattern_of_parquet_files_is_one_table(tmp_path):
    for part in range(2):
        pq.write_table(pa.table({"n": [part, part]}), tmp_path / f"part-{part}.parquet")
    for path in (tmp_path, tmp_path / "part-*.parquet"):
        assert open_table(path).patched(pl.DataFrame([(2, 0, "7")], CHANGES, orient="row"))["n"].to_list() == [
            0,
            0,
            7,
            1,
        ]


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active["A1"] = "=Data!B4"
    sheet = book.create_sheet("Data")
    for row in (["Quarterly figures"], [], ["name", "amount", "day", "clock", "double"]):
        sheet.append(row)
    for n in range(4):
        sheet.append([f"n{n}", n + 0.5, datetime(2024, 1, n + 1), time(9, n), f"=B{n + 4}*2"])
    sheet["B4"].font, sheet["C5"], sheet["B6"] = Font(bold=True), "2 Jan 2024", None
    sheet["C5"].number_format = "General"
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def test_a_workbook_keeps_all_but_the_repaired_cells(workbook, tmp_path):
    table = open_table(workbook, ReadOptions(sheet="data"))
    chunk = next(table.chunks())
    assert chunk.text.row(0)[:4] == ("n0", "0.5", "2024-01-01", "09:00:00")
    assert chunk.lines.tolist() == [4, 5, 6, 7]
    assert chunk.computed.tolist() == [[False] * 4 + [True]] * 4

    new = [(0, 0, "=1+1"), (0, 1, "7.25"), (0, 3, "10:30:00"), (1, 2, "2024-01-02"), (2, 1, "3"), (3, 1, None)]
    table.write(out := tmp_path / "out.xlsx", pl.DataFrame(new, CHANGES, orient="row"))
    sheet = openpyxl.load_workbook(out)["Data"]
    assert [cell.value for cell in sheet[4]] == ["=1+1", 7.25, datetime(2024, 1, 1), time(10, 30), "=B4*2"]
    assert (sheet["A4"].data_type, sheet["B4"].font.bold) == ("s", True)
    assert [sheet[place].value for place in ("C5", "B6", "B7")] == [datetime(2024, 1, 2), 3, None]
    before, after = zipfile.ZipFile(workbook), zipfile.ZipFile(out)
    assert [name for name in before.namelist() if before.read(name) != after.read(name)] == ["xl/worksheets/sheet2.xml"]


def test_an_unknown_sheet_lists_the_others(workbook):
    with pytest.raises(UnsmudgeError, match="Notes, Data"):
        open_table(workbook, ReadOptions(sheet="Sales"))


@pytest.mark.parametrize("name", ["bad.parquet", "bad.xlsx", "bad.npy", "bad.csv.gz", "old.xls"])
def test_a_file_that_is_not_what_it_says_is_refused(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(UnsmudgeError, match=name):
        open_table(tmp_path / name)


def test_a_cover_sheet_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for line in (["Sales"], ["Made on", "Monday"]):
        book.active.append(line)
    data = book.create_sheet("Data")
    for line in (["city", "sold"], ["Bern", 3]):
        data.append(line)
    book.save(tmp_path / "book.xlsx")
    assert open_table(tmp_path / "book.xlsx").names == ["city", "sold"]
