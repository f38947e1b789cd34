"""What a cell's own text gives away, in the light of its column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from unsmudge.schema import Schema
from unsmudge.tables.claims import Claims, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.text.channels import Channels
from unsmudge.tables.evidence.text.company import Company
from unsmudge.tables.evidence.text.typos import TypoRates
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

_RATES = Schema(TypoRates, "rate repeat singles rare crowding found in_table kept")


@dataclass(frozen=True)
class Text(Evidence):
    name = "text"
    settles = True
    columns: list[Channels]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        if not lesson.assisted:
            return None
        columns, company = [Channels(one) for one in lesson.rows.vocabularies], Company(lesson.rows)
        for position, channels in enumerate(columns):
            channels.learn(company.judge_of(position))
        in_table = sum(channels.rates.found for channels in columns)
        for channels in columns:
            channels.rates.in_table = in_table
        return cls(columns)

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        return Claims(gathered([channels.claims(rows, at) for at, channels in enumerate(self.columns)]))

    @property
    def misspellings(self) -> float:
        """How many different misspelt words the table holds."""
        return self.columns[0].rates.in_table

    def state(self) -> dict[str, Any]:
        return {"rates": [_RATES.dump(channels.rates) for channels in self.columns]}

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> Self:
        return cls([Channels(one, _RATES.load(rates)) for one, rates in zip(vocabularies, state["rates"], strict=True)])
