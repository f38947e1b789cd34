"""Findings that belong together: the same change made many times, or else the same cause in the same column."""

import polars as pl

LEAST_ALIKE = 3
MOST_ALIKE = 500
"""Only this many repeated changes get a group of their own."""


def grouped(ledger: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The groups, and each finding's group. Those left as found come first, and then the largest.

    A group has a `count`, and the fields of its most suspect finding. It is `alike` if all share value and text.
    """
    kind = ["column", "cause", "applied"]
    change = [*kind, "value", "text"]
    findings = ledger.with_row_index("index")
    repeats = (
        findings.filter(pl.col("column").is_not_null()).group_by(change).agg(pl.len(), own=pl.col("index").first())
    )
    repeats = repeats.filter(pl.col("len") >= LEAST_ALIKE).sort(["len", "own"], descending=[True, False])
    findings = findings.join(repeats.head(MOST_ALIKE), change, "left", nulls_equal=True, maintain_order="left")
    first = findings.select(pl.col("index").first().over(*kind, "own")).to_series()
    sizes = findings.group_by(first).agg(
        count=pl.len(), alike=(pl.col("value").n_unique() == 1) & (pl.col("text").n_unique() == 1)
    )
    groups = pl.concat([ledger[sizes["index"]], sizes], how="horizontal")
    groups = groups.sort(["applied", "count", "index"], descending=[False, True, False]).with_row_index("group")
    return groups, first.replace_strict(groups["index"], groups["group"], return_dtype=pl.UInt32)
