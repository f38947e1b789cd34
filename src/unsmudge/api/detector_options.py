"""The parameters of an outlier detector, for tables and pictures alike."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from unsmudge.api.arguments import listed
from unsmudge.errors import UnsmudgeError

_FOR_TABLES = ("ignore", "kinds", "missing", "decimal", "day_order")


def table_options(parameters: Mapping[str, Any]) -> list[str]:
    """Those given that say how to read a table."""
    return [name for name in _FOR_TABLES if listed(parameters[name])]


def checked_share(share: Any) -> float | None:
    if share is not None and not (isinstance(share, Real) and 0 < float(share) <= 0.5):
        raise UnsmudgeError(f"contamination must be a share above 0 and up to 0.5, or left out, not {share!r}.")
    return None if share is None else float(share)


def generator(seed: Any) -> np.random.Generator:
    """From a `random_state` as scikit-learn takes it: a number, a `RandomState` or None."""
    try:
        source = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    except (ValueError, TypeError):
        raise UnsmudgeError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.") from None
    return np.random.default_rng(source.randint(2**31))


def stored(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON values, without the model and its settings, which are stored with what it learned."""
    seed = parameters["random_state"]
    return {
        "contamination": parameters["contamination"],
        "ignore": listed(parameters["ignore"]),
        "kinds": {str(name): kind for name, kind in (parameters["kinds"] or {}).items()},
        "missing": listed(parameters["missing"]),
        "decimal": parameters["decimal"],
        "day_order": parameters["day_order"],
        "random_state": seed if isinstance(seed, int | np.integer) else None,
    }
