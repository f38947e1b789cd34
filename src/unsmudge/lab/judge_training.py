"""Trains the judge's networks on the examples from many tables."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
import polars as pl
from scipy.special import expit

from unsmudge.lab.judge_cases import Examples, lot_of
from unsmudge.models.core.layers import new_dense
from unsmudge.models.core.training import train
from unsmudge.tables.judge.learned import Look, error_counts, in_context
from unsmudge.tables.judge.weights import OF_THE_NETWORK, JudgeWeights, Layers, forward

STEPS = 6_000
BATCH = 1_024
PANEL = 3
WIDTHS, CONTEXT_WIDTHS = (96, 32), (32, 16)
UNTOUCHED_WEIGHT, UNTOUCHED_IN_CONTEXT = 1.5, 0.3
"""Of a table as it is, against one that was damaged. The last network sees one member's false alarms, which are far
more than the panel's, so it needs less warning. These set how readily the judge takes a table for damaged."""
MOST_A_CASE = 600
"""Of the cells that are right, and half as many that are wrong."""
_ALARMING = {
    **dict.fromkeys(("text: typo", "text: unreadable", "text: format", "text: variant", "dependencies: broken"), 1),
    **{"values: deviations": 1.8, "values: word suspicion": 2, "groups: ties against": 0.3},
    **{"copies: later of its value": 0.5, "network: chance": 0.3},
}
"""Right cells with a measurement above these are the ones to learn from."""


class Lessons(NamedTuple):
    inputs: np.ndarray
    known: np.ndarray
    """The log odds that a network only adds to."""
    labels: np.ndarray
    weight: np.ndarray


def train_judge(
    cases: Sequence[Examples], seed: int = 0, steps: int = STEPS, without: Collection[str] = ()
) -> JudgeWeights:
    """`without` the measurements of some sources of evidence, to see what those add."""
    rng, cases = np.random.default_rng(seed), [case for case in cases if len(case.rows)]
    found = {name for case in cases for name in case.measured.columns if name.partition(":")[0] not in without}
    names = sorted(found, key=lambda name: (name.startswith(OF_THE_NETWORK), name))
    picks, weights = zip(*(_picked(case, rng) for case in cases), strict=True)
    picked, weight = list(zip(cases, picks, strict=True)), np.concatenate(weights)
    damaged = np.repeat([case.damaged for case in cases], list(map(len, picks)))
    measured = np.concatenate([_matrix(case.measured[pick], names) for case, pick in picked])
    labels = np.concatenate([np.column_stack([case.wrong, case.right])[pick] for case, pick in picked])
    judge = JudgeWeights(names, measured.mean(0, dtype=float), measured[::7].std(0, dtype=float) + 0.1, [], {})
    for block in np.array_split(measured, 50):
        block[:] = judge.standardised(block)

    # Each member is kept from some tables. What it says of those shows how far the panel holds on new ones.
    absent = [lot_of(case.name, PANEL) for case in cases]
    read, nothing = measured[:, : sum(not name.startswith(OF_THE_NETWORK) for name in names)], np.zeros(labels.shape)
    for member in range(PANEL):
        taught = np.repeat(np.not_equal(absent, member), list(map(len, picks)))
        lessons = Lessons(
            read, nothing, labels, weight * np.where(damaged, 1, UNTOUCHED_WEIGHT) * (taught | ~taught.any())
        )
        judge.panel.append(_fitted(lessons, WIDTHS, rng, steps))
    del measured, read, lessons

    inputs, known, misspelt = [], [], []
    for (case, pick), member in zip(picked, absent, strict=True):
        look = first_look_at(replace(judge, panel=[judge.panel[member]]), case)
        inputs.append(in_context(look, error_counts(look, case.shape[1]), case.shape[0])[pick].astype(np.float32))
        known.append(look.log_odds[pick])
        misspelt.append(_misspelt(case.measured[pick], known[-1][:, 0]))
    labels = np.column_stack([np.maximum(labels[:, 0], np.concatenate(misspelt)), labels[:, 1]])
    lessons = Lessons(
        np.concatenate(inputs), np.concatenate(known), labels, weight * np.where(damaged, 1, UNTOUCHED_IN_CONTEXT)
    )
    return replace(judge, in_context=_fitted(lessons, CONTEXT_WIDTHS, rng, steps // 2))


def first_look_at(judge: JudgeWeights, case: Examples) -> Look:
    return Look.of(judge, case.rows, case.positions, _matrix(case.measured, judge.names))


def _matrix(measured: pl.DataFrame, names: list[str]) -> np.ndarray:
    matrix, places = np.zeros((len(measured), len(names)), np.float32), {name: at for at, name in enumerate(names)}
    own = [places.get(name, -1) for name in measured.columns]
    matrix[:, [at for at in own if at >= 0]] = measured.to_numpy()[:, np.greater_equal(own, 0)]
    return matrix


def _picked(case: Examples, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some of a case's cells, with weights that stand for all. A large table doesn't outweigh the rest."""
    keenness = 1 + 4 * (_matrix(case.measured, list(_ALARMING)) > list(_ALARMING.values())).sum(1)
    picks, weights = [], []
    for cells, most in ((case.wrong, MOST_A_CASE / 2), (~case.wrong & ~case.unsure, MOST_A_CASE)):
        chance = (most * keenness * cells / max(keenness @ cells, 1)).clip(max=1)
        picks.append(np.flatnonzero(rng.random(len(cells)) < chance))
        weights.append(1 / chance[picks[-1]])
    size = np.sqrt(np.prod(case.shape) / 100 + case.wrong.sum() + 10)
    return np.concatenate(picks), np.concatenate(weights) / size


def _misspelt(measured: pl.DataFrame, log_odds: np.ndarray) -> np.ndarray:
    """The chance that a cell was misspelt all along. A judge that took those for right would learn to pass them.

    In a model-labelled sample of long unknown words, it was about the root of the chance that the panel gave.
    """
    least = {"values: word unknown": 0, "values: word suspicion": 2, "values: word length": np.log(5.5)}
    return (_matrix(measured, list(least)) > list(least.values())).all(1) * np.sqrt(expit(log_odds)) * (log_odds > -3)


def _loss(layers: Layers, batch: Lessons) -> tuple[Any, None]:
    losses = optax.sigmoid_binary_cross_entropy(batch.known + forward(layers, batch.inputs)[1], batch.labels)
    return jnp.mean(batch.weight * (losses[:, 0] + 0.3 * (batch.labels[:, 0] == 1) * losses[:, 1])), None


def _fitted(lessons: Lessons, widths: tuple[int, int], rng: np.random.Generator, steps: int) -> Layers:
    inputs = lessons.inputs.shape[1]
    layers = new_dense(rng, "out", widths[-1], 2, gain=0.1) | {"direct.kernel": np.zeros((inputs, 2), np.float32)}
    for name, (before, after) in zip(("first", "second"), pairwise((inputs, *widths)), strict=True):
        layers |= new_dense(rng, name, before, after, gain=1.7)
    # Heavy cells are drawn more often, and count for less each time.
    drawn = np.cumsum(np.sqrt(lessons.weight))
    rest = np.sqrt(lessons.weight) * drawn[-1] / lessons.weight.sum()
    # A little noise keeps it from knowing a table by the exact values of its columns' measurements.
    noise = 0.06 * rng.standard_normal((16 * BATCH, inputs), np.float32)

    def batches() -> Iterator[Lessons]:
        while True:
            rows, start = np.searchsorted(drawn, np.sort(rng.random(BATCH)) * drawn[-1]), rng.integers(15 * BATCH)
            others = (part[rows].astype(np.float32) for part in (lessons.known, lessons.labels, rest))
            yield Lessons(lessons.inputs[rows] + noise[start : start + BATCH], *others)

    schedule = optax.warmup_cosine_decay_schedule(0, 3e-3, steps // 20, steps)
    return train(layers, _loss, batches(), optax.adamw(schedule, weight_decay=0.3), steps)
