"""Cleaning as a step of a scikit-learn pipeline."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from unsmudge.api.arguments import PathLike
from unsmudge.api.cleaning import clean
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import distinct_names
from unsmudge.findings import Repair
from unsmudge.tables.options import positions_of


class CleaningTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Learns from the training data, and repairs any data like it. The parameters are those of `unsmudge.clean`.

    The target `y` is never looked at, so nothing leaks from it into the features. A frame's columns are matched by
    name, and come back in the order that they had at fitting, followed by any new ones.
    """

    _names: Sequence[str] = ()

    def __init__(
        self,
        repair: Repair = "sure",
        *,
        recipe: PathLike | None = None,
        rules: Sequence[str] = (),
        ignore: Sequence[Any] = (),
        protect: Sequence[Any] = (),
        kinds: Mapping[Any, str] | None = None,
        missing: Sequence[str] = (),
        model: Any = "auto",
        settings: Mapping[str, Any] | None = None,
        decimal: str | None = None,
        day_order: str | None = None,
        seed: int = 0,
    ) -> None:
        self.repair = repair
        self.recipe = recipe
        self.rules = rules
        self.ignore = ignore
        self.protect = protect
        self.kinds = kinds
        self.missing = missing
        self.model = model
        self.settings = settings
        self.decimal = decimal
        self.day_order = day_order
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> "CleaningTransformer":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        X = _table(X)
        validate_data(self, X, skip_check_array=True)
        # A parameter that is left at its default gives way to the recipe.
        usual = {"repair": "sure", "model": "auto", "seed": 0}
        given = {
            name: value for name, value in self.get_params(deep=False).items() if (name, value) not in usual.items()
        }
        result = clean(X, **given)
        self._repair = result.summary["repair"]
        self.cleaner_, self._names = result.cleaner, distinct_names(result.run.input.names or [])
        if all(isinstance(name, str) for name in result.run.input.names or []):  # scikit-learn knows fewer frames
            self.feature_names_in_ = np.array(result.run.input.names, object)
        return result.cleaned

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X = _table(X)
        if isinstance(X, np.ndarray):
            validate_data(self, X, skip_check_array=True, reset=False)
        result = self.cleaner_.clean(X, repair=self._repair if self.repair == "sure" and self.recipe else self.repair)
        if isinstance(X, np.ndarray):
            return result.cleaned
        names = distinct_names(result.run.input.names or [])
        found = {name: positions_of(name, names)[:1] for name in self._names}
        order = list(dict.fromkeys([*chain(*found.values()), *range(len(names))]))
        # The next step names the columns by their places, so a new one must not stand in for one that is absent.
        if (absent := [name for name in found if not found[name]]) and len(names) > len(found) - len(absent):
            raise UnsmudgeError(
                f"X lacks the column {absent[0]!r} and has new ones. Give it the columns that it had at fitting."
            )
        return result.cleaned if order == sorted(order) else _reordered(result.cleaned, order)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _table(X: Any) -> Any:
    return np.asarray(X) if isinstance(X, list | tuple) else X


def _reordered(frame: Any, positions: list[int]) -> Any:
    if hasattr(frame, "iloc"):  # pandas or Dask
        return frame.iloc[:, positions]
    return frame[:, positions] if isinstance(frame, pl.DataFrame) else frame.select(positions)
