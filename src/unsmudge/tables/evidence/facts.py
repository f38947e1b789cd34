"""What no table holds: check digits, the forms of emails, phone numbers and postcodes, and what programs do to text."""

import importlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from unsmudge.columns.labels import Labels
from unsmudge.schema import PAIRS, Schema
from unsmudge.tables.claims import CERTAIN, Claims, Proposal, cells_with, gathered, proposed
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.rows import Rows
from unsmudge.tables.spelling import FLAWS, ungarbled
from unsmudge.tables.vocabulary import ESTABLISHED, Vocabulary

LEAST_VALUES = 12
LEAST_SHARE = 0.85
"""Of a column's distinct values, for it to be taken for one of a kind. One in ten passes a check digit by chance."""
TRIED = 200
FEW = 30
_EMAIL = re.compile(r"\s*[^\s@,;]+@[^\W_][\w-]*(\.[^\W_][\w-]*)*\.[^\W\d_]{2,}\s*")
_PHONE = r"^\s*\+?[\d\s().-]{9,20}$"


class Kind(NamedTuple):
    form: str
    """A pattern that tells a value which is meant as one of this kind."""
    is_valid: Callable[[str], bool]
    why: str


def _checks(module: str, value: str) -> bool:
    return importlib.import_module(f"stdnum.{module}").is_valid(re.sub(r"[\s-]", "", value))


def _is_phone_number(region: str, value: str) -> bool:
    # The last digits are the subscriber's, and any will do.
    return _is_in_the_plan(region, re.sub(r"[^\d+]", "", value)[:-3] + "123")


@lru_cache(maxsize=100_000)
def _is_in_the_plan(region: str, digits: str) -> bool:
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(digits, region))
    except phonenumbers.NumberParseException:
        return False


KINDS = {
    "email": Kind(r"^[^\s,;]*@[^,;@]*$", lambda value: bool(_EMAIL.fullmatch(value)), "is no email address"),
    "IBAN": Kind(r"^[A-Z]{2}\d\d[A-Z\d ]{9,40}$", partial(_checks, "iban"), "fails the check of an IBAN"),
    "ISBN": Kind(r"^[\d-]{9,16}[\dX]$", partial(_checks, "isbn"), "fails the check of an ISBN"),
    "ISSN": Kind(r"^\d{4}-\d{3}[\dX]$", partial(_checks, "issn"), "fails the check of an ISSN"),
    "EAN": Kind(r"^\d{8,14}$", partial(_checks, "ean"), "fails the check of a barcode number"),
    "Luhn": Kind(r"^[\d -]{9,23}$", partial(_checks, "luhn"), "has a wrong check digit"),
    **{
        f"phone {region}": Kind(
            _PHONE, partial(_is_phone_number, region), f"is no phone number in the plan of {region}"
        )
        for region in ("US", "GB", "DE", "FR", "ES", "IT", "NL", "AU", "IN", "BR")
    },
}


@dataclass(frozen=True)
class Facts(Evidence):
    name = "facts"
    kinds: dict[int, str]
    written_out: dict[int, dict[str, str]]
    """For each column: values with an abbreviation, and the commoner value that writes it out."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows = lesson.rows
        names = [at for at, column in enumerate(rows.columns) if isinstance(column, Labels) and lesson.assisted]
        kinds = {at: kind for at in names if (kind := _kind_of(rows.columns[at].name, rows.distinct(at)[0]))}
        written_out = {at: found for at in names if (found := _written_out(rows.vocabularies[at].counts))}
        return cls(kinds, written_out) if names else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        parts, valid = [], {}
        for at, column in enumerate(rows.columns):
            if isinstance(column, Labels):
                parts.append(proposed(list(self._proposals(rows, at)), rows.text[at], at))
                if column.shapes[:1] == ["99999"] and re.search(r"(?i)zip|post", column.name):
                    valid[at] = _valid_zips(rows, at, earlier)
                    parts.append(proposed(list(_without_their_zeros(rows.distinct(at)[0])), rows.text[at], at))
        return Claims(gathered(parts), valid=valid)

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Facts":
        return _SCHEMA.load(state)

    def _proposals(self, rows: Rows, position: int) -> Iterator[Proposal]:
        values, counts = rows.distinct(position)[0], rows.vocabularies[position].counts
        for value in (values.filter(values.str.contains(FLAWS["garbled"])) if len(values) > FEW else values).to_list():
            if (mended := ungarbled(value)) != value:
                yield Proposal(value, mended, CERTAIN, "garbled", "was garbled by a program that misread or escaped it")
        if kind := KINDS.get(self.kinds.get(position, "")):
            invalid = (value for value in values.filter(values.str.contains(kind.form)) if not kind.is_valid(value))
            yield from (Proposal(value, None, 19.0, "invalid", kind.why) for value in invalid)
        for value, full in self.written_out.get(position, {}).items():
            yield Proposal(value, full, 3.0, "abbreviation", f'is short for "{full}", which {cells_with(counts[full])}')


_SCHEMA = Schema(Facts, "kinds written_out", kinds=PAIRS, written_out=PAIRS)


def _valid_zips(rows: Rows, position: int, earlier: Claims) -> np.ndarray:
    """Those with four more digits, and rare ones from a usual region that nothing in their row contradicts."""
    text, vocabulary = rows.text[position], rows.vocabularies[position]
    regions = list({value[:2] for value in vocabulary.established})
    nearby = (
        text.str.contains(r"^\d{5}$") & text.str.head(2).is_in(regions) & (vocabulary.count_each(text) < ESTABLISHED)
    )
    uncontradicted = pl.Series(earlier.conflicts.get(position, np.zeros(len(text))) == 0)
    return (text.str.contains(r"^\d{5}-\d{4}$") | (nearby & uncontradicted)).fill_null(False).to_numpy()


def _without_their_zeros(zips: pl.Series) -> Iterator[Proposal]:
    why = "is too short for a zip code; spreadsheets drop the zeros that one starts with"
    for value in zips.filter(zips.str.contains(r"^[1-9]\d{2,3}$")):
        yield Proposal(value, value.zfill(5), 3.0, "format", why, guess=True)


def _kind_of(name: str, values: pl.Series) -> str | None:
    if len(values) < LEAST_VALUES:
        return None
    tried = values.gather_every(-(-len(values) // TRIED)).to_list()
    # Many a run of digits could be a phone number somewhere, so that takes the column's name too.
    kinds = (kind for kind in KINDS if not kind.startswith("phone") or re.search(r"(?i)phone|tel|fax|mobil", name))
    shares = {}
    for kind in kinds:
        if len(formed := list(filter(re.compile(KINDS[kind].form).search, tried))) >= LEAST_SHARE * len(tried):
            shares[kind] = sum(map(KINDS[kind].is_valid, formed)) / len(tried)
    # The earliest that does about as well as any: the laxest always does best, by passing the errors too.
    least = max(LEAST_SHARE, max(shares.values(), default=0) - 0.05)
    return next((kind for kind, share in shares.items() if share >= least), None)


def _written_out(counts: dict[str, int]) -> dict[str, str]:
    """Values that differ from a far commoner one in a single word, which they abbreviate."""
    by_rest: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
    found = {}
    for value in list(counts)[:5_000]:
        words = value.casefold().split()
        for at, word in enumerate(words if 2 <= len(words) <= 6 else ()):
            others = by_rest[*words[:at], "", *words[at + 1 :]]
            for full, written in others[:20] if _is_short(word) else ():
                if counts[written] >= 3 * counts[value] and _abbreviates(word.rstrip("."), full):
                    found[value] = written
            others.append((word, value))
    return found


def _is_short(word: str) -> bool:
    return bool(re.fullmatch(r"[a-z]{1,5}\.|[b-df-hj-np-tv-xz]{2,4}|ave", word))


def _abbreviates(short: str, full: str) -> bool:
    return full.isalpha() and len(full) > len(short) + 1 and bool(re.match(".*".join(short), full))
