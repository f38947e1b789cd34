"""Damages a table in a way drawn at random, so that a judge can learn from it.

A judge knows only the errors that it has met, so kinds, rates and clustering all vary widely from one draw to the next.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.quantity import Quantity
from unsmudge.lab.planted_errors import KINDS, Spoil, Target, log_uniform, other_values, wrong_numbers

LEAST_VALUES = 10


def damage(text: pl.DataFrame, columns: Sequence[Column], rng: np.random.Generator, only: str = "") -> pl.DataFrame:
    """With errors of any kinds, or `only` of one, which then hits every column that it suits."""
    present = [(~column.is_missing(values)).arg_true().to_numpy() for column, values in zip(columns, text, strict=True)]
    codes = text.select(pl.all().fill_null("").rank("dense").cast(pl.Int64)).to_numpy().T
    truth, keys = [np.array(values.to_list(), object) for values in text], _keys(codes)
    cells, share = [values.copy() for values in truth], log_uniform(rng, 0.02, 0.5)
    carelessness, sources = rng.random(len(text)), rng.geometric(rng.uniform(0.35, 0.9), len(text))

    def targets(among: Sequence[int]) -> Iterator[tuple[int, Target]]:
        for at in (at for at in rng.permutation(among).tolist() if len(present[at]) >= LEAST_VALUES):
            groups = codes[keys[at], present[at]] if at in keys else None
            strangers = truth[(at + rng.choice([-1, 1])) % text.width][present[at]].tolist()
            yield at, Target(columns[at], truth[at][present[at]].tolist(), groups, sources[present[at]], strangers, rng)

    def plant(at: int, spoil: Spoil, rate: float, clustered: bool) -> None:
        careless = max(share, 1.2 * rate)
        chance = rate / careless * (carelessness[present[at]] < careless) if clustered else rate
        hit = np.flatnonzero(rng.random(len(present[at])) < chance).tolist()
        for place in hit or [int(rng.integers(len(present[at])))]:
            if (wrong := spoil(place)) is not None:
                cells[at][present[at][place]] = wrong or None

    everywhere = range(text.width)
    if not only and rng.random() < 0.1:
        # Whole rows that were recorded badly, with any of their cells off.
        rate, clustered = share * rng.uniform(0.1, 0.35), rng.random() < 0.8
        for at, target in targets(everywhere):
            is_real = isinstance(target.column, Quantity) and not target.column.levels
            if spoil := wrong_numbers(target, way=rng.choice(2)) if is_real else other_values(target):
                plant(at, spoil, rate if clustered else rate / 3, clustered)
    else:
        # Elsewhere, nothing could tell another row's value from the true one.
        unique = np.flatnonzero(codes.max(1) > 0.97 * len(text)).tolist()
        telling = sorted({*keys, *keys.values(), *unique}) or everywhere
        chances, clustered = np.array([chance for chance, _ in KINDS.values()]), rng.random() < 0.25
        severity, by_source = rng.choice(3, p=[0.17, 0.33, 0.5]), rng.random() < 0.5
        kinds = rng.choice(list(KINDS), rng.choice([1, 1, 2, 3]), replace=False, p=chances / chances.sum())
        for kind in [only] if only else kinds:
            among = telling if kind in ("other value", "copy") and rng.random() < 0.85 else everywhere
            spoilers = ((at, spoil) for at, target in targets(among) if (spoil := KINDS[kind][1](target)))
            rate = [1 / len(text), log_uniform(rng, 0.002, 0.15), rng.uniform(0.03, 0.33)][severity]
            reported = kind == "rival report"
            most = rng.choice([1, 2, 3, 5, text.width, text.width]) + 2 * reported
            for at, spoil in islice(spoilers, text.width if only else most):
                own_rate = rng.uniform(0.03, 0.4) if only and reported else min(rate * rng.uniform(0.5, 1.5), 0.36)
                own_rate *= 1.5 if reported else 1
                plant(at, spoil, own_rate, clustered or (reported and by_source))
    return pl.DataFrame({name: values.tolist() for name, values in zip(text.columns, cells, strict=True)}, text.schema)


def _keys(codes: np.ndarray) -> dict[int, int]:
    """For each column that another determines, the one of those with the most groups of several rows."""
    sizes, keys = codes.max(1), {}
    for key in sorted(np.flatnonzero((sizes > 1) & (sizes <= codes.shape[1] / 2.5)).tolist(), key=sizes.__getitem__):
        for at in np.flatnonzero((sizes > 1) & (sizes <= sizes[key])).tolist():
            if at != key and len(np.unique(codes[key] * (sizes[at] + 1) + codes[at])) <= 1.02 * sizes[key]:
                keys[at] = key
    return keys
