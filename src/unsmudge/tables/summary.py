"""What a summary says about a table as a whole: counts, rules to state, duplicates, and drift from a saved model."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.findings import Repair, counted, rows_with, totals
from unsmudge.models import devices, registry
from unsmudge.tables.claims import NEW_VALUE
from unsmudge.tables.cleaner import TableCleaner

MOST_HASHED = 10_000_000


class Survey:
    """Counts gathered chunk by chunk."""

    def __init__(self, cleaner: TableCleaner, source: Source, positions: list[int]) -> None:
        self.source, self.columns = source, dict(sorted(zip(positions, cleaner.columns, strict=True)))
        self.cleaner, self.rows, self.totals = cleaner, 0, False
        self.hashes: list[np.ndarray] = []
        self.blanks = np.zeros(len(cleaner.columns), int)
        self.values: list[set[str]] = [set() for _ in cleaner.columns]
        """Up to two distinct values of each column."""

    def add(self, whole: pl.DataFrame, text: list[pl.Series]) -> None:
        if self.rows < MOST_HASHED:
            self.hashes.append(whole.hash_rows().to_numpy())
        self.rows += len(whole)
        self.totals = self.cleaner.totals == [column[-1] for column in text]
        for at, (column, cells) in enumerate(zip(self.cleaner.columns, text, strict=True)):
            present = cells.filter(~column.is_missing(cells))
            self.blanks[at] += len(cells) - len(present)
            if len(self.values[at]) < 2 and len(present):
                self.values[at] |= {present[0], *present.filter(present != present[0])[:1]}

    @property
    def duplicates(self) -> int:
        """Rows that repeat an earlier one."""
        hashes = np.sort(np.concatenate([np.empty(0, np.uint64), *self.hashes]))
        return int((hashes[1:] == hashes[:-1]).sum())

    @property
    def markers(self) -> dict[int, str | None]:
        """How each column writes a missing value."""
        return {
            position: column.usual_markers[0]
            for position, column in self.columns.items()
            if column.usual_markers and self.source.storage[position] == "text"
        }

    def summary(
        self, findings: pl.LazyFrame, repair: Repair, offers: Counter[str], saved_model: bool
    ) -> dict[str, Any]:
        cleaner, markers = self.cleaner, self.markers
        drift = self._drift(findings) if saved_model else None
        counts = {each.pop("column"): each for each in counted(findings, "column")}
        described = {at: column.describe() | {"missing": markers.get(at)} for at, column in self.columns.items()}
        own_names = [column.name for column in cleaner.columns]
        # A column that has gone blank is wrong in every row, though no single cell of it can be called so.
        suspect_rows = self.rows if drift and drift["blank_columns"] else rows_with(findings)
        return {
            "data": "table",
            "file": self.source.details,
            "model": registry.entry_of(cleaner.settings, "tables").name,
            "device": devices.name(),
            "repair": repair,
            "rows": self.rows,
            **totals(findings),
            "share_of_rows": suspect_rows / max(self.rows, 1),
            "columns": [
                described.get(at, {"kind": "ignored"})
                | {"name": name}
                | counts.get(name, {"findings": 0, "applied": 0})
                for at, name in enumerate(distinct_names(self.source.names))
            ],
            "causes": counted(findings, "cause"),
            "dependencies": [relation for one in cleaner.evidence for relation in one.relations(own_names)],
            "offered_rules": [{"rule": rule, "repairs": repairs} for rule, repairs in offers.most_common()],
            "duplicate_rows": self.duplicates,
            "totals_row": self.totals,
            "drift": drift,
            "notes": self._notes(drift),
        }

    def _drift(self, findings: pl.LazyFrame) -> dict[str, object]:
        """How the table differs from the one that the model learned from, beyond what chance would give."""
        names = [column.name for column in self.cleaner.columns]
        blank = [
            name
            for name, blanks, usual in zip(names, self.blanks, self.cleaner.blank_shares, strict=True)
            if self.rows and blanks >= 0.98 * self.rows and usual < 0.9 and usual**self.rows < 1e-3
        ]
        constant = [
            name
            for name, values, blanks, variety in zip(names, self.values, self.blanks, self.cleaner.variety, strict=True)
            if len(values) == 1 and self.rows - blanks >= 10 and (1 - variety) ** (self.rows - blanks - 1) < 1e-4
        ]
        new = findings.filter(cause=NEW_VALUE).select("column", "value").unique(maintain_order=True).collect()
        known = {name.strip().casefold() for name in (*names, *self.cleaner.ignored)}
        return {
            "new_values": dict(new.group_by("column", maintain_order=True).agg(pl.col("value").head(20)).iter_rows()),
            "blank_columns": [column.name for column in self.columns.values() if column.name in blank],
            "constant_columns": [column.name for column in self.columns.values() if column.name in constant],
            "new_columns": [
                name
                for name, storage in zip(distinct_names(self.source.names), self.source.storage, strict=True)
                if name.strip().casefold() not in known and storage != "opaque"
            ],
        }

    def _notes(self, drift: dict | None) -> list[str]:
        notes = [*self.source.notes, *(note for column in self.columns.values() for note in column.notes)]
        if duplicates := self.duplicates:
            among = f", among the first {MOST_HASHED:,}" * (self.rows > MOST_HASHED)
            notes.append(f"Duplicate rows{among}: {duplicates:,}. They are kept.")
        if self.totals:
            notes.append("The last row holds totals. It is left as it is.")
        if drift:
            notes += [
                f"Column {name!r} has new values: {', '.join(values[:5])}{' …' * (len(values) > 5)}"
                for name, values in drift["new_values"].items()
            ]
            notes += [f"Column {name!r} has gone blank: its values are missing." for name in drift["blank_columns"]]
            notes += [f"Column {name!r} has gone constant." for name in drift["constant_columns"]]
            notes += [f"Column {name!r} is new to the model, and is not checked." for name in drift["new_columns"]]
        return notes
