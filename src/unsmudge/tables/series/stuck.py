"""Runs of one value that are far longer than a column's own habits make likely, as when a sensor sticks."""

import numpy as np

from unsmudge.tables.series.timeline import Timeline

SHORTEST = 5
BY_CHANCE = 0.001
"""How many runs as long a whole column may be expected to have."""
ENOUGH = 20
"""So many runs of one length show what is usual."""
MARGIN = 1.5
"""Calm spells last longer than chance says, so a run counts as shorter by this factor."""


def stuck_runs(timeline: Timeline, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each starts, and its length, among `values` of which none is missing."""
    same = values == timeline.shifted(values, -1)
    starts = np.flatnonzero(~same)
    lengths, held = np.diff(starts, append=len(values)), values[starts]
    # A floor or a ceiling that the series comes back to is a state of nature: dry, calm, dark, full.
    resting = np.zeros(len(starts), bool)
    for end in {0.0, values.min(), values.max()}:
        resting |= (held == end) & (np.count_nonzero((held == end) & (lengths > 1)) >= 3)
    if resting.all():
        return starts[:0], lengths[:0]
    lasting = np.cumsum(np.bincount(lengths[~resting])[::-1])[::-1][1:]
    known = lasting[1:] >= ENOUGH
    capped = np.minimum(lengths[~resting], SHORTEST)
    going_on = np.max(lasting[1:][known] / lasting[:-1][known], initial=1 - len(capped) / (capped.sum() + 1))
    # Some series, and some stretches of them, change less often than the rest.
    nearby = _repeats_around(same, starts, lengths)
    expected = len(capped) * np.maximum(going_on, nearby) ** (lengths / MARGIN - 1).clip(0)
    stuck = ~resting & (lengths >= SHORTEST) & (expected < BY_CHANCE)
    return starts[stuck], lengths[stuck]


def _repeats_around(same: np.ndarray, starts: np.ndarray, lengths: np.ndarray, reach: int = 50) -> np.ndarray:
    """The share of the readings before and after each run that repeat their predecessor."""
    sums, ends = np.append(0, np.cumsum(same)), starts + lengths
    first, last = (starts - reach).clip(0), (ends + reach).clip(max=len(same))
    return (sums[starts] - sums[first] + sums[last] - sums[ends] + 1) / (starts - first + last - ends + 2)
