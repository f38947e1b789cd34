"""Faults that recur in many rows, learned from a few labels: stuck values, another unit, two columns swapped.

A network learns a recurring fault as normal, so these are found first and kept from it. Each candidate is a way to undo
the labelled dirty rows. It is kept if that makes them look far more like the rest, and the labelled clean rows less.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy.special import bdtrc, logsumexp

from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.schema import Schema, each
from unsmudge.tables.claims import Claims, about, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.slips import SLIPS
from unsmudge.tables.vocabulary import Vocabulary

CAUSE = "recurring fault"
MOST_COLUMNS = 40
MOST_FAULTS = 8
LEAST_EVIDENCE = 9.0
"""In nats, over the labelled rows. Thousands of candidates are tried, so less could be luck."""
FREEDOM = 6.0
"""Of the Student-t that describes a row. Its tails keep one odd cell from deciding everything."""
CORE = 0.5


@dataclass(frozen=True)
class Fault:
    """Columns stuck at `keys`; or one column written as factor * true + offset; or, with neither, two swapped."""

    positions: list[int]
    keys: list[str] | None = None
    factor: float | None = None
    offset: float = 0.0
    share: float = 0.05
    by_chance: float = 1.0
    """For stuck columns, the chance that a clean row holds the same values."""


@dataclass(frozen=True)
class Faults(Evidence):
    name = "faults"
    settles = True
    found: list[Fault]
    numbers: list[int]
    """The columns whose clean rows `centre` and `whitening` describe, on axes logarithmic beyond `scales`."""
    scales: np.ndarray
    centre: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(cls, lesson: Lesson) -> "Faults | None":
        cells, labels = lesson.rows, lesson.labels
        if not lesson.assisted or (labels == 1).sum() < 2:
            return None
        numbers = [
            at
            for at, column in enumerate(cells.columns)
            if isinstance(column, Quantity) and isinstance(column.format, NumberFormat) and column.size == 0
        ][:MOST_COLUMNS]
        values = _values(cells, numbers)
        steps = [column.step for at in numbers if isinstance(column := cells.columns[at], Quantity)]
        scales = np.array([np.nanquantile(np.abs(column), 0.25) for column in values.T]) + steps
        faults = cls([], numbers, scales, np.zeros(len(numbers)), np.eye(len(numbers)))
        clean, dirty = np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)
        faults = replace(faults, found=_stuck(cells, clean, dirty))
        if numbers:
            faults = faults._described(values, _core(faults._axis(values), clean, faults._chances(cells)[:, 0] > 0.5))
            while len(faults.found) < MOST_FAULTS and (fault := faults._best_candidate(cells, clean, dirty)):
                faults = replace(faults, found=[*faults.found, fault])._refined(cells, labels)
        return faults._refined(cells, labels) if faults.found else None

    def claims(self, cells: Rows, earlier: Claims) -> Claims:
        weights, parts = self._log_weights(cells), []
        odds = np.exp((weights - weights[:, :1]).clip(max=25))
        for at, fault in enumerate(self.found, start=1):
            own = odds[:, at] / (odds.sum(1) - odds[:, at] + 1e-9).clip(1)
            rows, names = np.flatnonzero(own > 0.05), [cells.columns[position].name for position in fault.positions]
            mended = None if fault.keys else self._undone(fault, _values(cells, self.numbers)[rows])
            if fault.keys:
                how = f"{' and '.join(names)} stuck at one value"
            else:
                how = f"{fault.factor:.4g} times the usual" if fault.factor else f"{' and '.join(names)} swapped"
            for position in fault.positions:
                column = cells.columns[position]
                suggestion = None
                if mended is not None and isinstance(column, Quantity):
                    suggestion = column.write(column.snap(mended[:, self.numbers.index(position)]))
                why = f"{how}, as in rows labelled dirty and {fault.share:.0%} of all rows"
                parts.append(about(rows, position, suggestion, own[rows], CAUSE, why))
        return Claims(gathered(parts))

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Faults":
        return _SCHEMA.load(state)

    def _axis(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.scales)

    def _described(self, values: np.ndarray, weights: np.ndarray) -> "Faults":
        """With the centre and spread of the rows, each counted by its weight."""
        axis = self._axis(values)
        axis = np.where(np.isnan(axis), np.nanmedian(axis, 0), axis)
        centre = np.average(axis, 0, weights)
        spread = np.atleast_2d(np.cov(axis.T, aweights=weights, ddof=0))
        spread += np.diag(0.01 * np.diag(spread) + 1e-10)
        return replace(self, centre=centre, whitening=np.linalg.inv(np.linalg.cholesky(spread)))

    def _log_density(self, values: np.ndarray) -> np.ndarray:
        distance = (np.einsum("ij,rj->ri", self.whitening, np.nan_to_num(self._axis(values) - self.centre)) ** 2).sum(1)
        stretch = np.nansum(np.log(np.hypot(values, self.scales)), 1)
        return -(FREEDOM + len(self.numbers)) / 2 * np.log1p(distance / FREEDOM) - stretch

    def _undone(self, fault: Fault, values: np.ndarray) -> np.ndarray:
        slots, undone = [self.numbers.index(position) for position in fault.positions], values.copy()
        undone[:, slots] = (values[:, slots] - fault.offset) / fault.factor if fault.factor else values[:, slots[::-1]]
        return undone

    def _log_ratio(self, fault: Fault, values: np.ndarray) -> np.ndarray:
        """How much likelier each row is under a fault of unit or order than clean."""
        ratio = (
            self._log_density(self._undone(fault, values)) - self._log_density(values) - np.log(abs(fault.factor or 1))
        )
        return np.where(np.isnan(values[:, [self.numbers.index(at) for at in fault.positions]]).any(1), -np.inf, ratio)

    def _log_weights(self, cells: Rows) -> np.ndarray:
        """For each row: of its being clean, and then of its having each fault."""
        values = _values(cells, self.numbers)
        weights = [np.full(cells.count, np.log(max(1 - sum(fault.share for fault in self.found), 0.1)))]
        for fault in self.found:
            ratio = (
                np.where(_holds(cells, fault), -np.log(fault.by_chance), -np.inf)
                if fault.keys
                else self._log_ratio(fault, values)
            )
            weights.append(np.log(fault.share) + ratio)
        return np.column_stack(weights)

    def _chances(self, cells: Rows) -> np.ndarray:
        weights = self._log_weights(cells)
        return np.exp(weights - logsumexp(weights, axis=1, keepdims=True))

    def _refined(self, cells: Rows, labels: np.ndarray) -> "Faults":
        """Expectation maximisation of each fault's share, and of what clean rows look like."""
        faults = self
        for _ in range(4 if self.found else 0):
            chances = faults._chances(cells)
            chances[labels == 0] = np.eye(chances.shape[1])[0]
            shares = chances.mean(0)[1:].clip(1e-4).tolist()
            faults = replace(
                faults, found=[replace(fault, share=share) for fault, share in zip(faults.found, shares, strict=True)]
            )
            if self.numbers:
                values = _values(cells, self.numbers)
                # Rows with a fault that is not yet found must not widen the description, so the oddest stay out.
                density = faults._log_density(values)
                typical = density >= np.quantile(
                    density[chances[:, 0] >= np.median(chances[:, 0])], 1 - np.sqrt(CORE) - 0.04
                )
                unexplained = (chances[labels == 1, 0] > 0.5).mean() > 0.2
                faults = faults._described(values, chances[:, 0] * (typical | (not unexplained)) + 1e-12)
        return faults

    def _best_candidate(self, cells: Rows, clean: np.ndarray, dirty: np.ndarray) -> Fault | None:
        values = _values(cells, self.numbers)
        unexplained = dirty[self._chances(cells)[dirty, 0] > 0.5]
        candidates = [Fault(list(pair)) for pair in combinations(self.numbers, 2)]
        for slot, position in enumerate(self.numbers):
            known = [Fault([position], factor=slip.factor, offset=slip.offset) for slip in SLIPS]
            with np.errstate(all="ignore"):
                guesses = values[unexplained, slot] / (np.sinh(self.centre[slot]) * self.scales[slot])
            factors = guesses[np.isfinite(guesses) & ((guesses > 1.5) | ((guesses > 0) & (guesses < 0.67)))]
            candidates += known + [Fault([position], factor=float(factor)) for factor in factors[:20]]

        def evidence(fault: Fault) -> float:
            for_it, against = (self._log_ratio(fault, values[rows]) for rows in (unexplained, clean))
            familiar = fault.factor is None or any(fault.factor == slip.factor for slip in SLIPS)
            gain = (np.logaddexp(np.minimum(for_it, 10 + for_it / 5) + np.log(0.3), np.log(0.7))).sum()
            return (
                float(gain - np.logaddexp(against - 3, 0).sum() - 3 * (not familiar)) if (for_it > 1).sum() >= 2 else 0
            )

        best = max(candidates, key=evidence, default=None)
        return best if best and evidence(best) >= LEAST_EVIDENCE else None


_FAULT = Schema(Fault, "positions keys factor offset share by_chance")
_SCHEMA = Schema(Faults, "found numbers scales centre whitening", found=each(_FAULT))


def _values(cells: Rows, positions: list[int]) -> np.ndarray:
    return np.array([cells.values(at) for at in positions]).reshape(-1, cells.count).T.clip(-1e100, 1e100)


def _core(axis: np.ndarray, clean: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Weights for the rows most like those labelled clean, which no fault is likely to be among."""
    centre = np.nan_to_num(np.nanmedian(np.vstack([axis[clean], np.nanmedian(axis, 0)]), 0))
    spread = np.nanquantile(np.abs(axis - centre), 0.4, axis=0) + 1e-6
    distance = np.nan_to_num(np.abs(axis - centre) / spread).max(1)
    return (usable & (distance <= np.quantile(distance, CORE))) + 1e-12


def _holds(cells: Rows, fault: Fault) -> np.ndarray:
    pairs = zip(fault.positions, fault.keys or (), strict=True)
    return np.all([(cells.keys(position) == key).fill_null(False).to_numpy() for position, key in pairs], 0)


def _stuck(cells: Rows, clean: np.ndarray, dirty: np.ndarray) -> list[Fault]:
    """Values that several dirty rows share, and that occur together far more often than chance allows."""
    shared: dict[tuple[int, str], np.ndarray] = {}
    for position in range(len(cells.columns)):
        keys = cells.keys(position)
        for key, count in keys.gather(dirty).drop_nulls().value_counts().sort(keys.name).iter_rows():
            holds = (keys == key).fill_null(False).to_numpy()
            if count >= 2 and holds.mean() < 0.6:
                shared[position, key] = holds
    ranked = sorted(shared, key=lambda cell: shared[cell][dirty].sum() * np.log(shared[cell].mean()))[:60]

    def candidate(group: tuple[tuple[int, str], ...]) -> tuple[float, Fault, np.ndarray]:
        together = np.all([shared[cell] for cell in group], 0)
        if len(group) > 1:
            by_chance = np.prod([(shared[cell][~together].sum() + 1) / max((~together).sum(), 1) for cell in group])
        else:
            by_chance = _neighbourly_share(cells, *group[0])
        fault = Fault(
            [at for at, _ in group],
            [key for _, key in group],
            share=max(together.mean() - by_chance, 1e-4),
            by_chance=float(by_chance),
        )
        # The labels must tell too: columns that merely depend on each other also occur together.
        labelled = not together[clean].any() and bdtrc(together[dirty].sum() - 1, len(dirty), together.mean()) < 0.03
        return float(labelled * together[dirty].sum() * np.log(together.mean() / by_chance + 1e-9)), fault, together

    found: list[Fault] = []
    groups = [(cell,) for cell in ranked] + [pair for pair in combinations(ranked, 2) if pair[0][0] != pair[1][0]]
    explained = np.zeros(cells.count, bool)
    for evidence, fault, together in sorted(map(candidate, groups), key=lambda scored: -scored[0]):
        fresh = (together & ~explained)[dirty].sum() >= 2 and len(found) < MOST_FAULTS
        if evidence >= LEAST_EVIDENCE and fresh and _stands_out(cells, fault, together):
            # Other columns may be stuck along with these.
            group = tuple(
                cell for cell in ranked if shared[cell][together].mean() > 0.97 and not shared[cell][clean].all()
            )
            found.append(candidate(group)[1] if len(group) > len(fault.positions) else fault)
            explained |= together
    return found


def _stands_out(cells: Rows, fault: Fault, together: np.ndarray) -> bool:
    """Whether these values are far commoner than any others. A product and its price go together, but so do all."""
    others = pl.DataFrame([cells.keys(at).alias(str(at)) for at in fault.positions]).filter(~together).drop_nulls()
    return len(fault.positions) == 1 or together.sum() >= 2 * others.group_by(pl.all()).len()["len"].to_numpy().max(
        initial=0
    )


def _neighbourly_share(cells: Rows, position: int, key: str) -> float:
    """How common a number would be if it were no more common than those next to it; 1 for anything else."""
    column = cells.columns[position]
    if not isinstance(column, Quantity) or column.levels or not key[-1].isdigit() or key in column.codes:
        return 1.0
    values, counts = np.unique(cells.values(position)[~np.isnan(cells.values(position))], return_counts=True)
    at = int(np.searchsorted(values, pl.Series([key]).cast(pl.Float64, strict=False).fill_null(0)[0]))
    near = np.r_[counts[max(at - 5, 0) : at], counts[at + 1 : at + 6], 1]
    return float(np.quantile(near, 0.8) / cells.count)
