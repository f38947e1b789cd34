"""A run's findings under decisions that come one at a time. Only a decision's own rows are worked out again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from unsmudge.decisions import Decision, decided_cells
from unsmudge.findings import DECIDED_CAUSE, STATE, STATES, Findings
from unsmudge.images import ImageOutcome
from unsmudge.report.groups import grouped
from unsmudge.runs.run import Run

MOST_PIECES = 16


class LiveFindings:
    """`ledger` is in no order. Each finding has its `state`, its column's `position`, a `rank` and a `group`.

    Groups go by what the run itself found, so they stay put. Cells that are no findings come in one more after them.
    """

    def __init__(self, run: Run, names: Sequence[str], decisions: Sequence[Decision], labels: Mapping[int, bool]):
        self._run, self._names = run, names
        own = run.found.ledger.collect()
        self.groups, group_of = grouped(own.lazy())
        self._own = own.hstack(group_of.collect()).with_columns(rank=pl.int_range(pl.len())).rechunk()
        edits = {"cause": [DECIDED_CAUSE], "change": ["edit"]} if names else {"cause": [], "change": []}
        self.kinds = {name: [*own[name].drop_nulls().unique().sort(), *more] for name, more in edits.items()}
        """The causes and the changes that a finding may have."""
        self._cells = decided_cells(decisions, run.input.fingerprint)
        self.ledger = self._worked_out(self._own, self._cells, labels)

    def add(self, decisions: Sequence[Decision], labels: Mapping[int, bool]) -> None:
        self._cells = _whole(self._cells.vstack(decided_cells(decisions, self._run.input.fingerprint)))
        self._renew(decisions, labels)

    def take_back(self, decisions: Sequence[Decision], labels: Mapping[int, bool]) -> None:
        """The latest ones."""
        self._cells = self._cells[: len(self._cells) - len(decided_cells(decisions, ""))]
        self._renew(decisions, labels)

    def _renew(self, decisions: Sequence[Decision], labels: Mapping[int, bool]) -> None:
        concerned = pl.col("row").is_in(pl.concat([one.cells["row"] for one in decisions]).implode())
        renewed = self._worked_out(self._own.filter(concerned), self._cells.filter(concerned), labels)
        self.ledger = _whole(self.ledger.filter(~concerned).vstack(renewed))

    def _worked_out(self, own: pl.DataFrame, cells: pl.DataFrame, labels: Mapping[int, bool]) -> pl.DataFrame:
        found: Findings = replace(self._run.found, ledger=own.lazy())
        ledger = found.following(cells, labels)[0]
        if isinstance(self._run.data, ImageOutcome):
            ledger = self._run.data.settled(ledger)
        places = range(len(self._names))
        position = pl.col("column").replace_strict(self._names, places, default=0, return_dtype=pl.Int64)
        return ledger.with_columns(
            state=STATE.cast(pl.Enum(STATES)),
            position=position,
            group=pl.col("group").fill_null(len(self.groups)),
            rank=pl.col("rank").fill_null(len(self._own) + pl.col("row") * max(len(self._names), 1) + position),
        ).collect()


def _whole(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.rechunk() if frame.n_chunks() > MOST_PIECES else frame
