"""Joins all hypotheses about a cell into one probability, suggestion and reason."""

from collections.abc import Sequence

import polars as pl

from unsmudge.tables.evidence.text import new_values

SURE = 0.95
"""How likely a replacement must be for `sure` to apply it."""
SETTLED = 0.9

CELL = ["row", "position"]
JUDGED = pl.Schema(
    {
        "row": pl.Int64(),
        "position": pl.Int64(),
        "probability": pl.Float64(),
        "suggestion": pl.String(),
        "cause": pl.String(),
        "why": pl.String(),
        "sure": pl.Boolean(),
    }
)


def best_accounts(hypotheses: pl.DataFrame) -> pl.DataFrame:
    """For each cell: `total` odds of error, and the best suggestion with its `confidence`, cause and reason.

    Hypotheses that come first name the cause. One that only says "wrong" lends its odds to those that say more.
    """
    odds = pl.col("odds")
    strongest = hypotheses.with_row_index("order").sort("odds", descending=True, maintain_order=True)
    # Several dependencies that say the same are one piece of evidence, not several.
    distinct = strongest.group_by(*CELL, "suggestion", "cause", maintain_order=True).agg(
        pl.col("order", "odds", "why").first(), pl.col("safe").any()
    )
    accounts = (
        distinct.sort("order")
        .group_by(*CELL, "suggestion", maintain_order=True)
        .agg(
            odds.sum(),
            pl.col("cause").first(),
            pl.col("why").head(2).str.join(", and "),
            pl.col("safe").any(),
            pl.col("order").first(),
        )
    )
    named = pl.col("suggestion").is_not_null()
    return (
        accounts.sort([named & (odds >= 0.5), odds], descending=True, maintain_order=True)
        .group_by(CELL, maintain_order=True)
        .agg(
            pl.col("suggestion", "why", "safe").first(),
            cause=pl.col("cause")
            .filter(odds >= pl.min_horizontal(odds.first(), 1))
            .sort_by(pl.col("order").filter(odds >= pl.min_horizontal(odds.first(), 1)))
            .first(),
            total=odds.sum(),
            confidence=odds.first() / (1 + odds.filter(named).sum()),
        )
    )


def settle(text: Sequence[pl.Series], hypotheses: pl.DataFrame) -> list[pl.Series]:
    """`text` with each suspect cell replaced by its likely value, or by null if it has none."""
    settled = list(text)
    suspect = best_accounts(hypotheses.filter(pl.col("cause") != new_values.CAUSE)).filter(pl.col("total") >= 1)
    likely = pl.when((pl.col("confidence") >= SETTLED) & (pl.col("suggestion") != "")).then("suggestion")
    for (position,), part in suspect.with_columns(likely).partition_by("position", as_dict=True).items():
        settled[position] = settled[position].clone().scatter(part["row"], part["suggestion"])
    return settled


def in_context(lexical: pl.DataFrame, contextual: pl.DataFrame) -> pl.DataFrame:
    """Both sets of hypotheses. Where the row says what a cell holds, other readings of its text lose by those odds."""
    said = contextual.filter(pl.col("suggestion").is_not_null() & (pl.col("odds") > 1)).sort(
        "odds", maintain_order=True
    )
    said = said.group_by(CELL).agg(said=pl.col("suggestion").last(), by=pl.col("odds").last())
    weakened = pl.when(pl.col("suggestion") != pl.col("said")).then(pl.col("odds") / pl.col("by")).otherwise("odds")
    lexical = lexical.join(said, CELL, "left", maintain_order="left").with_columns(odds=weakened).drop("said", "by")
    return pl.concat([lexical, contextual])


def combine(explained: pl.DataFrame, modelled: pl.DataFrame) -> pl.DataFrame:
    """The channels' and dependencies' hypotheses with the network's one for each cell, as `JUDGED`.

    The network sees much of the same evidence as the rest, so the larger probability stands; they don't add up.
    """
    network = modelled.select(*CELL, estimate="suggestion", doubt=pl.col("odds"), guess="cause", guess_why="why")
    both = best_accounts(explained).join(network, CELL, "full", coalesce=True)
    total, doubt = pl.col("total").fill_null(0), pl.col("doubt").fill_null(0)
    told = (total >= 1) | (total >= doubt)
    named = pl.col("suggestion").is_not_null() & ((total >= 0.5) | pl.col("estimate").is_null())
    odds = pl.max_horizontal(total, doubt)
    exact = pl.col("suggestion").is_null() & pl.col("guess").is_in(["decimal point", "sign", "unit"]) & (doubt >= 1)
    return both.select(
        *CELL,
        probability=odds / (1 + odds),
        suggestion=pl.when(named).then("suggestion").otherwise("estimate"),
        cause=pl.when(told).then("cause").otherwise("guess"),
        why=pl.when(told & exact)
        .then(pl.col("why") + "; " + pl.col("guess_why"))
        .when(told)
        .then("why")
        .otherwise("guess_why"),
        sure=(named & pl.col("safe") & (pl.col("confidence") >= SURE)).fill_null(False),
    ).cast(JUDGED)
