"""Spellings of common units, and the factors between them."""

import re

_DIMENSIONS: dict[str, dict[str, float]] = {
    "mass": {
        "kg kilo kilogram": 1,
        "g gr gram": 1e-3,
        "mg milligram": 1e-6,
        "lb pound": 0.45359237,
        "oz ounce": 0.028349523125,
        "t ton tonne": 1e3,
    },
    "length": {
        "m meter metre": 1,
        "cm centimeter centimetre": 0.01,
        "mm millimeter millimetre": 1e-3,
        "km kilometer kilometre": 1e3,
        'in inch inche "': 0.0254,
        "ft foot feet '": 0.3048,
        "mi mile": 1609.344,
    },
    "volume": {
        "l lt ltr liter litre": 1,
        "ml milliliter millilitre": 1e-3,
        "cl": 0.01,
        "dl": 0.1,
        "gal gallon": 3.785411784,
    },
    "time": {
        "s sec second": 1,
        "ms msec millisecond": 1e-3,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": 86_400,
        "wk week": 604_800,
        "mo month": 2_629_800,
        "y yr year yo yearsold": 31_557_600,
    },
    "speed": {"km/h kph kmh": 1, "mph": 1.609344, "m/s": 3.6},
    "data": {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    "share": {"% pct percent": 1},
    "celsius": {"°c c celsius": 1},
    "fahrenheit": {"°f f fahrenheit": 1},
    "dollar": {"$ usd us$ dollar": 1},
    "euro": {"€ eur euro": 1},
    "sterling": {"£ gbp": 1},
    "yen": {"¥ jpy yen": 1},
}
UNITS = {
    spelling: (spellings.split()[0], dimension, factor)
    for dimension, units in _DIMENSIONS.items()
    for spellings, factor in units.items()
    for spelling in spellings.split()
}
MULTIPLIERS = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
_ELEMENTS = (
    "A[cglmrstu]|B[aeikr]?|C[adeflmorsu]?|Dy|E[rsu]|F[emr]?|G[ade]|H[efgo]?|I[nr]?|Kr?|L[airu]|M[dgno]|N[abdeiop]?|Os?|"
    "P[abdmortu]?|R[abehnu]|S[bceimnr]?|T[abcehilm]|U|V|W|Xe|Yb?|Z[nr]"
)
_UNIT_SYMBOL = re.compile(
    r"[pnµμumMkGTP]?(?:[gsSNJWVAFHTCBbtmMlLΩ]|Hz|Pa|Wh|VA|eV|Bq|Sv|Gy|mol|[bB]ps|bit|bar)|[k]?[cC]al"
)
_SYMBOL = re.compile(rf"(?=..)(?:{_UNIT_SYMBOL.pattern}|(?:{_ELEMENTS}){{1,2}})")


def unit_name(affix: str) -> str:
    """One name for all spellings of a unit: `OZ.`, `ounces` and ` oz` give `oz`."""
    plain = re.sub(r"[\s.]", "", affix).lower()
    if plain in UNITS:
        return UNITS[plain][0]
    singular = plain.removesuffix("s") if len(plain) > 2 else plain
    return UNITS[singular][0] if singular in UNITS else singular


def conversion(source: str, target: str) -> float | None:
    """The factor from one named unit to another, if they measure the same thing."""
    if source in UNITS and target in UNITS and UNITS[source][1] == UNITS[target][1]:
        return UNITS[source][2] / UNITS[target][2]
    return None


def in_each_unit(text: str) -> dict[str, float]:
    """An amount in one or more parts, such as `5' 4"` or `2 h 30 min`, in each unit that could measure it."""
    part = r"""\s*(\d+(?:\.\d+)?)\s*([^\W\d_]+\.?|''|['"])[\s,-]*+(?:and\b)?"""
    text = text.translate(str.maketrans("’′”″", "''\"\""))
    text = re.sub(r"^\s*\d\s*'\s*(?:1[01]|\d)(?:\.\d+)?(?=\s*$)", r'\g<0>"', text)  # 5'4 leaves its inches unsaid
    if len(text) > 60 or not re.fullmatch(f"(?:{part})+", text):
        return {}
    parts = [(float(number), unit_name(unit.replace("''", '"'))) for number, unit in re.findall(part, text)]
    factors = {name: [conversion(unit, name) for _, unit in parts] for name, _, _ in UNITS.values()}
    return {
        name: sum(number * (factor or 0) for (number, _), factor in zip(parts, each, strict=True))
        for name, each in factors.items()
        if all(each) and each == sorted({*each}, reverse=True)  # type: ignore[type-var]
    }


def units_named_in(name: str) -> list[str]:
    """The units in a column's name, as in `weight_kg` or `Price ($)`. "in", "min" and the like are more often words."""
    words = re.findall(r"[^\W\d_]{2,}|[%$€£]", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name))
    return [word for word in words if unit_name(word) in UNITS and word.lower() not in ("in", "min", "mo", "sec")]


def is_symbol(text: str) -> bool:
    """Whether it is a unit's symbol or a chemical formula, in which the case of each letter counts."""
    return bool(_SYMBOL.fullmatch(text))


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings name one unit. `KG` is `kg`, but `mW` is not `MW`."""
    symbols = [re.sub(r"[\s.]", "", text).partition("/")[0] for text in (one, other)]
    told_apart = symbols[0] != symbols[1] and symbols[0].lower() == symbols[1].lower()
    return unit_name(one) == unit_name(other) and not (told_apart and all(map(_UNIT_SYMBOL.fullmatch, symbols)))
