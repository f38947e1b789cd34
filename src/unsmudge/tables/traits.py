"""What a model remembers of its table as a whole, and of what its owner said, for the sake of later tables."""

from dataclasses import dataclass, field
from typing import Any, Self

from unsmudge.schema import Schema
from unsmudge.tables.near_laws import find_laws
from unsmudge.tables.options import TableOptions
from unsmudge.tables.outlook import OUTLOOK, Outlook
from unsmudge.tables.repeats import repeats_are_errors
from unsmudge.tables.rows import Rows
from unsmudge.tables.series.proposing import series_options

REMEMBERED = ("rules", "keep", "maps", "key", "time", "by", "target", "rename")


@dataclass(frozen=True)
class Traits:
    said: dict[str, Any] = field(default_factory=dict)
    """Keywords of `clean`. A model from before there were recipes has none, not even `rules`."""
    laws: dict[str, int] = field(default_factory=dict)
    """Rules that nearly every row kept, each with its exceptions."""
    distinct_rows: bool = False
    """Whether a row that repeats another is more than chance or habit."""
    outlook: Outlook = field(default_factory=Outlook)
    series: dict[str, Any] | None = None
    """The `time` and `by` under which it looks like a series."""
    doubted: list[float] = field(default_factory=list)
    """For each column, the share of its cells that were findings."""

    @classmethod
    def of(cls, rows: Rows, options: TableOptions) -> Self:
        """The `rows` have their slips undone."""
        said: dict[str, Any] = {"rules": []} | options.recipe.only(*REMEMBERED).keywords
        distinct = repeats_are_errors(rows)
        return cls(said, find_laws(rows, distinct), distinct, Outlook.of(rows), series_options(rows))


TRAITS = Schema(Traits, "said laws distinct_rows outlook series doubted", outlook=OUTLOOK)
