"""The recipe in a run's folder. Like the decisions beside it, it belongs to the user: a run adds to it in place.

It says all that the run was given, and all that people have added since. Only the additions hold for the next run into
that folder, or a `--repair likely` of last week would be repeated unasked.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unsmudge.errors import UnsmudgeError
from unsmudge.files.output import replacing
from unsmudge.recipe.contents import LISTED, Recipe, kept, mapped
from unsmudge.recipe.file import RecipeFile
from unsmudge.recipe.writing import HEAD, Offers

RECIPE_FILE = "recipe.toml"
GIVEN_FILE = ".unsmudge-given.json"
MOST_OFFERED = 100
"""Of rules, and of variants. The summary lists the rest."""


def recipe_of(folder: Path) -> Recipe:
    """An empty one if the folder has none."""
    return _file_in(folder).recipe


@contextmanager
def editing(folder: Path) -> Iterator[RecipeFile]:
    """The folder's recipe, which is saved if the block ends well. The next run into the folder follows it."""
    yield (file := _file_in(folder))
    file.save()


def additions_in(folder: Path) -> Recipe:
    """What people have put into the folder's recipe themselves."""
    record = folder / GIVEN_FILE
    try:
        given = Recipe.of(**json.loads(record.read_bytes())) if record.is_file() else Recipe()
    except (OSError, ValueError, TypeError, AttributeError):
        raise UnsmudgeError(f"{record} is damaged. Remove it, and all of {RECIPE_FILE} there is followed.") from None
    return recipe_of(folder) - given


def record_run(folder: Path, used: Recipe, added: Recipe, summary: Mapping[str, Any], like: str = HEAD) -> None:
    """Write the recipe of a run, with the offers in its `summary`. A new file takes the comments of the text `like`."""
    file = _file_in(folder, like)
    file.recipe = added | used
    with replacing(folder / GIVEN_FILE) as draft:
        draft.write_text(json.dumps((used - added).keywords))
        file.save(_offers(summary, file.recipe))


def _file_in(folder: Path, like: str = HEAD) -> RecipeFile:
    path = folder / RECIPE_FILE
    return RecipeFile.read(path) if path.exists() else RecipeFile(path, like)


def _offers(summary: Mapping[str, Any], recipe: Recipe) -> Offers:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'s' * (count != 1)}"

    offers: dict[tuple[str, ...], tuple[Any, str]] = {}
    for offer in summary.get("offered_rules", [])[:MOST_OFFERED]:
        counts = [counted(offer[f"{noun}s"], noun) for noun in ("repair", "exception") if offer.get(f"{noun}s")]
        offers["rules", offer["rule"]] = LISTED, ", ".join(counts) or "it holds"
    offers |= {
        (name,): (value, "it looks like a series")
        for name, value in (summary.get("offered_series") or {}).items()
        if value
    }
    variants = [(one, old) for one in summary.get("offered_maps", ()) for old in one["variants"]]
    for one, old in variants[:MOST_OFFERED]:
        if kept(one["column"], old) not in recipe.entries:
            offers[mapped(one["column"], old)] = one["to"], counted(one["variants"][old], "cell")
    return {entry: offer for entry, offer in offers.items() if entry not in recipe.entries}
