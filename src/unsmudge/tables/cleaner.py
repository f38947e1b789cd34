"""All that was learned about a table, and how it judges a chunk of rows."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns import encoding
from unsmudge.columns.base import Column
from unsmudge.columns.cells import Cells
from unsmudge.columns.labels import Labels
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.models import registry
from unsmudge.models.core.tabular import WORTH_A_LOOK, FittedTableModel, Verdict
from unsmudge.tables import posterior
from unsmudge.tables.claims import gathered
from unsmudge.tables.evidence import next_column
from unsmudge.tables.evidence.arithmetic.equation import Equation
from unsmudge.tables.evidence.dependencies.blame import Inquiry
from unsmudge.tables.evidence.dependencies.catalogue import Dependencies
from unsmudge.tables.evidence.faults import Faults
from unsmudge.tables.evidence.network import estimates
from unsmudge.tables.evidence.text import typos
from unsmudge.tables.evidence.text.lexicon import Lexicon
from unsmudge.tables.options import positions_of
from unsmudge.tables.rules import Limit

COSMETIC = ["case", "spacing", "format", next_column.CAUSE]
EXCUSED = 0.4
"""What is left of the model's doubt about a rare value that has an excuse: too little to make a finding."""
VOUCHED = 0.05
"""A cell that fits its row's dependencies better than a wrong value would this often is not just unlikely."""


class Judgement(NamedTuple):
    cells: pl.DataFrame
    """The cells that something speaks against, as `posterior.JUDGED`."""
    probability: np.ndarray
    row_score: np.ndarray


@dataclass
class TableCleaner:
    """Positions count the columns that it judges, which leaves out the ignored ones."""

    columns: list[Column]
    settings: Any
    """The configured model."""
    protected: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    lexicons: list[Lexicon] = field(default_factory=list)
    """Empty for the papers' models, which get no help from channels or from dependencies found in the data."""
    spills: list[next_column.Pair] = field(default_factory=list)
    dependencies: Dependencies = field(default_factory=lambda: Dependencies([], {}, {}, {}, {}))
    equations: list[Equation] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    faults: Faults | None = None
    model: FittedTableModel | None = None
    slip_shares: np.ndarray | None = None
    totals: list[str | None] | None = None
    """The cells of the row of totals, if there was one."""
    blank_shares: list[float] = field(default_factory=list)
    variety: list[float] = field(default_factory=list)
    """For each column, the share of its values that differ from the commonest."""

    def locate(self, source: Source) -> list[int]:
        """Where each of the columns stands in `source`."""
        names = distinct_names(source.names)
        found = {column.name: positions_of(column.name, names) for column in self.columns}
        if lacking := [name for name, positions in found.items() if not positions]:
            listed = ", ".join(map(repr, lacking[:10])) + " …" * (len(lacking) > 10)
            raise UnsmudgeError(
                f"{source.label} lacks the column{'s' * (len(lacking) > 1)} {listed}, which the model needs."
            )
        return [positions[0] for positions in found.values()]

    def read(self, text: list[pl.Series]) -> tuple[Cells, pl.DataFrame]:
        """The cells with their plain slips undone, and the hypotheses that did so."""
        parts = [lexicon.hypotheses(text[at], at) for at, lexicon in enumerate(self.lexicons)]
        vocabularies = [lexicon.vocabulary for lexicon in self.lexicons]
        moved = gathered(next_column.spills(text, vocabularies, self.spills) + next_column.swaps(text, vocabularies))
        # A text that belongs next door is explained by that, whatever it may resemble.
        found = pl.concat(
            [moved, gathered(parts).join(moved.filter("safe"), posterior.CELL, "anti", maintain_order="left")]
        )
        for limit in self.limits:
            found = self._within(limit, text[limit.position], found)
        cells = Cells(self.columns, text, posterior.settle(text, found))
        if self.faults:
            found = pl.concat([found, self.faults.examine(cells)])
            cells = Cells(self.columns, text, posterior.settle(text, found))
        return cells, found

    def consult(self, cells: Cells, wanted: np.ndarray | None = None) -> Verdict:
        """The model's verdict, on the columns that it sees."""
        encoded = encoding.encode(self.columns, cells.settled)
        if self.model and not self.lexicons:
            return self.model.judge(encoded, wanted)
        far = estimates.detached(cells)
        if self.model:
            verdict = self.model.judge(encoded, far if wanted is None else wanted | far)
        else:
            verdict = Verdict.blank(np.zeros(encoded.shape), np.zeros(cells.rows))
        probability = np.where(estimates.giants(cells, verdict), EXCUSED * verdict.probability, verdict.probability)
        return replace(verdict, probability=np.maximum(probability, far * estimates.DETACHED))

    def doubt(self, verdict: Verdict) -> np.ndarray:
        """The verdict's probabilities for all columns, with NaN for those that the model doesn't see."""
        doubt = np.full((len(verdict.probability), len(self.columns)), np.nan)
        doubt[:, encoding.modelled(self.columns)] = verdict.probability
        return doubt

    def judge(self, text: list[pl.Series], every_cell: bool = False) -> Judgement:
        """With `every_cell`, cells that look right are listed too, each with the replacement it would get."""
        cells, found = self.read(text)
        seen, broken = encoding.modelled(self.columns), gathered([limit.examine(cells) for limit in self.limits])
        wanted = _marked(cells, found.filter(pl.col("suggestion").is_null())) | _marked(cells, broken) | every_cell
        verdict = self.consult(cells, wanted[:, seen])
        doubt = self.doubt(verdict)
        evidence = Inquiry(self.dependencies, cells, doubt)
        explained = self._explain(evidence, found, broken)

        # A rare value that the rest of its row bears out is true, however unlikely a network finds it.
        for position, chance in evidence.vouched.items():
            borne_out = (chance < VOUCHED) & (evidence.conflicts.get(position, 0) == 0)
            doubt[:, position] *= np.where(borne_out, EXCUSED, 1)
        # Words cost time, so they go only to cells that can become findings.
        wanted |= doubt >= np.where(_marked(cells, explained), WORTH_A_LOOK, FINDING_PROBABILITY)
        modelled = estimates.describe(
            cells, replace(verdict, probability=doubt[:, seen]), wanted[:, seen], self.slip_shares
        )
        if every_cell:
            # Asked for a value, "it is missing" is no answer.
            explained = explained.with_columns(pl.col("suggestion").replace("", None))
            modelled = pl.concat([modelled, evidence.expectations().join(modelled, posterior.CELL, "anti")])
        judged = self._sparing_new_values(posterior.combine(explained, modelled), text)
        return self._sparing_totals(_merged(judged, np.nan_to_num(doubt, copy=False), verdict.row_score), text)

    def _explain(self, evidence: Inquiry, found: pl.DataFrame, broken: pl.DataFrame) -> pl.DataFrame:
        """The channels' hypotheses and the `broken` limits, weighed with those of dependencies and arithmetic."""
        cells, broken_dependencies = evidence.cells, evidence.hypotheses()
        for equation in self.equations:
            equation.vouch(cells, evidence.vouched)
        sums = [part for equation in self.equations for part in equation.examine(cells, evidence.vouched)]
        found = _without_contradicted_typos(found, evidence.conflicts, evidence.vouched)
        explained = posterior.in_context(gathered([found, broken]), gathered([broken_dependencies, *sums]))
        for limit in self.limits:
            explained = self._within(limit, None, explained)
        return explained

    def _sparing_totals(self, judgement: Judgement, text: list[pl.Series]) -> Judgement:
        if not self.totals:
            return judgement
        sums_up = np.logical_and.reduce(
            [column.eq_missing(cell).to_numpy() for column, cell in zip(text, self.totals, strict=True)]
        )
        judged, probability, row_score = judgement
        probability[sums_up], row_score[sums_up] = 0, 0
        return Judgement(judged.filter(~sums_up[judged["row"].to_numpy()]), probability, row_score)

    def embed(self, source: Source) -> np.ndarray:
        """Each row's latent code."""
        if self.model is None:
            raise UnsmudgeError("This table has no columns of numbers or categories, so its rows have no embedding.")
        positions = self.locate(source)
        read = (self.read(chunk.text[:, positions].get_columns())[0] for chunk in source.chunks())
        return np.concatenate([self.model.embed(encoding.encode(self.columns, cells.settled)) for cells in read])

    def _sparing_new_values(self, judged: pl.DataFrame, text: list[pl.Series]) -> pl.DataFrame:
        """A name that fitting never saw may be new, so nothing but its case, spacing or format is sure to be wrong."""
        unseen = np.zeros(len(judged), bool)
        risky = (judged["sure"] & ~judged["cause"].is_in(COSMETIC)).to_numpy()
        rows, positions = judged["row"].to_numpy(), judged["position"].to_numpy()
        for position in np.unique(positions[risky]).tolist() if self.lexicons else ():
            vocabulary, own = self.lexicons[position].vocabulary, risky & (positions == position)
            if isinstance(vocabulary.column, Labels) and vocabulary.counts:
                values = text[position].gather(rows[own])
                unseen[own] = (vocabulary.count_each(values) == 0) & ~vocabulary.column.is_missing(values)
        return judged.with_columns(sure=pl.col("sure") & ~pl.Series(unseen))

    def _within(self, limit: Limit, text: pl.Series | None, found: pl.DataFrame) -> pl.DataFrame:
        """Drop the suggestions that a rule forbids and, given the `text`, all doubt about values that it lists."""
        own = pl.col("position") == limit.position
        drop = own & pl.Series(limit.broken_by(self.columns[limit.position], found["suggestion"]))
        if text is not None and limit.allowed:
            drop |= own & text.gather(found["row"]).is_in(limit.allowed).fill_null(False)
        return found.filter(~drop)

    def state(self) -> dict[str, Any]:
        return vars(self) | {
            "columns": [encoding.column_state(column) for column in self.columns],
            "settings": {"name": registry.entry_of(self.settings, "tables").name, "values": asdict(self.settings)},
            "lexicons": [lexicon.state() for lexicon in self.lexicons],
            "dependencies": self.dependencies.state(),
            "equations": [asdict(equation) for equation in self.equations],
            "limits": [asdict(limit) for limit in self.limits],
            "faults": self.faults and asdict(self.faults),
            "model": self.model and self.model.state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TableCleaner":
        columns = [encoding.restore_column(column) for column in state["columns"]]
        settings = registry.resolve(state["settings"]["name"], "tables", state["settings"]["values"])
        restored = {
            "columns": columns,
            "settings": settings,
            "lexicons": [Lexicon.restore(*pair) for pair in zip(columns, state["lexicons"], strict=False)],
            "dependencies": Dependencies.restore(state["dependencies"]),
            "equations": [Equation(**equation) for equation in state["equations"]],
            "limits": [Limit(**limit) for limit in state["limits"]],
            "faults": state["faults"] and Faults.restore(state["faults"]),
            "model": state["model"] and settings.restore(encoding.layout_of(columns), state["model"]),
        }
        return cls(**state | restored)


def _marked(cells: Cells, hypotheses: pl.DataFrame) -> np.ndarray:
    marked = np.zeros((cells.rows, len(cells.columns)), bool)
    marked[hypotheses["row"], hypotheses["position"]] = True
    return marked


def _merged(judged: pl.DataFrame, probability: np.ndarray, row_score: np.ndarray) -> Judgement:
    """The `judged` cells laid over the model's own `probability` and `row_score`."""
    rows, positions = judged["row"].to_numpy(), judged["position"].to_numpy()
    final = np.maximum(judged["probability"].to_numpy(), probability[rows, positions])
    # What the model didn't see adds to its score for the row, as independent evidence would.
    extra = np.log1p(-probability[rows, positions].clip(max=1 - 1e-9)) - np.log1p(-final.clip(max=1 - 1e-9))
    probability[rows, positions] = final
    return Judgement(
        judged.with_columns(probability=final), probability, row_score + np.bincount(rows, extra, len(row_score))
    )


def _without_contradicted_typos(
    found: pl.DataFrame, conflicts: dict[int, np.ndarray], vouched: dict[int, np.ndarray]
) -> pl.DataFrame:
    """If the value that a rare one resembles would not fit the row, the resemblance is chance."""
    contradicted = np.zeros(len(found), bool)
    rows, positions = found["row"].to_numpy(), found["position"].to_numpy()
    for position, count in conflicts.items():
        contradicted |= (positions == position) & (count[rows] > 0) & (vouched[position][rows] > VOUCHED)
    return found.filter(~(pl.Series(contradicted) & (pl.col("cause") == typos.CAUSE)))
