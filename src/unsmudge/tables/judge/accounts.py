"""Reduces the claims about a cell to its best account: one suggestion, with its cause and reason."""

from functools import cache

import numpy as np
import polars as pl

from unsmudge.tables.claims import CELL, MOVED, NEW_VALUE, RULE, gathered

JUDGED = pl.Schema(
    {
        "row": pl.Int64(),
        "position": pl.Int64(),
        "probability": pl.Float64(),
        "suggestion": pl.String(),
        "cause": pl.String(),
        "why": pl.String(),
        "confidence": pl.Float64(),
        **dict.fromkeys(("guess", "ruled", "moved", "borne_out", "unread"), pl.Boolean()),
    }
)
"""`confidence` is the chance that the suggestion is right. The flags say that it is only a `guess`, that it is
`ruled`, `moved` from next door or `borne_out` by the row, and that it replaces a text that is `unread`."""


def best_accounts(claims: pl.DataFrame) -> pl.DataFrame:
    """For each cell: `total` odds of error, and the best suggestion with its `confidence`, cause and reason.

    Claims that come first name the cause. One that only says "wrong" lends its odds to those that say more.
    """
    odds, cause = pl.col("odds"), pl.col("cause")
    strongest = claims.with_row_index("order").sort("odds", descending=True, maintain_order=True)
    # Several dependencies that say the same are one piece of evidence, not several.
    distinct = strongest.group_by(*CELL, "suggestion", "cause", maintain_order=True).agg(
        pl.col("order", "odds", "why", "source").first(), pl.col("guess").all()
    )
    ruled = (cause == RULE) & pl.col("suggestion").is_not_null()
    accounts = (
        distinct.sort("order")
        .group_by(*CELL, "suggestion", maintain_order=True)
        .agg(
            odds.sum(),
            pl.col("cause", "order").first(),
            pl.col("why").filter(pl.col("source").is_first_distinct()).head(2).str.join(", and "),
            guess=pl.col("guess").all(),
            ruled=ruled.any(),
            clearly_ruled=(ruled & ~pl.col("guess")).any(),
            borne_out=(pl.col("source").is_in(["dependencies", "arithmetic"]) & (odds >= 1)).any(),
            from_text=(pl.col("source") == "text").any(),
        )
    )
    named, weighty = pl.col("suggestion").is_not_null(), odds >= pl.min_horizontal(odds.first(), 1)
    return (
        accounts.sort(["clearly_ruled", named & (odds >= 0.5), odds], descending=True, maintain_order=True)
        .group_by(CELL, maintain_order=True)
        .agg(
            pl.col("suggestion", "why", "guess", "borne_out", "from_text").first(),
            # A rule whose vote is unclear takes nothing from a slip that is plain without it.
            ruled=(pl.col("clearly_ruled") | (pl.col("ruled") & pl.col("guess"))).first(),
            cause=cause.filter(weighty).sort_by(pl.col("order").filter(weighty)).first(),
            total=odds.sum(),
            confidence=odds.first() / (1 + odds.filter(named).sum()),
            unread=(pl.col("from_text") & ~named).any(),
        )
    )


@cache
def no_accounts() -> pl.DataFrame:
    return best_accounts(gathered().with_columns(source=pl.lit("")))


def in_context(lexical: pl.DataFrame, contextual: pl.DataFrame) -> pl.DataFrame:
    """Both sets of claims. Where the row says what a cell holds, other readings of its text lose by those odds."""
    said = contextual.filter(pl.col("suggestion").is_not_null() & (pl.col("odds") > 1)).sort(
        "odds", maintain_order=True
    )
    said = said.group_by(CELL).agg(said=pl.col("suggestion").last(), by=pl.col("odds").last())
    weakened = pl.when(pl.col("suggestion") != pl.col("said")).then(pl.col("odds") / pl.col("by")).otherwise("odds")
    lexical = lexical.join(said, CELL, "left", maintain_order="left").with_columns(odds=weakened).drop("said", "by")
    return pl.concat([lexical, contextual])


def combine(accounts: pl.DataFrame, estimates: pl.DataFrame, doubts: np.ndarray) -> pl.DataFrame:
    """Each cell's best account or, where that is weak or names no value, its estimate. As `JUDGED`."""
    estimates = estimates.select(*CELL, estimate="suggestion", own_cause="cause", own_why="why", rough="guess")
    both = accounts.join(estimates, CELL, "full", coalesce=True)
    total, doubt = pl.col("total").fill_null(0), pl.lit(pl.Series(doubts[both["row"], both["position"]]))
    told = pl.col("own_why").is_null() | (total >= 1) | ((total >= 0.5) & (total >= doubt))
    # That a value is new says nothing for the commonest old one.
    is_only_new = (pl.col("cause") == NEW_VALUE) & pl.col("suggestion").is_null() & pl.col("rough")
    both = both.with_columns(estimate=pl.when(~is_only_new.fill_null(False)).then("estimate"))
    named = pl.col("suggestion").is_not_null() & ((total >= 0.5) | pl.col("estimate").is_null())
    exact = pl.col("suggestion").is_null() & pl.col("estimate").is_not_null() & ~pl.col("rough")
    return both.select(
        *CELL,
        probability=doubt,
        suggestion=pl.when(named).then("suggestion").otherwise("estimate"),
        cause=pl.when(told).then("cause").otherwise("own_cause"),
        why=pl.when(told & exact)
        .then(pl.col("why") + "; " + pl.col("own_why"))
        .when(told)
        .then("why")
        .otherwise("own_why"),
        confidence=pl.when(named).then("confidence").otherwise(0.0),
        guess=pl.when(named).then("guess").otherwise("rough").fill_null(False),
        ruled=named & pl.col("ruled").fill_null(False),
        moved=named & (pl.col("cause") == MOVED),
        borne_out=named & pl.col("borne_out"),
        unread=(~named & pl.col("unread") & (pl.col("rough") | pl.col("estimate").is_null())).fill_null(False),
    ).cast(JUDGED)
