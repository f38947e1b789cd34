"""Text in a column of numbers: another format, a stray unit or mark, or a letter in place of a digit."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns.number_format import CURRENCY, PARTS, NumberFormat, readings
from unsmudge.columns.numbers import BOUND
from unsmudge.columns.quantity import Quantity
from unsmudge.columns.units import MULTIPLIERS, UNITS, conversion, unit_name
from unsmudge.tables.claims import CERTAIN, Proposal
from unsmudge.tables.slips import slips_between
from unsmudge.tables.vocabulary import Vocabulary

LIKELY = 19.0
CONVENTION = 0.1
"""A mark on this share of a column's cells is how the column is kept, and so is not removed unasked."""
LOOKALIKES = {"O": "0", "o": "0", "l": "1", "I": "1"}


class Written(NamedTuple):
    """A text with one number in it."""

    values: dict[str, float]
    """By the decimal mark under which it has that value."""
    decimals: dict[str, int]
    before: str
    after: str


def take_apart(texts: pl.Series) -> Iterator[Written | None]:
    for prefix, digits, exponent, suffix in texts.str.extract_groups(PARTS).struct.unnest().iter_rows():
        numbers = readings(digits) if digits else {}
        if not numbers:
            yield None
            continue
        bracketed = prefix.strip().startswith("(") and suffix.strip().endswith(")")
        negative = (
            bracketed
            or bool(re.search(rf"^\s*[-−–]\s*{CURRENCY}?\s*$|(^|\W)[-−–]$|^{CURRENCY}[-−]$", prefix))
            or suffix == "-"
        )
        if negative:
            prefix, suffix = re.sub(r"[-−–(]", "", prefix), suffix.rstrip(") -")
        values = {mark: float(number + (exponent or "")) * (-1 if negative else 1) for mark, number in numbers.items()}
        shift = int((exponent or "e0")[1:5])
        decimals = {mark: len(number.partition(".")[2].rstrip("0")) - shift for mark, number in numbers.items()}
        yield Written(values, decimals, prefix.removeprefix("+"), suffix)


class NumberStrays:
    def __init__(self, vocabulary: Vocabulary) -> None:
        assert isinstance(vocabulary.column, Quantity) and isinstance(vocabulary.column.format, NumberFormat)
        self.vocabulary, self.column, self.format = vocabulary, vocabulary.column, vocabulary.column.format
        self.unit = unit_name(self.format.prefix + self.format.suffix)
        self.example = self.format.write_one(float(self.column.snap(np.array([self.column.middle]))[0]))
        self.named_units = {unit_name(word) for word in re.findall(r"[^\W\d_]{2,}|[%$€£]", self.column.name)} & {*UNITS}
        # For each stray unit, how many cells carry it, and how many of those have a value like the rest.
        self.strays: dict[str, list[int]] = defaultdict([0, 0].copy)
        texts = self._unreadable(vocabulary.table["text"])
        for text, written in zip(texts, take_apart(texts), strict=True):
            if written:
                tally = self.strays[unit_name(written.before + written.after)]
                tally[0] += vocabulary.counts[text]
                tally[1] += vocabulary.counts[text] * any(map(self._typical, written.values.values()))

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        texts = self._unreadable(values)
        for text, written in zip(texts, take_apart(texts), strict=True):
            proposal = self._reformat(text, written) if written else None
            guesses = [] if proposal and proposal.safe else self._guess_digits(text)
            if guesses and not (proposal and proposal.cause == "unit"):
                yield from guesses
            else:
                why = (
                    "is infinite"
                    if re.fullmatch(r"(?i)\s*[-+]?inf(inity)?\s*", text)
                    else f"not a number like {self.example}"
                )
                yield proposal or Proposal(text, None, LIKELY, "not a number", why)

    def _unreadable(self, texts: pl.Series) -> pl.Series:
        texts = texts.filter(np.isnan(self.format.read(texts)))
        return texts.filter(~texts.is_in(self.column.codes) & ~texts.str.contains(BOUND))

    def _typical(self, value: float) -> bool:
        column = self.column
        margin = (column.high - column.low) / 4 + column.step
        lowest = max(column.low - margin, column.low / 4) if column.low >= 0 else column.low - margin
        fine_enough = column.off_step > 0.02 or column.on_step(np.array([value]))[0]
        return bool(lowest <= value <= column.high + margin and fine_enough)

    def _reformat(self, text: str, written: Written) -> Proposal | None:
        marks = sorted(
            written.values, key=lambda mark: (not self._typical(written.values[mark]), mark != self.format.decimal)
        )
        value, decimals = written.values[marks[0]], written.decimals[marks[0]]
        if not np.isfinite(value):
            return None

        def rewritten(number: float, cause: str, why: str, safe: bool, places: int = decimals) -> Proposal:
            return Proposal(text, self.format.write_one(number, places), CERTAIN if safe else LIKELY, cause, why, safe)

        if len({*written.values.values()}) > 1:
            own_way = self.format.decimal in text or (self.format.grouping and self.format.grouping in text)
            fits = [mark for mark in marks if self._typical(written.values[mark])]
            if own_way or self.vocabulary.hints.decimal:
                value, decimals = written.values[self.format.decimal], written.decimals[self.format.decimal]
            elif len(fits) != 1:
                both = " or ".join(f"{number:g}" for number in written.values.values())
                return rewritten(value, "ambiguous", f"could be {both}; give --decimal to say which", False)

        affix = (written.before + written.after).strip()
        unit, usual = unit_name(affix), f"this column writes numbers like {self.example}"
        if unit == self.unit or (not unit and self._typical(value)):
            return rewritten(value, "format", usual, True, decimals)
        factor = conversion(unit, self.unit or next(iter(self.named_units), ""))
        if factor is not None and factor != 1:
            converted = float(self.column.snap(np.array([value * factor]))[0])
            return rewritten(
                converted,
                "unit",
                f"in {affix}, where this column is in {self.unit or next(iter(self.named_units))}",
                False,
                0,
            )
        scale = (
            0.01 if unit == "%" else 100 if self.unit == "%" and not unit else MULTIPLIERS.get(unit_name(written.after))
        )
        if scale and self._typical(value * scale) and not self._typical(value):
            return rewritten(value * scale, "unit", usual, unit == "%", decimals - round(np.log10(scale)))
        if unit in UNITS and self.unit in UNITS:
            return Proposal(text, None, LIKELY, "unit", f"in {affix}, where this column is in {self.unit}")
        return rewritten(value, "stray text", usual, self._removable(value, written, unit), decimals)

    def _removable(self, value: float, written: Written, unit: str) -> bool:
        """Whether the text round a number can go without changing what the number means."""
        cells, typical = self.strays.get(unit, (0, 0))
        own = self.format.suffix
        if cells > CONVENTION * self.vocabulary.cells or not self._typical(value) or typical < 0.85 * cells:
            return False
        if unit_name(re.sub(r"""[*'"`#=_;:,!]""", "", written.before + written.after)) in (self.unit, ""):
            return True
        if own:
            in_place = len(written.after) == len(own) or written.after[:1] == own[0] == " "
            near = slips_between(written.after.lower(), own.lower()) <= max(1, len(own) // 3)
            return in_place and near and unit not in MULTIPLIERS and written.before == self.format.prefix
        if self.unit or unit in MULTIPLIERS:
            return False
        if unit not in UNITS:
            return (
                cells >= 3
                and len(unit) > 2
                and not re.search(r"\?|\b(no|not|max|min)\b", (written.before + written.after).lower())
            )
        rivals = [
            other
            for other in self.strays
            if other != unit and other in UNITS and (conversion(other, unit) or _money(other, unit))
        ]
        # A bare age or duration is in its usual unit, so one that names a unit may be naming the exception.
        unusual_time = UNITS[unit][1] == "time" and unit != "y" and cells < 3
        return unit in self.named_units or not (
            rivals or unusual_time or (len(unit) == 1 and unit.isalpha() and written.after.isalpha())
        )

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
        lookalike = all(body[at] in LOOKALIKES for at in foreign)
        unknown = Proposal(
            text, None, CERTAIN * (1 - sum(weights[guess] for guess in best) / (total or 1)) + 1, "typo", why
        )
        proposals = [
            Proposal(
                text,
                guess,
                CERTAIN * weights[guess] / total,
                "typo",
                why,
                lookalike or self.vocabulary.counts.get(guess, 0) >= 10,
            )
            for guess in best
        ]
        return [*proposals, unknown] if best else []


def _money(*units: str) -> bool:
    return all(re.fullmatch(CURRENCY, unit) for unit in units)
