"""Cleaning as a step of a scikit-learn pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from unsmudge.api.cleaning import clean
from unsmudge.findings import Repair


class CleaningTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Learns from the training data, and repairs any data like it. The parameters are those of `unsmudge.clean`.

    The target `y` is never looked at, so nothing leaks from it into the features.
    """

    def __init__(
        self,
        repair: Repair = "sure",
        *,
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
        result = clean(X, **self.get_params(deep=False))
        self.cleaner_ = result.cleaner
        return result.cleaned

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X = _table(X)
        if isinstance(X, np.ndarray):
            validate_data(self, X, skip_check_array=True, reset=False)
        return self.cleaner_.clean(X, repair=self.repair).cleaned

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _table(X: Any) -> Any:
    return np.asarray(X) if isinstance(X, list | tuple) else X
