import re
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from openpyxl.worksheet.formula import ArrayFormula

from unsmudge import UnsmudgeError
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import ReadOptions


@pytest.fixture
def sheet(parcels):
    sheet = openpyxl.Workbook().active
    for row in [parcels.names, *([*row[:2], float(row[2]), int(row[3])] for row in parcels.rows)]:
        sheet.append(row)
    return sheet


@pytest.fixture
def opened(tmp_path):
    def opened(sheet, replacements=(), **options):
        """`replacements` are patterns to change in the workbook's XML."""
        sheet.parent.save(tmp_path / "saved.xlsx")
        with zipfile.ZipFile(tmp_path / "saved.xlsx") as saved, zipfile.ZipFile(tmp_path / "in.xlsx", "w") as edited:
            for name in saved.namelist():
                xml = saved.read(name).decode()
                for pattern, replacement in dict(replacements).items():
                    xml = re.sub(pattern, replacement, xml)
                edited.writestr(name, xml)
        return open_table(tmp_path / "in.xlsx", ReadOptions(**options))

    return opened


@pytest.fixture
def written(tmp_path, changes):
    def written(table, *cells):
        table.write(out := tmp_path / f"out{table.extension}", changes(*cells))
        return openpyxl.load_workbook(out)[table.sheet]

    return written


def test_cells_under_a_merge_or_in_an_array_formula_are_marked_and_never_changed(sheet, opened, written, parcels):
    sheet.merge_cells("A3:A5")
    sheet["D2"] = ArrayFormula("D2:D4", "=C2:C4")
    table = opened(sheet)
    chunk = next(table.chunks())
    assert np.argwhere(chunk.borrowed).tolist() == [[0, 3], [1, 3], [2, 0], [2, 3], [3, 0]]
    assert chunk.text["0"][1:4].to_list() == [parcels.rows[1][0]] * 3
    after = written(table, (1, 0, "Hull"), (2, 0, "York"), (2, 3, "7"))
    assert [after[place].value for place in ("A3", "A4", "D4")] == ["Hull", None, 102]


def test_a_header_of_three_rows_follows_its_merges(sheet, opened, parcels, rows_of):
    sheet.insert_rows(1, 3)
    sheet["A1"], sheet["A2"], sheet["B2"], sheet["C3"], sheet["A4"] = "Parcels in 2024", "Depot", "Sent", "Load", None
    for cells in ("A1:D1", "A2:A4", "B2:D2", "C3:D3"):
        sheet.merge_cells(cells)
    table = opened(sheet)
    assert table.names == ["Depot", "Sent service", "Sent Load weight", "Sent Load miles"]
    assert rows_of(table) == parcels.rows


def test_a_repeated_header_and_a_footer_are_no_rows(sheet, opened, written, parcels, rows_of):
    sheet.insert_rows(20)
    for column, name in enumerate(parcels.names, start=1):
        sheet.cell(20, column, name)
    sheet["A64"] = "Royal Mail"
    table = opened(sheet)
    assert rows_of(table) == parcels.rows
    assert written(table, (18, 0, "Hull"), (60, 0, "York"))["A21"].value == "Hull"


def test_a_range_picks_one_of_two_tables(sheet, opened, written, parcels, rows_of):
    sheet.move_range("A1:D61", rows=2, cols=3)
    for line in range(1, 80):
        sheet.cell(line, 1, "another table")
    table = opened(sheet, range="d3:g40")
    assert (table.names, rows_of(table)) == (parcels.names, parcels.rows[:37])
    assert written(table, (0, 2, "7.25"))["F4"].value == 7.25
    with pytest.raises(UnsmudgeError, match="such as A3:W20"):
        opened(sheet, range="top left")


@pytest.mark.parametrize("place", ["T1", "AZ7", "XFD1", "XFD900000"])
def test_a_stray_cell_far_away_is_kept_and_is_no_column(sheet, opened, written, parcels, rows_of, place):
    sheet[place] = "stray"
    table = opened(sheet)
    assert (table.names, rows_of(table)) == (parcels.names, parcels.rows)
    assert written(table, (0, 0, "Hull"))[place].value == "stray"


def test_durations_stay_numbers_and_coded_characters_are_read_and_written(sheet, opened, written, rows_of, tmp_path):
    for line in range(2, 62):
        sheet.cell(line, 4, timedelta(hours=line * 7, seconds=5))
    sheet["A2"] = "Leeds_x000D_\nNorth"
    table = opened(sheet)
    assert rows_of(table)[0][::3] == ["Leeds\r\nNorth", "14:00:05"]
    after = written(table, (1, 0, "a\rb_x0041_"), (1, 3, "30:15:00"))
    assert after["D3"].value == timedelta(hours=30, minutes=15)
    assert rows_of(open_table(tmp_path / "out.xlsx"))[1][::3] == ["a\rb_x0041_", "30:15:00"]


@pytest.mark.parametrize("calculation", ["", '<calcPr fullCalcOnLoad="0"/>', '<calcPr calcId="1"/>'])
def test_formulas_are_recalculated_after_a_repair(sheet, opened, written, tmp_path, calculation):
    written(opened(sheet, {"<calcPr[^>]*>": calculation}), (0, 2, "1"))
    xml = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/workbook.xml").decode()
    assert re.search(r'<calcPr fullCalcOnLoad="1"[^>]*/></workbook>', xml) and xml.count("fullCalcOnLoad") == 1


def test_a_strict_workbook_is_read_and_patched(sheet, opened, changes, parcels, rows_of, tmp_path):
    strict = {r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/": r"purl.oclc.org/ooxml/\1/"}
    opened(sheet, strict).write(tmp_path / "out.xlsx", changes((0, 0, "Hull")))
    parcels.rows[0][0] = "Hull"
    assert rows_of(open_table(tmp_path / "out.xlsx")) == parcels.rows


@pytest.mark.parametrize("damage", [{r'(?s)<row r="30".*': "<row"}, {"<v>104</v>": "<v>104</w>"}, {"<sheets>": "<"}])
def test_damage_inside_a_workbook_is_named(sheet, opened, damage):
    with pytest.raises(UnsmudgeError, match=r"in\.xlsx is damaged"):
        opened(sheet, damage)


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_another_kind_of_workbook_is_written_as_xlsx_with_all_its_sheets(tmp_path, written, rows_of, extension):
    sheets = {"Cover": [["Parcels"]], "Data": [["town", "sent"], *[["Leeds", datetime(2024, 1, 2)]] * 3, ["+44", 1.5]]}
    path = tmp_path / f"in.{extension}"
    if extension == "ods":
        with pd.ExcelWriter(path, "odf") as book:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(book, sheet_name=name, header=False, index=False, startrow=1, startcol=1)
    else:
        book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for (line, column), value in np.ndenumerate(np.array(rows, object)):
                sheet.write(line + 1, column + 1, value, *[day] * isinstance(value, datetime))
        book.save(path)
    table = open_table(path)
    assert rows_of(table)[0] == [None, "Leeds", "2024-01-02"] and "written as xlsx" in table.notes[0]
    after = written(table, (1, 1, "=Hull"))
    assert [cell.value for cell in after[4]] == [None, "=Hull", datetime(2024, 1, 2)] and after["B4"].data_type == "s"
    assert (after.parent["Cover"]["B2"].value, after["C6"].value) == ("Parcels", 1.5)


def test_a_blank_under_a_merge_is_no_finding(tmp_path, by_text):
    book = openpyxl.Workbook()
    for row in [("zone", "depot"), *((f"zone {n // 20}", f"depot {n // 20}") for n in range(200))]:
        book.active.append(row)
    book.active.merge_cells("B3:B5")
    book.active["B30"] = None
    book.save(tmp_path / "depots.xlsx")
    assert by_text(tmp_path / "depots.xlsx", rules="zone -> depot").findings["line"].to_list() == [30]
