"""The state of one run under review. The caller holds the folder, and makes one call at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.api.applying import apply, open_run, write_again
from unsmudge.api.cleaning import clean
from unsmudge.decisions import CELLS, LABELS, Action, Decision, as_one_step, labels_of, whole_rows
from unsmudge.errors import UnsmudgeError
from unsmudge.files.labels import DIRTY_ALONE
from unsmudge.files.tables.source import Source
from unsmudge.findings import KEY
from unsmudge.images import ImageOutcome
from unsmudge.images.identity import identified
from unsmudge.recipe import Recipe, editing, recipe_of
from unsmudge.recipe.contents import rival
from unsmudge.report.markup import count
from unsmudge.review.learned import Learned, learned
from unsmudge.review.live_findings import LiveFindings
from unsmudge.review.table_text import TableText
from unsmudge.runs.folder import is_edited, read_record
from unsmudge.runs.log import DecisionLog
from unsmudge.runs.run import check_cells, placed
from unsmudge.runs.typed_values import ColumnFormats


class Session:
    def __init__(self, folder: Path, data: Any = None) -> None:
        self.folder = folder
        self.notes = apply(folder, data).notes if data is not None or is_edited(folder, read_record(folder)) else []
        self.revision = 0
        """It rises with every change to what a page may show."""
        self.learned: Learned | None = None
        self.recipe: Recipe = Recipe()
        self._recipe_text: str = ""
        self.run = open_run(folder)
        self.table = TableText(self.run.data, folder) if isinstance(self.run.data, Source) else None
        self._load()

    @property
    def ledger(self) -> pl.DataFrame:
        return self.findings.ledger

    @property
    def images(self) -> ImageOutcome | None:
        return self.run.data if isinstance(self.run.data, ImageOutcome) else None

    @property
    def rows(self) -> int:
        return self.run.found.own_summary["rows"]

    @property
    def seen(self) -> set[int]:
        """The rows that have a label, or about which someone could not tell."""
        return {*self.run.origin.labels, *(row for one in self._labelling for row in one.cells["row"])}

    @property
    def can_undo(self) -> bool:
        return bool(self._log.standing) and self._log.standing[-1].fingerprint == self.run.input.fingerprint

    @property
    def unwritten(self) -> bool:
        """Whether the output on disk differs from what the decisions now say."""
        return _digest(self.ledger.lazy()) != self._written

    def cells(self, rows: np.ndarray, position: int) -> pl.DataFrame:
        """Any cells of a table, in the form that a decision takes."""
        assert self.table
        locked = pl.col("locked") | (self.table.names[position] in self.run.found.protected)
        cells = self.table.cells(rows, position)
        return cells.with_columns(text="value", locked=locked, held_back=pl.lit("it is protected, or holds a formula"))

    def decision(self, action: Action, cells: pl.DataFrame, text: str | None = None) -> Decision:
        """To accept or reject `cells` of the ledger, or to edit any cells to `text`."""
        if action != "reject" and len(locked := cells.filter("locked")):
            why = locked["held_back"][0] or "it is protected"
            raise UnsmudgeError(f"This {'cell' if self.table else 'image'} cannot be changed: {why}.")
        new = pl.col("text") if action == "accept" else pl.lit(text, pl.String)
        cells = cells.select(CELLS.names()).with_columns(text=new)
        if action == "edit":
            check_cells(cells, self.run.input)
        return Decision(action, self.run.input.fingerprint, cells)

    def label(self, action: Action, row: int) -> Decision:
        if not 0 <= row < self.rows:
            raise UnsmudgeError(f"There is no row {row}.")
        if self.images and row in (skipped := self.images.images.skipped):
            raise UnsmudgeError(f"This image {skipped[row]}, so it is not checked and a label would teach nothing.")
        return Decision(action, self.run.input.fingerprint, whole_rows([row]))

    def addition(self, added: Recipe) -> Decision:
        """To put entries into the folder's recipe."""
        now, touched = self.recipe, {*added.entries, *map(rival, added.entries)}
        replaced = Recipe({entry: value for entry, value in now.entries.items() if entry in touched})
        change = {"added": added.keywords, "replaced": replaced.keywords}
        return Decision("recipe", self.run.input.fingerprint, whole_rows([]), recipe=change)

    def record(self, *decisions: Decision) -> None:
        """As one step, which is on disk when this returns."""
        step = as_one_step([one for one in decisions if len(one.cells) or one.recipe])
        if self.images:
            for row in {row for one in step for row in one.cells["row"]}:
                self.images.images.confirm_image(row)
            step = identified(step, self.images.images)
        if step:
            self._store(step, [(one.recipe["replaced"], one.recipe["added"]) for one in step if one.recipe])
            self._labelling += [one for one in step if one.action in LABELS]
            self.findings.add(step, self._renewed())
            self.learned = None

    def undo(self) -> list[Decision]:
        """Take back the last step, even of an earlier sitting."""
        if not self.can_undo:
            raise UnsmudgeError("There is nothing to undo.")
        step = self._log.last_step
        undoing = [Decision("undo", one.fingerprint, whole_rows([])) for one in step]
        self._store(undoing, [(one.recipe["added"], one.recipe["replaced"]) for one in step if one.recipe])
        del self._labelling[len(self._labelling) - sum(one.action in LABELS for one in step) :]
        self.findings.take_back(step, self._renewed())
        return step

    def check_refit(self) -> None:
        if self.run.origin.options.get("using"):
            raise UnsmudgeError("This run used a saved model, which is not refitted. Clean without --using.")
        is_decided = self.table is not None and self.ledger["decision"].is_not_null().any()
        if not (self.labels or is_decided):
            raise UnsmudgeError(
                f"There is nothing to learn from yet. Check a few {'rows' if self.table else 'images'}."
            )
        if self.table and all(self.labels.values()) and not is_decided:
            raise UnsmudgeError(DIRTY_ALONE)

    def refit(self) -> str:
        """The run again, which picks up the stored labels and decisions as any rerun does."""
        self.check_refit()
        self.run.input.confirm()
        before = self.ledger
        # A table that can't be read again as it was is refitted from the run's copy.
        is_copy = isinstance(self.run.data, Source) and self.run.data.copy
        data = self.run.data if is_copy else self.run.origin.input
        with self._rereading():
            notes = clean(data, output=self.folder, **self.run.origin.options).run.notes
            self.run = open_run(self.folder)
        self.learned = learned(before, self.ledger, notes)
        return f"Refitted with {count(len(self.labels), 'label')}, and wrote the output."

    def write(self) -> str:
        with self._rereading():
            run = write_again(self.run, self.folder)
        wrote = f"Wrote the output with {run.summary['applied']:,} of {run.summary['findings']:,} findings applied."
        return " ".join([wrote, *run.remarks])

    def _store(self, decisions: Sequence[Decision], swaps: Sequence[tuple[dict, dict]]) -> None:
        """In the log, and with `swaps` of old keywords for new ones in the recipe: both, or neither."""
        with ExitStack() as failing:
            for old, new in swaps:
                self._swap(old, new)
                failing.callback(self._swap, new, old)
            self._log.append(decisions)
            failing.pop_all()

    def _swap(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        with editing(self.folder) as file:
            # Someone may have edited the file. If not, parsing it again would take half the time of the step.
            recipe = self.recipe if file.text == self._recipe_text else file.recipe
            file.recipe = (recipe - Recipe.of(**old)) | Recipe.of(**new)
        self.recipe, self._recipe_text = file.recipe, file.text

    @contextmanager
    def _rereading(self) -> Iterator[None]:
        """Even a write that fails may have moved the edits in `findings.csv` into the log."""
        try:
            yield
        finally:
            self._load()

    def _load(self) -> None:
        self._log, self.recipe, self._recipe_text = DecisionLog(self.folder), recipe_of(self.folder), ""
        self._written = _digest(read_record(self.folder).found.ledger)
        decisions, fingerprint = placed(self._log.standing, self.run.input), self.run.input.fingerprint
        self._labelling = [one for one in decisions if one.action in LABELS and one.fingerprint == fingerprint]
        names = self.table.names if self.table else []
        self.exhibits, self.formats = self.run.exhibit(), ColumnFormats(self.folder, self.run.origin, names)
        self.findings = LiveFindings(self.run, names, decisions, self._renewed())

    def _renewed(self) -> dict[int, bool]:
        """Start a new revision, and give the labels that come from reviews."""
        self.revision += 1
        self.labels = labels_of(self._labelling, given=self.run.origin.labels)
        return labels_of(self._labelling)


def _digest(ledger: pl.LazyFrame) -> int:
    decided = pl.struct(*KEY, "text", "decision").filter(pl.col("decision").is_not_null())
    return ledger.select(decided.hash().bitwise_xor()).collect().item()
