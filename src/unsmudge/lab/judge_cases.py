"""The tables that the judge learns from: real ones, tidied, each as it is and with errors planted."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import distinct_names
from unsmudge.lab.planting import damage
from unsmudge.lab.table_metrics import differ
from unsmudge.models.masked.model import MaskedVAE
from unsmudge.tables.checked import Said
from unsmudge.tables.cleaner import SOURCES
from unsmudge.tables.evidence.network import Network
from unsmudge.tables.fitting import fit_evidence
from unsmudge.tables.options import TableOptions

MOST_CELLS = 60_000
MOST_COLUMNS = 30
DRAWS = 4
"""The first leaves a table as it is."""
HELD_OUT = 7
"""One table in this many is kept for checking."""
UNTIDY = ["case", "spacing", "spelling", "placeholder"]
"""Real tables have many true faults of these causes, so such cells are no examples of right ones."""


class Case(NamedTuple):
    name: str
    draw: int
    dirty: pl.DataFrame
    truth: pl.DataFrame
    with_network: bool
    """Training a network takes most of the time, so some cases go without, as tables of nothing but text do."""


def is_held_out(name: str) -> bool:
    # By the start of the name, so that the yearly editions of one table stay together.
    return zlib.crc32(name[:20].encode()) % HELD_OUT == 0


def cases_of(path: Path) -> Iterator[Case]:
    source, seed = open_table(path), zlib.crc32(path.name.encode())
    truth = next(source.chunks()).text
    truth.columns = distinct_names(source.names)
    truth = truth[:, :MOST_COLUMNS].select(pl.all().str.strip_chars().replace("", None))
    truth = truth[: MOST_CELLS // truth.width]
    yield Case(path.name, 0, truth, truth, seed % 3 > 0)
    for draw in range(1, DRAWS):
        rng = np.random.default_rng([seed, draw])
        rows = len(truth) if draw == 1 else int(np.exp(rng.uniform(np.log(50), np.log(3_000))))
        part = truth.slice(int(rng.integers(max(len(truth) - rows, 0) + 1)), rows)
        yield Case(path.name, draw, damage(part, rng), part, draw == 1 or (draw == 2 and is_held_out(path.name)))


class Examples(NamedTuple):
    """The cells of one case that the judge would be asked about."""

    name: str
    draw: int
    shape: tuple[int, int]
    rows: np.ndarray
    positions: np.ndarray
    measured: pl.DataFrame
    wrong: np.ndarray
    right: np.ndarray
    """For a wrong cell, whether its suggestion is the truth."""
    unsure: np.ndarray
    """Cells that were not damaged, but may have been wrong all along."""
    missed: int
    """The wrong cells that nothing speaks against."""


def examples_of(case: Case) -> Examples:
    sources = [source for source in SOURCES if case.with_network or source is not Network]
    cleaner = fit_evidence(open_table(case.dirty), TableOptions(), MaskedVAE(), Said(), 0, sources).cleaner
    dirty, truth = (
        table.select(pl.nth(table.get_column_index(one.name)) for one in cleaner.columns) for table in case[2:4]
    )
    weighing = cleaner.weighing(dirty.get_columns())
    suspects, none = list(weighing.suspects()), np.empty(0, int)
    rows = np.concatenate([none, *(some.rows for some in suspects)])
    positions = np.concatenate([none, *(np.full(len(some.rows), some.position) for some in suspects)])
    parts = [pl.DataFrame(some.matrix(list(some.measured)), list(some.measured), orient="row") for some in suspects]
    wrong = (dirty.fill_null("") != truth.fill_null("")).to_numpy()
    wrong &= differ(dirty, truth) | (weighing.prior >= 0.5)
    asked = np.zeros(wrong.shape, bool)
    asked[rows, positions] = True
    explained = weighing.explained(np.where(wrong & asked, 1.0, weighing.prior))
    at = explained["row"].to_numpy(), explained["position"].to_numpy()
    right, unsure = np.zeros(wrong.shape, bool), weighing.beyond_dispute >= 0.5
    right[at] = explained["suggestion"].eq_missing(pl.concat(truth.get_columns()).gather(at[1] * len(truth) + at[0]))
    unsure[at] |= explained["cause"].is_in(UNTIDY).to_numpy() & (weighing.prior[at] > 0.9)
    measured = pl.concat([pl.DataFrame(), *parts], how="diagonal").fill_null(0).cast(pl.Float16)
    flags = (each[rows, positions] for each in (wrong, right, unsure & ~wrong))
    return Examples(case.name, case.draw, wrong.shape, rows, positions, measured, *flags, int((wrong & ~asked).sum()))  # type: ignore[call-arg,arg-type]
