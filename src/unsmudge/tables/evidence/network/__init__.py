"""What a model of whole rows, by default a VAE, makes of each cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns import encoding
from unsmudge.columns.labels import Labels
from unsmudge.models.core.tabular import FittedTableModel, Verdict
from unsmudge.tables.claims import Claims, marked
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.network import estimates
from unsmudge.tables.evidence.network.suspects import learn_shares
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

MODEL_ROWS = 100_000
MODEL_CELLS = 1_500_000
GIANT = 0.4
"""What is left of the model's doubt about a value in a long tail: too little to make a finding."""


@dataclass(frozen=True)
class Network(Evidence):
    name = "network"
    model: FittedTableModel | None
    """None for a table without numbers or categories."""
    assisted: bool
    slip_shares: np.ndarray | None = None

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        rows, labels = lesson.rows, lesson.labels
        for column, settled in zip(rows.columns, rows.settled, strict=True):
            if isinstance(column, Labels):
                column.levels = sorted({*column.levels} & {*settled.unique()})
        encoded = rows.encoded()
        if not encoded.size:
            return cls(None, lesson.assisted)
        if lesson.assisted:
            encoded[estimates.detached(rows) | estimates.scattered(rows)] = np.nan
        tickets = np.where(np.isnan(labels), lesson.training.random(len(labels)), -1)
        chosen = np.argsort(tickets, kind="stable")[: min(MODEL_ROWS, max(MODEL_CELLS // encoded.shape[1], 2_000))]
        layout = encoding.layout_of(rows.columns)
        return cls(lesson.settings.fit(encoded[chosen], layout, lesson.training, labels[chosen]), lesson.assisted)

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        lacking = earlier.cells.filter(pl.col("suggestion").is_null() | ~pl.col("settles"))
        return self._claims(rows, self._verdict(rows, marked(lacking, rows.shape) | rows.every_cell))

    def tuned(self, rows: Rows, earlier: Claims) -> tuple[Self, Claims]:
        verdict = self._verdict(rows, np.zeros(rows.shape, bool))
        suspects = [
            estimates.suspects(rows, verdict, slot, position, np.flatnonzero(verdict.probability[:, slot] >= 0.5))
            for slot, position in enumerate(encoding.modelled(rows.columns))
            if rows.columns[position].size == 0
        ]
        return replace(self, slip_shares=learn_shares(suspects)), self._claims(rows, verdict)

    def state(self) -> dict[str, Any]:
        return {"model": self.model and self.model.state(), "assisted": self.assisted, "slip_shares": self.slip_shares}

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> Self:
        layout = encoding.layout_of([vocabulary.column for vocabulary in vocabularies])
        return cls(state["model"] and settings.restore(layout, state["model"]), state["assisted"], state["slip_shares"])

    def _verdict(self, rows: Rows, wanted: np.ndarray) -> Verdict:
        """On the columns that the model sees."""
        encoded, wanted = rows.encoded(), wanted[:, encoding.modelled(rows.columns)]
        if self.model and not self.assisted:
            return self.model.judge(encoded, wanted)
        far = estimates.detached(rows)
        blank = Verdict.blank(np.zeros(encoded.shape), np.zeros(rows.count))
        verdict = self.model.judge(encoded, wanted | far) if self.model else blank
        probability = np.where(estimates.giants(rows, verdict), GIANT * verdict.probability, verdict.probability)
        return replace(verdict, probability=np.maximum(probability, far * estimates.DETACHED))

    def _claims(self, rows: Rows, verdict: Verdict) -> Claims:
        doubt = np.full(rows.shape, np.nan)
        doubt[:, encoding.modelled(rows.columns)] = verdict.probability
        estimator = partial(estimates.describe, rows, verdict, self.slip_shares)
        return Claims(doubt=doubt, row_score=verdict.row_score, estimators=[estimator])
