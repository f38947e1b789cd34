"""The learned judge, as it stands for one table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.special import expit

from unsmudge.schema import Schema
from unsmudge.tables.judge import adaptation
from unsmudge.tables.judge.habits import HABITS, Habits
from unsmudge.tables.judge.measurements import Suspects
from unsmudge.tables.judge.weights import JudgeWeights, forward, shipped

FEW, FEW_SHARE = 6, 0.01
MOST_ADDED = 3.0
"""To the log odds, by context. It was learned from far fewer tables than there are cells, so it only tips the scale."""
LEAST_COLUMNS = 5
WIDESPREAD = (15, 30)
"""The errors in three columns of four at which the judge starts to defer to the network, and does so fully."""


class Look(NamedTuple):
    """What the judge makes of some cells."""

    rows: np.ndarray
    positions: np.ndarray
    log_odds: np.ndarray
    """(cells, 2): that the cell is wrong, and that its suggestion is then right."""
    hidden: np.ndarray
    telling: np.ndarray

    @classmethod
    def of(cls, weights: JudgeWeights, rows: np.ndarray, positions: np.ndarray, measurements: np.ndarray) -> "Look":
        inputs = weights.standardised(measurements)
        read = inputs[:, : len(weights.panel[0]["first.kernel"])]
        hidden, log_odds = zip(*(forward(member, read) for member in weights.panel), strict=True)
        kept = (part.round(4).astype(np.float32) for part in (hidden[0], inputs[:, weights.telling]))
        return cls(rows, positions, np.mean(log_odds, 0), *kept)


def first_look(weights: JudgeWeights, suspects: Iterable[Suspects]) -> Look:
    none = np.empty(0, int)
    parts = [Look.of(weights, none, none, np.empty((0, len(weights.names))))]
    for some in suspects:
        parts.append(Look.of(weights, some.rows, np.full(len(some.rows), some.position), some.matrix(weights.names)))
    return Look(*map(np.concatenate, zip(*parts, strict=True)))


def error_counts(look: Look, columns: int) -> np.ndarray:
    """(columns, 3): how many cells of each column look wrong, how many plainly so, and how many were looked at."""
    chance = expit(look.log_odds[:, 0])
    return np.column_stack([np.bincount(look.positions, each, columns) for each in (chance, chance**4, chance**0)])


def in_context(look: Look, counts: np.ndarray, rows: int) -> np.ndarray:
    """The last network's input. `counts` are the `error_counts` of that many `rows`."""
    chance, own = expit(look.log_odds[:, 0]), counts[look.positions]
    in_column = (own[:, :2] - np.column_stack([chance, chance**4])).clip(0)
    elsewhere = (counts.sum(0) - own)[:, :2].clip(0)
    # How far each column has a few errors, a few plain ones, and many.
    damaged = np.tanh(counts[:, [0, 1, 1]] / (np.array([0.004, 0.004, 0.03]) * rows + 1)) ** 2
    others_damaged = (damaged.sum(0) - damaged[look.positions]).clip(0)
    context = [
        np.log1p(1_000 * in_column / rows) / 2,
        np.log1p(3_000 * elsewhere / rows / len(counts)) / 2,
        *(np.log1p(errors.clip(max=1_000)) / 2 for errors in (in_column, elsewhere)),
        in_column[:, 0] / (own[:, 2] + 1),
        2 * others_damaged / len(counts),
        np.log1p(others_damaged.clip(max=20)),
        np.log1p(10 * (np.bincount(look.rows, chance)[look.rows] - chance).clip(0)) / 2,
    ]
    return np.column_stack([look.log_odds / 4, 2 * chance, *context, look.telling / 2])


def second_look(weights: JudgeWeights, first: Look, counts: np.ndarray, rows: int) -> Look:
    blocks = np.array_split(in_context(first, counts, rows), len(first.rows) // 50_000 + 1)
    added = np.concatenate([forward(weights.in_context, inputs)[1] for inputs in blocks])
    return first._replace(log_odds=first.log_odds + MOST_ADDED * np.tanh(added / MOST_ADDED))


@dataclass(frozen=True)
class LearnedJudge:
    counts: np.ndarray
    """The `error_counts` in a trial at fitting."""
    rows: int
    crowded: list[int]
    """The columns in which so many cells had a claim against them that one is no surprise."""
    deference: float = 0.0
    """From 0 to 1: how far the table's own network is believed in place of the judge."""
    added: np.ndarray | None = None
    """For each column, what corrections have taught it to add to the log odds."""
    corrected: list[int] = field(default_factory=list)
    """The columns in which a person has found errors."""
    habits: Habits = field(default_factory=Habits)

    @classmethod
    def fit(
        cls, suspects: Callable[[list[int]], Iterable[Suspects]], doubt: np.ndarray, claimed: np.ndarray
    ) -> tuple[Self, Look]:
        """From a trial: its `suspects` outside some columns, the network's `doubt`, and the cells `claimed` wrong.

        With it comes what it makes of those suspects.
        """
        # A network's false alarms crowd into a few odd columns. Where it finds errors in nearly all, they fall at
        # random as it assumes, and then it has learned more about this table's than the judge can know. Rows that
        # are odd throughout are no such sign.
        modelled = ~np.isnan(doubt).all(0)
        scattered = doubt[:, modelled][doubt[:, modelled].sum(1) <= modelled.sum() / 2]
        widespread = np.quantile(scattered.sum(0), 0.25) if modelled.sum() >= LEAST_COLUMNS else 0
        deference = float(np.interp(widespread, WIDESPREAD, (0, 1)))
        deferred = np.flatnonzero(modelled * deference == 1).tolist()
        first = first_look(shipped(), suspects(deferred))
        counts = error_counts(first, doubt.shape[1])
        counts[deferred] = np.column_stack([(doubt[:, deferred] ** power).sum(0) for power in (1, 4, 0.1)])
        crowded = np.flatnonzero(claimed.sum(0) > max(FEW, FEW_SHARE * len(doubt))).tolist()
        return cls(counts, len(doubt), crowded, deference), second_look(shipped(), first, counts, len(doubt))

    def look(self, suspects: Iterable[Suspects]) -> Look:
        look = second_look(shipped(), first_look(shipped(), suspects), self.counts, self.rows)
        if self.added is not None:
            wrong = look.log_odds[:, 0]
            features = adaptation.described(look.hidden, look.telling, wrong)
            wrong[:] = adaptation.tempered(wrong) + (features * self.added[look.positions]).sum(1)
        # The last digits depend on where in a matrix product a cell stood.
        return look._replace(log_odds=look.log_odds.round(6))

    def adapted(self, suspects: Iterable[Suspects], checked: pl.DataFrame) -> Self:
        """To the `checked` cells, which have a `row` and `position` among the `suspects`, and are `wrong` or not."""
        look = self.look(suspects)
        known = pl.DataFrame({"row": look.rows, "position": look.positions}).with_row_index()
        known = known.join(checked, ["row", "position"], "left", maintain_order="left")
        known = known.filter(pl.col("wrong").is_not_null() | ~pl.col("row").is_in(checked["row"].implode()))
        at = known["index"].to_numpy()
        features = adaptation.described(look.hidden[at], look.telling[at], look.log_odds[at, 0])
        taught = (
            features,
            adaptation.tempered(look.log_odds[at, 0]),
            look.positions[at],
            known["wrong"].cast(pl.Float64).to_numpy(),
        )
        return replace(self, added=adaptation.learn(*taught, len(self.counts)))


LEARNED_JUDGE = Schema(LearnedJudge, "counts rows crowded deference added corrected habits", habits=HABITS)
