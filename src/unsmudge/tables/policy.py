"""The only place that decides whether a finding in a table is applied.

A table can show that a value is unusual, but not that it is false. So `sure` changes how a cell is written, and never
what it says, unless the user's own rule says so.
"""

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.findings import Repair
from unsmudge.tables.change import Change, Pair, changes_between
from unsmudge.tables.vocabulary import Vocabulary

SURE = 0.95
"""How likely a replacement must be for `sure` to apply it."""
CARELESS = 10
"""From this many different misspelt words up, a table was typed so carelessly that an odd code is one more slip."""

_SAYS_SOMETHING_ELSE = {
    "replace": "it would change what the cell says, which takes a rule or a decision",
    "number": "it would change the value or its unit, which takes a rule or a decision",
    "fill": "it would fill a blank, which takes a rule or a decision",
    "blank": "it would empty the cell, which takes a decision",
}


def with_changes(found: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """One column's findings, each with the `change` from its `value` to its `text`."""
    column, changes = vocabulary.column, [Change("number")]
    places = np.zeros(len(found), int)
    # There can be millions of changed numbers, so they are told apart at once.
    rows = np.flatnonzero(~_differ_in_value(found, column)) if isinstance(column, Quantity) else np.arange(len(found))
    if len(rows):
        pairs: dict[Pair, int] = {}
        texts = zip(*(found[name].gather(rows).to_list() for name in ("value", "text")), strict=True)
        places[rows] = [pairs.setdefault(pair, len(pairs) + 1) for pair in texts]
        changes += changes_between([*pairs], vocabulary)
    fields = zip(("change", "objection", "spelling"), zip(*changes, strict=True), strict=True)
    unseen = (vocabulary.count_each(found["value"]) == 0).to_numpy() & ~found["missing"].to_numpy()
    return found.hstack(
        [
            *(pl.Series(name, each, pl.String).gather(places) for name, each in fields),
            pl.Series("unseen", unseen & bool(vocabulary.counts)),
            pl.Series("estimate", found["guess"].to_numpy() & isinstance(column, Quantity)),
        ]
    )


def _differ_in_value(found: pl.DataFrame, column: Quantity) -> np.ndarray:
    old, new = column.format.read(pl.concat([found["value"], found["text"]])).reshape(2, -1)
    return np.abs(old - new) > 0


def decide(found: pl.DataFrame, repair: Repair, misspellings: float) -> pl.DataFrame:
    """Add `applied`, and for the findings that aren't, why they are `held_back`."""
    moves = pl.col("moved") & (repair != "blank")
    found = found.with_columns(change=pl.when(moves).then(pl.lit("move")).otherwise("change"))
    reasons = [
        (pl.col("locked"), "the cell is protected, or holds a formula"),
        (pl.lit(repair == "none"), "the run was asked only to report"),
        (pl.col("text").eq_missing(pl.col("value")), "no other value is known"),
        *_reasons(repair, careless=misspellings >= CARELESS),
    ]
    held_back = pl.coalesce(pl.when(test).then(pl.lit(why) if isinstance(why, str) else why) for test, why in reasons)
    found = found.with_columns(held_back=held_back)
    # Half a move would lose a text or double it.
    other_half = pl.col("held_back").filter(moves).max().over("row")
    found = found.with_columns(pl.col("held_back").fill_null(pl.when(moves).then(other_half)))
    return found.with_columns(applied=pl.col("held_back").is_null())


Reasons = list[tuple[pl.Expr, str | pl.Expr]]
"""Each a test for holding a finding back, and why. The first that applies is given."""


def _sure(careless: bool) -> Reasons:
    change, spelling, free = pl.col("change"), pl.col("spelling"), ~pl.col("ruled")
    respells = free & (change == "respell")
    # Something besides likeness must point to the new text: the language, the row, or the table's other slips.
    pointed_to = (
        (spelling == "plain")
        | ((spelling == "word") & pl.col("borne_out"))
        | ((spelling != "code") & careless)
        | (pl.col("borne_out") & careless)
    )
    return [
        (pl.col("suggestion").is_null(), "no other value is known"),
        (~pl.col("fits"), "the column's type can't hold the suggestion"),
        (~free & pl.col("guess"), "the rule is broken, but the right value or the wrong cell is not clear"),
        (free & change.is_in(_SAYS_SOMETHING_ELSE), change.replace(_SAYS_SOMETHING_ELSE)),
        (free & (change == "tidy") & pl.col("objection").is_not_null(), pl.col("objection")),
        (respells & ~pointed_to, "it could be a name or a code of its own"),
        (respells & pl.col("unseen"), "the model has never seen this value, so it may be a new one"),
        (free & (pl.col("guess") | (pl.col("confidence") < SURE)), "the suggestion is not certain enough"),
    ]


def _reasons(repair: Repair, careless: bool) -> Reasons:
    by_mode: dict[str, Reasons] = {
        "sure": _sure(careless),
        "tidy": [*_sure(careless), (pl.col("change") != "tidy", "the run was asked only to tidy")],
        "likely": [(pl.col("unread"), "its text could not be read, and may say more than a guess would")],
        "blank": [(pl.col("missing"), "it is missing already")],
        "none": [],
    }
    return by_mode[repair]
