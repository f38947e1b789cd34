"""Finds the equations between columns of numbers, trying only a short list of terms for each."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.tables import formulas
from unsmudge.tables.evidence.arithmetic.equation import Equation
from unsmudge.tables.rows import Rows

TRIAL_ROWS = 96
NEARBY = 8
CORRELATED = 8
LONGEST_SUM = 31
LEAST_SHARE = 0.85


def find_equations(cells: Rows, order: Sequence[int], rng: np.random.Generator) -> list[Equation]:
    """Among columns that stand in that `order`."""
    steps = {
        position: column.step
        for position in order
        if isinstance(column := cells.columns[position], Quantity)
        and isinstance(column.format, NumberFormat)
        and column.size is not None
    }
    if len(steps) < 3:
        return []
    positions, rows = np.array(list(steps)), rng.permutation(cells.count)[:2_000]
    values = np.column_stack([cells.values(position)[rows] for position in positions]).clip(-1e150, 1e150)
    ranks = values.argsort(0).argsort(0)
    correlation = np.abs(np.corrcoef(ranks.T))
    candidates = []
    for result, position in enumerate(positions.tolist()):
        nearby = np.argsort(np.abs(np.arange(len(positions)) - result), kind="stable")[1 : NEARBY + 1]
        terms = sorted({*nearby.tolist(), *np.argsort(-correlation[result])[: CORRELATED + 1].tolist()} - {result})
        trial = values[(values[:, result] != 0) & ~np.isnan(values[:, result])][:TRIAL_ROWS]
        for slots, signs in _promising(trial, result, terms, nearby[:5].tolist(), np.array(list(steps.values()))):
            candidates.append(([position, *positions[slots].tolist()], signs))
    equations: list[Equation] = []
    # A sum that takes in a rarely used term leaves fewer exceptions, so the longest comes first.
    for members, signs in sorted(candidates, key=lambda candidate: (-1 in candidate[1], -len(candidate[0]))):
        # A rearrangement is the same equation, and one that shares all but a member with another adds nothing.
        known = any(
            len({*one.members} & {*members}) >= max(min(len(members), len(one.members)) - 1, 3) for one in equations
        )
        if not known and (equation := _confirmed(cells, members, signs, [steps[member] for member in members])):
            equations.append(equation)
    return equations


def _promising(
    trial: np.ndarray, result: int, terms: list[int], nearest: list[int], steps: np.ndarray
) -> Iterator[tuple[list[int], list[int]]]:
    """The terms and signs, none for a product, that give the result in most trial rows."""
    target, count = trial[:, [result]], trial.shape[1]

    def close(outcomes: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
        hits = (np.abs(outcomes - target) <= tolerance + 1e-9 * np.abs(target)).sum(0)
        return (hits >= 0.7 * (~np.isnan(outcomes)).sum(0)) & (hits >= 12)

    pairs = np.array(list(combinations(terms, 2)), int).reshape(-1, 2)
    left, right = trial[:, pairs[:, 0]], trial[:, pairs[:, 1]]
    yield from (
        (pair.tolist(), [1, 1]) for pair in pairs[close(left + right, (steps[pairs].sum(1) + steps[result]) / 2)]
    )
    yield from ((pair.tolist(), []) for pair in pairs[close(left * right, steps[result] * 0.5001)])
    triples = np.array([three for three in permutations(nearest, 3) if three[0] < three[1]], int).reshape(-1, 3)
    signed = (trial[:, triples] * [1, 1, -1]).sum(2)
    yield from ((three.tolist(), [1, 1, -1]) for three in triples[close(signed, steps[result] * 0.5001)])
    for run in (np.arange(result - 1, -1, -1)[:LONGEST_SUM], np.arange(result + 1, count)[:LONGEST_SUM]):
        for last in np.flatnonzero(close(trial[:, run].cumsum(1), (steps[run].cumsum() + steps[result]) / 2)):
            if last >= 2:
                yield sorted(run[: last + 1].tolist()), [1] * (last + 1)


def _confirmed(cells: Rows, members: list[int], signs: list[int], steps: list[float]) -> Equation | None:
    values = np.column_stack([cells.values(member) for member in members])
    values = values[~np.isnan(values).any(1)]
    formula = formulas.chain(["+" if sign > 0 else "-" for sign in signs[1:]] or ["*"])
    tight = Equation(members, formula, min(steps[0], 1) * 0.5001)
    loose = Equation(members, formula, sum(steps) * 0.5001)
    # Rows in which a term adds nothing keep many an equation by accident, and so do small whole numbers.
    active = values[:, 1:] != (0 if signs else 1)
    telling = (active.sum(1) >= 2) & (values[:, 0] != 0)
    # Two columns that mostly hold the same value cancel out of any sum.
    if any((one == other)[telling].sum() > 0.5 * telling.sum() for one, other in combinations(values.T, 2)):
        return None
    spread = np.subtract(*np.quantile(values[telling], [0.9, 0.1], axis=0)) if telling.any() else np.zeros(len(members))
    for equation in (tight, loose) if signs and np.median(spread) > 20 * loose.tolerance else (tight,):
        holds = equation.holds(values)
        matters = np.abs(values[:, 1:]) > 2 * equation.tolerance if equation is loose else active
        each_matters = all(holds[rows].mean() >= 0.7 if rows.sum() >= 5 else len(members) > 4 for rows in matters.T)
        if (
            telling.sum() >= 20
            and min(holds.mean(), holds[telling].mean()) >= LEAST_SHARE
            and each_matters
            and len(np.unique(values[telling & holds], axis=0)) >= 12
        ):
            equation.learn(cells)
            return equation
    return None
