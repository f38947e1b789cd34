"""Findings that belong together: the same change made many times, or else the same cause in the same column."""

import polars as pl

from unsmudge.findings import STATE

LEAST_ALIKE = 3
MOST_ALIKE = 500
"""Only this many repeated changes get a group of their own."""


def grouped(ledger: pl.LazyFrame) -> tuple[pl.DataFrame, pl.LazyFrame]:
    """The groups, and each finding's `group`. Those that wait for a decision come first, and then the largest.

    A group has a `count`, and the fields of its most suspect finding. It is `alike` if all share value and text.
    """
    ledger = ledger.with_columns(state=STATE)
    index, change, kind = pl.col("index"), pl.col("alteration"), ["column", "cause", "state"]
    # Hashes stand in for the texts, so that millions of findings are grouped in little memory.
    findings = ledger.with_row_index().with_columns(alteration=pl.struct(*kind, "value", "text").hash())
    repeats = (
        findings.drop_nulls("column").group_by(change).agg(index.min(), pl.len()).filter(pl.col("len") >= LEAST_ALIKE)
    )
    common = repeats.sort(["len", "index"], descending=[True, False]).head(MOST_ALIKE).collect()["alteration"]
    keyed = findings.with_columns(
        key=pl.when(change.is_in(common.implode())).then(change).otherwise(pl.struct(kind).hash())
    )
    sizes = keyed.group_by("key").agg(index.min(), count=pl.len(), alike=change.min() == change.max()).collect()
    firsts = ledger.with_row_index().filter(index.is_in(sizes["index"].implode())).collect().join(sizes, "index")
    groups = firsts.sort(pl.col("state") != "open", "applied", -pl.col("count").cast(pl.Int64), index).with_row_index(
        "group"
    )
    group_of = pl.col("key").replace_strict(groups["key"], groups["group"], return_dtype=pl.UInt32)
    return groups.drop("key"), keyed.select(group=group_of)
