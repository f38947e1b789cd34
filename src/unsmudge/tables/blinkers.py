"""Keeps from each source of evidence the cells that it has no right to judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from unsmudge.tables.claims import FILLED, MOVED, NEW_VALUE, RULE, Claims, Estimator, places
from unsmudge.tables.drift import Drift
from unsmudge.tables.evidence.base import Evidence
from unsmudge.tables.evidence.dependencies import Dependencies
from unsmudge.tables.rows import Rows

BY_HABIT = (NEW_VALUE, "pattern", "unlikely", "dependency", FILLED)
"""The causes that say only that the model's own table was otherwise."""
_TIMELESS = ("limits", "checks", "arithmetic", "facts", "corrections")
"""The evidence that holds wherever a column's values have moved to, like all that goes by a cell's own text."""


@dataclass
class Blinkers:
    """A listener for one chunk, in which the `decided` cells are kept, mapped or ignored."""

    drift: Drift
    decided: np.ndarray
    _last: tuple[Rows, np.ndarray, Rows] | None = field(default=None, init=False)

    def __call__(self, source: Evidence, rows: Rows, earlier: Claims) -> Claims:
        if not self.decided.any() and self.drift == Drift():
            return source.claims(rows, earlier)
        (moved, blanked), sees_all = self._moved(rows), source.settles or source.name in _TIMELESS
        claims = source.claims(rows if sees_all else blanked, earlier)
        if claims.cells.is_empty() and not moved.any():
            return claims
        cells, cause = claims.cells, claims.cells["cause"]
        at = places(cells)
        struck = (cause == NEW_VALUE) & cells["position"].is_in(self.drift.open)
        # What has moved on is no slip, though it may still be untidy.
        struck |= pl.Series(moved[at]) & (cause.is_in([*BY_HABIT, "typo"]) | (not sees_all))
        # A kept value must not be taken for another by later evidence. Of a move, both halves go later.
        struck |= pl.Series(self.decided[at] & source.settles) & (cause != MOVED)
        kept = cells.filter(~struck)
        if sees_all:
            return replace(claims, cells=kept)
        if moved.any() and isinstance(source, Dependencies) and any(one.stated for one in source.catalogue.found):
            # A stated dependency holds for the values as they are. The old votes can't say what a new one should be.
            ruled = source.claims(rows, earlier).cells.filter(cause=RULE)
            ruled = ruled.with_columns(pl.col("guess") | pl.Series(moved[ruled["row"], ruled["position"]]))
            kept = pl.concat([kept.filter(pl.col("cause") != RULE), ruled])
        offers = [(rule, _except(moved, cells)) for rule, cells in claims.offers]
        estimators = [partial(_estimates, moved, estimator) for estimator in claims.estimators]
        return replace(claims, cells=kept, offers=offers, estimators=estimators)

    def _moved(self, rows: Rows) -> tuple[np.ndarray, Rows]:
        """Which cells have moved on, and the rows without them. Both change only when a source settles something."""
        if self._last is None or self._last[0] is not rows:
            moved = self.drift.moved(rows)
            blanked = replace(rows, text=_blanked(rows.text, moved), settled=_blanked(rows.settled, moved))
            self._last = rows, moved, blanked if moved.any() else rows
        return self._last[1:]


def _blanked(texts: Sequence[pl.Series], mask: np.ndarray) -> list[pl.Series]:
    return [text.set(pl.Series(own), None) if own.any() else text for text, own in zip(texts, mask.T, strict=True)]


def _except(moved: np.ndarray, cells: pl.DataFrame) -> pl.DataFrame:
    return cells.filter(~moved[cells["row"], cells["position"]])


def _estimates(moved: np.ndarray, estimator: Estimator, wanted: np.ndarray, doubt: np.ndarray) -> pl.DataFrame:
    return _except(moved, estimator(wanted & ~moved, doubt))
