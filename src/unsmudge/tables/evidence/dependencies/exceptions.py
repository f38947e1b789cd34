"""Tells the errors among a dependency's exceptions from the true ones.

True ones come in clusters that agree with each other (a second Portland, a new price), while errors fall at random.
So the clusters say how many lone exceptions to expect by right.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc

from unsmudge.tables.codes import find
from unsmudge.tables.evidence.dependencies.tally import Tally

LEAST_RATE = 0.003
NEARBY_COLUMNS = 40
MOST_BLANK = 0.35


@dataclass(frozen=True)
class Exceptions:
    tally: Tally
    true: np.ndarray
    """Which pairs are exceptions by right."""
    clusters: float
    looseness: float
    by_right: float
    """How many of the lone exceptions are expected to be true."""
    stray: float
    """How many are left over, as errors."""

    @classmethod
    def of(cls, tally: Tally, codes: dict[int, np.ndarray], ordered: bool) -> "Exceptions":
        apart = _set_apart(tally.exception[tally.pair_of], tally.rows, codes, tally.dependent)
        at_edge = _at_the_edge_of_a_band(tally) & ordered
        excused = at_edge | (tally.exception & (np.bincount(tally.pair_of, apart, len(tally.pairs)) > 0))
        in_doubt = tally.counts * (tally.exception & ~excused)
        cluster, clusters = _clusters(tally, in_doubt)
        if tally.counts[at_edge].sum() > max(0.5 * tally.counts[tally.exception].sum(), 2):
            clusters = max(clusters, len(tally.groups))
        looseness = (clusters + 0.1) / (np.log(tally.totals / 1.5).clip(0).sum() + 1)
        by_right = looseness * (tally.totals > 1).sum()
        return cls(tally, cluster | excused, clusters, looseness, by_right, in_doubt[~cluster].sum() - by_right)

    @property
    def error_rate(self) -> float:
        return max(self.stray / self.tally.covered, LEAST_RATE / (1 + 10 * self.clusters))

    def odds(self) -> np.ndarray:
        """That each pair is an error."""
        counts, usual = self.tally.counts, self.tally.counts[self.tally.best]
        odds = np.where(self.true, 0, np.minimum(self.error_rate * usual / self.looseness, (usual / counts) ** 6 - 0.1))
        if not self.by_right:
            return odds
        return np.minimum(odds, max(self.stray, 1) / self.by_right * (2 if self.clusters else 8))

    def fill_odds(self, codes: dict[int, np.ndarray]) -> np.ndarray:
        """For each group, that a blank in it stands for its usual value."""
        tally, blank = self.tally, codes[self.tally.dependent] < 0
        usual, groups = tally.counts[tally.usual], len(tally.groups)
        odds = 1 / (self.looseness / usual + (tally.rate if self.clusters else 0) / 2 + 0.002)
        blanks = np.bincount(find(tally.groups, tally.group[blank]) + 1, minlength=groups + 1)[1:]
        # Blanks that crowd into some groups, or follow another column, mean "does not apply".
        by_design = (blanks >= tally.totals) & (gammainc(blanks, blank.mean() * (blanks + tally.totals)) < 0.01)
        explained = _set_apart(blank, np.arange(len(blank)), codes, tally.dependent) & blank
        by_design |= blank.mean() > MOST_BLANK or explained.sum() > 0.5 * blank.sum()
        lone = (usual < 2) & (tally.rate > 0 or len(tally.rows) - groups < 50)
        odds[by_design | lone | (np.bincount(tally.member, self.true, groups) > 0)] = 0
        return odds


def _at_the_edge_of_a_band(tally: Tally) -> np.ndarray:
    """Where bands of a quantity go with a value, rows at the edge of a band can fall either way."""
    if len(tally.groups) <= 2 or (np.diff(tally.values[tally.usual]) == 0).mean() < 0.4:
        return np.zeros(len(tally.pairs), bool)
    beside = tally.usual[(tally.member[:, None] + [-2, -1, 1, 2]).clip(0, len(tally.groups) - 1)]
    return tally.exception & (tally.values[beside] == tally.values[:, None]).any(1)


def _clusters(tally: Tally, in_doubt: np.ndarray) -> tuple[np.ndarray, float]:
    """The pairs `in_doubt` that repeat more than errors would, and how many such there are thought to be."""
    counts, best, size = tally.counts, tally.best, tally.sizes[-1]
    shares = np.bincount(tally.values, counts, size) / max(len(tally.rows), 1)
    chance = np.maximum(shares[tally.values], 1 / size) / np.maximum(1 - shares[tally.values[best]], 0.01)
    cluster = (in_doubt > 1) & (tally.late | (tally.last < tally.first[best]) | (3 * counts >= counts[best]))
    for _ in range(3):
        errors = tally.totals[tally.member] * np.minimum(chance, 1) * in_doubt[~cluster].sum() / tally.covered
        expected = np.maximum(errors, 1e-9)
        as_many = gammainc(counts, expected) / gammainc(1, expected)
        cluster |= (in_doubt > 1) & (as_many < 0.05 / max(tally.exception.sum(), 1))
    by_chance = (gammainc(2, expected) / gammainc(1, expected))[tally.exception].sum()
    return cluster, max(cluster.sum(), (in_doubt > 1).sum() - by_chance - 2 * np.sqrt(by_chance))


def _set_apart(exception: np.ndarray, rows: np.ndarray, codes: dict[int, np.ndarray], dependent: int) -> np.ndarray:
    """Which of `rows` share a value of some other column whose rows are mostly exceptions, as a branch's may be."""
    apart = np.zeros(len(rows), bool)
    others = sorted(codes, key=lambda position: abs(position - dependent))[1 : NEARBY_COLUMNS + 1]
    for position in others if 3 <= exception.sum() <= MOST_BLANK * len(rows) else ():
        code = codes[position][rows] + 1
        exceptions, totals = np.bincount(code, exception), np.bincount(code)
        telling = (exceptions > 0.6 * totals) & (gammainc(exceptions, totals * exception.mean()) < 1e-3 / len(totals))
        apart |= telling[code]
    return apart
