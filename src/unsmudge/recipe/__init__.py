"""A recipe: what a user knows about a table and wants done with it, as one TOML file."""

from unsmudge.recipe.contents import Recipe
from unsmudge.recipe.file import RecipeFile
from unsmudge.recipe.folder import RECIPE_FILE, editing, recipe_of

__all__ = ["RECIPE_FILE", "Recipe", "RecipeFile", "editing", "recipe_of"]
