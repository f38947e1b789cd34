"""A table, judged chunk by chunk: its findings, and everything that follows from them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from unsmudge.files.tables.source import Chunk, Source, distinct_names
from unsmudge.files.tables.typed import from_text
from unsmudge.findings import FINDING_PROBABILITY, Findings, Repair, counted, rows_with, totals
from unsmudge.models import devices, registry
from unsmudge.progress import track
from unsmudge.tables import drivers
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.excerpt import Excerpt
from unsmudge.tables.judge import JUDGED, Judgement
from unsmudge.tables.store import Store
from unsmudge.tables.summary import Survey

KEPT_CELLS = 10_000_000
"""Up to this size, every cell's probability is kept. Beyond it, they are worked out again if asked for."""
_FOUND = pl.Schema(
    {**JUDGED, "value": pl.String(), "line": pl.Int64(), "locked": pl.Boolean(), "missing": pl.Boolean()}
)


FIELDS = ("row", "line", "column", "value", "probability", "suggestion", "reason", "applied", "cause")


class TableScan:
    """One pass over a table. Fields with a value for every cell are made only when they are read."""

    def __init__(
        self,
        cleaner: TableCleaner,
        source: Source,
        repair: Repair,
        saved_model: bool,
        protect: list[str],
        trusted_clean: list[int],
        scheduler: str | None = None,
    ) -> None:
        self.cleaner, self.source, self.repair, self.saved_model = cleaner, source, repair, saved_model
        self.positions, self.names = cleaner.locate(source), distinct_names(source.names)
        self.protected, self._trusted_clean = {*cleaner.protected, *protect}, trusted_clean
        self._survey, self.excerpt = Survey(cleaner), Excerpt(len(self.names))
        store, scores = Store(self._decide(pl.DataFrame(schema=_FOUND))), [np.empty(0, np.float32)]
        self._probabilities: list[np.ndarray] | None = []
        for chunk, text, judgement in self._judge(scheduler=scheduler):
            self._survey.add(chunk.text, text)
            found = self._located(chunk, text, judgement.cells.filter(pl.col("probability") >= FINDING_PROBABILITY))
            store.add(self._decide(found).sort("row", "position"))
            self.excerpt.add(chunk, found)
            scores.append(judgement.row_score.astype(np.float32))
            if self._probabilities is not None and self._survey.rows * len(self.names) <= KEPT_CELLS:
                self._probabilities.append(judgement.probability)
            else:
                self._probabilities = None
        self.row_score = np.concatenate(scores)
        self._found = store.ranked()

    @cached_property
    def found(self) -> Findings:
        def quoted(name: str) -> pl.Expr:
            text = pl.col(name)
            short = pl.when(text.str.len_chars() > 60).then(text.str.head(57) + "…").otherwise(text)
            plain = text.str.contains(r"^-?[\d.,]*\d$")
            return (
                pl.when(text.fill_null("") == "")
                .then(pl.lit("(missing)"))
                .when(plain)
                .then(text)
                .otherwise('"' + short + '"')
            )

        change = pl.when(pl.col("suggestion").is_not_null()).then(" → " + quoted("suggestion")).otherwise(pl.lit(""))
        reason = pl.col("column") + " " + quoted("value") + change + ": " + pl.col("why")
        findings = self._found.with_columns(pl.col("suggestion").replace("", None), reason=reason)
        return Findings.of(
            findings.select(*FIELDS, "why", "text", "locked"), FIELDS, self.summary, sorted(self.protected)
        )

    @cached_property
    def suggested(self) -> Any:
        parts = [self._located(chunk, text, judgement.cells) for chunk, text, judgement in self._judge(every_cell=True)]
        named = pl.concat([pl.DataFrame(schema=_FOUND), *parts]).filter(pl.col("suggestion").is_not_null())
        return self.source.patched(
            named.select("row", "position", text=pl.col("suggestion").replace("", None)).sort("row", "position")
        )

    @cached_property
    def cell_probability(self) -> np.ndarray:
        parts = self._probabilities or [judgement.probability for _, _, judgement in self._judge()]
        probability = np.zeros((len(self.row_score), len(self.names)))
        probability[:, self.positions] = np.concatenate([np.empty((0, len(self.positions))), *parts])
        return probability

    @cached_property
    def summary(self) -> dict[str, Any]:
        findings, rows, cleaner = self._found, len(self.row_score), self.cleaner
        drift = self._survey.drift(self.source, findings) if self.saved_model else None
        counts = {each.pop("column"): each for each in counted(findings, "column")}
        described = {
            self.names[at]: column.describe() | {"missing": self._blanks.get(at)}
            for at, column in zip(self.positions, cleaner.columns, strict=True)
        }
        own_names = [column.name for column in cleaner.columns]
        # A column that has gone blank is wrong in every row, though no single cell of it can be called so.
        suspect_rows = rows if drift and drift["blank_columns"] else rows_with(findings)
        return {
            "data": "table",
            "file": self.source.details,
            "model": registry.entry_of(cleaner.settings, "tables").name,
            "device": devices.name(),
            "repair": self.repair,
            "rows": rows,
            **totals(findings),
            "share_of_rows": suspect_rows / max(rows, 1),
            "columns": [
                described.get(name, {"kind": "ignored"})
                | {"name": name}
                | counts.get(name, {"findings": 0, "applied": 0})
                for name in self.names
            ],
            "causes": counted(findings, "cause"),
            "dependencies": [relation for one in cleaner.evidence for relation in one.relations(own_names)],
            "duplicate_rows": self._survey.duplicates,
            "totals_row": self._survey.totals,
            "drift": drift,
            "notes": self._survey.notes(drift),
        }

    def _judge(
        self, every_cell: bool = False, scheduler: str | None = None
    ) -> Iterator[tuple[Chunk, list[pl.Series], Judgement]]:
        work = ((chunk, chunk.text[:, self.positions].get_columns()) for chunk in self.source.chunks())
        return track(
            drivers.judge_all(self.cleaner, work, every_cell, scheduler), "Checking", self.source.expected_chunks
        )

    def _located(self, chunk: Chunk, text: list[pl.Series], cells: pl.DataFrame) -> pl.DataFrame:
        """Judged cells with their text, and their place in the whole table."""
        parts = [pl.DataFrame(schema=_FOUND)]
        for (own,), part in cells.partition_by("position", as_dict=True).items():
            rows, position = part["row"].to_numpy(), self.positions[own]
            value = text[own].gather(rows) + ""  # a copy, which doesn't keep the whole chunk alive
            protected = self.names[position] in self.protected or self.cleaner.columns[own].name in self.protected
            # A replacement that the column's type can't hold, such as 300 among bytes, is no repair.
            held = from_text(part["suggestion"], self.source.dtype(position)).is_not_null()
            located = part.with_columns(
                sure=pl.col("sure") & (held | (pl.col("suggestion") == "")),
                row=pl.col("row") + chunk.start,
                position=position,
                value=value,
                line=None if chunk.lines is None else pl.Series(chunk.lines[rows]),
                locked=protected or (chunk.computed is not None and pl.Series(chunk.computed[rows, position])),
                missing=self.cleaner.columns[own].is_missing(value),
            )
            parts.append(located.cast(_FOUND))
        return pl.concat(parts, rechunk=True)

    @cached_property
    def _blanks(self) -> dict[int, str | None]:
        """How each column writes a missing value."""
        return {
            position: column.usual_markers[0]
            for position, column in zip(self.positions, self.cleaner.columns, strict=True)
            if column.usual_markers and self.source.storage[position] == "text"
        }

    def _decide(self, found: pl.DataFrame) -> pl.DataFrame:
        """Add `column`, `applied`, and the `text` that an applied finding puts in its cell."""
        blank = pl.col("position").replace_strict(self._blanks, default=None, return_dtype=pl.String)
        text = blank if self.repair == "blank" else pl.col("suggestion").fill_null(blank).replace("", None)
        wanted = {"sure": pl.col("sure"), "likely": pl.lit(True), "blank": ~pl.col("missing"), "none": pl.lit(False)}[
            self.repair
        ]
        free = ~pl.col("locked") & ~pl.col("row").is_in(self._trusted_clean)
        return found.with_columns(text=text).with_columns(
            column=pl.lit(pl.Series(self.names)).gather("position"),
            applied=wanted & free & pl.col("text").ne_missing(pl.col("value")),
        )
