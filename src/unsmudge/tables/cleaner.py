"""All that was learned about a table: its columns, and a list of evidence."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns import encoding
from unsmudge.columns.base import Column
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source
from unsmudge.models import registry
from unsmudge.models.core.tabular import FittedTableModel
from unsmudge.recipe import Recipe
from unsmudge.tables.claims import CELL, RULE, Claims
from unsmudge.tables.evidence.arithmetic import Arithmetic
from unsmudge.tables.evidence.base import Evidence
from unsmudge.tables.evidence.checks import Checks
from unsmudge.tables.evidence.copies import Copies
from unsmudge.tables.evidence.corrections import Corrections
from unsmudge.tables.evidence.dependencies import Dependencies
from unsmudge.tables.evidence.facts import Facts
from unsmudge.tables.evidence.faults import Faults
from unsmudge.tables.evidence.groups import Groups
from unsmudge.tables.evidence.limits import Limits
from unsmudge.tables.evidence.network import Network
from unsmudge.tables.evidence.next_column import NextColumn
from unsmudge.tables.evidence.text import Text
from unsmudge.tables.evidence.trends import Trends
from unsmudge.tables.evidence.values import Values
from unsmudge.tables.hearing import Hearing
from unsmudge.tables.judge.learned import LEARNED_JUDGE, LearnedJudge
from unsmudge.tables.judge.weighing import Judgement, Weighing
from unsmudge.tables.options import TableOptions
from unsmudge.tables.placement import Placement
from unsmudge.tables.rows import Rows
from unsmudge.tables.traits import TRAITS, Traits
from unsmudge.tables.value_decisions import ValueDecisions
from unsmudge.tables.vocabulary import VOCABULARY, Vocabulary

SOURCES: tuple[type[Evidence], ...] = (
    NextColumn,
    Text,
    Faults,
    Limits,
    Network,
    Checks,
    Dependencies,
    Arithmetic,
    Facts,
    Corrections,
    Values,
    Groups,
    Trends,
    Copies,
)
"""In the order in which they are heard. Those that settle a cell's text come first."""
Listener = Callable[[Evidence, Rows, Claims], Claims]
"""Gets one source's claims about some rows, given the earlier claims."""


def _as_it_is(source: Evidence, rows: Rows, earlier: Claims) -> Claims:
    return source.claims(rows, earlier)


@dataclass(frozen=True)
class TableCleaner:
    """Positions count the columns that it judges. They are in order of name, so a file's order decides nothing."""

    vocabularies: list[Vocabulary]
    evidence: tuple[Evidence, ...]
    settings: Any
    """The configured model."""
    protected: list[str]
    ignored: list[str]
    totals: list[str | None] | None
    """The cells of the row of totals, if there was one."""
    blank_shares: list[float]
    variety: list[float]
    """For each column, the share of its values that differ from the commonest."""
    learned: LearnedJudge | None = None
    """None for a model that is run as published, and for one from before there was a judge."""
    traits: Traits = field(default_factory=Traits)

    @cached_property
    def columns(self) -> list[Column]:
        return [vocabulary.column for vocabulary in self.vocabularies]

    @property
    def model(self) -> FittedTableModel | None:
        return next((one.model for one in self.evidence if isinstance(one, Network)), None)

    @property
    def misspellings(self) -> float:
        return sum(one.misspellings for one in self.evidence if isinstance(one, Text))

    def weighing(self, text: list[pl.Series], every_cell: bool = False, listen: Listener = _as_it_is) -> Weighing:
        hearing = Hearing(Rows(self.vocabularies, text, text, every_cell), self.evidence)
        for one in self.evidence:
            hearing = hearing.with_claims(one, listen(one, hearing.rows, hearing.claims))
        return Weighing(hearing.rows, hearing.claims)

    def judge(self, text: list[pl.Series], every_cell: bool = False, listen: Listener = _as_it_is) -> Judgement:
        """With `every_cell`, cells that look right are listed too, each with the replacement it would get."""
        weighing = self.weighing(text, every_cell, listen)
        judgement = weighing.judgement(self.learned)
        # A gate on broken rules must see each of them, whatever else is wrong with the cell.
        broken = weighing.claims.cells.filter(pl.col("odds") >= 1, cause=RULE).select(*CELL, "cause").unique()
        judgement = judgement._replace(cells=judgement.cells.update(broken, CELL)) if len(broken) else judgement
        if not self.totals:
            return judgement
        alike = [column.eq_missing(cell).to_numpy() for column, cell in zip(text, self.totals, strict=True)]
        return judgement.sparing(np.logical_and.reduce(alike)[:, None])

    def embed(self, source: Source) -> np.ndarray:
        """Each row's latent code."""
        if self.model is None:
            raise UnsmudgeError("This table has no columns of numbers or categories, so its rows have no embedding.")
        options = TableOptions.of(Recipe.of(**self.traits.said).only("maps", "rename"))
        placement, settling = Placement.of(self.columns, source, options), [one for one in self.evidence if one.settles]
        values, codes = ValueDecisions.of(options, [column.name for column in self.columns]), []
        for chunk in source.chunks():
            text = values.mapped(placement.text(chunk))
            rows = Hearing(Rows(self.vocabularies, text, text), self.evidence).after(settling).rows
            codes.append(self.model.embed(rows.encoded()))
        return np.concatenate(codes)

    def state(self) -> dict[str, Any]:
        return {
            "columns": list(map(encoding.column_state, self.columns)),
            "vocabularies": list(map(VOCABULARY.dump, self.vocabularies)),
            "evidence": [[one.name, one.state()] for one in self.evidence],
            "settings": {"name": registry.entry_of(self.settings, "tables").name, "values": asdict(self.settings)},
            "protected": self.protected,
            "ignored": self.ignored,
            "totals": self.totals,
            "blank_shares": self.blank_shares,
            "variety": self.variety,
            "judge": LEARNED_JUDGE.dump(self.learned),
            "traits": TRAITS.dump(self.traits),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TableCleaner":
        settings = registry.resolve(state["settings"]["name"], "tables", state["settings"]["values"])
        vocabularies = [
            VOCABULARY.load(vocabulary, column=encoding.restore_column(column))
            for column, vocabulary in zip(state["columns"], state["vocabularies"], strict=True)
        ]
        sources = {source.name: source for source in SOURCES}
        evidence = tuple(sources[name].restore(learned, vocabularies, settings) for name, learned in state["evidence"])
        plain = (state[key] for key in ("protected", "ignored", "totals", "blank_shares", "variety"))
        learned, traits = LEARNED_JUDGE.load(state["judge"]), TRAITS.load(state.get("traits")) or Traits()
        return replace(cls(vocabularies, evidence, settings, *plain), learned=learned, traits=traits)
