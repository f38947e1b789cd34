"""All that was learned about a table: its columns, and a list of evidence."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns import encoding
from unsmudge.columns.base import Column
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.models import registry
from unsmudge.models.core.tabular import FittedTableModel
from unsmudge.tables.evidence.arithmetic import Arithmetic
from unsmudge.tables.evidence.base import Evidence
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
from unsmudge.tables.options import positions_of
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import VOCABULARY, Vocabulary

SOURCES: tuple[type[Evidence], ...] = (
    NextColumn,
    Text,
    Faults,
    Limits,
    Network,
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

    @cached_property
    def columns(self) -> list[Column]:
        return [vocabulary.column for vocabulary in self.vocabularies]

    @property
    def model(self) -> FittedTableModel | None:
        return next((one.model for one in self.evidence if isinstance(one, Network)), None)

    @property
    def misspellings(self) -> float:
        return sum(one.misspellings for one in self.evidence if isinstance(one, Text))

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

    def weighing(self, text: list[pl.Series], every_cell: bool = False) -> Weighing:
        hearing = Hearing(Rows(self.vocabularies, text, text, every_cell), self.evidence).after(self.evidence)
        return Weighing(hearing.rows, hearing.claims)

    def judge(self, text: list[pl.Series], every_cell: bool = False) -> Judgement:
        """With `every_cell`, cells that look right are listed too, each with the replacement it would get."""
        judgement = self.weighing(text, every_cell).judgement(self.learned)
        if not self.totals:
            return judgement
        alike = [column.eq_missing(cell).to_numpy() for column, cell in zip(text, self.totals, strict=True)]
        return judgement.sparing(np.logical_and.reduce(alike)[:, None])

    def embed(self, source: Source) -> np.ndarray:
        """Each row's latent code."""
        if self.model is None:
            raise UnsmudgeError("This table has no columns of numbers or categories, so its rows have no embedding.")
        positions, settling, codes = self.locate(source), [one for one in self.evidence if one.settles], []
        for chunk in source.chunks():
            text = chunk.text[:, positions].get_columns()
            rows = Hearing(Rows(self.vocabularies, text, text), self.evidence).after(settling).rows
            codes.append(self.model.embed(encoding.encode(self.columns, rows.settled)))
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
        return replace(cls(vocabularies, evidence, settings, *plain), learned=LEARNED_JUDGE.load(state["judge"]))
