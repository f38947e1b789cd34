"""All that a pass over a table goes by."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source
from unsmudge.tables.checker import Checker
from unsmudge.tables.options import TableOptions
from unsmudge.tables.placement import Placement
from unsmudge.tables.rule_syntax import Statement, read_rules


@dataclass(frozen=True)
class Plan:
    source: Source
    options: TableOptions
    checker: Checker
    placement: Placement
    statements: list[Statement]
    """The rules, with one more that makes the key unique."""
    sample: list[pl.Series] | None = None
    """Of the model's columns, if the table is not the one that it learned from."""
    notes: list[str] = field(default_factory=list)

    def position_of(self, name: Any) -> int:
        return self.options.find(name, self.source.names)[0]

    def is_new(self, rule: str) -> bool:
        """Whether an offered rule could be stated for this table, and is not."""
        try:
            parts = read_rules(TableOptions(rules=[rule], rename=self.options.rename), self.source.names)
        except UnsmudgeError:
            return False
        judged, stated = {*self.placement.judged.values()}, [one[1:] for one in self.statements]
        return all({*part.members} <= judged and part[1:] not in stated for part in parts)
