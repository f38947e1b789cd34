"""Plants errors in a table of any format, and changes nothing else in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import CHANGES, Source
from unsmudge.lab import human_errors
from unsmudge.lab.table_metrics import differ
from unsmudge.lab.table_noise import NOISES, add_noise
from unsmudge.lab.table_text import columns_of, is_real, text_of
from unsmudge.tables.options import require

HUMAN, CATEGORICAL = "human", "categorical"
THESIS_NOISES = (*NOISES, CATEGORICAL)
ERRORS = (HUMAN, *human_errors.KINDS, *THESIS_NOISES)
FOR_TYPED_COLUMNS = ("slip", "other-row", "blank")
"""The human errors that a column can hold if it isn't stored as text."""


@dataclass(frozen=True)
class PlantedTable:
    source: Source
    changes: pl.DataFrame
    errors: pl.DataFrame
    rows: int

    @property
    def dirty(self) -> Any:
        return self.source.patched(self.changes)

    @property
    def truth(self) -> Any:
        return self.source.patched(self.changes.clear())

    def write(self, folder: Path) -> None:
        for name, changes in zip(output_names(self.source), (self.changes, self.changes.clear()), strict=True):
            self.source.write(folder / name, changes)


def output_names(source: Source) -> tuple[str, str]:
    return f"dirty{source.extension}", f"truth{source.extension}"


def choose(names: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """The errors to plant, and the options that apply to them."""
    if unknown := [name for name in names if name not in ERRORS]:
        raise UnsmudgeError(f"There is no error {unknown[0]!r} for tables. Their errors are: {', '.join(ERRORS)}.")
    if not (noises := [name for name in names if name in THESIS_NOISES]):
        return names or [HUMAN], ("share", "keep")
    if len(names) > 1:
        raise UnsmudgeError(f"The noise {noises[0]} can't be mixed with other errors. Plant them in two runs.")
    return names, ("share", "cells", "temper", "keep", "kinds", *["scale"] * (names != [CATEGORICAL]))


def plant(source: Source, names: list[str], seed: int, keep: str | Sequence[str] = (), **options: Any) -> PlantedTable:
    truth = text_of(source)
    if not len(truth):
        raise UnsmudgeError(f"{source.label} has no rows to put errors in.")
    kept = {at for name in ([keep] if isinstance(keep, str | int) else keep) for at in require(name, source.names)}
    stored = {truth.columns[at]: storage for at, storage in enumerate(source.storage) if at not in kept}
    if not (stored := {name: storage for name, storage in stored.items() if storage != "opaque"}):
        raise UnsmudgeError(f"{source.label} has no column left to put errors in. Keep fewer of them.")
    if names[0] in THESIS_NOISES:
        changed, kinds = _noise(truth, list(stored), names[0], seed, **options)
    else:
        changed, kinds = _human(truth.select(list(stored)), stored, names, seed, **options)
    dirty = truth.with_columns(changed)

    wrong = differ(truth, dirty)
    for chunk in source.chunks():
        if chunk.computed is not None:
            wrong[chunk.start : chunk.start + len(chunk.text)] &= ~chunk.computed
    # A typed column can't hold every value, such as 7.2 among integers.
    wrong &= ~differ(text_of(source.patched(_changes(dirty, wrong))), dirty)
    changes = _changes(dirty, wrong)
    errors = changes.select(
        "row",
        column=pl.Series(truth.columns).gather(changes["position"]),
        truth=_changes(truth, wrong)["text"],
        dirty="text",
    )
    errors = errors.join(kinds, [key for key in kinds.columns if key != "kind"], maintain_order="left")
    return PlantedTable(source, changes, errors.select("row", "column", "kind", "truth", "dirty"), len(truth))


def _noise(
    truth: pl.DataFrame,
    free: list[str],
    noise: str,
    seed: int,
    share: float = 0.1,
    kinds: Mapping[Any, str] | None = None,
    **options: Any,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    real = {column.name for column in columns_of(truth, kinds) if is_real(column)}
    options |= {"real": real if kinds else None} | ({} if noise == CATEGORICAL else {"noise": noise})
    dirty = add_noise(truth.select(free), rows=share, seed=seed, **options)
    kind = pl.DataFrame({"column": free, "kind": [noise if name in real else CATEGORICAL for name in free]})
    return dirty.drop(real, strict=False) if noise == CATEGORICAL else dirty, kind


def _human(
    text: pl.DataFrame, stored: Mapping[str, str], names: list[str], seed: int, share: float = 0.01
) -> tuple[pl.DataFrame, pl.DataFrame]:
    kinds = list(human_errors.KINDS) if HUMAN in names else names
    typed = [name for name, storage in stored.items() if storage != "text"]
    dirty, in_text = human_errors.plant(text, share, kinds, seed, keep=typed)
    if not typed:
        return dirty, in_text
    suitable = [kind for kind in kinds if kind in FOR_TYPED_COLUMNS]
    typed_part, in_typed = human_errors.plant(text.select(typed), share, suitable, seed + 1)
    return dirty.with_columns(typed_part), pl.concat([in_text, in_typed])


def _changes(text: pl.DataFrame, chosen: np.ndarray) -> pl.DataFrame:
    parts = [
        pl.DataFrame({"row": np.flatnonzero(own), "position": at, "text": values.filter(own)}, CHANGES)
        for at, (values, own) in enumerate(zip(text, chosen.T, strict=True))
        if own.any()
    ]
    return pl.concat([pl.DataFrame(schema=CHANGES), *parts]).sort("row", "position")
