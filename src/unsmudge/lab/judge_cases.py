"""The tables that the judge learns from: real ones, tidied, each as it is and with errors planted."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.infer import infer_columns
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import distinct_names
from unsmudge.lab.planted_errors import log_uniform
from unsmudge.lab.planting import damage
from unsmudge.lab.reshaping import as_reports, in_several_units
from unsmudge.lab.table_metrics import differ
from unsmudge.models.core.threads import products_on_one_thread
from unsmudge.models.masked.model import MaskedVAE
from unsmudge.tables.checked import Said
from unsmudge.tables.cleaner import SOURCES
from unsmudge.tables.evidence.network import Network
from unsmudge.tables.fitting import TRIAL_CELLS, fit_evidence
from unsmudge.tables.options import TableOptions

MOST_CELLS = TRIAL_CELLS
MOST_COLUMNS = 30
PARTS = 2
DAMAGED = (1, 2)
"""How often the whole of a table is damaged, and each of its parts. Each is also taken as it is."""
HELD_OUT = 7
"""One table in this many is kept for checking."""
UNTIDY = ["case", "spacing", "spelling", "placeholder"]
"""Real tables have many true faults of these causes, so such cells are no examples of right ones."""


class Case(NamedTuple):
    name: str
    damaged: bool
    dirty: pl.DataFrame
    truth: pl.DataFrame
    with_network: bool
    """Training a network takes most of the time, so some cases go without, as tables of nothing but text do."""


def lot_of(name: str, lots: int) -> int:
    """By the start of a table's name, so that its yearly editions stay together."""
    return zlib.crc32(name[:20].encode()) % lots


def is_held_out(name: str) -> bool:
    return lot_of(name, HELD_OUT) == 0


def tables_in(folders: Iterable[Path]) -> list[Path]:
    return sorted((path for folder in folders for path in folder.glob("*.csv*")), key=lambda path: path.name)


def cases_of(path: Path) -> Iterator[Case]:
    source, seed = open_table(path), zlib.crc32(path.name.encode())
    truth = next(source.chunks()).text
    truth.columns = distinct_names(source.names)
    truth = truth[:, :MOST_COLUMNS].select(pl.all().str.strip_chars().replace("", None))
    truth = truth[: MOST_CELLS // truth.width]
    rng = np.random.default_rng(seed)
    columns = infer_columns(truth, truth.columns, ["text"] * truth.width)
    views = [(slice(None), slice(None))]
    for _ in range(PARTS):
        rows, width = round(log_uniform(rng, 40, 3_000)), int(rng.integers(4, 13))
        top, left = (int(rng.integers(max(room, 0) + 1)) for room in (len(truth) - rows, truth.width - width))
        views.append((slice(top, top + rows), slice(left, left + width)))
    for view, (rows_kept, kept) in enumerate(views):
        part, with_network = truth[rows_kept, kept], view == 0 and seed % 3 == 1
        yield Case(path.name, False, part, part, with_network)
        for draw in range(DAMAGED[view > 0]):
            dirty = damage(part, columns[kept], np.random.default_rng([seed, view, draw]))
            yield Case(path.name, True, dirty, part, with_network)
    yield from _reshaped(path.name, part, columns[kept], rng)


def _reshaped(name: str, part: pl.DataFrame, columns: list[Column], rng: np.random.Generator) -> Iterator[Case]:
    truth = in_several_units(part, columns, rng) if rng.random() < 0.4 else None
    truth, kind = (as_reports(part[:, :6], rng), "rival report") if truth is None else (truth, "number")
    columns = infer_columns(truth, truth.columns, ["text"] * truth.width)
    if kind == "number":
        yield Case(name, False, truth, truth, False)
    yield Case(name, True, damage(truth, columns, rng, kind), truth, False)


class Examples(NamedTuple):
    """The cells of one case that the judge would be asked about."""

    name: str
    damaged: bool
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

    @property
    def with_network(self) -> bool:
        return "network: sees it" in self.measured.columns and bool(self.measured["network: sees it"].max())


@products_on_one_thread()
def examples_of(case: Case) -> Examples:
    sources = [source for source in SOURCES if case.with_network or source is not Network]
    cleaner, weighing, _ = fit_evidence(open_table(case.dirty), TableOptions(), MaskedVAE(), Said(), 0, sources)
    assert weighing is not None
    # A row of totals is not among those that were heard.
    dirty, truth = (
        table.select(pl.nth(table.get_column_index(one.name)) for one in cleaner.columns)[: weighing.rows.count]
        for table in case[2:4]
    )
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
    return Examples(
        case.name, case.damaged, wrong.shape, rows, positions, measured, *flags, int((wrong & ~asked).sum())
    )  # type: ignore[call-arg,arg-type]
