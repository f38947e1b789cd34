"""Finds the dependencies in a table, trying only a short list of determinants for each column."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import combinations

import numpy as np

from unsmudge.columns.quantity import MOST_LEVELS
from unsmudge.tables.codes import combined, next_in_group
from unsmudge.tables.evidence.dependencies.dependency import Dependency

SEARCH_ROWS = 8_000
COMPARED = 1_000
MOST_PAIRS = 300
SHORTLIST = 6
KEPT = 4
MOST_EXCEPTIONS = 0.12


def find_dependencies(
    codes: dict[int, np.ndarray],
    quantities: Collection[int],
    echoes: Callable[[int, int], bool],
    rng: np.random.Generator,
) -> list[Dependency]:
    """`codes` has the columns worth searching, with -1 for a missing value.

    `echoes` says whether two columns mostly hold the same value, as billing and shipping towns or one year's school and
    the next's do. Where those differ it is by right, so neither determines the other.
    """
    positions = [position for position, code in codes.items() if code.max(initial=0) > 0 and _coverage(code, 2) > 0.2]
    if len(positions) < 2:
        return []
    shuffled = rng.permutation(len(codes[positions[0]]))
    matrix = np.column_stack([codes[position][shuffled].astype(np.int32) for position in positions])
    sizes = matrix.max(0) + 1
    by_chance = np.array([1 - (_shares(column) ** 2).sum() for column in matrix.T])

    def relative_disagreement(chosen: tuple[int, ...]) -> np.ndarray:
        """For each column, how often rows that share the chosen columns differ in it, relative to any two rows."""
        # With many groups, a small sample holds too few rows that share one.
        rows = matrix[: int(SEARCH_ROWS + (4 * sizes[chosen[0]] if len(chosen) == 1 else 0))]
        group = combined([rows[:, at] for at in chosen], sizes[list(chosen)].tolist())
        first, second = next_in_group(group)
        if len(first) < (0.1 if len(chosen) == 1 else 0.5) * (group >= 0).sum():
            return np.full(len(positions), np.inf)
        stride = -(-len(first) // COMPARED) or 1
        one, other = rows[first[::stride]], rows[second[::stride]]
        known = (one >= 0) & (other >= 0)
        share = (((one != other) & known).sum(0) + 0.5) / (known.sum(0) + 0.5) / np.maximum(by_chance, 1e-9)
        share[list(chosen)] = np.inf
        return share

    singles = np.array([relative_disagreement((at,)) for at in range(len(positions))])
    shortlists = {
        at: [(int(one),) for one in np.argsort(singles[:, at], kind="stable")[:SHORTLIST] if singles[one, at] < 0.35]
        for at in range(len(positions))
    }

    def accepted(shortlist: Sequence[tuple[int, ...]], at: int) -> list[Dependency]:
        named = ([positions[one] for one in chosen] for chosen in shortlist)
        fitted = [
            Dependency.fit(left, positions[at], codes, ordered=len(left) == 1 and left[0] in quantities)
            for left in named
            if not any(echoes(one, positions[at]) for one in left)
        ]
        # Of two that hold equally well, the one with fewer groups has more rows behind each.
        return sorted(filter(_holds, fitted), key=lambda one: (not one.strict, one.clusters, len(one.groups)))[:KEPT]

    found = {at: accepted(shortlist, at) for at, shortlist in shortlists.items()}

    pair_lists: dict[int, list[tuple[float, tuple[int, ...]]]] = defaultdict(list)
    # Pairs of measurements single out rows rather than name groups of them.
    few = (sizes <= len(matrix) / 6) & ((sizes <= MOST_LEVELS) | ~np.isin(positions, list(quantities)))
    for pair in _pairs_to_try(singles, few):
        share = relative_disagreement(pair)
        # A second column must add something: the pair has to do far better than either alone.
        for at in np.flatnonzero(
            (share < 0.3) & (share < singles[list(pair)].min(0) / 3) & (singles[list(pair)].min(0) > 0.2)
        ).tolist():
            if not any(dependency.strict for dependency in found[at]):
                pair_lists[at].append((share[at], pair))
    for at, pairs in pair_lists.items():
        found[at] += [one for one in accepted([pair for _, pair in sorted(pairs)[:SHORTLIST]], at) if one.strict][:1]
    return [dependency for dependencies in found.values() for dependency in dependencies]


def _shares(code: np.ndarray) -> np.ndarray:
    return np.bincount(code[code >= 0]) / max((code >= 0).sum(), 1)


def _coverage(group: np.ndarray, least: int) -> float:
    """The share of rows in groups of at least that size."""
    counts = np.unique(group[group >= 0], return_counts=True)[1]
    return float(counts[counts >= least].sum() / max(counts.sum(), 1))


def _pairs_to_try(singles: np.ndarray, few: np.ndarray) -> list[tuple[int, ...]]:
    small = np.flatnonzero(few & np.isfinite(singles).any(1)).tolist()
    if len(small) * (len(small) - 1) / 2 <= MOST_PAIRS:
        return list(combinations(small, 2))
    promise: dict[tuple[int, ...], float] = {}
    for column in singles[small].T:
        for one, other in combinations(np.sort(np.argsort(column, kind="stable")[:4]).tolist(), 2):
            pair = small[one], small[other]
            promise[pair] = min(promise.get(pair, np.inf), column[one] * column[other])
    return sorted(promise, key=promise.__getitem__)[:MOST_PAIRS]


def _holds(dependency: Dependency) -> bool:
    counts, size = dependency.counts, dependency.sizes[-1]
    if not len(counts):
        return False
    totals, usual = dependency.totals, counts[dependency.usual]
    overall = np.bincount(dependency.pairs % size, counts)
    trials, exceptions = (totals - 1).sum(), (totals - usual).sum()
    # Always guessing the commonest value must do far worse, and some other values must be foretold too.
    unusual = dependency.usual_codes != overall.argmax()
    foretold = (usual - 1)[unusual].sum()
    # A value that is nearly always an exception is one that the determinants say nothing about.
    in_line = np.bincount(dependency.usual_codes, usual, len(overall))
    unexplained = (in_line < 0.25 * overall)[overall >= 5]
    enough = 3 if len(dependency.determinants) == 1 else 4
    return bool(
        exceptions <= min(MOST_EXCEPTIONS, 0.25 * (1 - overall.max() / overall.sum())) * trials
        and foretold >= 12
        and unexplained.sum() <= 0.15 * len(unexplained)
        and totals[totals >= enough].sum() >= (0.3 if enough == 3 else 0.7) * totals.sum()
    )
