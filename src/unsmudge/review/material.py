"""What the review page shows of the data itself, and which examples it asks labels for."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from unsmudge.api.loading import load
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.images import ImageOutcome
from unsmudge.report.image_exhibits import image_exhibit
from unsmudge.report.table_exhibits import row_exhibit
from unsmudge.tables.excerpt import read_rows

CONTEXT_CELLS = 20_000_000
"""The rows round the most suspect findings are held in memory, up to this many cells."""
POOL_ROWS = 600
"""Labels are proposed from among this many random rows, and as many with findings."""
PROPOSED_IMAGES = 40
IMAGE_SIDE = 512


class Material(Protocol):
    def exhibit(self, row: int, flagged: Collection[str]) -> dict[str, Any] | None: ...

    def propose(self, labels: Mapping[int, bool], passed: Collection[int]) -> int | None:
        """The next row to label: uncertain, and unlike those labelled or passed over."""


class TableMaterial:
    def __init__(self, folder: Path, source: Source, ledger: pl.DataFrame, rows: int, known: Collection[int]):
        self._folder, self._names = folder, distinct_names(source.names)
        suspects, rng = ledger["row"].unique(maintain_order=True).to_numpy(), np.random.default_rng(0)
        drawn = [
            rng.choice(each, min(POOL_ROWS, size), replace=False)
            for each, size in ((rows, rows), (suspects, len(suspects)))
        ]
        self._pool = np.unique(np.concatenate([*drawn, np.fromiter(known, int)]))
        self._rows = read_rows(source, [*self._pool, *suspects[: CONTEXT_CELLS // len(self._names)]])

    def exhibit(self, row: int, flagged: Collection[str]) -> dict[str, Any] | None:
        at = self._rows["row"].search_sorted(row)
        if at == len(self._rows) or self._rows["row"][at] != row:
            return None
        return row_exhibit(self._rows.row(at, named=True), self._names, flagged)

    def propose(self, labels: Mapping[int, bool], passed: Collection[int]) -> int | None:
        probability, codes = self._judged
        known = np.isin(self._pool, [*labels, *passed])
        if known.all():
            return None
        # Labels are only of use if there are both kinds, so ask for a likely example of the kind that is scarce.
        dirty = sum(labels.values())
        scarce = probability if 2 * dirty <= len(labels) else 1 - probability
        worth = (
            4 * probability * (1 - probability) + scarce * (min(dirty, len(labels) - dirty) * 4 <= len(labels)) + 0.01
        )
        distance = np.ones(len(codes))
        if known.any():
            distance = np.min([np.linalg.norm(codes - code, axis=1) for code in codes[known]], axis=0)
        return int(self._pool[np.where(known, -1, worth * distance).argmax()])

    @cached_property
    def _judged(self) -> tuple[np.ndarray, np.ndarray]:
        """For the pool: the chance that each row is dirty, and a code of what it holds and where it is doubtful."""
        pool = self._rows.filter(pl.col("row").is_in(self._pool)).drop("row", "line")
        pool.columns = self._names
        cleaner = load(self._folder)
        cells = cleaner.clean(pool, repair="none").cell_probability
        try:
            latent = cleaner.embed(pool)
        except UnsmudgeError:  # a table of nothing but text has no latent codes
            latent = np.zeros((len(pool), 1))
        latent = (latent - latent.mean(0)) / (np.sqrt(latent.var(0).sum()) + 1e-9)
        return cells.max(1), np.hstack([latent, cells])


class ImageMaterial:
    def __init__(self, outcome: ImageOutcome) -> None:
        self._outcome, self._proposed = outcome, list[int]()

    def exhibit(self, row: int, flagged: Collection[str]) -> dict[str, Any] | None:
        return image_exhibit(self._outcome, row, IMAGE_SIDE)

    def propose(self, labels: Mapping[int, bool], passed: Collection[int]) -> int | None:
        # Each proposal is chosen to differ from those before it, so the list holds good as it is labelled.
        seen = {*labels, *passed}
        if seen.issuperset(self._proposed):
            self._proposed = self._outcome.propose_labels(len(seen) + PROPOSED_IMAGES)
        return next((row for row in self._proposed if row not in seen), None)
