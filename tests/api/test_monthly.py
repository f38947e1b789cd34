"""A table that comes back every month: recipes, saved models, decisions that last, and the gate."""

import json
import re

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.api.gate import CAUSES
from unsmudge.cli import app
from unsmudge.recipe import editing, recipe_of
from unsmudge.tables import fitting
from unsmudge.tables.checker import Checker
from unsmudge.tables.value_decisions import ValueDecisions

TOWNS = {"Birmingham": "B1", "Sheffield": "S1", "Nottingham": "N1", "New York": "Y1"}


def spending(month, rows=300):
    """Its dates and numbers go on from month to month, and some of its suppliers are new."""
    rng = np.random.default_rng(month)
    towns, letters = rng.choice(list(TOWNS), rows), np.random.default_rng(0).choice([*"bdgklmnprstaeiou"], (200, 9))
    suppliers = ["".join(word).title() + " Ltd" for word in letters[10 * month : 10 * month + 40]]
    return pl.DataFrame(
        {
            "id": [f"T{9_500 + rows * month + n}" for n in range(rows)],
            "paid": (np.datetime64(f"2024-{month:02}-01") + np.sort(rng.integers(0, 28, rows))).astype(str),
            "voucher": (rows * month + np.arange(rows) // 3 * 3).astype(str),
            "supplier": rng.choice(suppliers, rows),
            "town": towns,
            "area": [TOWNS[town] for town in towns],
            "amount": [f"{amount:.2f}" for amount in rng.normal(500, 40, rows)],
        }
    )


def changed(frame, **cells):
    """A town that is written otherwise keeps its area."""
    frame = frame.clone()
    for row, town in cells.get("town", {}).items():
        frame[row, "area"] = TOWNS.get(town.title(), frame[row, "area"])
    for column, texts in cells.items():
        for row, text in texts.items():
            frame[row, column] = text
    return frame


def decide(folder, row, applied, suggestion=None):
    findings = pl.read_csv(folder / "findings.csv", infer_schema=False)
    at = findings["row"].index_of(str(row))
    findings[at, "applied"] = str(applied).lower()
    if suggestion:
        findings[at, "suggestion"] = suggestion
    findings.write_csv(folder / "findings.csv")
    unsmudge.apply(folder)


@pytest.fixture(scope="module")
def january():
    return unsmudge.clean(spending(1)).cleaner


@pytest.fixture
def saved(tmp_path):
    def saved(frame, name="in.csv"):
        frame.write_csv(tmp_path / name)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("month", [2, 11])
def test_what_moves_on_is_no_finding_and_errors_among_it_still_are(january, month):
    later = spending(month)
    result = january.clean(later)
    assert result.summary["share_of_rows"] <= 0.01
    assert {shift["column"]: shift["expected"] for shift in result.summary["shifts"]} == {"paid": True, "voucher": True}
    assert january.clean(later[7]).findings.is_empty()
    dirty = changed(later, paid={5: "2042-02-03"}, amount={6: "50000.00"}, town={7: "Birminxham"})
    assert {(5, "paid"), (6, "amount"), (7, "town")} <= {*january.clean(dirty).findings["row", "column"].rows()}


def test_a_column_that_shifts_is_one_note_which_a_gate_can_ask_for(january):
    cents = spending(2).with_columns((pl.col("amount").cast(pl.Float64) * 100).round(2).cast(pl.String))
    result = january.clean(changed(cents, amount={9: "500.00"}), fail_above="3%", repair="likely")
    assert result.findings.filter(column="amount")["row"].to_list() == [9]
    assert sum("'amount' has shifted" in note for note in result.summary["notes"]) == 1
    assert result.gate.passed and not january.clean(cents, fail_on="drift").gate.passed
    assert january.clean(spending(2), fail_on="drift").gate.passed


def test_a_worker_gets_the_same_checker(january):
    later = spending(2).select(column.name for column in january.fitted.columns).get_columns()
    checker = Checker(january.fitted, ValueDecisions({1: ["x"]}, {5: {"Sheffield": "Leeds"}}), [0]).meeting(later)
    assert Checker.from_state(checker.state()).judge(later).cells.equals(checker.judge(later).cells)


def test_a_saved_model_follows_a_new_header_and_does_without_a_column(january):
    later = changed(spending(2), town={3: "BIRMINGHAM"}, amount={4: "50000.00"}).rename({"town": "city"})
    with pytest.raises(UnsmudgeError, match=r"lacks the column 'town'.*--rename"):
        january.clean(later)
    with pytest.raises(UnsmudgeError, match="town=city"):
        january.clean(later, rename={"city": "town"})
    with pytest.raises(UnsmudgeError, match="'area' and 'town' can't both be 'area'"):
        january.clean(later, rename={"town": "area"})
    for frame in (later, later.drop("amount")):
        result = january.clean(frame, rename={"town": "city"}, ignore="amount", rules="town -> area")
        assert result.findings.filter(pl.col("probability") > 0.9)["row", "column"].rows() == [(3, "city")]
        assert result.cell_probability.shape == frame.shape and not result.summary["drift"]["new_columns"]


def test_a_new_dependency_repairs_under_a_saved_model(january):
    truth = spending(2)
    dirty = changed(truth, area={8: "S1" if truth[8, "area"] != "S1" else "B1"})
    assert january.clean(dirty).cleaned.equals(dirty)
    assert january.clean(dirty, rules="town -> area").cleaned.equals(truth)


@pytest.mark.parametrize("spared", [{"keep": {"city": ["San Diego CA"]}}, {"ignore": "state"}])
def test_half_a_move_is_never_made(by_text, spared):
    frame = pl.DataFrame({"city": ["San Diego", "Austin", "Boston"] * 40, "state": ["CA", "TX", "MA"] * 40})
    dirty = changed(frame, city={0: "San Diego CA"}, state={0: None})
    cleaner = by_text(dirty).cleaner
    assert cleaner.clean(dirty).cleaned.equals(frame)
    assert cleaner.clean(dirty, **spared).cleaned.equals(dirty)


def test_variants_are_offered_and_written_only_once_they_are_confirmed(by_text, saved, tmp_path):
    dirty = changed(spending(1), town=dict.fromkeys(range(6), "NYC"), area=dict.fromkeys(range(6), "Y1"))
    first = by_text(saved(dirty), output=tmp_path / "jan")
    assert first.summary["offered_maps"] == [{"column": "town", "to": "New York", "variants": {"NYC": 6}}]
    assert first.cleaned.equals(dirty)
    recipe = tmp_path / "jan" / "recipe.toml"
    recipe.write_text(recipe.read_text().replace("# NYC", "NYC"))
    later = changed(spending(2), town={9: "NYC"}, area={9: "Y1"})
    for result in (by_text(later, using=tmp_path / "jan", fail_above=0), by_text(later, recipe=recipe, fail_above=0)):
        assert result.findings["row", "suggestion", "applied", "cause"].rows() == [(9, "New York", True, "map")]
        assert result.gate.passed and not result.summary["offered_maps"]
    assert "NYC" not in by_text(saved(dirty), output=tmp_path / "jan").cleaned["town"]


def test_kept_and_mapped_values_hold_in_every_mode_and_travel_with_the_model(by_text):
    frame = pl.DataFrame({"town": ["Birmingham"] * 60 + ["Birminxham"], "size": [*np.linspace(1, 9, 60), 7_777]})
    told = {"keep": {"town": "Birminxham"}, "maps": {"size": {7_777: None, 1: 1.5}}}
    wanted = changed(frame, size={0: 1.5, 60: None})
    for repair in ("sure", "likely", "blank"):
        assert by_text(frame, repair=repair, **told).cleaned.equals(wanted)
    assert by_text(frame, **told).cleaner.clean(frame).cleaned.equals(wanted)
    assert by_text(frame, protect="size", **told).cleaned.equals(frame)


def test_a_rerun_follows_what_was_added_to_its_recipe_and_not_what_it_was_given(by_text, saved, tmp_path):
    data, out = saved(changed(spending(1), town={3: "SHEFFIELD"})), tmp_path / "out"
    by_text(data, output=out, repair="likely", rules="amount < 510")
    assert recipe_of(out).keywords == {"repair": "likely", "rules": ["amount < 510"]}
    with editing(out) as recipe:
        recipe.keep("town", "SHEFFIELD")
    result = by_text(data, output=out)
    assert result.summary["applied"] == 0 and recipe_of(out).keywords == {"keep": {"town": ["SHEFFIELD"]}}
    with editing(out) as recipe:
        recipe.forget("town", "SHEFFIELD")
    assert by_text(data, output=out, **result.run.origin.options).summary["applied"] == 1


@pytest.mark.parametrize("same_folder", [True, False])
def test_a_rejected_repair_is_not_made_in_later_files(by_text, saved, tmp_path, same_folder):
    first = tmp_path / "1"
    by_text(saved(changed(spending(1), town={3: "SHEFFIELD", 4: "nottingham"})), output=first)
    decide(first, 3, False)
    for month in (2, 3):
        data = saved(changed(spending(month), town={70: "SHEFFIELD", 80: "nottingham"}))
        folders = (
            {"output": first} if same_folder else {"using": tmp_path / str(month - 1), "output": tmp_path / str(month)}
        )
        assert by_text(data, **folders).cleaned["town"].gather([70, 80]).to_list() == ["SHEFFIELD", "Nottingham"]


@pytest.mark.parametrize("using", [False, True])
def test_decisions_follow_their_rows_by_key_unless_the_cell_has_changed(by_text, saved, tmp_path, using):
    frame, out = changed(spending(1), amount={3: "9000.00", 4: "8000.00", 5: "7000.00"}), tmp_path / "out"
    by_text(saved(frame), output=out, key="id", rules="amount < 1000")
    decide(out, 3, True, "490.25")
    decide(out, 4, True, "480.25")
    decide(out, 5, False)
    decide(out, 5, True, "470.25")
    later = changed(frame, amount={4: "8001.00"})
    told = {"using": out, "output": tmp_path / "next"} if using else {"output": out, "key": "id"}
    for version in (
        later.filter(pl.col("id") != frame[5, "id"]).reverse(),
        later.sample(fraction=1, shuffle=True, seed=0),
    ):
        result = by_text(saved(version), **told)
        amounts = dict(result.cleaned["id", "amount"].rows())
        assert [amounts[key] for key in frame["id"][3:5]] == ["490.25", "8001.00"]
    assert amounts[frame[5, "id"]] == "470.25"
    stored = (told["output"] / "decisions.jsonl").read_bytes()
    assert by_text(saved(version), **told).cleaned.equals(result.cleaned)
    assert (told["output"] / "decisions.jsonl").read_bytes() == stored


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('ignore = ["amount",\n  "twon"]', "line 3: There is no column 'twon'. Did you mean 'town'"),
        ('rules = [\n  "id unique",\n  "twon -> area",\n]', "line 4: There is no column 'twon'"),
        ('rules = ["town is nice"]', "line 2: Cannot read the rule"),
        ('[columns.twon]\nkeep = ["Ely"]', "line 3: There is no column 'twon'"),
        ('[columns.town]\nkind = "place"', "line 3: Column 'town' cannot be of kind 'place'"),
        ('repair = "all"', "line 2: repair must be one of"),
        ('fail_on = "rules"', "line 2: .*Did you mean 'rule'"),
        ('by = "town"', "line 2: .*needs --time"),
        ("[settings]\ndepth = 3", "line 3: Model auto has no setting 'depth'"),
    ],
)
def test_a_fault_in_a_recipe_names_its_line_before_any_work(tmp_path, monkeypatch, line, says):
    monkeypatch.setattr(fitting, "fit", None)
    (tmp_path / "mine.toml").write_text(f"# mine\n{line}\n")
    with pytest.raises(UnsmudgeError, match=f"mine.toml, {says}"):
        unsmudge.clean(spending(1), recipe=tmp_path / "mine.toml", output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_rule_that_a_model_was_fitted_with_cant_quietly_outlive_its_recipe(by_text, tmp_path):
    by_text(spending(1), rules=["town -> area", "amount < 510"], output=tmp_path)
    with editing(tmp_path) as recipe:
        recipe.remove_rule("amount < 510")
    assert "rule" not in by_text(spending(2), using=tmp_path).findings["cause"]
    with editing(tmp_path) as recipe:
        recipe.remove_rule("town -> area")
    with pytest.raises(UnsmudgeError, match="fitted with the rule 'town -> area'"):
        by_text(spending(2), using=tmp_path)


def test_the_saved_runs_sheet_is_no_obstacle_to_a_csv_file(by_text, saved, tmp_path):
    spending(1).to_pandas().to_excel(tmp_path / "in.xlsx", sheet_name="Jan", index=False)
    by_text(tmp_path / "in.xlsx", sheet="Jan", output=tmp_path / "out")
    assert any("sheet" in note for note in by_text(saved(spending(2)), using=tmp_path / "out").summary["notes"])


def test_the_command_gates_on_a_cause_and_not_on_what_was_rejected(by_text, saved, tmp_path):
    def status(*arguments):
        return CliRunner().invoke(app, ["clean", str(data), "--recipe", str(recipe), *arguments]).exit_code

    data, recipe = saved(changed(spending(1), town={3: "SHEFFIELD"})), tmp_path / "mine.toml"
    recipe.write_text('# Ask Ann\noutput = "out"\nrules = ["id unique"]\nfail_on = "rule"\n')
    assert [status(), status("--fail-on", "case"), status("--fail-on", "case", "--fail-above", "1%")] == [0, 1, 0]
    assert "# Ask Ann" in (tmp_path / "out" / "recipe.toml").read_text()
    decide(tmp_path / "out", 3, False)
    assert status("--fail-on", "case") == 0
    assert status("--rule", "amount < 510") == 1
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["causes"][0]["cause"] == "rule"


def test_the_gate_knows_every_cause_and_the_manual_lists_them(cleaned_orders, request):
    assert {*cleaned_orders.findings["cause"]} <= {*CAUSES}
    manual = (request.config.rootpath / "docs" / "reference.md").read_text()
    assert {*CAUSES} <= {*re.findall("`(.*?)`", manual)}
