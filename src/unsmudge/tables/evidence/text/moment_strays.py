"""Text in a column of dates or times that is not written the column's way."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from unsmudge.columns.moment_format import DAY, MomentFormat, offset_of, patterns_for, readings, tidied, without_zone
from unsmudge.columns.moments import day_order_of
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.claims import CERTAIN, Proposal
from unsmudge.tables.vocabulary import Vocabulary

LIKELY = 9.0
SPREADSHEET_EPOCH = -25_569
"""The day that spreadsheets count from, in days since 1970."""
_CLOCK = re.compile(r"(?<![\d:])(\d{1,2}:\d{2}(?::\d{2})?)(?!\d)(?:\s?([AaPp])(?:[Mm]|(?![a-z])))?")
_NUMERIC_DATE = re.compile(r"(?<![\d/.-])\d{1,4}([-/.])\d{1,2}\1\d{2,4}(?![\d/-])")


def _form(text: str) -> str:
    return re.sub(r"\d{1,2}", "9", text)


class MomentStrays:
    def __init__(self, vocabulary: Vocabulary) -> None:
        assert isinstance(vocabulary.column, Quantity) and isinstance(vocabulary.column.format, MomentFormat)
        self.vocabulary, self.column, self.format = vocabulary, vocabulary.column, vocabulary.column.format
        self.example = self.format.write(self.column.snap(np.array([self.column.middle])))[0]
        self.noun = "date" if self.format.has_date else "time"
        # Strays of one form come from one source, so those that leave no doubt speak for the rest.
        self.orders: dict[str, Counter[str]] = defaultdict(Counter)
        self.round_the_clock = False
        for text in map(tidied, self._unreadable(vocabulary.table["text"])):
            values = self._readings(text)
            if len(values) == 1:
                self.orders[_form(text)][next(iter(values))] += 1
            self.round_the_clock |= bool(re.search(r"(?<![\d:])(1[3-9]|2[0-3]):\d\d", text))

    def propose(self, values: pl.Series) -> Iterator[Proposal]:
        for far in values.filter(self.column.detached(self.column.read(values)) & self.format.has_date):
            yield Proposal(far, None, LIKELY, "unlikely", f"lies far from all other dates, such as {self.example}")
        texts = self._unreadable(values).to_list()
        found = [self._interpret(text) for text in texts]
        moments = np.array([value for value, _, _ in found], float)
        written = self.format.write(moments)
        for text, suggestion, (_, cause, doubt) in zip(texts, written, found, strict=True):
            if suggestion is None:
                yield Proposal(text, None, LIKELY, f"not a {self.noun}", doubt)
            elif suggestion != text:
                why = doubt or f"this column writes {self.noun}s like {self.example}"
                yield Proposal(text, suggestion, LIKELY if doubt else CERTAIN, cause, why, cause == "ambiguous")

    def _unreadable(self, texts: pl.Series) -> pl.Series:
        texts = texts.filter(np.isnan(self.format.read(texts)))
        return texts.filter(~texts.is_in(self.column.codes))

    def _typical(self, value: float) -> bool:
        margin = (self.column.high - self.column.low) / 4 + 366 * DAY
        return self.column.low - margin <= value <= self.column.high + margin

    def _readings(self, text: str) -> dict[str, tuple[float, str]]:
        """Each value that `text` could have, with its pattern, by day order. Likely values push out unlikely ones."""
        found: dict[str, tuple[float, str]] = {}
        for order, value, pattern in readings(text):
            if order not in found or not self._typical(found[order][0]):
                found[order] = value, pattern
        return {order: reading for order, reading in found.items() if self._typical(reading[0])} or found

    def _interpret(self, original: str) -> tuple[float, str, str]:
        """The value, the cause, and what if anything is in doubt."""
        text, zone = without_zone(tidied(original))
        cause, doubt = (
            "format",
            "" if offset_of(zone) == offset_of(self.format.zone) else "its time zone is not the column's",
        )
        if (
            self.format.has_date
            and re.fullmatch(r"\d{5}(\.\d+)?", text)
            and self._typical(serial := (float(text) + SPREADSHEET_EPOCH) * DAY)
        ):
            return serial, cause, "looks like a spreadsheet's number for a date"
        if not patterns_for(text) and (inner := (_NUMERIC_DATE if self.format.has_date else _CLOCK).search(text)):
            text = inner[0] if self.format.has_date else inner[1] + (f" {inner[2]}m" if inner[2] else "")
            cause, doubt = "stray text", f"holds more than a {self.noun}"
        found = self._readings(text)
        if not found:
            return (
                np.nan,
                cause,
                f"no such {self.noun}" if patterns_for(text) else f"not a {self.noun} like {self.example}",
            )
        order = self._order(text, found)
        if order is None:
            cause, doubt = "ambiguous", "day and month could be either way round; give --day-order to say which"
        value, pattern = found[order or next(iter(found))]

        if self.format.has_date and "%d" not in pattern:
            return np.nan, cause, "has no date"
        if not self.format.has_date and "%d" in pattern:
            return (
                (value % DAY, "stray text", "holds more than a time")
                if "%M" in pattern
                else (np.nan, cause, "has no time")
            )
        if self.format.has_time and "%M" not in pattern and self.column.step < DAY:
            doubt = "has no time of day"
        twelve_hours = "%I" in self.format.pattern.replace("%-", "%")
        if twelve_hours and "%H" in pattern and 3600 <= value % DAY < 13 * 3600 and not self.round_the_clock:
            cause, doubt = "ambiguous", "could be morning or evening"
        return value, cause, doubt

    def _order(self, text: str, readings: dict[str, tuple[float, str]]) -> str | None:
        if len({value for value, _ in readings.values()}) == 1:
            return next(iter(readings))
        if self.vocabulary.hints.day_order in readings:
            return self.vocabulary.hints.day_order
        votes, own = self.orders[_form(text)], day_order_of(self.format.pattern)
        same_marks = re.findall(r"[-/.]", text)[:1] == re.findall(r"[-/.]", self.example)[:1]
        if own in readings and same_marks and {*votes} <= {own}:
            return own
        agreed = next(iter(votes), None) if len(votes) == 1 and (votes.total() >= 3 or not own) else None
        return agreed if agreed in readings else None
