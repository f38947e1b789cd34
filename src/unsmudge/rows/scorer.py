"""Fits a row model to a matrix of numbers with gaps, chooses the threshold, and scores any number of rows."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from unsmudge.errors import UnsmudgeError
from unsmudge.models import registry
from unsmudge.models.row_model import CHUNK, RowModel, State, median_and_upper_spread
from unsmudge.models.training import in_chunks
from unsmudge.rows.filling import filled, fit_factors
from unsmudge.rows.scaling import centre_and_spread, scaled

FEWEST_ROWS = 10
DRIVERS = 3
"""The most columns named for a row."""

_MOST_ROWS, _MOST_CELLS, _ENOUGH_ROWS = 20_000, 20_000_000, 200
_FENCE = 3.2
_MOST_FLAGGED = 0.1


class Scores(NamedTuple):
    score: np.ndarray
    parts: np.ndarray
    drivers: np.ndarray
    """(rows, up to DRIVERS): the columns most to blame, worst first."""
    shares: np.ndarray
    """Each driver's share of its row's blame."""


def fitting_rows(rows: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of the rows to fit on: all of them, or a sample that bounds time and memory."""
    if rows < FEWEST_ROWS:
        raise UnsmudgeError(
            f"Too few rows to tell what is usual (n_samples={rows}). Give at least {FEWEST_ROWS}, and better 50."
        )
    most = min(_MOST_ROWS, max(_MOST_CELLS // width, _ENOUGH_ROWS))
    return np.arange(rows) if rows <= most else np.sort(rng.choice(rows, most, replace=False))


def threshold_of(scores: np.ndarray, contamination: float | None) -> float:
    """The score above which a row is flagged. Normal scores pass the fence about once in 1,500."""
    if contamination is not None:
        return float(np.quantile(scores, 1 - contamination))
    median, spread = median_and_upper_spread(scores)
    # Where most rows are identical the spread is nil, and every other row would pass the fence.
    return float(max(median + _FENCE * spread, np.quantile(scores, 1 - _MOST_FLAGGED, method="higher")))


@dataclasses.dataclass(frozen=True)
class Scorer:
    model: RowModel
    state: State
    centre: np.ndarray
    spread: np.ndarray
    factors: dict[str, np.ndarray]
    threshold: float

    @classmethod
    def fit(cls, x: np.ndarray, model: RowModel, contamination: float | None, rng: np.random.Generator) -> Self:
        centre, spread = np.array([centre_and_spread(column) for column in x.T]).T
        x = scaled(x, centre, spread)
        factors = fit_factors(x, rng)
        state, scores = model.fit(filled(factors, x), rng)
        return cls(model, state, centre, spread, factors, threshold_of(scores, contamination))

    def score(self, blocks: Iterable[np.ndarray], starts: np.ndarray) -> Scores:
        """Score blocks of rows. The matrix's columns from each of `starts` to the next came from one input column."""

        def judge(x: np.ndarray) -> Scores:
            score, parts, blame = self.model.judge(self.state, filled(self.factors, x))
            blame = np.add.reduceat(np.where(np.isnan(x), 0, blame), starts, axis=1)
            drivers = np.argsort(-blame, axis=1)[:, :DRIVERS].copy()
            total = np.maximum(blame.sum(axis=1, keepdims=True), 1e-30)
            return Scores(score, parts, drivers, np.take_along_axis(blame, drivers, axis=1) / total)

        results = [in_chunks(judge, CHUNK, scaled(block, self.centre, self.spread)) for block in blocks]
        return Scores(*map(np.concatenate, zip(*results, strict=True)))

    def to_state(self) -> State:
        settings: Any = self.model
        name = registry.entry_of(self.model, "rows").name
        return vars(self) | {"model": {"name": name, "settings": dataclasses.asdict(settings)}}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state | {"model": registry.resolve(state["model"]["name"], "rows", state["model"]["settings"])})
