"""Stretches without readings, other than those that the calendar explains."""

import numpy as np
import polars as pl

from unsmudge.columns.moment_format import DAY
from unsmudge.tables.series.timeline import Timeline

WEEK = 7 * DAY
REGULAR = 0.97
"""The share of a series' steps that must be usual, or habitual pauses, for one missed reading to be a gap."""
LEAST_STEPS = 10


def gaps_in(timeline: Timeline, on_a_calendar: bool) -> tuple[np.ndarray, np.ndarray]:
    """The readings that follow a gap, and the usual step of their series."""
    step, usual, start = pl.col("step"), pl.col("usual"), pl.col("time") - pl.col("step")
    steps = pl.DataFrame({"series": timeline.series, "time": timeline.times, "step": timeline.steps}, nan_to_null=True)
    steps = steps.with_row_index().filter(step > 0).filter(pl.len().over("series") >= LEAST_STEPS)
    steps = steps.with_columns(usual=step.median().over("series"))
    long = step > 1.5 * usual
    # Nights and weekends come back at the same time of the week. Holidays only make them a little longer.
    weeks = (pl.col("time").max() - pl.col("time").min()).over("series") / WEEK
    times = pl.len().over("series", (start % WEEK / usual).round(), (step / usual).round())
    steps = steps.with_columns(habitual=long & on_a_calendar & (times >= pl.max_horizontal(3, weeks / 3)))
    even = ((step / usual - 1).abs() < 0.2) | pl.col("habitual")
    pause = step.filter("habitual").max().over("series")
    longest = (
        pl.when(pause.is_not_null())
        .then(2.5 * pause)
        .when(even.mean().over("series") >= REGULAR)
        .then(1.5 * usual)
        .otherwise(10 * step.quantile(0.95, "lower").over("series"))
    )
    found = steps.filter(step > longest)
    return found["index"].to_numpy(), found["usual"].to_numpy()
