"""Reads a table's labels, and ranks them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from unsmudge.columns import encoding
from unsmudge.columns.missing import PLAIN_MARKERS, folded
from unsmudge.columns.quantity import Quantity
from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.progress import track
from unsmudge.tables.plan import Plan
from unsmudge.tables.remarks import REMARKS, remarks
from unsmudge.tables.sample import draw_sample

LABELS_FILE = "suspect_labels.csv"
MOST_ROWS, MOST_CELLS = 50_000, 1_500_000
LEAST_EXAMPLES = 5
MOST_CLASSES = 100
RARE = 0.45
"""The probability of a label that has too few examples to be learned: worth a look, but no finding."""
RANKING = pl.Schema(
    {
        "row": pl.Int64(),
        "line": pl.Int64(),
        "label": pl.String(),
        "probability": pl.Float64(),
        "suggestion": pl.String(),
    }
)


@dataclass(frozen=True)
class LabelRanking:
    position: int | None = None
    """Of the target, if its labels could be ranked."""
    rows: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RANKING))
    """One for each of the table's."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, plan: Plan, seed: int) -> Self:
        """From this table's own labels, even under a saved model."""
        name, columns = plan.options.target, plan.checker.cleaner.columns
        if not (places := plan.options.look_for(name, plan.source.names)):
            return cls()
        judged, rng = [*plan.placement.judged.values()], np.random.default_rng(seed)
        sample = draw_sample(plan.source, [*judged, places[0]], np.empty(0), rng, tallied=False)
        chosen = np.sort(rng.permutation(len(sample.text))[: min(MOST_ROWS, max(MOST_CELLS // len(judged), 2_000))])
        *text, labels = sample.text[chosen].get_columns() or [pl.Series(dtype=pl.String)] * (len(judged) + 1)
        counts = _present(labels).drop_nulls().value_counts(name="count")
        classes = counts.filter(pl.col("count") >= LEAST_EXAMPLES)
        seen = [slot for slot, at in enumerate(encoding.modelled(columns)) if at in plan.placement.judged]
        problem = None
        if len(classes) > MOST_CLASSES or 5 * classes["count"].sum() < 4 * counts["count"].sum():
            problem = (
                f"it has {len(counts):,} different values, and most labels must be among {MOST_CLASSES} that recur"
            )
        elif len(classes) < 2:
            problem = f"it takes two labels with {LEAST_EXAMPLES} rows each"
        elif not seen:
            problem = "no other column has numbers or categories"
        if problem:
            return cls(notes=[f"The labels in {name!r} are left alone, but not ranked: {problem}."])

        from unsmudge.tables.target.committee import Committee  # it brings scikit-learn, which takes a second

        def encoded(own: list[pl.Series]) -> np.ndarray:
            return encoding.encode(columns, plan.checker.values.mapped(own))[:, seen]

        names = classes.to_series().sort()
        codes = _codes(labels, names)
        is_category = np.array([not isinstance(columns[at], Quantity) for at in encoding.modelled(columns)])[seen]
        cells, learned = encoded(plan.placement.spread(text))[codes >= 0], sample.rows[chosen][codes >= 0]
        committee, held_out = Committee.fit(cells, is_category, codes[codes >= 0], seed)
        parts = []
        for chunk in track(plan.source.chunks(), "Ranking the labels", plan.source.expected_chunks):
            rows, labels = chunk.start + np.arange(len(chunk.text)), chunk.text[:, places[0]]
            known, chances = np.isin(rows, learned), np.empty((len(rows), len(names)))
            chances[known] = held_out[np.searchsorted(learned, rows[known])]
            if not known.all():
                chances[~known] = committee.chances(encoded(plan.placement.text(chunk))[~known])
            codes = _codes(labels, names)
            doubt = np.where(
                codes >= 0, committee.doubt(chances, codes), RARE * _present(labels).is_not_null().to_numpy()
            )
            chances[np.flatnonzero(codes >= 0), codes[codes >= 0]] = -1
            part = {"row": rows, "line": chunk.lines, "label": labels + "", "probability": doubt.round(9)}
            parts.append(pl.DataFrame(part | {"suggestion": names.gather(chances.argmax(1))}).cast(RANKING))
        note = f"The labels in {name!r} are ranked in {LABELS_FILE}. Those likelier wrong than right are findings."
        return cls(places[0], pl.concat(parts), [note])

    @property
    def remarks(self) -> pl.DataFrame:
        found = self.rows.filter(pl.col("probability") >= FINDING_PROBABILITY)
        if found.is_empty():
            return pl.DataFrame(schema=REMARKS)
        why, held_back = "rows like this are labelled " + found["suggestion"], "a target is never changed"
        told = {"suggestion": found["suggestion"], "probability": found["probability"], "held_back": held_back}
        return remarks(found["row"].to_numpy(), self.position, "label", why, **told)

    @property
    def ranked(self) -> pl.DataFrame:
        """The rows that have a label, most suspect first."""
        return self.rows.filter(_present(self.rows["label"]).is_not_null()).sort(
            "probability", descending=True, maintain_order=True
        )


def _present(labels: pl.Series) -> pl.Series:
    return labels.set(folded(labels).is_in(PLAIN_MARKERS).fill_null(True), None)


def _codes(labels: pl.Series, names: pl.Series) -> np.ndarray:
    return labels.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
