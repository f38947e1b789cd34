"""What a refit changed, told by comparing the findings before and after it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from unsmudge.findings import KEY
from unsmudge.report.groups import grouped

GROUPS_SHOWN = 6


class Learned(NamedTuple):
    changes: dict[str, dict[str, Any]]
    """Under a heading, the `count` of findings and their largest `groups`. What people decided is left out."""
    notes: Sequence[str]


def learned(before: pl.DataFrame, after: pl.DataFrame, notes: Sequence[str]) -> Learned:
    def without(findings: pl.DataFrame, others: pl.DataFrame, *same: str) -> pl.DataFrame:
        undecided = findings.filter(pl.col("decision").is_null())
        return undecided.join(others, [*KEY, *same], "anti", nulls_equal=True).sort("rank")

    both = after.join(before, KEY, "semi", nulls_equal=True)
    changes = {
        "Newly found": without(after, before),
        "No longer suspect": without(before, after),
        "Now repaired": without(both.filter("applied"), before, "applied"),
        "With another suggestion": without(both, before, "text"),
    }
    return Learned({heading: _summed(part) for heading, part in changes.items() if len(part)}, notes)


def _summed(findings: pl.DataFrame) -> dict[str, Any]:
    groups = grouped(findings.drop("group").lazy())[0].sort("count", descending=True, maintain_order=True)
    return {
        "count": len(findings),
        "groups": groups[:GROUPS_SHOWN].to_dicts(),
        "more": groups["count"][GROUPS_SHOWN:].sum(),
    }
