"""Lays what a table's order in time shows over a model's judgement of each chunk."""

from dataclasses import dataclass, field
from typing import Self, cast

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.files.tables.source import Chunk
from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.progress import report
from unsmudge.tables.claims import CELL, about, gathered
from unsmudge.tables.judge.weighing import Judgement
from unsmudge.tables.overruling import overruled, rescored
from unsmudge.tables.plan import Plan
from unsmudge.tables.remarks import REMARKS
from unsmudge.tables.series.spikes import find_spikes
from unsmudge.tables.series.table import STUCK, OrderedTable

LEAST_READINGS = 20
CROWDED = 0.2
"""If this share of the times repeat, the rows are several series, or none."""
MOSTLY = 0.5
"""A column in which one value has this share is made of events, such as showers, and follows no course."""
_OUTRANKED = ("unlikely", "dependency")
"""A model's doubts that a reading's neighbours know better than."""
_SLIPS = ("decimal point", "sign", "unit")


@dataclass
class Series:
    """What a table's order in time shows. Its rows are the table's, and its columns a model's own."""

    probability: dict[int, np.ndarray] = field(default_factory=dict)
    """For each column that follows a course, with NaN where its neighbours say nothing of a reading."""
    estimates: dict[int, np.ndarray] = field(default_factory=dict)
    events: list[int] = field(default_factory=list)
    found: pl.DataFrame = field(default_factory=gathered)
    remarks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=REMARKS))
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, plan: Plan) -> Self:
        table, series = OrderedTable.read(plan), cls()
        timeline, name = table.timeline, table.clock.column.name
        if len(timeline) < LEAST_READINGS:
            series.notes.append(f"Fewer than {LEAST_READINGS} rows have a time, so their order is not used.")
        elif (share := (timeline.steps == 0).mean()) > CROWDED:
            series.notes.append(
                f"{share:.0%} of the times in {name!r} repeat, so their order is not used. "
                "Name the columns that tell the series apart with --by."
            )
        else:
            series.remarks = pl.concat([table.repeated_times(), table.gaps()])
            series._judge(table)
        return series

    def over(self, judgement: Judgement, chunk: Chunk, plan: Plan, every_cell: bool) -> Judgement:
        """A chunk's `judgement`, with the neighbours' word in place of the model's on whether a number is likely."""
        if not (self.probability or self.events):
            return judgement
        text, span = plan.placement.text(chunk), slice(chunk.start, chunk.start + len(chunk.text))
        cells, probability = judgement.cells, judgement.probability.copy()
        standing = plan.checker.values.settled(text)
        own_reason = cells.filter(
            pl.col("probability") >= FINDING_PROBABILITY, ~pl.col("cause").is_in([*_OUTRANKED, *_SLIPS])
        )
        standing[own_reason["row"], own_reason["position"]] = True
        replaced = np.zeros(probability.shape, bool)
        for at in self.events:
            column = cast(Quantity, plan.checker.cleaner.columns[at])
            replaced[:, at] = ~standing[:, at] & ~column.detached(values := column.read(text[at])) & ~np.isnan(values)
            probability[:, at] *= np.where(replaced[:, at], 0.01, 1)
        for at, own in self.probability.items():
            replaced[:, at] = ~standing[:, at] & ~np.isnan(own[span])
            probability[:, at] = np.where(replaced[:, at], own[span], probability[:, at])
        cells = cells.with_columns(probability=probability[cells["row"], cells["position"]])
        new = self.found.filter(pl.col("row").is_between(span.start, span.stop - 1)).with_columns(
            pl.col("row") - span.start
        )
        parts = [new, *(self._estimated(at, span, plan) for at in self.estimates if every_cell)]
        new = pl.concat(parts).unique(CELL, keep="first", maintain_order=True)
        # A slip of the decimal point gives the exact value, which is better than an estimate.
        exact = cells.filter(pl.col("cause").is_in(_SLIPS), pl.col("probability") >= FINDING_PROBABILITY)
        new = new.filter(replaced[new["row"], new["position"]]).join(exact, CELL, "anti", maintain_order="left")
        judgement = rescored(judgement._replace(cells=cells, probability=probability), judgement)
        return overruled(judgement, new.rename({"odds": "probability"}))

    def _estimated(self, at: int, span: slice, plan: Plan) -> pl.DataFrame:
        rows = np.flatnonzero(~np.isnan(self.estimates[at][span]))
        column = cast(Quantity, plan.checker.cleaner.columns[at])
        suggestions = column.write(column.snap(self.estimates[at][span][rows]))
        return about(rows, at, suggestions, self.probability[at][span][rows].astype(float), "spike", "", True)

    def _judge(self, table: OrderedTable) -> None:
        report("Following the series")
        courses: dict[int, np.ndarray] = {}
        for at, values in table.values.items():
            counts = np.unique(values[present := ~np.isnan(values)], return_counts=True)[1]
            if np.count_nonzero(table.timeline.where(present).steps >= 0) >= LEAST_READINGS:
                courses |= {at: values} if counts.max() < MOSTLY * counts.sum() else {}
                self.events += [at] * (at not in courses)
        if not courses:
            return
        parts, runs = [], {at: table.stuck(at) for at in courses}
        values = np.column_stack([*courses.values()])
        for place, at in enumerate(courses):
            values[runs[at]["index"], place] = np.nan
        verdict = find_spikes(table.timeline, values, [table.columns[at].step for at in courses])
        for at, chance, estimate in zip(courses, verdict.probability.T, verdict.estimate.T, strict=True):
            estimate = estimate.clip(*np.nanquantile(courses[at], [0, 1]))
            parts += [runs[at].drop("index"), table.spikes(at, chance, estimate)]
            chance[runs[at]["index"]] = STUCK
            self.probability[at], self.estimates[at] = table.by_row(chance).astype(np.float32), table.by_row(estimate)
        self.found = gathered(parts)
