import json
import pickle
import re

import pandas as pd
import polars as pl
import pytest

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.decisions import CELLS, Decision, whole_rows
from unsmudge.runs.log import DecisionLog


def german_spreadsheet(text):
    if date := re.fullmatch(r"(\d{4})[-/](\d\d)[-/](\d\d)", text):
        return f"{date[3]}.{date[2]}.{date[1]}"
    if re.fullmatch(r" ?[\d.]+", text):
        return f"{float(text):.10g}".replace(".", ",")
    return {"true": "WAHR", "false": "FALSCH"}.get(text, text)


def everything_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def changed(table, cells):
    table = table.clone()
    for cell, text in cells.items():
        table[cell] = text
    return table


def test_applying_an_untouched_run_changes_no_byte(shop):
    before = everything_in(shop.folder)
    unsmudge.apply(shop.folder)
    assert everything_in(shop.folder).items() >= before.items()


@pytest.mark.parametrize("save", [None, german_spreadsheet])
def test_edits_are_applied_and_nothing_else_changes(shop, save):
    shop.edit({10: {"suggestion": " Mobile; AL"}, 20: {"applied": "false"}}, save)
    decided = unsmudge.apply(shop.folder)
    expected = changed(shop.truth, {(10, "city"): "Mobile; AL", (20, "city"): "DOTHAN"})
    assert shop.cleaned().equals(expected) and decided.cleaned.equals(expected)
    assert dict(decided.findings.drop_nulls("decision")["row", "decision"].rows()) == {10: "edited", 20: "rejected"}
    assert json.loads((shop.folder / "summary.json").read_text())["applied"] == 5
    assert "5 cells repaired" in (shop.folder / "report.html").read_text()
    assert any("reformatted keep their first form: 3" in note for note in decided.notes) == bool(save)


def test_findings_left_as_found_can_be_accepted_or_emptied(shop):
    shop.clean(repair="none")
    shop.edit({3: {"applied": "x"}, 10: {"applied": "Yes", "suggestion": ""}}, german_spreadsheet)
    unsmudge.apply(shop.folder)
    assert shop.cleaned().equals(changed(shop.dirty, {(3, "agent"): "007", (10, "city"): None}))


def test_a_deleted_line_is_a_rejection(shop):
    shop.edit({10: None})
    assert "deleted from the list count as rejected: 1" in " ".join(unsmudge.apply(shop.folder).notes)
    assert shop.cleaned()[10, "city"] == "Birminxham"


def test_a_suggestion_typed_without_applying_it_is_kept_for_later(shop):
    shop.edit({10: {"suggestion": "Selma", "applied": "false"}})
    unsmudge.apply(shop.folder)
    assert shop.cleaned()[10, "city"] == "Birminxham"
    shop.edit({10: {"applied": "true"}})
    unsmudge.apply(shop.folder)
    assert shop.cleaned()[10, "city"] == "Selma"


@pytest.mark.parametrize(
    ("row", "column", "typed"), [(3, "agent", "008"), (30, "day", "2025-02-03"), (40, "price", "1.75")]
)
def test_an_edit_that_a_spreadsheet_reformats_is_refused_until_it_is_quoted(shop, row, column, typed):
    shop.edit({row: {"suggestion": typed}}, german_spreadsheet)
    with pytest.raises(UnsmudgeError, match=r"line \d+: the suggestion .* double quotes"):
        unsmudge.apply(shop.folder)
    (shop.folder / "findings.csv").unlink()
    unsmudge.apply(shop.folder)
    shop.edit({row: {"suggestion": f'"{typed}"'}}, german_spreadsheet)
    unsmudge.apply(shop.folder)
    assert shop.cleaned().equals(changed(shop.truth, {(row, column): typed}))


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"applied": "maybe"}, "applied is 'maybe'. Write true or false"),
        ({"row": "ten"}, "row is 'ten'"),
        ({"row": "11"}, "row 11 is line 13, not line 12"),
        ({"row": "20"}, "an earlier line says otherwise"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_written(shop, change, says):
    shop.edit({10: change, 3: {"applied": "false"}})
    before = everything_in(shop.folder)
    for attempt in (lambda: unsmudge.apply(shop.folder), shop.clean):
        with pytest.raises(UnsmudgeError, match=rf"findings.csv, line \d+: .*{says}"):
            attempt()
    assert everything_in(shop.folder).items() >= before.items()


def test_a_protected_column_is_never_changed(shop):
    shop.edit({10: {"suggestion": "Selma"}})
    shop.clean(protect="city")
    assert shop.cleaned()["city"].equals(shop.dirty["city"])
    shop.edit({20: {"applied": "true"}})
    with pytest.raises(UnsmudgeError, match="protected"):
        unsmudge.apply(shop.folder)


def test_a_changed_input_is_refused_and_a_moved_one_can_be_named(shop):
    result, moved = shop.clean(), shop.data.rename(shop.data.with_name("moved.csv"))
    with pytest.raises(UnsmudgeError, match=r"is gone.*--input"):
        unsmudge.apply(shop.folder)
    shop.data.write_text(moved.read_text().replace("Mobile", "Mobila", 1))
    for attempt in (lambda: unsmudge.apply(shop.folder), lambda: result.apply(result.findings)):
        with pytest.raises(UnsmudgeError, match="has changed since the findings were made"):
            attempt()
    assert unsmudge.apply(shop.folder, moved).cleaned.equals(shop.truth)


def test_a_rerun_follows_edits_that_were_never_applied_and_those_it_no_longer_finds(shop):
    shop.edit({10: {"suggestion": "Selma"}, 3: {"applied": "false"}})
    expected = changed(shop.truth, {(10, "city"): "Selma", (3, "agent"): " 007"})
    assert shop.clean().cleaned.equals(expected) and shop.cleaned().equals(expected)
    result = shop.clean(ignore="city")
    assert shop.cleaned().equals(changed(expected, {(20, "city"): "DOTHAN"}))
    assert result.findings.filter(row=10)["line", "value", "suggestion", "applied"].rows() == [
        (12, "Birminxham", "Selma", True)
    ]


def test_on_a_changed_input_only_harmless_decisions_hold_and_none_is_lost(shop):
    shop.edit({10: {"suggestion": "Selma"}, 3: {"applied": "false"}})
    original = shop.data.read_text()
    shop.data.write_text(original + original.splitlines(keepends=True)[-1])
    assert shop.clean().summary["decisions"]["set_aside"] == 1
    assert (shop.cleaned()[10, "city"], shop.cleaned()[3, "agent"]) == ("Birmingham", " 007")
    shop.data.write_text(original)
    assert shop.clean().cleaned[10, "city"] == "Selma"


def test_decisions_do_not_follow_a_file_that_is_read_another_way(shop):
    shop.edit({10: {"suggestion": "Selma"}})
    assert "Selma" not in shop.clean(header_line=0).cleaned.write_csv()
    assert shop.clean().cleaned[10, "city"] == "Selma"


def test_frames_are_edited_in_python_and_keep_their_type(shop, by_text, tmp_path):
    frame = shop.dirty.to_pandas().set_axis(range(1000, 1200))
    result = by_text(frame)
    findings = result.findings.copy()
    findings.loc[findings["row"] == 3, "suggestion"] = "7"
    findings.loc[findings["row"] == 10, "applied"] = False
    edited = result.apply(findings)
    assert (edited.cleaned.loc[1003, "agent"], edited.cleaned.loc[1010, "city"]) == ("7", "Birminxham")
    assert result.cleaned.loc[1003, "agent"] == "007"

    edited.write(folder := tmp_path / "from-memory")
    assert unsmudge.apply(folder, frame).cleaned.equals(edited.cleaned)
    with pytest.raises(UnsmudgeError, match="in memory"):
        unsmudge.apply(folder)
    with pytest.raises(UnsmudgeError, match="has changed"):
        unsmudge.apply(folder, frame[::-1])


def test_a_text_that_the_data_cannot_hold_is_refused(shop, by_text, tmp_path):
    pl.DataFrame({"age": [*range(20, 80)] * 3 + [-999]}).write_parquet(tmp_path / "ages.parquet")
    ages = by_text(tmp_path / "ages.parquet")
    assert ages.apply(ages.findings.with_columns(suggestion=pl.lit("41"), applied=True)).cleaned[-1, "age"] == 41
    with pytest.raises(UnsmudgeError, match="'forty' is no Int64 value"):
        ages.apply(ages.findings.with_columns(suggestion=pl.lit("forty"), applied=True))
    shop.clean(encoding="cp1252")
    shop.edit({10: {"suggestion": "Łódź"}})
    with pytest.raises(UnsmudgeError, match="encoding, cp1252, lacks"):
        unsmudge.apply(shop.folder)


def test_undoing_a_decision_on_a_cell_that_is_no_finding_unlists_it(shop):
    before = unsmudge.apply(shop.folder)
    log, fingerprint = DecisionLog(shop.folder), before.input.fingerprint
    log.append([Decision("edit", fingerprint, pl.DataFrame([(0, 2, "city", "Mobile", "Selma")], CELLS, orient="row"))])
    assert unsmudge.apply(shop.folder).cleaned[0, "city"] == "Selma"
    log.append([Decision("undo", fingerprint, whole_rows([]))])
    assert unsmudge.apply(shop.folder).findings.equals(before.findings)


def test_a_damaged_ledger_is_named(shop):
    with (shop.folder / ".unsmudge-ledger.parquet").open("rb+") as file:
        file.seek(4)
        file.write(bytes(600))
    with pytest.raises(UnsmudgeError, match="is damaged"):
        unsmudge.apply(shop.folder)


def test_a_result_can_be_pickled(shop):
    result = shop.clean()
    assert pickle.loads(pickle.dumps(result)).findings.equals(result.findings)


def test_a_missing_value_keeps_the_columns_marker_through_pandas_and_through_an_emptied_suggestion(tmp_path, by_text):
    sizes = ["n/a", "12,5", *(f"{10 + row % 40 / 10}" if row % 9 else "NA" for row in range(200))]
    pl.DataFrame({"size": sizes, "kind": "box"}).write_csv(tmp_path / "sizes.csv")
    by_text(tmp_path / "sizes.csv", output=tmp_path / "run")
    findings = pd.read_csv(tmp_path / "run" / "findings.csv")
    findings.loc[findings["row"] == 1, "suggestion"] = None
    findings.to_csv(tmp_path / "run" / "findings.csv", index=False)
    decided = unsmudge.apply(tmp_path / "run")
    assert decided.cleaned["size"][:2].to_list() == ["NA", "NA"] and decided.summary["decisions"]["edited"] == 1
