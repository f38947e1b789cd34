import re
import tomllib

import numpy as np
import pytest

from unsmudge import UnsmudgeError
from unsmudge.recipe import Recipe, RecipeFile, editing, recipe_of
from unsmudge.recipe.folder import additions_in, record_run

WRITTEN = """\
# Ask Ann before you change this
repair = "tidy"  # finance wants it so
fail-above = "3%"
ignore = "notes"
rules = [
    "zip -> city",  # checked in 2023
    'sku matches [A-Z]\\d+'  # no comma here
]

[columns.city]
keep = ["Ely", 1.10]  # real places

[columns.city.map]
NYC = "New York"  # the old system
"""
LAYOUTS = [
    WRITTEN,
    "",
    'columns.city.map.NYC = "New York" # dotted\ncolumns.zip.kind = "code"\ncolumns.city.keep = "Ely"\n',
    '[columns]\ncity = { map = { NYC = "New York" }, keep = ["Ely"] } # inline\n',
    '[columns.city.map]\nNYC = "x" # one\n[rename]\na = "b"\n[columns.zip]\nkeep = []\n[columns.city]\nkind = "text"',
]
AWKWARD = [
    "U.S.",
    'a "b"',
    "it's",
    "back\\slash",
    "two\nlines",
    "# x",
    " pad ",
    "",
    "[t]",
    "Zürich",
    "\x1b[0m",
    "a = 1",
]
SUMMARY = {
    "offered_rules": [{"rule": '"a\nb" -> c', "repairs": 2}, {"rule": "id unique", "repairs": 0, "exceptions": 1}],
    "offered_maps": [{"column": "city", "to": "New\nYork", "variants": {"N.Y.": 3, 'x"\nrepair = "likely': 1}}],
}


def saved(folder, text, encoding="utf-8"):
    (folder / "recipe.toml").write_bytes(text.encode(encoding))
    return folder


def comments(text):
    return re.findall(r"# [\w ]+$", text, re.M)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    text = WRITTEN + '"Zuerich" = "Zürich, Genève"\n'
    assert recipe_of(saved(tmp_path, text.replace("\n", ending), encoding)).keywords == {
        "repair": "tidy",
        "fail_above": "3%",
        "ignore": ["notes"],
        "rules": ["zip -> city", r"sku matches [A-Z]\d+"],
        "keep": {"city": ["Ely", "1.10"]},
        "maps": {"city": {"NYC": "New York", "Zuerich": "Zürich, Genève"}},
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_edits_are_read_back_and_leave_every_comment(tmp_path, layout):
    rng, values = np.random.default_rng(0), {}
    rules = recipe_of(saved(tmp_path, layout)).rules
    for _ in range(30):
        column, value, new = (str(rng.choice(among)) for among in (["city", "a.b c"], AWKWARD, AWKWARD))
        with editing(tmp_path) as file:
            match rng.integers(5):
                case 0:
                    file.keep(column, value)
                    values[column, value] = True
                case 1:
                    file.map(column, value, new)
                    values[column, value] = new
                case 2:
                    file.forget(column, value)
                    values[column, value] = None
                case 3:
                    file.add_rule(value)
                    rules += [value] * (value not in rules)
                case 4:
                    file.remove_rule(value)
                    rules = [rule for rule in rules if rule != value]
    read = tomllib.loads(text := (tmp_path / "recipe.toml").read_text())
    assert read.get("rules", []) == rules
    for (column, value), said in values.items():
        about = read["columns"].get(column, {})
        assert (value in about.get("keep", []) or about.get("map", {}).get(value)) == said
    assert {*comments(layout)} <= {*comments(text)}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_offers_do_nothing_until_their_mark_is_removed_and_never_pile_up(tmp_path, layout):
    before, path = recipe_of(saved(tmp_path, layout)), tmp_path / "recipe.toml"
    for _ in range(2):
        record_run(tmp_path, Recipe(), before, SUMMARY)
    assert recipe_of(tmp_path) == before
    assert path.read_text().count("# offered") == 4
    path.write_text(re.sub(r"^(\s*)# (.*# offered)", r"\1\2", path.read_text(), flags=re.M))
    maps = {"city": dict.fromkeys(SUMMARY["offered_maps"][0]["variants"], "New\nYork")}
    assert recipe_of(tmp_path) - before == Recipe.of(rules=['"a\nb" -> c', "id unique"], maps=maps)


def test_only_what_people_added_holds_for_the_next_run(tmp_path):
    record_run(tmp_path, Recipe.of(repair="likely", rules=["a -> b"]), Recipe(), {})
    with editing(tmp_path) as file:
        file.keep("city", "Ely")
    for given in (Recipe.of(seed=1), Recipe.of(keep={"city": ["Ely"]}), Recipe()):
        added = additions_in(tmp_path)
        assert added == Recipe.of(keep={"city": ["Ely"]})
        record_run(tmp_path, given, added, {})
        assert recipe_of(tmp_path) == added | given


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('seed = 1\n\n# why\nrepiar = "sure"\n', "line 4: there is no key 'repiar' here. Did you mean 'repair'"),
        ('seed = 1\n\n[colums.city]\nkeep = ["a"]\n', "line 3: .*Did you mean 'columns'"),
        ('[columns.a]\nkind = "text"\n[columns.b]\nkepe = []\n', "line 4: .*Did you mean 'keep'"),
        ('[columns.a]\nkind = "text"\nrules = ["a -> b"]\n', "line 3: .*Move it above"),
        ('[columns.a.map]\nx = "y"\nrules = ["a -> b"]\n', "line 3: .*Move it above"),
        ('[columns.a.map]\nx = "y"\n1.5 = "2"\n', "line 3: .*names with dots"),
        ('[columns.a.map]\nx = "y"\nx = "z"\nw = "z"\n', "line 3: this is not TOML"),
        ('[columns.a]\nkeep = ["x"]\nmap = { x = "y" }\n', "line 2: 'x' is both kept and mapped"),
        ('rules = [\n "a -> b", # c\n ["x"]\n]\n', "line 3: this takes one text"),
        ("seed = 1\nrepair = “sure”\n", "line 2: .*straight quotes"),
        ('rules = ["a matches \\d"]\n', "line 1: .*single quotes"),
        ("repair = sure\n", "line 1: .*in quotes"),
        ("columns = 3\n", "line 1: 'columns' must be a table"),
        ('scheduler = "here"\n', "line 1: a scheduler runs code"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, says):
    with pytest.raises(UnsmudgeError, match=f"recipe.toml, {says}"):
        assert RecipeFile.read(saved(tmp_path, text) / "recipe.toml").recipe
