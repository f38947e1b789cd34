"""Text in a column of numbers: another format, a stray unit or mark, or a letter in place of a digit."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from unsmudge.columns.number_format import NumberFormat, Written, take_apart
from unsmudge.columns.numbers import BOUND
from unsmudge.columns.quantity import Quantity
from unsmudge.columns.units import MULTIPLIERS, UNITS, conversion, in_each_unit, unit_name, units_named_in
from unsmudge.tables.claims import CERTAIN, Proposal
from unsmudge.tables.slips import LOOKALIKES, compare
from unsmudge.tables.vocabulary import Vocabulary

LIKELY = 9.0
NEAR = 1.4
"""A ratio to the middle of a column, less than that between any two of its likely units."""


class NumberStrays:
    def __init__(self, vocabulary: Vocabulary) -> None:
        assert isinstance(vocabulary.column, Quantity) and isinstance(vocabulary.column.format, NumberFormat)
        self.vocabulary, self.column, self.format = vocabulary, vocabulary.column, vocabulary.column.format
        self.unit = unit_name(self.format.prefix + self.format.suffix)
        self.example = self.format.write_one(float(self.column.snap(np.array([self.column.middle]))[0]))
        self.unit_in_name = next(map(unit_name, units_named_in(self.column.name)), "")

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        if not (unread := np.isnan(self.format.read(values))).any():
            return
        texts = values.filter(unread)
        texts = texts.filter(~texts.is_in(self.column.codes) & ~texts.str.contains(BOUND))
        for text, written in zip(texts, take_apart(texts), strict=True):
            proposal = self._reformat(text, written) if written else self._added_up(text)
            has_a_unit = written and len(written.after.strip()) > 1 and unit_name(written.after) in UNITS
            guesses = [] if has_a_unit or (proposal and proposal.cause == "format") else self._guess_digits(text)
            if guesses and not (proposal and proposal.cause in ("unit", "typo")):
                yield from guesses
            else:
                why = (
                    "is infinite"
                    if re.fullmatch(r"(?i)\s*[-+]?inf(inity)?\s*", text)
                    else f"not a number like {self.example}"
                )
                yield proposal or Proposal(text, None, LIKELY, "not a number", why)

    def _typical(self, value: float) -> bool:
        column = self.column
        margin = (column.high - column.low) / 4 + column.step
        lowest = max(column.low - margin, column.low / 4) if column.low >= 0 else column.low - margin
        fine_enough = column.off_step > 0.02 or column.on_step(np.array([value]))[0]
        return bool(lowest <= value <= column.high + margin and fine_enough)

    def _is_far(self, value: float) -> bool:
        return not self.column.middle / NEAR**2 < value < self.column.middle * NEAR**2

    def _added_up(self, text: str) -> Proposal | None:
        amounts = in_each_unit(text)
        if (unit := self.unit or self.unit_in_name or self._apparent_unit(amounts)) not in amounts:
            return None
        value = self.format.write_one(float(self.column.snap(np.array([amounts[unit]]))[0]))
        return Proposal(text, value, LIKELY, "unit", f"it comes to that in the column's unit ({unit})")

    def _apparent_unit(self, amounts: dict[str, float]) -> str:
        """For a column that names none: the only one that gives a usual value, or one near its middle."""
        typical = [unit for unit, value in amounts.items() if self._typical(self.column.snap(np.array([value]))[0])]
        near = [unit for unit in typical if self.column.middle / NEAR < amounts[unit] < self.column.middle * NEAR]
        return next((units[0] for units in (typical, near) if len(units) == 1), "")

    def _reformat(self, text: str, written: Written) -> Proposal | None:
        marks = sorted(
            written.values, key=lambda mark: (not self._typical(written.values[mark]), mark != self.format.decimal)
        )
        value, decimals = written.values[marks[0]], written.decimals[marks[0]]
        if not np.isfinite(value):
            return None

        def rewritten(number: float, cause: str, why: str, places: int = decimals) -> Proposal:
            suggestion, guess = self.format.write_one(number, places), cause == "ambiguous"
            return Proposal(
                text, suggestion, CERTAIN if self._typical(number) or cause == "format" else LIKELY, cause, why, guess
            )

        if len({*written.values.values()}) > 1:
            own_way = self.format.decimal in text or (self.format.grouping and self.format.grouping in text)
            fits = [mark for mark in marks if self._typical(written.values[mark])]
            if own_way or self.vocabulary.hints.decimal:
                value, decimals = written.values[self.format.decimal], written.decimals[self.format.decimal]
            elif len(fits) != 1:
                both = " or ".join(f"{number:g}" for number in written.values.values())
                return rewritten(value, "ambiguous", f"could be {both}; give --decimal to say which")

        affix = (written.before + written.after).strip()
        unit, usual = unit_name(affix), f"this column writes numbers like {self.example}"
        if unit == self.unit or (not unit and self._typical(value)):
            return rewritten(value, "format", usual, decimals)
        own = self.unit or self.unit_in_name
        if (factor := conversion(unit, own)) is not None and factor != 1:
            converted = float(self.column.snap(np.array([value * factor]))[0])
            return rewritten(converted, "unit", f"in {affix}, where this column is in {own}", 0)
        if not own and self._apparent_unit(in_each_unit(text)) not in ("", unit) and self._is_far(value):
            return self._added_up(text)
        scale = (
            0.01 if unit == "%" else 100 if self.unit == "%" and not unit else MULTIPLIERS.get(unit_name(written.after))
        )
        if scale and self._typical(value * scale) and not self._typical(value):
            return rewritten(value * scale, "unit", usual, decimals - round(np.log10(scale)))
        misspelt = len(self.unit) > 3 and compare(affix.lower(), self.format.suffix.strip().lower())
        # A word in the unit's place may be a unit that is not known here, and the number means nothing without it.
        if self.unit in UNITS and (unit in UNITS or (unit.isalpha() and not misspelt and self.unit not in unit)):
            return Proposal(text, None, LIKELY, "unit", f"in {affix}, where this column is in {self.unit}")
        return rewritten(value, "typo" if misspelt else "stray text", usual, decimals)

    def _guess_digits(self, text: str) -> list[Proposal]:
        """Where one or two letters sit among the digits, the values that would fit, weighed by how common they are."""
        prefix, suffix = self.format.prefix, self.format.suffix
        body = text[len(prefix) : len(text) - len(suffix)]
        foreign = [at for at, character in enumerate(body) if character.isalpha()]
        digits_left = any(map(str.isdigit, body)) or bool(suffix and text.endswith(suffix))
        if not (
            1 <= len(foreign) <= 2
            and digits_left
            and len(body) < 20
            and text.startswith(prefix)
            and text.endswith(suffix)
        ):
            return []
        weights: dict[str, float] = {}
        for digits in product("0123456789", repeat=len(foreign)):
            characters, weight = list(body), 1.0
            for at, digit in zip(foreign, digits, strict=True):
                weight *= 500 if LOOKALIKES.get(body[at]) == digit else 1
                characters[at] = digit
            if not re.match(r"-?0\d", "".join(characters)):
                weights[prefix + "".join(characters) + suffix] = weight
        weights[prefix + "".join(c for c in body if not c.isalpha()) + suffix] = 0.5
        for guess, value in zip(list(weights), self.format.read(pl.Series(list(weights))), strict=True):
            weights[guess] *= self.vocabulary.counts.get(guess, 0) + 0.3 * (
                not np.isnan(value) and self._typical(value)
            )
        total = sum(weights.values())
        best = sorted((guess for guess in weights if weights[guess]), key=lambda guess: -weights[guess])[:10]
        why = "a letter in place of a digit"
        unknown = Proposal(
            text, None, CERTAIN * (1 - sum(weights[guess] for guess in best) / (total or 1)) + 1, "typo", why
        )
        proposals = [Proposal(text, guess, CERTAIN * weights[guess] / total, "typo", why) for guess in best]
        return [*proposals, unknown] if best else []
