"""The ways in which people write that a value is missing."""

from collections import Counter
from typing import TypeVar

import polars as pl

MACHINE_MARKERS = ("", "na", "nan", "nat", "<na>", "null", "\\n")
"""Written by programs, so no mistake however seldom they occur."""
PLAIN_MARKERS = (*MACHINE_MARKERS, "n/a", "n.a.", "#n/a", "?", "empty", "missing", "(blank)", "(null)")
"""These say no more than that the value is missing."""
MARKERS = (
    *PLAIN_MARKERS,
    *("-", "--", "---", "–", "—", ".", "..", "...", "??", "???", "none", "nil", "unknown", "unk", "undefined"),
    *("tbd", "tba", "xxx", "not available", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"),
)
USUAL_SHARE = 0.015
Text = TypeVar("Text", pl.Series, pl.Expr)


def folded(text: Text) -> Text:
    return text.str.strip_chars().str.to_lowercase()


def marker_counts(tally: pl.DataFrame) -> Counter[str | None]:
    """How often a column holds each spelling of a missing value, the empty cell included."""
    short = tally.filter(pl.col("text").is_null() | (pl.col("text").str.strip_chars().str.len_bytes() < 16))
    found = short.filter(short["text"].is_null() | folded(short["text"]).is_in(MARKERS))
    return Counter(dict(found.iter_rows()))


def common_markers(counts: Counter[str | None], rows: int) -> set[str | None]:
    """The markers that a column uses too often for them to be slips."""
    return {marker for marker, count in counts.items() if count >= max(USUAL_SHARE * rows, 3)}
