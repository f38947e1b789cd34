"""Fills the templates. Every list is cut to a fixed length, so a page's size doesn't grow with the data."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from unsmudge.findings import IS_OPEN, STATE
from unsmudge.report.groups import grouped
from unsmudge.report.markup import environment
from unsmudge.report.table_exhibits import MOST_PLOTS

HEADLINES = 5
MOST_CAUSES = 30
GROUPS_A_CAUSE = 15
MOST_LISTED = 60
MOST_OFFERED = 8


def report(
    summary: Mapping[str, Any], ledger: pl.LazyFrame, source: str | None, exhibits: Mapping[str, Any], folder: Path
) -> str:
    groups = grouped(ledger)[0]
    causes = groups.group_by("cause", maintain_order=True).agg(
        pl.col("count").sum(),
        repaired=pl.col("count").filter("applied").sum(),
        open=pl.col("count").filter(state="open").sum(),
    )
    sections = []
    for cause in causes.sort("open", "count", descending=True, maintain_order=True)[:MOST_CAUSES].iter_rows(named=True):
        listed = groups.filter(pl.col("cause").eq_missing(cause["cause"])).head(GROUPS_A_CAUSE)
        sections.append(cause | {"groups": listed.to_dicts(), "more": cause["count"] - listed["count"].sum()})
    in_rows = (
        ledger.filter(pl.col("row").is_in([row["row"] for row in exhibits["rows"]])).with_columns(state=STATE).collect()
    )
    columns = sorted(summary.get("columns", ()), key=lambda column: -column["findings"])
    return _render(
        "report.html",
        summary,
        ledger,
        source,
        exhibits,
        causes=sections,
        by_row={row: part.to_dicts() for (row,), part in in_rows.group_by("row")},
        columns=columns[:MOST_PLOTS],
        more_columns=columns[MOST_PLOTS:],
        dependencies=_dependencies(summary.get("dependencies", ())),
        offers=[
            (shlex.quote(offer["rule"]), offer["repairs"])
            for offer in summary.get("offered_rules", ())
            if offer["repairs"]
        ],
        folder=shlex.quote(str(folder)),
        most_listed=MOST_LISTED,
        most_offered=MOST_OFFERED,
    )


def notebook(summary: Mapping[str, Any], ledger: pl.LazyFrame, source: str | None, exhibits: Mapping[str, Any]) -> str:
    return _render("notebook.html", summary, ledger, source, exhibits)


def title_of(summary: Mapping[str, Any], source: str | None) -> str:
    return Path(source).name if source else "Table" if summary["data"] == "table" else "Images"


def _render(
    template: str,
    summary: Mapping[str, Any],
    ledger: pl.LazyFrame,
    source: str | None,
    exhibits: Mapping[str, Any],
    **more: Any,
) -> str:
    waiting, changed = ledger.filter(IS_OPEN), ledger.filter("applied")
    return (
        environment()
        .get_template(template)
        .render(
            title=title_of(summary, source),
            summary=summary,
            is_table=summary["data"] == "table",
            exhibits=exhibits,
            waiting=_headlines(waiting),
            changed=_headlines(changed),
            **more,
        )
    )


def _headlines(findings: pl.LazyFrame) -> dict[str, Any]:
    groups = grouped(findings)[0]
    counts = groups["count"]
    return {"count": counts.sum(), "groups": groups[:HEADLINES].to_dicts(), "more": counts[HEADLINES:].sum()}


def _dependencies(found: list[str]) -> list[tuple[str, list[str]]]:
    """Each determinant with all that it determines. An equation stands alone."""
    determined: dict[str, list[str]] = {}
    for text in found:
        left, arrow, right = text.partition(" -> ")
        determined.setdefault(left, []).extend([right] if arrow else [])
    return list(determined.items())
