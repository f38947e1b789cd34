import shutil
import subprocess

import numpy as np
import openpyxl
import polars as pl

import unsmudge
from unsmudge.cli.terminal import print_summary
from unsmudge.decisions import with_reviews
from unsmudge.review.learned import learned
from unsmudge.review.session import Session
from unsmudge.runs.log import DecisionLog


def test_after_any_steps_the_page_shows_what_is_written(run, changes):
    rng, session = np.random.default_rng(0), Session(run)
    for turn in range(50):
        action = str(rng.choice(["accept", "reject", "edit", "clean", "unsure", "undo"][: 5 + session.can_undo]))
        rows = rng.choice([1, 2, 11, 12, 21], rng.integers(1, 4), replace=False)
        if action == "undo":
            session.undo()
        elif action == "edit":
            session.record(session.decision(action, session.cells(rows, 3), f"text {turn}"))
        elif action in ("clean", "unsure"):
            session.record(session.label(action, int(rows[0])))
        else:
            session.record(session.decision(action, session.ledger.filter(pl.col("row").is_in(rows), column="gift")))
        if turn % 10 == 9:
            live = session.ledger.sort("rank")
            session.write()
            assert session.ledger.sort("rank").equals(live) and not session.unwritten
            assert changes() == {
                (row, name): text for row, name, text in live.filter("applied")["row", "column", "text"].rows()
            }


def test_rejected_findings_count_as_settled_in_a_rerun(run, by_text, capsys):
    session = Session(run)
    session.record(session.decision("reject", session.ledger))
    result = by_text(run.parent / "orders.csv", repair="none", output=run)
    left = result.findings.filter(pl.col("decision").is_null())
    assert result.summary["share_of_rows"] == left["row"].n_unique() / 400 < 9 / 400
    session = Session(run)
    session.record(session.decision("reject", session.ledger))
    print_summary(result.write(run), "orders.csv", run)
    printed, report = capsys.readouterr().out, (run / "report.html").read_text()
    assert "for you to judge" not in printed and "unsmudge review" in printed
    assert "<strong>0%</strong>" in report and "unsmudge review" in report and "? to decide" not in report


def test_a_run_says_why_dirty_labels_alone_are_not_used(run):
    session = Session(run)
    session.record(session.label("dirty", 3))
    assert any("only beside clean ones" in note for note in unsmudge.apply(run).summary["notes"])


def test_a_list_that_was_open_in_libreoffice_changes_only_what_was_changed_in_it(
    page, run, serve, changes, tmp_path, needs
):
    def convert(file, kind, *more):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [needs("soffice", "libreoffice-calc"), profile, "--headless", *more, "--convert-to", kind]
        subprocess.run([*command, "--outdir", tmp_path / "office", file], check=True, capture_output=True)

    # Commas, UTF-8, and numbers, dates and truth values taken for what they look like.
    convert(run / "findings.csv", "xlsx", "--infilter=CSV:44,34,76,1,,0,false,true")
    page.goto(serve(run))
    page.keys(*"aaaaaaa", "w")
    decided = changes()
    assert len(decided) == 7

    book = openpyxl.load_workbook(tmp_path / "office/findings.xlsx")
    header = [cell.value for cell in book.active[1]]
    line = next(cells for cells in book.active.iter_rows() if cells[header.index("value")].value == "YORK")
    line[header.index("applied")].value = True
    book.active.append(
        [{"line": 302, "column": "id", "suggestion": "B7", "applied": True}.get(name) for name in header]
    )
    book.save(tmp_path / "office/findings.xlsx")
    convert(tmp_path / "office/findings.xlsx", "csv:Text - txt - csv (StarCalc):59,34,76")
    shutil.copyfile(tmp_path / "office/findings.csv", run / "findings.csv")
    page.keys("w")
    assert changes() == decided | {(line[0].value, "city"): "York", (300, "id"): "B7"}, page.said()


def test_what_a_refit_learned_is_the_difference_that_nobody_decided(run):
    ledger = Session(run).ledger.filter(value="NO").sort("row")
    before = ledger[:6].with_columns(decision=pl.Series(["rejected", *[None] * 5]))
    after = ledger[2:].with_columns(
        text=pl.Series(["never", *["no"] * 6]), applied=pl.Series([False, True, *[False] * 5])
    )
    told = {
        heading: (part["count"], part["groups"][0]["row"])
        for heading, part in learned(before, after, []).changes.items()
    }
    assert told["Newly found"][0] == 3 and told["No longer suspect"] == (1, 11)
    assert told["With another suggestion"] == (1, 21) and told["Now repaired"] == (1, 31)


def test_a_row_called_right_after_an_edit_teaches_as_a_correction(run):
    session = Session(run)
    session.record(session.decision("edit", session.cells(np.array([2]), 2), "Hull"), session.label("clean", 2))
    session.record(session.label("clean", 3), session.label("dirty", 4), session.label("unsure", 5))
    assert with_reviews({5: True}, {}, DecisionLog(run).standing) == ({3: False, 4: True}, {2: {"city": "Hull"}})
