"""One recipe file, to read and to change."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from unsmudge.errors import UnsmudgeError
from unsmudge.files.output import replacing
from unsmudge.files.tables.source import ReadOptions
from unsmudge.files.tables.text_file import BYTE_ORDER_MARK, TextFile
from unsmudge.recipe.contents import Entry, Recipe, kept, mapped
from unsmudge.recipe.reading import read_recipe
from unsmudge.recipe.writing import HEAD, Offers, rewritten


@dataclass
class RecipeFile:
    """Change `recipe`, by the methods or as a whole, and then `save`. The file's comments and layout stay."""

    path: Path
    text: str = HEAD

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise UnsmudgeError(f"{path}: no such recipe file.")
        try:
            text = path.read_bytes().decode()
        except UnicodeDecodeError:
            with TextFile(path, str(path), ReadOptions()).lines() as lines:
                text = lines.read()
        except OSError as error:
            raise UnsmudgeError(f"Cannot read {path}: {error.strerror}.") from None
        return cls(path, text.removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n").rstrip("\n") + "\n")

    @cached_property
    def recipe(self) -> Recipe:
        return read_recipe(self.text, str(self.path))

    def keep(self, column: str, value: str) -> None:
        """Always keep `value`, in place of any map of it."""
        self.recipe |= Recipe.of(keep={column: [value]})

    def map(self, column: str, old: str, new: str | None) -> None:
        """Always write `new` for `old`. None makes the cell missing."""
        self.recipe |= Recipe.of(maps={column: {old: new}})

    def forget(self, column: str, value: str) -> None:
        """Neither keep nor map `value`."""
        self._drop(kept(column, value), mapped(column, value))

    def add_rule(self, rule: str) -> None:
        self.recipe |= Recipe.of(rules=[rule])

    def remove_rule(self, rule: str) -> None:
        self._drop(("rules", rule))

    def save(self, offers: Offers | None = None) -> None:
        text = rewritten(self.text, self.recipe, offers)
        with replacing(self.path) as draft:
            draft.write_text(text, "utf-8")
        self.text = text

    def _drop(self, *entries: Entry) -> None:
        self.recipe = Recipe({entry: value for entry, value in self.recipe.entries.items() if entry not in entries})
