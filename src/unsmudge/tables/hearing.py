"""Hears each source of evidence in turn. This is the one place where claims are joined."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from unsmudge.tables.claims import CELL, MOVED, NEW_VALUE, Claims, gathered
from unsmudge.tables.evidence.base import Evidence
from unsmudge.tables.judge.accounts import best_accounts
from unsmudge.tables.rows import Rows

SETTLED = 0.9
"""How likely a replacement must be for later evidence to see it in place of the text."""


def _from(cells: pl.DataFrame, source: str, settles: bool) -> pl.DataFrame:
    return cells.with_columns(source=pl.lit(source), settles=pl.lit(settles))


_NO_CLAIMS = _from(gathered(), "", False)


@dataclass(frozen=True)
class Hearing:
    """Some rows, and all that has been claimed about them so far. Any of the `objectors` can strike a claim out."""

    rows: Rows
    objectors: Sequence[Evidence]
    claims: Claims = field(default_factory=lambda: Claims(_NO_CLAIMS.clone()))

    def after(self, evidence: Sequence[Evidence]) -> "Hearing":
        hearing = self
        for one in evidence:
            hearing = hearing.with_claims(one, one.claims(hearing.rows, hearing.claims))
        return hearing

    def with_claims(self, source: Evidence, new: Claims) -> "Hearing":
        old, cells = self.claims, self._admitted(source, new.cells) if len(new.cells) else new.cells
        joined = Claims(
            pl.concat([old.cells, cells]) if len(cells) else old.cells,
            old.doubt if new.doubt is None else np.fmax(old.doubt_in(self.rows.shape), new.doubt),
            old.row_score if new.row_score is None else new.row_score,
            {**old.by_chance, **{at: old.by_chance.get(at, 1) * chance for at, chance in new.by_chance.items()}},
            {**old.conflicts, **{at: old.conflicts.get(at, 0) + count for at, count in new.conflicts.items()}},
            [*old.estimators, *new.estimators],
            [*old.offers, *new.offers],
            {**old.measurers, **new.measurers},
            {**old.valid, **new.valid},
            old.often_broken | new.often_broken,
        )
        hearing = replace(self, claims=joined)
        return replace(hearing, rows=hearing._settled) if source.settles and len(cells) else hearing

    def _admitted(self, source: Evidence, claims: pl.DataFrame) -> pl.DataFrame:
        cells = _from(claims, source.name, source.settles)
        for objector in self.objectors:
            if (struck := objector.objections(self.rows, cells)).any():
                cells = cells.filter(~struck)
        if not source.settles:
            return cells
        # A text that belongs next door is explained by that, whatever it may resemble.
        moved = self.claims.cells.filter(pl.col("suggestion").is_not_null(), cause=MOVED)
        return cells.join(moved, CELL, "anti", maintain_order="left")

    @cached_property
    def _settled(self) -> Rows:
        """The rows with each suspect cell replaced by its likely value, or by null if it has none."""
        settled = list(self.rows.text)
        suspect = best_accounts(self.claims.cells.filter("settles", pl.col("cause") != NEW_VALUE))
        likely = pl.when((pl.col("confidence") >= SETTLED) & (pl.col("suggestion") != "")).then("suggestion")
        suspect = suspect.filter(pl.col("total") >= 1).with_columns(likely)
        for (position,), part in suspect.partition_by("position", as_dict=True).items():
            settled[position] = settled[position].clone().scatter(part["row"], part["suggestion"])
        return replace(self.rows, settled=settled)
