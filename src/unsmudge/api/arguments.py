"""The forms that arguments take throughout the API."""

import os
from typing import Any

PathLike = str | os.PathLike[str]


def listed(value: Any) -> list[Any]:
    """One name, or several, as a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else list(value)
