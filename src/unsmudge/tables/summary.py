"""What a summary says about a table as a whole: counts, rules to state, duplicates, and drift from a saved model."""

import shlex
from collections import Counter
from itertools import chain
from typing import Any

import polars as pl

from unsmudge.columns.infer import tally
from unsmudge.columns.quantity import Quantity
from unsmudge.files.tables.source import distinct_names
from unsmudge.findings import Repair, counted, rows_with, totals
from unsmudge.models import devices, registry
from unsmudge.tables.drift import Drift, new_values
from unsmudge.tables.excerpt import Excerpt
from unsmudge.tables.fitting import LEAST_ROWS
from unsmudge.tables.name_variants import MOST_GROUPS, variants_among
from unsmudge.tables.plan import Plan
from unsmudge.tables.repeats import MOST_HASHED, Repeats
from unsmudge.tables.value_decisions import MAPPED

MOST_NEW = 20


class Survey:
    """Counts gathered chunk by chunk."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.source, self.cleaner = plan, plan.source, plan.checker.cleaner
        self.own = dict(sorted(plan.placement.judged.items(), key=lambda pair: pair[1]))
        """From the model's position of each judged column to the table's, in the table's order."""
        self.columns = {position: self.cleaner.columns[own] for own, position in self.own.items()}
        header = distinct_names(self.source.names)
        self.names = {own: header[position] for own, position in self.own.items()}
        self.rows, self.totals = 0, False
        self.repeats = Repeats(plan.statements, self.cleaner.traits.distinct_rows)

    def add(self, text: list[pl.Series]) -> None:
        self.rows += len(text[0])
        self.totals = bool(self.cleaner.totals) and self.cleaner.totals == [column[-1] for column in text]

    @property
    def markers(self) -> dict[int, str | None]:
        """How each column writes a missing value."""
        return {
            position: column.usual_markers[0]
            for position, column in self.columns.items()
            if column.usual_markers and self.source.storage[position] == "text"
        }

    def summary(self, findings: pl.LazyFrame, repair: Repair, offers: Counter[str], excerpt: Excerpt) -> dict[str, Any]:
        cleaner, markers = self.cleaner, self.markers
        drift, shifts = None if self.plan.sample is None else self._drift(self.plan.sample, findings), self._shifts()
        counts = {each.pop("column"): each for each in counted(findings, "column")}
        described = {at: column.describe() | {"missing": markers.get(at)} for at, column in self.columns.items()}
        for at in self.plan.options.look_for(target, self.source.names) if (target := self.plan.options.target) else ():
            described[at] = {"kind": "target"}
        own_names = [column.name for column in cleaner.columns]
        unforeseen = pl.col("cause") != MAPPED
        # A column that has gone blank is wrong in every row, though no single cell of it can be called so.
        suspect_rows = self.rows if drift and drift["blank_columns"] else rows_with(findings.filter(unforeseen))
        return {
            "data": "table",
            "file": self.source.details,
            "model": (entry := registry.entry_of(cleaner.settings, "tables")).name,
            "device": devices.name() if entry.as_published else "cpu",
            "repair": repair,
            "rows": self.rows,
            **totals(findings),
            "share_of_rows": suspect_rows / max(self.rows, 1),
            "columns": [
                described.get(at, {"kind": "ignored"})
                | {"name": name}
                | counts.get(name, {"findings": 0, "applied": 0})
                for at, name in enumerate(distinct_names(self.source.names))
            ],
            "causes": counted(findings, "cause"),
            "dependencies": [*dict.fromkeys(each for one in cleaner.evidence for each in one.relations(own_names))],
            "offered_rules": self._offered_rules(offers),
            "offered_maps": self._offered_maps(findings, excerpt),
            "offered_series": self._offered_series,
            "duplicate_rows": self.repeats.duplicates,
            "totals_row": self.totals,
            "drift": drift,
            "shifts": shifts,
            "notes": self._notes(drift, shifts),
        }

    @property
    def _offered_series(self) -> dict[str, Any] | None:
        return self.cleaner.traits.series if self.plan.options.time is None else None

    def _offered_rules(self, offers: Counter[str]) -> list[dict[str, Any]]:
        offered = [{"rule": rule, "repairs": repairs} for rule, repairs in offers.most_common()]
        for rule, exceptions in sorted(self.cleaner.traits.laws.items(), key=lambda law: not law[1]):
            offered.append({"rule": rule, "repairs": 0} | ({} if self.plan.sample else {"exceptions": exceptions}))
        return [offer for offer in offered if self.plan.is_new(str(offer["rule"]))]

    def _offered_maps(self, findings: pl.LazyFrame, excerpt: Excerpt) -> list[dict[str, Any]]:
        """The variants that this run has neither repaired nor been told to keep. A few rows get no offers."""
        if self.rows < LEAST_ROWS:
            return []
        repaired = findings.filter("applied").select("column", "value").unique().collect()
        values, offered = self.plan.checker.values, []
        sample = self.plan.sample and values.mapped(self.plan.sample)
        for own, name in self.names.items():
            column, counted = self.cleaner.columns[own], self.cleaner.vocabularies[own].table
            if isinstance(column, Quantity) or column.kind in ("identifier", "boolean"):
                continue
            if sample:
                # The model's own spellings come first, so that a new variant is mapped to one that it knows.
                now = tally(sample[own].filter(~column.is_missing(sample[own])))
                known = counted.filter(~pl.col("text").is_in([*values.maps.get(own, ())])).select("text")
                counted = known.join(now, "text", "full", coalesce=True, maintain_order="left_right").fill_null(0)
            elif counted.is_empty():  # free text, of which a model keeps no list
                counted = tally(excerpt.sample[:, self.own[own]].drop_nulls())
            counted = counted.join(
                repaired.filter(column=name), left_on="text", right_on="value", how="anti", maintain_order="left"
            )
            kept = {*values.keep.get(own, ()), *values.maps.get(own, {}).values()}
            for group in variants_among(counted):
                if variants := {text: n for text, n in group["variants"].items() if n and text not in kept}:
                    offered.append({"column": name, "to": group["to"], "variants": variants})
        return sorted(offered, key=lambda offer: -sum(offer["variants"].values()))[:MOST_GROUPS]

    def _drift(self, sample: list[pl.Series], findings: pl.LazyFrame) -> dict[str, Any]:
        """How the table differs from the one that the model learned from, beyond what chance would give."""
        blank, constant, new = [], [], {}
        mapped = self.plan.checker.values.mapped(sample)
        explained = findings.filter(pl.col("suggestion").is_not_null()).select("column", "value").unique().collect()
        for own, name in self.names.items():
            usual, variety = self.cleaner.blank_shares[own], self.cleaner.variety[own]
            vocabulary, rows = self.cleaner.vocabularies[own], len(sample[own])
            present = sample[own].filter(~vocabulary.column.is_missing(sample[own]))
            if rows and len(present) <= 0.02 * rows and usual < 0.9 and usual**rows < 1e-3:
                blank.append(name)
            if len(present) >= 10 and (1 - variety) ** (len(present) - 1) < 1e-4 and (present == present[0]).all():
                constant.append(name)
            if vocabulary.closed and len(values := new_values(vocabulary, mapped[own])["text"]):
                new[name] = values.filter(~values.is_in(explained.filter(column=name)["value"].implode()))
        known = {*self.plan.placement.positions}
        for name in (*self.cleaner.ignored, *self.plan.options.left_out):
            known.update(self.plan.options.look_for(name, self.source.names))
        return {
            "new_values": {name: values.head(MOST_NEW).to_list() for name, values in new.items() if len(values)},
            "blank_columns": blank,
            "constant_columns": constant,
            "new_columns": [
                name
                for at, name in enumerate(distinct_names(self.source.names))
                if at not in known and self.source.storage[at] != "opaque"
            ],
        }

    def _shifts(self) -> list[dict[str, Any]]:
        """The columns that have moved as a whole. One that is `expected` only runs on, as dates do."""
        drift = self.plan.checker.drift or Drift()
        shifts = dict.fromkeys(drift.changed, ("many of its values are new, or fit their rows otherwise", False))
        shifts |= {shift.position: (shift.how, shift.expected) for shift in drift.shifts}
        return [
            {"column": name, "how": shifts[own][0], "expected": shifts[own][1]}
            for own, name in self.names.items()
            if own in shifts
        ]

    def _notes(self, drift: dict | None, shifts: list[dict[str, Any]]) -> list[str]:
        notes = [*self.source.notes, *(note for column in self.columns.values() for note in column.notes)]
        notes += self.plan.notes
        if duplicates := self.repeats.duplicates:
            among = f", among the first {MOST_HASHED:,}" * self.repeats.stopped
            advice = ' To have them listed, give --rule "rows unique".' * (not self.repeats.reports_rows)
            notes.append(f"Duplicate rows{among}: {duplicates:,}. They are kept.{advice}")
        if self.totals:
            notes.append("The last row holds totals. It is left as it is.")
        if series := self._offered_series:
            options = shlex.join(["--time", series["time"], *chain(*(("--by", name) for name in series["by"]))])
            notes.append(f"This looks like readings in time. To check each against its neighbours, give {options}.")
        if running := [repr(shift["column"]) for shift in shifts if shift["expected"]]:
            notes.append(f"These columns run on from where the model saw them, as expected: {', '.join(running)}.")
        notes += [
            f"Column {shift['column']!r} has shifted: {shift['how']}. It is checked less closely until you fit again."
            for shift in shifts
            if not shift["expected"]
        ]
        for own, names in self.plan.checker.drift.arrivals.items() if self.plan.checker.drift else ():
            told = drift["new_values"].get(self.names[own], ()) if drift else ()
            if names := [name for name in names if name not in told]:
                risen = f"Column {self.names[own]!r} has more of these than the model saw"
                notes.append(f"{risen}, so they are taken as right: {_some(names)}")
        if drift:
            notes += [f"Column {name!r} has new values: {_some(new)}" for name, new in drift["new_values"].items()]
            notes += [f"Column {name!r} has gone blank: its values are missing." for name in drift["blank_columns"]]
            notes += [f"Column {name!r} has gone constant." for name in drift["constant_columns"]]
            notes += [f"Column {name!r} is new to the model, and is not checked." for name in drift["new_columns"]]
        return notes


def _some(values: list[str]) -> str:
    return ", ".join(values[:5]) + " …" * (len(values) > 5)
