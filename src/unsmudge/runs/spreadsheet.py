"""Tells what a spreadsheet did to a text from what a person did.

Opening and saving a CSV file turns `007` into `7`, `1.50` into `1,5` and `1-2` into `02-Jan`, unasked.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

ORDERS = ("dmy", "mdy")
_TRUE = ("true", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro", "prawda", "sant", "sand", "tosi", "истина")
_FALSE = ("false", "falsch", "faux", "falso", "onwaar", "fałsz", "falskt", "falsk", "usant", "epätosi", "ложь")
TRUTHS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)

_MONTHS = (
    "jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|mrt", "apr|avr|abr", "may|mai|mei|mag|maj", "jun|juin|giu",
    "jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|déc|dic",
)  # fmt: skip
_CURRENCIES = "$€£¥"
_NUMBER = re.compile(rf"(\(|[-+−]?)[{_CURRENCIES}]?(-?)([\d.,]*\d[.,]?)(?:e([-+]?\d\d?\d?))?[{_CURRENCIES}]?(%?)\)?")
_TIME = re.compile(r"t?(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,]\d+)?z?\s*(?:([ap])\.?m\.?)?|(\d{1,2})\s*([ap])m\b")
_EXCEL_DAY_ZERO = 693_594
SHOWN_DIGITS = 9
"""A spreadsheet shows, and saves, at least this many digits of a long number."""


class Moment(NamedTuple):
    """None stands for a part that the text leaves out."""

    year: int | None
    month: int | None
    day: int | None
    minute: int | None
    second: int | None


def is_resaved(written: str, read: str, orders: Iterable[str] = ORDERS) -> bool:
    """Whether a spreadsheet may have made `read` out of `written` by itself. It writes dates in one of `orders`."""
    if (
        written.strip().splitlines() == read.strip().splitlines()
        or _is_misencoded(written, read)
        or read in ("#NAME?", "#VALUE!", "#N/A")
    ):
        return True
    written, read = written.strip().lower(), read.strip().lower()
    if written in TRUTHS:
        return TRUTHS[written] == TRUTHS.get(read)
    if _shape(written) == _shape(read) and not re.search(r"[\d.]{16}", written):
        return written == read and bool(_numbers(read) or _moments(read, ORDERS))
    if {*_CURRENCIES} & {*read} - {*written}:
        return False
    if any(_is_shown_as(old, new, read) for old in _numbers(written) for new in _numbers(read)):
        return True
    if _numbers(read) and (_numbers(written) or not read.isdigit()):
        return False
    readings = ((_moments(written, [order]), _moments(read, [order]) or _serial(read)) for order in orders)
    return any(_agree(old, new) for olds, news in readings for old in olds for new in news)


def day_orders(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """The order in which the spreadsheet writes days and months, going by (written, read) pairs. Both, in a tie."""
    votes = dict.fromkeys(ORDERS, 0)
    for written, read in pairs:
        for order in ORDERS:
            votes[order] += is_resaved(written, read, [order])
    # One vote may come from the very edit that swaps a day and a month.
    return [order for order in ORDERS if votes[order] >= max(votes.values()) - 1]


def lost_form(like: str, typed: str) -> bool:
    """Whether a spreadsheet seems to have reformatted a text that was `typed` in place of one `like` this."""
    like, typed = like.strip().lower(), typed.strip().lower()
    if _numbers(like) and _numbers(typed):
        unpadded = bool(re.fullmatch(r"0\d+", like)) and typed.isdigit() and len(typed) < len(like)
        other_mark = {*re.findall(r"[.,](?=\d{1,2}$|\d{4,}$)", like), *re.findall(r"[.,](?=\d+$)", typed)} == {*".,"}
        return unpadded or other_mark or ("e" in typed and "e" not in like)
    if _numbers(like):
        return bool(_moments(typed, ORDERS)) and not _numbers(typed)
    return bool(_moments(like, ORDERS) and _moments(typed, ORDERS)) and _layout(like) != _layout(typed)


def _shape(text: str) -> str:
    return re.sub(r"\d", "9", text)


def _layout(text: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"9{1,2}", "9", _shape(text)))


def _is_misencoded(written: str, read: str) -> bool:
    """Saving in a narrow encoding turns other letters into `?`, and reading in the wrong one garbles them."""
    if written.isascii():
        return False
    garbled = re.sub(r"[^\x00-\x7f]+", lambda run: rf"(?:[^\x00-\x7f]|\?){{1,{4 * len(run[0])}}}", re.escape(written))
    looks_typed = all(letter.isalpha() or letter.isascii() for letter in read) and "?" not in read and "Ã" not in read
    return bool(re.fullmatch(garbled, read)) and not looks_typed


def _numbers(text: str) -> list[Decimal]:
    """Its value with a decimal point, and with a decimal comma."""
    if not (match := _NUMBER.fullmatch(re.sub(r"[\s’']", "", text))):
        return []
    sign, inner_sign, digits, exponent, percent = match.groups()
    values = []
    for mark, grouping in (".,", ",."):
        if grouping not in digits or re.fullmatch(rf"\d+(\{grouping}\d{{3}})+(\{mark}\d*)?", digits):
            with suppress(InvalidOperation):
                value = Decimal(
                    f"{digits.replace(grouping, '').replace(mark, '.')}e{int(exponent or 0) - 2 * len(percent)}"
                )
                values.append(value.copy_negate() if inner_sign or sign in ("(", "-", "−") else value)
    return values


def _is_shown_as(old: Decimal, new: Decimal, read: str) -> bool:
    if old == new:
        return True
    # 19 digits come back as 1.23457E+18, or with zeros after the fifteenth.
    if len(old.normalize().as_tuple().digits) > 15 and abs(old - new) <= abs(old) * Decimal("1e-14"):
        return len(new.normalize().as_tuple().digits) <= 15 or not read.isdigit()
    rounded = abs(old - new) <= Decimal(5).scaleb(int(new.as_tuple().exponent) - 1)
    return rounded and ("e" in read or sum(map(str.isdigit, read)) >= SHOWN_DIGITS)


def _moments(text: str, orders: Iterable[str]) -> list[Moment]:
    """Every way to read it as a date, a time, or both."""
    minute = second = None
    if time := _TIME.search(text):
        hour, half = int(time[1] or time[5]), time[4] or time[6]
        minute = (hour % 12 + 12 * (half == "p") if half else hour) * 60 + int(time[2] or 0)
        second, text = int(time[3]) if time[3] else None, text.replace(time[0], " ")
    parts = re.findall(r"\d+|[^\W\d]+", text)
    if not parts:
        return [Moment(None, None, None, minute, second)] if time else []
    layouts = {2: ["dm", "md", "my", "ym"], 3: ["ymd", *orders]}.get(len(parts), [])
    if len(parts) == 3 and not all(map(str.isdigit, parts)):
        layouts = ["ymd", *ORDERS]
    found = []
    for layout in layouts:
        part = dict(zip(layout, parts, strict=True))
        year, day, month = part.get("y", "00"), part.get("d", "1"), _month(part["m"])
        is_year = re.fullmatch(r"\d{4}" if layout == "ymd" else r"\d\d|\d{4}", year)
        if month and is_year and re.fullmatch(r"[0-2]?\d|3[01]", day):
            known = int(year) % 100 if "y" in part else None, month, int(day) if "d" in part else None
            found.append(Moment(*known, minute, second))
    return found


def _month(text: str) -> int | None:
    if text.isdecimal():
        return int(text) if len(text) < 3 and int(text) <= 12 else None
    return next((number for number, names in enumerate(_MONTHS, 1) if re.match(names, text)), None)


def _serial(text: str) -> list[Moment]:
    """A date whose cell has lost its format is saved as a count of days."""
    if not re.fullmatch(r"\d{5}", text):
        return []
    day = date.fromordinal(int(text) + _EXCEL_DAY_ZERO)
    return [Moment(day.year % 100, day.month, day.day, None, None)]


def _agree(old: Moment, new: Moment) -> bool:
    shared = [(one, other) for one, other in zip(old, new, strict=True) if one is not None and other is not None]
    needed = 2 if old.month else 1
    # A spreadsheet fills in the first of the month, and midnight.
    added = (old.day is None and new.day not in (None, 1)) or (old.minute is None and new.minute not in (None, 0))
    return not added and len(shared) >= needed and all(one == other for one, other in shared)
