"""A copy of findings.csv that is saved over a newer one."""

import numpy as np
import polars as pl
import pytest

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.api.applying import open_run
from unsmudge.review.session import Session


def decide(shop, action, row, text=None, write=True):
    session = Session(shop.folder)
    session.record(session.decision(action, session.ledger.filter(row=row), text))
    if write:
        session.write()


def add(shop, **fields):
    findings = pl.read_csv(shop.folder / "findings.csv", infer_schema=False)
    pl.concat([findings, pl.DataFrame([fields])], how="diagonal").write_csv(shop.folder / "findings.csv")


@pytest.mark.parametrize("write", [False, True])
def test_a_line_that_clashes_with_a_later_decision_is_named_and_can_overrule_it(shop, write):
    opened = (shop.folder / "findings.csv").read_bytes()
    decide(shop, "edit", 10, "Selma", write)
    (shop.folder / "findings.csv").write_bytes(opened)
    shop.edit({10: {"applied": "false"}})
    with pytest.raises(UnsmudgeError, match=r"line \d: row 10, column 'city' has been edited to 'Selma' since"):
        unsmudge.apply(shop.folder)
    shop.edit({10: {"revision": "latest"}})
    assert unsmudge.apply(shop.folder).cleaned[10, "city"] == "Birminxham"


def test_a_list_from_before_a_rerun_rejects_nothing_that_it_never_held(shop):
    shop.clean(ignore="city")
    opened = (shop.folder / "findings.csv").read_bytes()
    shop.clean()
    (shop.folder / "findings.csv").write_bytes(opened)
    shop.edit({3: {"applied": "false"}})
    assert unsmudge.apply(shop.folder).findings.drop_nulls("decision")["row"].to_list() == [3]


def test_a_list_of_another_input_is_refused(shop):
    opened = (shop.folder / "findings.csv").read_bytes()
    shop.dirty.reverse().write_csv(shop.data)
    shop.clean()
    (shop.folder / "findings.csv").write_bytes(opened)
    with pytest.raises(UnsmudgeError, match="of another input"):
        unsmudge.apply(shop.folder)


def test_a_list_that_stays_open_and_the_page_take_turns_and_lose_nothing(shop):
    rng, file = np.random.default_rng(0), shop.folder / "findings.csv"
    opened, applied = file.read_bytes(), dict.fromkeys([3, 10, 20, 30, 40, 50], True)
    for row in rng.choice([*applied], 14).tolist():
        applied[row] = not applied[row]
        if row < 30:
            file.write_bytes(opened)
            shop.edit({row: {"applied": str(applied[row])}})
            opened = file.read_bytes()
        else:
            decide(shop, "accept" if applied[row] else "reject", row, write=False)
        assert dict(unsmudge.apply(shop.folder).findings["row", "applied"].rows()) == applied


def test_an_added_line_edits_any_cell_and_can_be_taken_back(shop):
    add(shop, row="5", column="City", suggestion="Selma", applied="true")
    add(shop, line="8", column="price", suggestion="abc", applied="x")
    run = unsmudge.apply(shop.folder)
    assert (run.cleaned[5, "city"], run.cleaned[6, "price"]) == ("Selma", "abc")
    assert any("row 6" in note and "price holds numbers" in note for note in run.notes)
    shop.edit({5: {"applied": "false"}, 6: None})
    assert unsmudge.apply(shop.folder).cleaned.equals(shop.truth)


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"row": "200"}, "no data in row 200"),
        ({"column": "town"}, "no column 'town'"),
        ({"value": "Mobile"}, "holds 'Dothan', not 'Mobile'"),
        ({"applied": ""}, "set applied to true"),
        ({"column": "code"}, "protected"),
    ],
)
def test_a_bad_added_line_is_named(shop, fields, says):
    if says == "protected":
        shop.clean(protect="code")
    add(shop, **{"row": "5", "column": "city", "suggestion": "Selma", "applied": "true"} | fields)
    with pytest.raises(UnsmudgeError, match=f"line 8: .*{says}"):
        unsmudge.apply(shop.folder)


def test_a_list_that_is_saved_during_a_write_is_not_overwritten(shop):
    with pytest.raises(UnsmudgeError, match="saved during the write"):
        open_run(shop.folder).write(shop.folder, lambda draft: shop.edit({10: {"suggestion": "Selma"}}))
    assert unsmudge.apply(shop.folder).cleaned[10, "city"] == "Selma"


def test_a_review_goes_on_after_a_write_that_failed_at_the_last_moment(shop):
    session = Session(shop.folder)
    shop.edit({10: {"suggestion": "Selma"}})
    (shop.folder / "cleaned.csv").unlink()
    (shop.folder / "cleaned.csv").mkdir()
    with pytest.raises(UnsmudgeError, match="is a folder"):
        session.write()
    (shop.folder / "cleaned.csv").rmdir()
    session.record(session.decision("reject", session.ledger.filter(row=20)))
    session.write()
    assert shop.cleaned()["city"].gather([10, 20]).to_list() == ["Selma", "DOTHAN"]
