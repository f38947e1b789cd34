"""Fits a row model to a matrix of numbers with gaps, chooses the threshold, and scores any number of rows."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from unsmudge.errors import UnsmudgeError
from unsmudge.models import registry
from unsmudge.models.core.threads import products_on_one_thread
from unsmudge.models.outliers.row_model import CHUNK, RowModel, RowVerdict, State, by_chunks, median_and_upper_spread
from unsmudge.outliers.filling import filled, fit_factors
from unsmudge.outliers.scaling import centre_and_spread, scaled
from unsmudge.schema import Schema

FEWEST_ROWS = 10
DRIVERS = 3
"""The most columns named for a row."""

_MOST_ROWS, _MOST_CELLS, _ENOUGH_ROWS = 20_000, 20_000_000, 200
_FENCE = 3.2
_MOST_FLAGGED = 0.1
_HIDING_ROUNDS = 6


class Scores(NamedTuple):
    score: np.ndarray
    parts: np.ndarray
    drivers: np.ndarray
    """(rows, up to DRIVERS): the columns most to blame, worst first."""
    shares: np.ndarray
    """Each driver's share of its row's blame."""


def require_rows(rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise UnsmudgeError(
            f"Too few rows to tell what is usual (n_samples={rows}). Give at least {FEWEST_ROWS}, and better 50."
        )


def fitting_rows(rows: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of the rows to fit on: all of them, or a sample that bounds time and memory."""
    require_rows(rows)
    most = min(_MOST_ROWS, max(_MOST_CELLS // width, _ENOUGH_ROWS))
    return np.arange(rows) if rows <= most else np.sort(rng.choice(rows, most, replace=False))


def threshold_of(scores: np.ndarray, contamination: float | None) -> float:
    """The score above which a row is flagged."""
    if contamination is not None:
        return float(np.quantile(scores, 1 - contamination))
    # Where most rows are identical the spread is nil, and every other row would pass the fence.
    return max(_fence(scores), float(np.quantile(scores, 1 - _MOST_FLAGGED, method="higher")))


def _groups(x: np.ndarray) -> np.ndarray:
    """Which columns hold two values at most, as flags and the indicators of a category do."""
    return ((x == np.fmin.reduce(x)) | (x == np.fmax.reduce(x)) | np.isnan(x)).all(axis=0)


def _steady(values: np.ndarray) -> np.ndarray:
    """Without the last digits, which depend on where in a matrix product the row stood."""
    return values.round(6)


def _fence(values: np.ndarray) -> float:
    """Normal values pass it about once in 1,500."""
    median, spread = median_and_upper_spread(values)
    return float(median + _FENCE * spread)


@dataclasses.dataclass(frozen=True)
class Scorer:
    model: RowModel
    state: State
    starts: np.ndarray
    """The matrix's columns from each start to the next came from one column of the input."""
    centre: np.ndarray
    spread: np.ndarray
    factors: dict[str, np.ndarray]
    threshold: float
    usual_blame: float
    """A value with more blame than this is taken for an error when its row is embedded."""

    @classmethod
    @products_on_one_thread()
    def fit(
        cls, x: np.ndarray, starts: np.ndarray, model: RowModel, contamination: float | None, rng: np.random.Generator
    ) -> Self:
        centre, spread = np.array([centre_and_spread(column) for column in x.T]).T
        x = scaled(x, centre, spread)
        factors = fit_factors(x, rng)
        state, scores = model.fit(filled(factors, x), _groups(x), rng)
        scorer = cls(model, state, starts, centre, spread, factors, threshold_of(_steady(scores), contamination), 0.0)
        worst = scorer._judge(x[rng.permutation(len(x))[:CHUNK]]).blame.max(axis=1)
        return dataclasses.replace(scorer, usual_blame=_fence(np.sqrt(worst)) ** 2)

    @property
    def parts(self) -> Sequence[str]:
        """Their names. A stored model keeps the parts that it was fitted with."""
        return self.state.get("parts", self.model.parts)

    @products_on_one_thread()
    def score(self, x: np.ndarray) -> Scores:
        return Scores(*by_chunks(self._score, scaled(x, self.centre, self.spread)))

    @products_on_one_thread()
    def embed(self, x: np.ndarray) -> np.ndarray:
        return by_chunks(self._embed, scaled(x, self.centre, self.spread))

    def _judge(self, x: np.ndarray) -> RowVerdict:
        """The model's verdict on scaled rows with gaps, with the blame summed for each column of the input."""
        score, parts, blame = self.model.judge(self.state, filled(self.factors, x))
        return RowVerdict(score, parts, np.add.reduceat(np.where(np.isnan(x), 0, blame), self.starts, axis=1))

    def _score(self, x: np.ndarray) -> Scores:
        score, parts, blame = self._judge(x)
        drivers = np.argsort(-blame, axis=1)[:, :DRIVERS].copy()
        total = np.maximum(blame.sum(axis=1, keepdims=True), 1e-30)
        shares = np.take_along_axis(blame, drivers, axis=1) / total
        return Scores(_steady(score), _steady(parts), drivers, _steady(shares))

    def _embed(self, x: np.ndarray) -> np.ndarray:
        widths = np.diff(self.starts, append=x.shape[1])
        for _ in range(_HIDING_ROUNDS):
            # Only the worst go in each round, because one wrong value also casts blame on those tied to it.
            blame = self._judge(x).blame
            wrong = (blame > self.usual_blame) & (blame >= 0.8 * blame.max(axis=1, keepdims=True))
            x = np.where(np.repeat(wrong, widths, axis=1), np.nan, x)
        return _steady(self.model.embed(self.state, filled(self.factors, x)))

    def to_state(self) -> State:
        settings: Any = self.model
        name = registry.entry_of(self.model, "rows").name
        return _SCHEMA.dump(self) | {"model": {"name": name, "settings": dataclasses.asdict(settings)}}

    @classmethod
    def from_state(cls, state: State) -> "Scorer":
        return _SCHEMA.load(state, model=registry.resolve(state["model"]["name"], "rows", state["model"]["settings"]))


_SCHEMA = Schema(Scorer, "state starts centre spread factors threshold usual_blame", given="model")
