"""All that a run is told, and by whom: a saved run, a recipe, its own folder, and the call."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from unsmudge.api.arguments import listed
from unsmudge.api.gate import causes_from, limit_from
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import ReadOptions
from unsmudge.findings import REPAIRS
from unsmudge.models import registry
from unsmudge.recipe import RECIPE_FILE, Recipe, RecipeFile, recipe_of
from unsmudge.recipe.contents import ADDING_LISTS, PATHS, READING, WHOLE_LISTS, Entry
from unsmudge.recipe.folder import additions_in, record_run
from unsmudge.recipe.writing import HEAD
from unsmudge.tables.options import TableOptions

FITTING = ("model", "settings", "seed", "kinds", "missing", "decimal", "day_order")
"""A saved model has its own. In a recipe they stay, for the next fit."""
_DEFAULTS = {"repair": "sure", "model": "auto", "seed": 0, "settings": None, "kinds": None}
VALUES = ("keep", "maps")


@dataclass(frozen=True)
class Instructions:
    """From the weakest voice to the strongest."""

    inherited: Recipe
    """From the run or model that is used."""
    file: Recipe
    added: Recipe
    """By people, to the recipe in the output folder."""
    called: Recipe
    paths: Mapping[str, Any]
    """`output`, `using` and `trusted`."""
    file_text: str = HEAD
    file_path: Path | None = None
    learned: Recipe = field(default_factory=Recipe)
    """From earlier decisions about cells. Any other word on a value goes first."""

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From the `keywords` of `clean`, without what a saved model adds."""
        if not isinstance(given := keywords["recipe"], str | os.PathLike | None):
            raise UnsmudgeError(f"recipe takes the path of a TOML file, not a {type(given).__name__}.")
        file = RecipeFile(Path()) if given is None else RecipeFile.read(Path(given))
        paths = {name: file.path.parent / path for name, path in file.recipe.only(*PATHS).keywords.items()}
        paths = {name: paths.get(name) if keywords[name] is None else keywords[name] for name in PATHS}
        called = Recipe.of(**_plain(keywords)).without(*PATHS)
        told = cls(
            Recipe(), file.recipe.without(*PATHS), Recipe(), called, paths, file.text, file.path if given else None
        )
        return told if told.folder is None else replace(told, added=told._added_in(told.folder))

    def inheriting(self, said: Mapping[str, Any]) -> Self:
        """The recipe of the run that is used, or else what its model was `said` to."""
        using = self.paths["using"]
        has_recipe = isinstance(using, str | os.PathLike) and Path(using, RECIPE_FILE).is_file()
        return replace(self, inherited=recipe_of(Path(using)).without(*PATHS) if has_recipe else Recipe.of(**said))

    @property
    def recipe(self) -> Recipe:
        # A decision about a value that was made in this folder is the latest word on it.
        told = self.learned | self.inherited | self.file | self.added.without(*PATHS) | self.called
        return told | self.added.only(*VALUES)

    @property
    def folder(self) -> Path | None:
        return None if self.paths["output"] is None else Path(self.paths["output"])

    @property
    def folders(self) -> list[Path]:
        """Those whose decisions bear on this run: the saved run's, and its own."""
        named = (self.paths[name] for name in ("using", "output"))
        return [Path(path) for path in named if isinstance(path, str | os.PathLike) and not Path(path).is_file()]

    def keywords(self, data: Any) -> dict[str, Any]:
        """Those that do the same again in this folder, and so leave out what can be taken back there."""
        again = self.recipe - self.added.only("rules", *VALUES) - self.learned
        return {"data": data, **self.paths, **_DEFAULTS, **again.keywords}

    def checked(self, job: registry.Job, model: Any) -> Self:
        """Fail if an option has a value that it can't have. A `model` that is an object becomes a name and settings."""
        told = self
        if not isinstance(model, str | None):
            entry = registry.entry_of(model, job)
            usual = asdict(entry.load()())
            settings = {name: value for name, value in asdict(model).items() if value != usual[name]}
            told = replace(self, called=Recipe.of(model=entry.name, settings=settings) | self.called)
        recipe = told.recipe
        name = recipe.keywords.get("model", "auto")
        for entry_, value in recipe.entries.items():
            with recipe.placing(entry_):
                _check(entry_, value, job, name)
        return told

    def learning(self, values: Recipe) -> Self:
        return replace(self, learned=self.learned | values)

    def without_inherited_reading(self) -> Self:
        return replace(self, inherited=self.inherited.without(*READING))

    def record(self, folder: Path, summary: Mapping[str, Any]) -> None:
        """Write the recipe that was used into a run's `folder`. What was learned holds there as decisions do."""
        record_run(folder, self.recipe, self.learned | self._added_in(folder), summary, self.file_text)

    def _added_in(self, folder: Path) -> Recipe:
        """A recipe that is named, and lies in the output folder, is the user's own throughout."""
        named = self.file_path is not None and self.file_path.resolve() == (folder / RECIPE_FILE).resolve()
        return recipe_of(folder) if named else additions_in(folder)


def _check(entry: Entry, value: Any, job: registry.Job, model: str) -> None:
    match entry:
        case ("repair",) if value not in REPAIRS:
            raise UnsmudgeError(f"repair must be one of {', '.join(REPAIRS)}, not {value!r}.")
        case ("seed",) if not isinstance(value, int) or value < 0:
            raise UnsmudgeError(f"The seed must be a whole number from 0 up, not {value!r}.")
        case ("model",):
            registry.entry_of(value, job)
        case ("settings", key) if any(model.lower() == one.name for one in registry.MODELS if one.job == job):
            registry.resolve(model, job, {key: value})
        case ("decimal" | "day_order" as name,):
            _ = TableOptions(**{name: value}).hints
        case ("header_line",):
            _ = ReadOptions(header_line=value).header_lines
        case ("fail_above",):
            limit_from(value)
        case ("fail_on",):
            causes_from(value, job == "tables")


def _plain(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """As a recipe can hold them."""
    plain: dict[str, Any] = dict(keywords) | {name: listed(keywords[name]) for name in (*ADDING_LISTS, *WHOLE_LISTS)}
    for name in ("kinds", "settings", "rename", *VALUES):
        if not isinstance(plain[name], Mapping | None):
            raise UnsmudgeError(f"{name} takes a dictionary, not a {type(plain[name]).__name__}.")
    if not all(isinstance(pairs, Mapping) for pairs in (plain["maps"] or {}).values()):
        raise UnsmudgeError('maps takes a dictionary for each column, as in {"city": {"NYC": "New York"}}.')
    plain["keep"] = {column: listed(values) for column, values in (plain["keep"] or {}).items()}
    plain["rename"] = {old: str(new) for old, new in (plain["rename"] or {}).items()}
    plain |= {name: str(plain[name]) for name in ("time", "target") if plain[name] is not None}
    plain["model"] = plain["model"] if isinstance(plain["model"], str) else None
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in plain.items()}
