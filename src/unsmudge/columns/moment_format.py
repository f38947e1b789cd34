"""How a column writes its dates and times. A value is seconds since 1970, or since midnight."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
ZONE = r"(?:\s?(?:Z|UTC|GMT)|\s?[+-]\d{2}:?\d{2})$"
_TIME = re.compile(r"(?<![\d:])(\d{1,2}):\d{2}(:\d{2}(\.\d+)?)?(?![\d:])(\s?[AP]M\b)?", re.I)
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_WORDS = (
    dict.fromkeys(_MONTHS, "%B")
    | dict.fromkeys(_WEEKDAYS, "%A")
    | {name[:3]: "%b" for name in _MONTHS}
    | {name[:3]: "%a" for name in _WEEKDAYS}
)


@dataclass(frozen=True)
class MomentFormat:
    pattern: str
    """For Polars' `strftime`."""
    upper: bool = False
    zone: str = ""
    """The commonest time zone, as written. Values are compared by their local time."""
    exact: bool = True
    """Whether the column is consistent in its zeros and letter case, so that a value that differs is a stray."""

    @property
    def has_date(self) -> bool:
        return "d" in self.pattern

    @property
    def has_time(self) -> bool:
        return "%M" in self.pattern

    def read(self, text: pl.Series) -> np.ndarray:
        if self.zone:
            text = text.str.replace(ZONE, "")
        day = "" if self.has_date else "1970-01-01 "
        pattern = ("" if self.has_date else "%Y-%m-%d ") + self.pattern.replace("%-", "%")
        moments = (day + text).str.to_datetime(pattern, time_unit="us", strict=False)
        fits = self._spell(moments) == text if self.exact else moments.dt.year() >= 1000
        return np.where(fits.fill_null(False).to_numpy(), moments.cast(pl.Int64).to_numpy() / 1e6, np.nan)

    def write(self, values: np.ndarray) -> pl.Series:
        microseconds = pl.Series(np.round(values.clip(-6e10, 2.5e11) * 1e6), nan_to_null=True).cast(pl.Int64)
        return self._spell(microseconds.cast(pl.Datetime("us"))) + self.zone

    def _spell(self, moments: pl.Series) -> pl.Series:
        text = moments.dt.to_string(self.pattern)
        return text.str.to_uppercase() if self.upper else text


def without_zone(text: str) -> tuple[str, str]:
    zone = re.search(ZONE, text) if ":" in text[:-5] or text.endswith("Z") else None
    return (text[: zone.start()], zone[0]) if zone and _TIME.search(text[: zone.start()]) else (text, "")


def patterns_for(text: str) -> dict[str, str]:
    """The `strptime` patterns that have the form of `text`, by day order; "" is the order where there is no doubt."""
    if len(text) > 48 or "%" in text:
        return {}
    clock = ""
    if found := _TIME.search(text):
        seconds = ":%S.%f" if found[3] else ":%S" if found[2] else ""
        clock = f"%I:%M{seconds}{found[4][:-2]}%p" if found[4] else f"%H:%M{seconds}"
        text = text[: found.start()] + "\0" + text[found.end() :]
    if text == "\0":
        return {"": clock}
    words = [word.lower() for word in re.findall(r"[^\W\d]+", text)]
    numbers = re.findall(r"\d+", text)
    if any(word not in _WORDS and word not in ("t", "at") for word in words) or any(
        len(n) not in (1, 2, 4) for n in numbers
    ):
        return {}
    named = any(word[:3] in (month[:3] for month in _MONTHS) for word in words)
    if len(numbers) != 3 - named or (not named and not re.search(r"\d([-/.]|\. )\d+\1\d", text)):
        return {}
    year_first, year = len(numbers[0]) == 4, "%Y" if 4 in (len(numbers[0]), len(numbers[-1])) else "%y"
    if named:
        orders = {"": [year, "%d"] if year_first else ["%d", year]}
    elif year_first:
        orders = {"": [year, "%m", "%d"]}
    else:
        orders = {"dmy": ["%d", "%m", year], "mdy": ["%m", "%d", year]} | (
            {"ymd": [year, "%m", "%d"]} if year == "%y" else {}
        )
    template = re.sub(
        r"\d+",
        "{}",
        re.sub(
            r"[^\W\d]+", lambda word: _WORDS.get(word[0].lower(), word[0]), text.replace("{", "{{").replace("}", "}}")
        ),
    )
    return {order: template.format(*fields).replace("\0", clock) for order, fields in orders.items()}


def parse(text: str, pattern: str) -> float | None:
    """The value of `text`, if it is a real date or time under `pattern`."""
    try:
        moment = datetime.strptime(re.sub(r"(?<=\.\d{6})\d+", "", text), pattern)
    except (ValueError, re.error):
        return None
    seconds = calendar.timegm(moment.timetuple()) + moment.microsecond / 1e6
    return seconds if "%d" in pattern else seconds % DAY


def tidied(text: str) -> str:
    """The same moment, without the flourishes that `strptime` can't read."""
    text = " ".join(text.split()).strip("""*'"`#;,""")
    text = re.sub(
        r"(?i)(?<=\d)\s?([ap])\.?m\b\.?", r" \1m", re.sub(r"(?i)(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", "", text)
    )
    text = re.sub(
        r"^(\d{1,2})(?:[.h](\d\d))?( [ap]m)$|^(\d{1,2})h(\d\d)$",
        lambda m: f"{m[1] or m[4]}:{m[2] or m[5] or '00'}{m[3] or ''}",
        text,
        flags=re.I,
    )
    return re.sub(r"^([12]\d{3})(\d\d)(\d\d)$", r"\1-\2-\3", text)


def offset_of(zone: str) -> str:
    return re.sub(r"Z|UTC|GMT", "+0000", zone).replace(":", "").strip()


def readings(text: str) -> Iterator[tuple[str, float, str]]:
    """Each day order, value and pattern that `text` could have. A year of two digits could be of either century."""
    for order, pattern in patterns_for(text).items():
        if (value := parse(text, pattern)) is None:
            continue
        yield order, value, pattern
        if "%y" in pattern:
            year = list(re.finditer(r"(?<![\d:])\d\d(?![\d:])", text))[0 if order == "ymd" else -1].start()
            century = "19" if value > 946_684_800 else "20"
            if (other := parse(text[:year] + century + text[year:], pattern.replace("%y", "%Y"))) is not None:
                yield order, other, pattern
