import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.decisions import CELLS, Decision, labels_of, whole_rows
from unsmudge.findings import Findings
from unsmudge.runs.log import DecisionLog


def label(row, action="dirty"):
    return Decision(action, "input", whole_rows([row]))


def test_a_crash_at_any_byte_keeps_every_confirmed_decision(tmp_path):
    log = DecisionLog(tmp_path)
    log.append([label(1)])
    confirmed = log.path.stat().st_size
    log.append([label(2)])
    content = log.path.read_bytes()
    for size in range(confirmed, len(content) - 1):
        log.path.write_bytes(content[:size])
        DecisionLog(tmp_path).append([label(3, "clean")])
        assert labels_of(DecisionLog(tmp_path).standing, "input") == {1: True, 3: False}


def test_a_log_never_cuts_off_what_another_wrote(tmp_path):
    first, second = DecisionLog(tmp_path), DecisionLog(tmp_path)
    first.append([label(1)])
    with pytest.raises(UnsmudgeError, match="not saved"):
        second.append([label(2)])
    assert labels_of(DecisionLog(tmp_path).standing, "input") == {1: True}


@pytest.mark.parametrize(
    ("content", "says"),
    [("my notes", "line 1: not a decision"), ('{"version": 1}\n', "line 1"), ('{"version": 2}\n', "Upgrade unsmudge")],
)
def test_a_file_that_is_not_understood_is_left_alone(tmp_path, content, says):
    (tmp_path / "decisions.jsonl").write_text(content)
    with pytest.raises(UnsmudgeError, match=says):
        DecisionLog(tmp_path)
    assert (tmp_path / "decisions.jsonl").read_text() == content


def test_live_and_reloaded_decisions_agree_with_a_plain_replay(tmp_path):
    rng, rows = np.random.default_rng(0), np.arange(12)
    found = pl.DataFrame({"row": rows, "applied": rows % 2 == 0}).with_columns(
        column=pl.lit("a"), value=pl.lit("old"), text=pl.lit("new"), suggestion=pl.lit("new"), reason=pl.lit("")
    )
    findings, log = Findings.of(found.with_columns(cause=pl.lit("typo")).lazy(), [], {}), DecisionLog(tmp_path)
    ledger, history = findings.ledger.collect(), [dict.fromkeys(range(0, 12, 2), "new")]
    for turn in range(60):
        action = str(rng.choice(["accept", "reject", "edit", "undo"][: 3 + (len(history) > 1)]))
        chosen = rng.choice(rows, rng.integers(1, 5), replace=False)
        text = {"accept": "new", "edit": f'"{turn}"\n'}.get(action)
        cells = ledger[chosen].with_columns(text=pl.lit(text, pl.String)).select(CELLS.names())
        log.append([Decision(action, "input", cells)])
        if action == "undo":
            history.pop()
        else:
            history.append(history[-1] | dict.fromkeys(chosen.tolist(), text))
        for standing in (log.standing, DecisionLog(tmp_path).standing):
            applied = findings.under(standing, "input").ledger.filter("applied").select("row", "text").collect()
            assert dict(applied.rows()) == {row: text for row, text in history[-1].items() if text}
