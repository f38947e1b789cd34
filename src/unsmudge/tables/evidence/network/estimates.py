"""Puts a model's verdict into words: one claim for each cell that is asked about."""

from collections.abc import Callable

import numpy as np
import polars as pl

from unsmudge.columns.encoding import modelled
from unsmudge.columns.labels import Labels
from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.models.core.tabular import Verdict
from unsmudge.tables.claims import about, gathered
from unsmudge.tables.evidence.network.suspects import Unlikely
from unsmudge.tables.rows import Rows
from unsmudge.tables.slips import SLIPS

CAUSE = "unlikely"
CORE, FEW = 0.6, 0.05
"""The share of a column that is right even under heavy damage, and that of errors which a model sees through."""
OWN_FINDING = 1e3
"""Where the model is why a cell is doubted, its account goes before those that only measure."""
DETACHED = 0.95
"""The least probability of a value that a wide gap cuts off from all the rest."""


def detached(cells: Rows) -> np.ndarray:
    """Among the cells that a model sees."""
    return _among_modelled(cells, Quantity.detached)


def scattered(cells: Rows) -> np.ndarray:
    """Numbers that lie far from most of their column, and seldom recur. A model would learn them as a tail."""
    return _among_modelled(cells, _scattered)


@np.errstate(over="ignore", invalid="ignore")
def _scattered(column: Quantity, values: np.ndarray) -> np.ndarray:
    values, far = values.clip(-1e300, 1e300), np.ones(len(values), bool)
    ordered = np.sort(values[~np.isnan(values)])
    if column.size or len(ordered) < 20 or (ordered == 0).mean() > 1 - CORE:
        return ~far
    # In logarithms too, or the long tail of areas and incomes would count.
    for axis, reach in ((lambda x: x / column.step, 8), (lambda x: np.arcsinh(x / column.step), 3)):
        places, inside = axis(ordered), int(CORE * len(ordered))
        start = np.argmin(places[inside:] - places[:-inside])
        low, high = axis(ordered[[start, start + inside]] + [-column.step, column.step])
        far &= np.abs(axis(values) - (low + high) / 2) > reach * (high - low)
    repeats = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
    far &= repeats <= 2 + len(ordered) / 2_000
    return far & (far.sum() > FEW * len(ordered))


def giants(cells: Rows, verdict: Verdict) -> np.ndarray:
    """Values in a long tail that the rest of the row says little about. An elephant is no error among mammals."""
    return _among_modelled(cells, Quantity.in_long_tail) & (verdict.high > 2 * verdict.low)


def _among_modelled(cells: Rows, test: Callable[[Quantity, np.ndarray], np.ndarray]) -> np.ndarray:
    columns = [(at, cells.columns[at]) for at in modelled(cells.columns)]
    passed = [
        test(column, cells.values(at)) if isinstance(column, Quantity) else np.zeros(cells.count, bool)
        for at, column in columns
    ]
    return np.array(passed, bool).reshape(-1, cells.count).T


def suspects(cells: Rows, verdict: Verdict, slot: int, position: int, rows: np.ndarray) -> Unlikely:
    column = cells.columns[position]
    assert isinstance(column, Quantity)
    estimate, low, high = (
        column.decode_values(part[rows, slot]) for part in (verdict.estimate, verdict.low, verdict.high)
    )
    if column.levels:
        low, high = np.full((2, len(rows)), [[column.low], [column.high]])
    return Unlikely(column, cells.values(position)[rows], estimate, low, high)


def _rounded(cases: Unlikely) -> np.ndarray:
    """The ends of the usual range, with no more digits than its width warrants."""
    ends = np.array([cases.low, cases.high])
    if not isinstance(cases.column.format, NumberFormat) or cases.column.levels:
        return ends
    unit = 10 ** np.floor(np.log10(np.maximum((cases.high - cases.low) / 50, 1e-300)))
    return np.where(unit > cases.column.step, np.round(ends / np.maximum(unit, cases.column.step)) * unit, ends)


def describe(
    cells: Rows, verdict: Verdict, slip_shares: np.ndarray | None, wanted: np.ndarray, doubt: np.ndarray
) -> pl.DataFrame:
    """For the `wanted` cells. Without `slip_shares`, the model's own estimates stand."""
    parts = []
    for slot, position in enumerate(modelled(cells.columns)):
        column = cells.columns[position]
        rows = np.flatnonzero(wanted[:, position] & ~np.isnan(verdict.estimate[:, slot]))
        if isinstance(column, Labels) and column.shapes and not cells.every_cell:
            # A code that the model doesn't know is most likely none of those that it does.
            rows = rows[~np.isnan(column.encode(cells.text[position].gather(rows))) | cells.missing(position)[rows]]
        if not len(rows):
            continue
        suggestion = column.decode(verdict.estimate[rows, slot])
        cause, why = pl.Series([CAUSE] * len(rows)), "rows like this more often say " + suggestion
        if isinstance(column, Quantity):
            cases = suspects(cells, verdict, slot, position, rows)
            low, high = (column.write(column.snap(end)) for end in _rounded(cases))
            usual = pl.select(
                pl.when(low == high)
                .then("rows like this have " + low)
                .otherwise("rows like this lie between " + low + " and " + high)
            ).to_series()
            why = why.zip_with(pl.Series(~column.detached(cases.values)), usual) if column.levels else usual
            if slip_shares is not None:
                true, account = cases.explain(slip_shares)
                slipped = pl.Series(
                    (account > 0)
                    & (doubt[rows, position] >= 0.5)
                    & ~(bool(column.levels) & ~column.detached(cases.values))
                )
                chosen = [SLIPS[at - 1] for at in account]
                suggestion = column.write(np.where(slipped, true, np.nan)).zip_with(slipped, suggestion)
                cause = pl.Series([slip.family for slip in chosen]).zip_with(slipped, cause)
                why = (pl.Series([slip.why for slip in chosen]) + "; " + usual).zip_with(slipped, why)
        odds = np.where(verdict.probability[rows, slot] >= 0.3, OWN_FINDING, 1.0)
        parts.append(about(rows, position, suggestion, odds, cause, why, cause == CAUSE))
    return gathered(parts)
