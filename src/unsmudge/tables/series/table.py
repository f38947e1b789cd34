"""A whole table's numbers in order of time, and the words for what is found among them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.progress import track
from unsmudge.tables.claims import about
from unsmudge.tables.plan import Plan
from unsmudge.tables.remarks import in_words, places_in, remarks
from unsmudge.tables.rules import scale_of
from unsmudge.tables.series.clock import Clock
from unsmudge.tables.series.gaps import gaps_in
from unsmudge.tables.series.stuck import stuck_runs
from unsmudge.tables.series.timeline import Timeline

STUCK = 0.95
LARGEST = 1e100
"""Beyond this, squares overflow. The model itself reports such numbers."""


@dataclass(frozen=True)
class OrderedTable:
    clock: Clock
    time_position: int
    timeline: Timeline
    rows: np.ndarray
    """Of the table, for each reading. One without a time is left out."""
    places: np.ndarray
    total: int
    columns: dict[int, Quantity]
    values: dict[int, np.ndarray]

    @classmethod
    def read(cls, plan: Plan) -> Self:
        time, by = plan.position_of(plan.options.time), [*map(plan.position_of, plan.options.by)]
        judged, cleaner = plan.placement.judged, plan.checker.cleaner
        own = {position: at for at, position in judged.items()}
        clock = Clock.in_table(plan.source, plan.options, cleaner.columns[own[time]] if time in own else None)
        columns = {
            at: column
            for at, column in enumerate(cleaner.columns)
            if isinstance(column, Quantity) and scale_of(column) == "number" and judged.get(at, time) not in (time, *by)
        }
        parts = []
        for chunk in track(plan.source.chunks(), "Reading the series", plan.source.expected_chunks):
            mapped = plan.checker.values.mapped(plan.placement.text(chunk))
            named = [(mapped[own[at]] if at in own else chunk.text[:, at]) for at in (time, *by)]
            series = pl.DataFrame([one.str.strip_chars() for one in named[1:]] or {"": [0] * len(chunk.text)})
            numbers = {str(at): column.read(mapped[at]) for at, column in columns.items()}
            keys = {"series": series.hash_rows(), "time": clock.read(named[0]), "tie": chunk.text.hash_rows()}
            parts.append(pl.DataFrame(numbers | keys | {"place": places_in(chunk)}))
        whole = pl.concat(parts).with_row_index() if parts else None
        if whole is None:
            none = np.empty(0, int)
            return cls(clock, time, Timeline(none, none), none, none, 0, {}, {})
        # Readings at one time are ordered by their content, so that the order of the rows decides nothing.
        ordered = whole.filter(pl.col("time").is_finite()).sort("series", "time", "tie")
        timeline = Timeline(ordered["series"].rle_id().to_numpy().astype(int), ordered["time"].to_numpy())
        values = {at: np.where(np.abs(one := ordered[str(at)].to_numpy()) < LARGEST, one, np.nan) for at in columns}
        return cls(
            clock, time, timeline, ordered["index"].to_numpy(), ordered["place"].to_numpy(), len(whole), columns, values
        )

    def by_row(self, ordered: np.ndarray) -> np.ndarray:
        spread = np.full(self.total, np.nan)
        spread[self.rows] = ordered
        return spread

    def written(self, at: int, values: np.ndarray) -> pl.Series:
        return self.columns[at].write(self.columns[at].snap(values))

    def repeated_times(self) -> pl.DataFrame:
        first = self.timeline.steps != 0
        earliest = np.minimum.reduceat(self.places, np.flatnonzero(first))[np.cumsum(first) - 1]
        again = earliest != self.places
        why = in_words(earliest[again], self.places[again]) + " has the same time in this series"
        return remarks(self.rows[again], self.time_position, "repeated time", why)

    def gaps(self) -> pl.DataFrame:
        after, usual = gaps_in(self.timeline, self.clock.on_a_calendar)
        lasts, spans = in_words(self.places[after - 1], self.places[after]), self.timeline.steps[after]
        why = [
            f"the reading before it, in {last}, is {self.clock.in_words(span)} earlier; "
            f"the usual step is {self.clock.in_words(step)}"
            for last, span, step in zip(lasts, spans, usual, strict=True)
        ]
        return remarks(self.rows[after], self.time_position, "gap", pl.Series(why, dtype=pl.String))

    def stuck(self, at: int) -> pl.DataFrame:
        """Claims about each reading of a stuck run but its first, with its `index` in the order of time."""
        present = np.flatnonzero(~np.isnan(self.values[at]))
        timeline, values = self.timeline.where(present), self.values[at][present]
        starts, lengths = stuck_runs(timeline, values)
        first, length = np.repeat(starts, lengths - 1), np.repeat(lengths, lengths - 1)
        own = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(lengths - 1) - lengths + 1, lengths - 1)
        last = first + length - 1
        end, ended = timeline.shifted(values, 1)[last], timeline.shifted(timeline.times, 1)[last]
        share = (timeline.times[own] - timeline.times[first]) / (ended - timeline.times[first] + 1e-300)
        start = in_words(self.places[present[first]], self.places[present[own]])
        why = pl.Series(length).cast(pl.String) + " readings in a row are the same, from " + start + " on"
        estimate = self.written(at, values[first] + share * (end - values[first]))
        return about(self.rows[present[own]], at, estimate, STUCK, "stuck", why, True).with_columns(index=present[own])

    def spikes(self, at: int, chance: np.ndarray, estimate: np.ndarray) -> pl.DataFrame:
        present = np.flatnonzero(~np.isnan(self.values[at]))
        chosen, timeline = chance[present] >= FINDING_PROBABILITY, self.timeline.where(present)
        before, after = (
            self.columns[at].write(timeline.shifted(self.values[at][present], lag)[chosen]) for lag in (-1, 1)
        )
        why = ("the readings before and after it are " + before + " and " + after).fill_null(
            "the reading next to it is " + before.fill_null(after)
        )
        own = present[chosen]
        return about(self.rows[own], at, self.written(at, estimate[own]), chance[own], "spike", why, True)
