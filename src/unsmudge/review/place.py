"""Where a page stands. It is kept in the page's address, so a reload, a write or a refit doesn't lose it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Place:
    tab: str = ""
    row: int | None = None
    position: int = 0
    """With `row`, the chosen cell."""
    group: int = 0
    """Of findings. It counts only while the chosen cell is no finding."""
    offer: int = 0
    start: int = 0
    left: int = 0
    """The first row and the first column that the grid or the gallery shows."""
    search: str = ""
    within: int | None = None
    """The position of the column that the filters are about."""
    cause: str = ""
    change: str = ""
    state: str = ""
    side: str = ""
    """Whether the gallery shows each image as it came, or "after" its repair."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From texts, as an address or a form has them. An empty one is left out."""
        kinds: dict[str, Any] = {field.name: str if field.type is str else _count for field in fields(cls)}
        return cls(**{name: kind(given[name]) for name, kind in kinds.items() if given.get(name) not in (None, "")})

    @property
    def as_query(self) -> dict[str, Any]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) != field.default}


def _count(given: Any) -> int:
    if not 0 <= (number := int(given)) < 2**62:
        raise ValueError(f"{number} is no place")
    return number
