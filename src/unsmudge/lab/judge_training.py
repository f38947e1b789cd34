"""Trains the judge's networks on the examples from many tables, and says how far their probabilities can be trusted."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
import polars as pl
from scipy.special import expit

from unsmudge.lab.judge_cases import Examples
from unsmudge.models.core.layers import new_dense
from unsmudge.models.core.training import train
from unsmudge.tables.judge.learned import Look, error_counts, in_context
from unsmudge.tables.judge.weights import JudgeWeights, Layers, forward

STEPS = 5_000
BATCH = 1_024
UNTOUCHED_WEIGHT = 3.0
"""Most real tables are far cleaner than the damaged ones here."""
MOST_A_CASE = 1_500
"""Of the cells that are right, and as many that are wrong."""


def train_judge(cases: Sequence[Examples], seed: int = 0, steps: int = STEPS) -> JudgeWeights:
    rng, cases = np.random.default_rng(seed), [case for case in cases if len(case.rows)]
    names = sorted({name for case in cases for name in case.measured.columns})
    picks, weights = zip(*(_picked(case, rng) for case in cases), strict=True)
    measured = np.concatenate([_matrix(case.measured[pick], names) for case, pick in zip(cases, picks, strict=True)])
    labels = np.concatenate(
        [np.column_stack([case.wrong, case.right])[pick] for case, pick in zip(cases, picks, strict=True)]
    )
    weight = np.concatenate(weights)
    judge = JudgeWeights(names, measured.mean(0, dtype=float), measured[::7].std(0, dtype=float) + 0.1, {}, {})
    for block in np.array_split(measured, 50):
        block[:] = judge.standardised(block)
    judge.alone.update(_fitted(measured, labels, weight, (128, 48), rng, steps))
    del measured
    inputs = np.concatenate(
        [_context(judge, case)[1][pick].astype(np.float32) for case, pick in zip(cases, picks, strict=True)]
    )
    judge.in_context.update(_fitted(inputs, labels, weight, (48, 16), rng, steps // 2))
    return judge


def look_at(judge: JudgeWeights, case: Examples) -> Look:
    first, inputs = _context(judge, case)
    return first._replace(log_odds=forward(judge.in_context, inputs)[1])


def reliability(judge: JudgeWeights, cases: Sequence[Examples]) -> pl.DataFrame:
    """For bands of stated probability, the share that were so: of cells being wrong, and of suggestions being right."""
    parts = []
    for case in (case for case in cases if len(case.rows)):
        chances, sure = expit(look_at(judge, case).log_odds), ~case.unsure
        parts += [
            pl.DataFrame({"about": "wrong", "stated": chances[sure, 0], "observed": case.wrong[sure]}),
            pl.DataFrame({"about": "suggestion", "stated": chances[case.wrong, 1], "observed": case.right[case.wrong]}),
        ]
    edges = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95])
    cells = pl.concat(parts)
    cells = cells.with_columns(band=edges[np.searchsorted(edges, cells["stated"], "right") - 1])
    return (
        cells.group_by("about", "band")
        .agg(pl.len().alias("cells"), pl.mean("stated", "observed"))
        .sort("about", "band")
    )


def _matrix(measured: pl.DataFrame, names: list[str]) -> np.ndarray:
    matrix = np.zeros((len(measured), len(names)), np.float32)
    known = [name for name in measured.columns if name in names]
    matrix[:, [names.index(name) for name in known]] = measured.select(known).to_numpy()
    return matrix


def _context(judge: JudgeWeights, case: Examples) -> tuple[Look, np.ndarray]:
    look = Look.of(judge, case.rows, case.positions, _matrix(case.measured, judge.names))
    return look, in_context(look, error_counts(look, case.shape[1]), case.shape[0])


def _picked(case: Examples, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some of a case's cells, with weights that stand for all. A large table doesn't outweigh the rest."""
    keenness = 1 + 10 * (case.measured["prior"].to_numpy() > 8)
    picks, weights = [], []
    for cells in (np.flatnonzero(case.wrong), np.flatnonzero(~case.wrong & ~case.unsure)):
        chance = (MOST_A_CASE * keenness[cells] / max(keenness[cells].sum(), 1)).clip(max=1)
        taken = rng.random(len(cells)) < chance
        picks.append(cells[taken])
        weights.append(1 / chance[taken])
    size = np.sqrt(np.prod(case.shape) / 100 + case.wrong.sum() + 10)
    return np.concatenate(picks), np.concatenate(weights) / size * (1 if case.draw else UNTOUCHED_WEIGHT)


def _loss(layers: Layers, batch: tuple[Any, ...]) -> tuple[Any, None]:
    inputs, labels, weight = batch
    losses = optax.sigmoid_binary_cross_entropy(forward(layers, inputs)[1], labels)
    return jnp.mean(weight * (losses[:, 0] + 0.3 * labels[:, 0] * losses[:, 1])), None


def _fitted(
    inputs: np.ndarray,
    labels: np.ndarray,
    weight: np.ndarray,
    widths: tuple[int, int],
    rng: np.random.Generator,
    steps: int,
) -> Layers:
    layers = new_dense(rng, "out", widths[-1], 2, gain=0.1) | {
        "direct.kernel": np.zeros((inputs.shape[1], 2), np.float32)
    }
    for name, (before, after) in zip(("first", "second"), pairwise((inputs.shape[1], *widths)), strict=True):
        layers |= new_dense(rng, name, before, after)
    # Heavy cells are drawn more often, and count for less each time.
    drawn = np.cumsum(np.sqrt(weight))
    rest = (np.sqrt(weight) * drawn[-1] / weight.sum()).astype(np.float32)

    def batches() -> Iterator[tuple[np.ndarray, ...]]:
        while True:
            rows = np.searchsorted(drawn, np.sort(rng.random(BATCH)) * drawn[-1])
            # A little noise keeps it from knowing a table by the exact values of its columns' measurements.
            noise = 0.2 * (rng.random((BATCH, inputs.shape[1]), np.float32) - 0.5)
            yield inputs[rows] + noise, labels[rows].astype(np.float32), rest[rows]

    schedule = optax.warmup_cosine_decay_schedule(0, 3e-3, steps // 20, steps)
    return train(layers, _loss, batches(), optax.adamw(schedule, weight_decay=0.3), steps)
