"""Finds the keys, single or in pairs, that say most about each column."""

from itertools import combinations

import numpy as np

from unsmudge.tables.codes import next_in_group
from unsmudge.tables.evidence.groups.tie import MISSING, RARE, Tie, group_of

SEARCH_ROWS = 3_000
MOST_KEYS = 100
MOST_PAIRS = 60
KEYS, DEPENDENTS = 3, 2
"""How many of its strongest ties a column keeps, in either role."""
LEAST_WORTH = 0.12


def find_ties(codes: dict[int, np.ndarray]) -> tuple[list[Tie], dict[int, float]]:
    """The ties, with the most telling first, and how much each column says about all the others."""
    positions, matrix = list(codes), np.column_stack(list(codes.values()))
    matrix = matrix[np.random.default_rng(0).permutation(len(matrix))[:SEARCH_ROWS]]
    sizes, by_chance = matrix.max(0) + 1, _agreement(matrix[1:], matrix[:-1])[0]
    present = (matrix != MISSING).sum(0) + 1

    def tried(keys: tuple[int, ...]) -> np.ndarray:
        """(3, columns): the strength of their tie to each column, its worth, and the share of rows that it covers."""
        one, other = next_in_group(group_of([matrix[:, key] for key in keys], sizes[list(keys)].tolist()))
        agreeing, compared = _agreement(matrix[one], matrix[other])
        strength = (agreeing - by_chance) / (1.001 - by_chance) * ~np.isin(np.arange(len(positions)), keys)
        worth = strength * compared / (compared + 5) * (compared / len(matrix)) ** 0.15
        return np.array([strength, worth, compared / present])

    keys: list[tuple[int, ...]] = [(key,) for key in range(0, len(positions), -(-len(positions) // MOST_KEYS))]
    singles = np.array([tried(key) for key in keys])
    alone = singles[:, 0].max(0)
    pairs = {
        (*keys[one], *keys[other]): None
        for at in np.argsort(-alone, kind="stable")
        for one, other in combinations(np.sort(np.argsort(-singles[:, 1, at], kind="stable")[:4]), 2)
        if 0.02 < alone[at] < 0.75
    }
    keys += list(pairs)[:MOST_PAIRS]
    strength, worth, cover = np.array([*singles, *map(tried, keys[len(singles) :])]).transpose(1, 0, 2)
    count, reach = len(singles), (worth.clip(0) * cover**2 * (1.2 - by_chance)).sum(1)

    def rank(worths: np.ndarray, axis: int) -> np.ndarray:
        return np.argsort(np.argsort(-worths, axis, kind="stable"), axis)

    # A second column must add something.
    worth[count:] *= strength[count:] > 0.5 + alone / 2
    useful = worth >= LEAST_WORTH
    kept = np.vstack(
        [(rank(worth[:count], 0) < KEYS) | (rank(worth[:count], 1) < DEPENDENTS), rank(worth[count:], 0) < 1]
    )
    kept[(reach[:count, None] * useful[:count]).argmax(0), np.arange(len(positions))] = True
    ties = [
        Tie.of([positions[one] for one in keys[key]], positions[at], float(strength[key, at]), codes)
        for key, at in sorted(np.argwhere(kept & useful).tolist(), key=lambda tie: -worth[*tie])
    ]
    return ties, {positions[key]: float(one) for (key,), one in zip(keys[:count], reach, strict=False)}


def _agreement(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    compared = ((one != MISSING) & (other != MISSING)).sum(0)
    return ((one == other) & (one > RARE)).sum(0) / np.maximum(compared, 1), compared
