"""Turns all claims about a cell into one probability, suggestion and reason."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.models.core.tabular import WORTH_A_LOOK
from unsmudge.tables.claims import CELL, MOVED, RULE, Claims, gathered, marked
from unsmudge.tables.rows import Rows

EXCUSED = 0.4
"""What is left of the doubt about a rare value that its row bears out: too little to make a finding."""
VOUCHED = 0.05
"""A cell that fits its row's dependencies better than a wrong value would this often is not just unlikely."""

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


class Judgement(NamedTuple):
    cells: pl.DataFrame
    """The cells that something speaks against, as `JUDGED`."""
    probability: np.ndarray
    row_score: np.ndarray
    offers: Sequence[tuple[str, pl.DataFrame]] = ()

    def sparing(self, spared: np.ndarray) -> "Judgement":
        """With nothing against the `spared` rows."""
        cells = self.cells.filter(~spared[self.cells["row"].to_numpy()])
        return Judgement(cells, self.probability * ~spared[:, None], self.row_score * ~spared, self.offers)


def weigh(rows: Rows, claims: Claims) -> Judgement:
    lexical = pl.col("settles") | (pl.col("source") == "limits")
    cells = claims.cells.filter(~_contradicted_typos(claims))
    explained, doubt = in_context(cells.filter(lexical), cells.filter(~lexical)), claims.doubt_in(rows.shape).copy()
    # A rare value that the rest of its row bears out is true, however unlikely a network finds it.
    for position, chance in claims.by_chance.items():
        doubt[:, position] *= np.where((chance < VOUCHED) & (claims.conflicts.get(position, 0) == 0), EXCUSED, 1)
    lacking = claims.cells.filter(lexical, pl.col("suggestion").is_null() | ~pl.col("settles"))
    wanted = marked(lacking, rows.shape) | rows.every_cell
    wanted |= doubt >= np.where(marked(explained, rows.shape), WORTH_A_LOOK, FINDING_PROBABILITY)
    estimates = gathered([estimator(wanted, doubt) for estimator in claims.estimators])
    if rows.every_cell:
        # Asked for a value, "it is missing" is no answer.
        explained = explained.with_columns(pl.col("suggestion").replace("", None))
    judged = combine(explained, estimates.unique(CELL, keep="first", maintain_order=True))
    row_score = np.zeros(rows.count) if claims.row_score is None else claims.row_score
    return _merged(judged, np.nan_to_num(doubt, copy=False), row_score)._replace(offers=claims.offers)


def _contradicted_typos(claims: Claims) -> pl.Series:
    """If the value that a rare one resembles would not fit the row, the resemblance is chance."""
    contradicted = np.zeros(len(claims.cells), bool)
    rows, positions = claims.cells["row"].to_numpy(), claims.cells["position"].to_numpy()
    for position, count in claims.conflicts.items():
        contradicted |= (positions == position) & (count[rows] > 0) & (claims.by_chance[position][rows] > VOUCHED)
    return pl.Series(contradicted) & (claims.cells["cause"] == "typo")


def _merged(judged: pl.DataFrame, probability: np.ndarray, row_score: np.ndarray) -> Judgement:
    """The `judged` cells laid over the model's own `probability` and `row_score`."""
    rows, positions = judged["row"].to_numpy(), judged["position"].to_numpy()
    final = np.maximum(judged["probability"].to_numpy(), probability[rows, positions])
    # What the model didn't see adds to its score for the row, as independent evidence would.
    extra = np.log1p(-probability[rows, positions].clip(max=1 - 1e-9)) - np.log1p(-final.clip(max=1 - 1e-9))
    probability[rows, positions] = final
    return Judgement(
        judged.with_columns(probability=final), probability, row_score + np.bincount(rows, extra, len(row_score))
    )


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
            pl.col("why").head(2).str.join(", and "),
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
            pl.col("suggestion", "why", "guess", "borne_out").first(),
            # A rule whose vote is unclear takes nothing from a slip that is plain without it.
            ruled=(pl.col("clearly_ruled") | (pl.col("ruled") & pl.col("guess"))).first(),
            cause=cause.filter(weighty).sort_by(pl.col("order").filter(weighty)).first(),
            total=odds.sum(),
            confidence=odds.first() / (1 + odds.filter(named).sum()),
            unread=(pl.col("from_text") & ~named).any(),
        )
    )


def in_context(lexical: pl.DataFrame, contextual: pl.DataFrame) -> pl.DataFrame:
    """Both sets of claims. Where the row says what a cell holds, other readings of its text lose by those odds."""
    said = contextual.filter(pl.col("suggestion").is_not_null() & (pl.col("odds") > 1)).sort(
        "odds", maintain_order=True
    )
    said = said.group_by(CELL).agg(said=pl.col("suggestion").last(), by=pl.col("odds").last())
    weakened = pl.when(pl.col("suggestion") != pl.col("said")).then(pl.col("odds") / pl.col("by")).otherwise("odds")
    lexical = lexical.join(said, CELL, "left", maintain_order="left").with_columns(odds=weakened).drop("said", "by")
    return pl.concat([lexical, contextual])


def combine(explained: pl.DataFrame, modelled: pl.DataFrame) -> pl.DataFrame:
    """The channels' and dependencies' claims with the network's one for each cell, as `JUDGED`.

    The network sees much of the same evidence as the rest, so the larger probability stands; they don't add up.
    """
    network = modelled.select(
        *CELL, estimate="suggestion", doubt=pl.col("odds"), own_cause="cause", own_why="why", rough="guess"
    )
    both = best_accounts(explained).join(network, CELL, "full", coalesce=True)
    total, doubt = pl.col("total").fill_null(0), pl.col("doubt").fill_null(0)
    told = (total >= 1) | (total >= doubt)
    named = pl.col("suggestion").is_not_null() & ((total >= 0.5) | pl.col("estimate").is_null())
    odds = pl.max_horizontal(total, doubt)
    exact = pl.col("suggestion").is_null() & ~pl.col("rough") & (doubt >= 1)
    return both.select(
        *CELL,
        probability=odds / (1 + odds),
        suggestion=pl.when(named).then("suggestion").otherwise("estimate"),
        cause=pl.when(told).then("cause").otherwise("own_cause"),
        why=pl.when(told & exact)
        .then(pl.col("why") + "; " + pl.col("own_why"))
        .when(told)
        .then("why")
        .otherwise("own_why"),
        confidence=pl.when(named).then("confidence").otherwise(0.0),
        guess=pl.when(named).then("guess").otherwise("rough").fill_null(False),
        ruled=named & pl.col("ruled"),
        moved=named & (pl.col("cause") == MOVED),
        borne_out=named & pl.col("borne_out"),
        unread=(~named & pl.col("unread")).fill_null(False),
    ).cast(JUDGED)
