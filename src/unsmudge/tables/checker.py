"""A fitted cleaner as one run uses it: under that run's decisions about values, and with regard to drift."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.models.core.threads import products_on_one_thread
from unsmudge.tables.blinkers import BY_HABIT, Blinkers
from unsmudge.tables.claims import about, gathered
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.drift import DRIFT, FEW, Drift
from unsmudge.tables.judge.weighing import Judgement
from unsmudge.tables.overruling import overruled, spared
from unsmudge.tables.value_decisions import MAPPED, VALUE_DECISIONS, ValueDecisions

TRIAL_CELLS = 30_000
MANY = 0.1
"""A column has shifted if the model doubts this share of it more than it did of its own table."""
APART = 0.95
"""The probability of a value that stands apart even from the rest of a column that has shifted."""


@dataclass(frozen=True)
class Checker:
    cleaner: TableCleaner
    values: ValueDecisions = field(default_factory=ValueDecisions)
    ignored: list[int] = field(default_factory=list)
    drift: Drift | None = None
    """None for the table that the cleaner learned from."""

    def meeting(self, sample: list[pl.Series]) -> Self:
        """Ready for a new table, of which this is a `sample`."""
        cleaner, mapped = self.cleaner, self.values.mapped(sample)
        drift = Drift.between(cleaner.vocabularies, cleaner.traits.outlook, mapped)
        if len(sample[0]) < 2 * FEW or not cleaner.traits.doubted:
            return replace(self, drift=drift)
        tried = [text.gather_every(-(-len(text) // max(TRIAL_CELLS // len(sample), 300))) for text in sample]
        mapped_tried, usual = self.values.mapped(tried), np.array(cleaner.traits.doubted)
        # What has shifted casts doubt on other cells, so it is taken out in steps, the worst first.
        for _ in range(3):
            cells = replace(self, drift=drift).judge(tried).cells.filter(pl.col("probability") >= FINDING_PROBABILITY)
            counts = np.bincount(cells.filter(pl.col("cause").is_in(BY_HABIT))["position"], minlength=len(sample))
            excess = (counts / len(tried[0]) - 2 * usual) * (counts >= FEW)
            worst = np.flatnonzero(excess >= max(MANY, excess.max() / 2)).tolist()
            drift = drift.with_risen_names(cleaner.vocabularies, mapped_tried, cells, usual)
            if not worst:
                break
            drift = drift.widened(cleaner.vocabularies, mapped, worst)
        return replace(self, drift=drift)

    @products_on_one_thread()
    def judge(self, text: list[pl.Series], every_cell: bool = False) -> Judgement:
        settled, mapped = self.values.settled(text), self.values.mapped(text)
        settled[:, self.ignored] = True
        judgement = self.cleaner.judge(mapped, every_cell, Blinkers(self.drift or Drift(), settled))
        judgement = overruled(judgement, self._apart(mapped, judgement))
        judgement = spared(self._with_mapped_suggestions(judgement, text), settled)
        return overruled(judgement, self._by_map(text, mapped))

    def state(self) -> dict[str, Any]:
        parts = {"values": VALUE_DECISIONS.dump(self.values), "drift": DRIFT.dump(self.drift)}
        return parts | {"cleaner": self.cleaner.state(), "ignored": self.ignored}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        cleaner = TableCleaner.from_state(state["cleaner"])
        return cls(cleaner, VALUE_DECISIONS.load(state["values"]), state["ignored"], DRIFT.load(state["drift"]))

    def _apart(self, text: list[pl.Series], judgement: Judgement) -> pl.DataFrame:
        """The values of a column that has shifted which haven't gone with the rest."""
        parts = []
        for shift in self.drift.shifts if self.drift else ():
            column = cast(Quantity, self.cleaner.columns[shift.position])
            values, open_ = column.read(text[shift.position]), judgement.probability[:, shift.position] < APART
            for beyond, side in ((values < shift.least, "below"), (values > shift.most, "above")):
                rows = np.flatnonzero(beyond & open_ & shift.covers(column, values))
                why = f"far {side} the rest of its column, which has moved since the model was fitted"
                parts.append(about(rows, shift.position, None, APART, "unlikely", why))
        return gathered(parts).rename({"odds": "probability"})

    def _with_mapped_suggestions(self, judgement: Judgement, text: list[pl.Series]) -> Judgement:
        """A saved model may still suggest a value that is now mapped, even in place of the one that it is mapped to."""
        cells, same = judgement.cells, np.zeros(judgement.probability.shape, bool)
        for at, pairs in self.values.maps.items():
            outdated = (pl.col("position") == at) & pl.col("suggestion").is_in([old for old in pairs if old])
            own = cells.filter(outdated)
            same[own["row"], at] = (own["suggestion"].replace(pairs) == text[at].gather(own["row"])).fill_null(False)
            cells = cells.with_columns(
                suggestion=pl.when(outdated).then(pl.col("suggestion").replace(pairs)).otherwise("suggestion")
            )
        return spared(judgement._replace(cells=cells), same)

    def _by_map(self, text: list[pl.Series], mapped: list[pl.Series]) -> pl.DataFrame:
        parts = []
        for at in self.values.maps.keys() - self.ignored:
            rows = text[at].ne_missing(mapped[at]).arg_true().to_numpy()
            parts.append(about(rows, at, mapped[at].gather(rows).fill_null(""), 1.0, MAPPED, "your recipe says so"))
        return gathered(parts).rename({"odds": "probability"}).with_columns(ruled=True, confidence=1.0)
