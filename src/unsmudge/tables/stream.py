"""One pass over a table, chunk by chunk, from its rows to its findings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from unsmudge.files.tables.source import Chunk, distinct_names
from unsmudge.files.tables.typed import from_text
from unsmudge.findings import FINDING_PROBABILITY, Findings, Repair
from unsmudge.progress import track
from unsmudge.tables import drivers, policy, remarks
from unsmudge.tables.checked import Said
from unsmudge.tables.claims import CELL
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.excerpt import Excerpt
from unsmudge.tables.judge.accounts import JUDGED
from unsmudge.tables.judge.adaptation import worth_checking
from unsmudge.tables.judge.weighing import Judgement
from unsmudge.tables.overruling import surprise
from unsmudge.tables.plan import Plan
from unsmudge.tables.series.stage import Series
from unsmudge.tables.store import Store
from unsmudge.tables.summary import Survey
from unsmudge.tables.target.ranking import LabelRanking
from unsmudge.tables.value_decisions import MAPPED

KEPT_CELLS = 10_000_000
"""Up to this size, every cell's probability is kept. Beyond it, they are worked out again if asked for."""
CONSIDERED_CELLS = 1_000_000
FIELDS = (
    *("row", "line", "column", "value", "probability", "suggestion", "reason", "applied", "cause"),
    *("change", "held_back", "estimate"),
)
_STORED = pl.Schema(
    {
        **dict.fromkeys(("row", "position", "line"), pl.Int64()),
        **dict.fromkeys(("column", "value", "suggestion", "text", "cause", "why", "change", "held_back"), pl.String()),
        **dict.fromkeys(("applied", "estimate", "locked"), pl.Boolean()),
        "probability": pl.Float64(),
    }
)


class TableScan:
    """What is `found` in a table. Fields with a value for every cell are made only when they are read."""

    def __init__(self, plan: Plan, repair: Repair, said: Said, seed: int = 0, scheduler: str | None = None) -> None:
        self.cleaner, self.source, self.repair = plan.checker.cleaner, plan.source, repair
        self._plan, self._placement, self._said = plan, plan.placement, said
        self.positions, self.names = plan.placement.positions, distinct_names(self.source.names)
        self.columns = {position: self.cleaner.columns[own] for own, position in plan.placement.judged.items()}
        """Those that are judged, by their positions in the table."""
        options = plan.options
        named = [*options.protect, *[options.target] * (options.target is not None)]
        asked = [self.names[at] for name in named for at in options.look_for(name, self.source.names)]
        renamed = [self.names[at] for at, column in self.columns.items() if column.name in self.cleaner.protected]
        self.protected = {*renamed, *asked}
        own = pl.col("position").replace_strict(
            self.positions, range(len(self.positions)), default=None, return_dtype=pl.Int64
        )
        self._corrected = said.corrected(self.source.names).with_columns(own).drop_nulls("position")
        self._series = Series() if plan.options.time is None else Series.of(plan)
        self.labels = LabelRanking() if plan.options.target is None else LabelRanking.of(plan, seed)
        about_rows = pl.concat([self._series.remarks, self.labels.remarks])
        plan = replace(plan, notes=[*plan.notes, *self._series.notes, *self.labels.notes])
        self.excerpt, survey = Excerpt(len(self.names)), Survey(plan)
        store, scores, offers = Store(pl.DataFrame(schema=_STORED)), [np.empty(0, np.float32)], Counter[str]()
        self._markers = survey.markers
        self._probabilities: list[np.ndarray] | None = []
        for chunk, text, judgement in self._judge(scheduler=scheduler):
            survey.add(text)
            found = self._decided(chunk, text, judgement.cells.filter(pl.col("probability") >= FINDING_PROBABILITY))
            offers.update(self._offers(chunk, judgement, found))
            found = self._with_remarks(chunk, found, [survey.repeats.add(chunk), about_rows])
            store.add(found)
            self.excerpt.add(chunk, found)
            scores.append(judgement.row_score.astype(np.float32))
            if self._probabilities is not None and survey.rows * len(self.names) <= KEPT_CELLS:
                self._probabilities.append(judgement.probability)
            else:
                self._probabilities = None
        self.row_score, ranked = np.concatenate(scores), store.ranked()
        if self.labels.position is not None:
            self.row_score += surprise(self.labels.rows["probability"].to_numpy())
        summary = partial(survey.summary, ranked, repair, offers, self.excerpt)
        self.found = Findings.of(_with_reasons(ranked), FIELDS, summary, sorted(self.protected))

    @property
    def experienced_cleaner(self) -> TableCleaner:
        """The cleaner that was fitted to this table, knowing how much of each column it doubts here."""
        summary = self.found.own_summary
        doubted = [summary["columns"][position]["findings"] / summary["rows"] for position in self.positions]
        return replace(self.cleaner, traits=replace(self.cleaner.traits, doubted=doubted))

    @cached_property
    def suggested(self) -> Any:
        parts = [pl.DataFrame(schema=JUDGED)]
        for chunk, _, judgement in self._judge(every_cell=True):
            parts.append(self._in_the_table(judgement.cells.drop_nulls("suggestion"), chunk))
        changes = pl.concat(parts).select(*CELL, text=pl.col("suggestion").replace("", None))
        return self.source.patched(changes.sort(CELL))

    @cached_property
    def cell_probability(self) -> np.ndarray:
        parts = self._probabilities or [judgement.probability for _, _, judgement in self._judge()]
        probability = np.zeros((len(self.row_score), len(self._placement.header)))
        probability[:, self.positions] = np.concatenate([np.empty((0, len(self.positions))), *parts])
        if self.labels.position is not None:
            probability[:, self.labels.position] = self.labels.rows["probability"]
        return probability[:, : len(self.names)]

    def propose_labels(self, count: int) -> list[int]:
        """The rows whose checking would teach the judge most."""
        rows = np.arange(0, len(self.row_score), len(self.row_score) * len(self.names) // CONSIDERED_CELLS + 1)
        known = np.isin(rows, [*self._said.labels, *self._said.corrections])
        return rows[worth_checking(self.cell_probability[rows], count, known)].tolist()

    def _judge(
        self, every_cell: bool = False, scheduler: str | None = None
    ) -> Iterator[tuple[Chunk, list[pl.Series], Judgement]]:
        work = ((chunk, self._placement.text(chunk)) for chunk in self.source.chunks())
        judged = drivers.judge_all(self._plan.checker, work, every_cell, scheduler)
        for chunk, text, judgement in track(judged, "Checking", self.source.expected_chunks):
            judgement = self._series.over(judgement, chunk, self._plan, every_cell)
            known = np.array(self._said.whole_rows, int) - chunk.start
            if (spared := np.isin(np.arange(len(chunk.text)), [*chunk.misfits, *known])).any():
                corrected = self._corrected.with_columns(pl.col("row") - chunk.start)
                # The row's score stays the model's own, so that labels don't flatter a ranking.
                judgement = judgement.sparing(spared[:, None])._replace(row_score=judgement.row_score)
                judgement = judgement.corrected(corrected.filter(pl.col("row").is_between(0, len(spared) - 1)))
            yield (
                chunk,
                text,
                judgement if chunk.borrowed is None else judgement.sparing(self._placement.taken(chunk.borrowed)),
            )

    def _in_the_table(self, cells: pl.DataFrame, chunk: Chunk) -> pl.DataFrame:
        """With rows counted in the whole table, and columns as it has them."""
        position = pl.lit(pl.Series(self.positions, dtype=pl.Int64)).gather("position")
        return cells.with_columns(row=pl.col("row") + chunk.start, position=position)

    def _decided(self, chunk: Chunk, text: list[pl.Series], cells: pl.DataFrame) -> pl.DataFrame:
        """A chunk's findings, as they are stored."""
        if cells.is_empty() and not chunk.misfits:
            return pl.DataFrame(schema=_STORED)
        parts = [_misfits(chunk, self.names[0])]
        described = [
            self._described(chunk, text[own], own, part)
            for (own,), part in cells.partition_by("position", as_dict=True).items()
        ]
        if described:
            found = self._in_the_table(pl.concat(described), chunk)
            parts.append(policy.decide(found, self.repair, self.cleaner.misspellings))
        return pl.concat([part.select(_STORED.names()).cast(_STORED) for part in parts], rechunk=True).sort(CELL)

    def _with_remarks(self, chunk: Chunk, found: pl.DataFrame, parts: list[pl.DataFrame]) -> pl.DataFrame:
        checked = [*self._said.whole_rows, *(chunk.start + row for row in chunk.misfits)]
        inside = pl.col("row").is_between(chunk.start, chunk.start + len(chunk.text) - 1)
        new = pl.concat(parts).filter(inside, ~pl.col("row").is_in(checked))
        locked = [at for at, name in enumerate(self.names) if name in self.protected]
        found = remarks.joined(found, new, chunk, self.names, sorted(self.columns))
        return found.with_columns(pl.col("locked") | pl.col("position").is_in(locked))

    def _described(self, chunk: Chunk, text: pl.Series, own: int, cells: pl.DataFrame) -> pl.DataFrame:
        """One column's judged cells, with all that the policy asks about."""
        rows, position, vocabulary = cells["row"].to_numpy(), self.positions[own], self.cleaner.vocabularies[own]
        value = text.gather(rows) + ""  # a copy, which doesn't keep the whole chunk alive
        marker, suggestion = pl.lit(self._markers.get(position), pl.String), pl.col("suggestion")
        blanked = (pl.col("cause") != MAPPED) & (self.repair == "blank")
        found = cells.with_columns(
            column=pl.lit(self.names[position]),
            value=value,
            # A doubtful value can still be the best that is known.
            suggestion=pl.when(suggestion != value.fill_null("")).then(suggestion),
            text=pl.when(blanked).then(marker).otherwise(suggestion.fill_null(marker).replace("", None)),
            line=pl.lit(None if chunk.lines is None else pl.Series(chunk.lines[rows])).cast(pl.Int64),
            locked=pl.lit(self._locked(chunk, rows, own)),
            missing=vocabulary.column.is_missing(value),
            # A replacement that the column's type can't hold, such as 300 among bytes, is no repair.
            fits=from_text(cells["suggestion"], self.source.dtype(position)).is_not_null() | (suggestion == ""),
        )
        return policy.with_changes(found, vocabulary)

    def _locked(self, chunk: Chunk, rows: np.ndarray, own: int) -> pl.Series:
        position = self.positions[own]
        protected = self.names[position] in self.protected
        computed = np.zeros(len(rows), bool) if chunk.computed is None else chunk.computed[rows, position]
        return pl.Series(computed | protected)

    def _offers(self, chunk: Chunk, judgement: Judgement, found: pl.DataFrame) -> dict[str, int]:
        """How many more of the chunk's cells each rule would repair."""
        counts, applied = {}, found.filter("applied").select(CELL)
        for rule, cells in judgement.offers:
            parts = cells.filter(~pl.col("guess")).partition_by("position", as_dict=True).items()
            free = [part.filter(~self._locked(chunk, part["row"].to_numpy(), own)) for (own,), part in parts]
            placed = self._in_the_table(pl.concat(free), chunk).join(applied, CELL, "anti") if free else applied.clear()
            counts[rule] = len(placed := placed.filter(~pl.col("row").is_in(self._said.whole_rows)))
            self.excerpt.add_repairs(rule, placed)
        return counts


def _misfits(chunk: Chunk, column: str) -> pl.DataFrame:
    """A finding for each row whose fields can't be placed."""
    found = [
        {
            "row": chunk.start + row,
            "position": 0,
            "line": None if chunk.lines is None else int(chunk.lines[row]),
            "column": column,
            "value": written,
            "text": written,
            "cause": "broken row",
            "why": why,
            "held_back": "the row's fields can't be placed, so it must be mended in the file",
            "applied": False,
            "estimate": False,
            "locked": True,
            "probability": 1.0,
        }
        for row, (written, why) in chunk.misfits.items()
    ]
    return pl.DataFrame(found, _STORED)


def _with_reasons(found: pl.LazyFrame) -> pl.LazyFrame:
    def quoted(name: str) -> pl.Expr:
        text = pl.col(name)
        short = pl.when(text.str.len_chars() > 60).then(text.str.head(36) + "…" + text.str.tail(22)).otherwise(text)
        plain = text.str.contains(r"^-?[\d.,]*\d$")
        return (
            pl.when(text.fill_null("") == "")
            .then(pl.lit("(missing)"))
            .when(plain)
            .then(text)
            .otherwise('"' + short + '"')
        )

    arrow = pl.when("estimate").then(pl.lit(" → about ")).otherwise(pl.lit(" → "))
    # Where the change lies in the part that is cut, the rest of the reason names it.
    shows = pl.col("suggestion").is_not_null() & (quoted("suggestion") != quoted("value"))
    change = pl.when(shows).then(arrow + quoted("suggestion")).otherwise(pl.lit(""))
    reason = pl.col("column") + " " + quoted("value") + change + ": " + pl.col("why")
    findings = found.with_columns(pl.col("suggestion").replace("", None), reason=reason)
    return findings.select(*FIELDS, "why", "text", "locked")
