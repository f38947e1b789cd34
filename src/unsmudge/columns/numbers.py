"""Recognises columns of numbers: real, count, ordinal, money, percentage, and measures with a unit."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from unsmudge.columns import quantity
from unsmudge.columns.base import Column, Profile
from unsmudge.columns.number_format import CURRENCY, PARTS, SPACES, WELL_FORMED, NumberFormat, readings
from unsmudge.columns.quantity import Quantity, is_multiple, quantiles, tally_of
from unsmudge.columns.units import unit_name

BOUND = (
    r"(?i)^\s*(?:(?:[<>≤≥~≈]=?|under|over|below|above|up to|at least|at most|(?:less|more|fewer) than)"
    r"[^\d]{0,4}\d[\d.,]*"
    r"|[^\d]{0,3}\d[\d.,]*[^\d]{0,8}(?:\+|(?:or|and) (?:more|less|fewer|over|under|above|below|older|up)))[^\d]{0,10}$"
    r"|^\s*(?:[*†‡]{1,3}|\([dsxz]\)|suppressed|redacted|withheld)\s*$"
)
"""A limit, an approximation or a value withheld, such as `<0.01`, `90+` or `*`: true, though not a number."""
SAMPLE = 1_500
CODE_SHARE = 0.02


def number(profile: Profile) -> Column | None:
    if not profile.cells:
        return None
    sample = replace(profile, tally=_spread_sample(profile.tally))
    parts = sample.text.str.extract_groups(PARTS).struct.unnest()
    signless = parts["prefix"].str.replace_all(r"[-−+(]", "").str.strip_chars_start()
    bounds = sample.text.str.contains(BOUND)
    numeric = signless.str.contains(rf"^(?:{CURRENCY}\s?)?$") & (parts["suffix"].str.len_chars() <= 24) & ~bounds
    words = np.flatnonzero(~sample.text.str.contains(r"\d").to_numpy())[:2]
    # A frequent word among many numbers is a code, such as "refused"; among few, it is one category of several.
    codes = sample.counts[words].sum() / sample.cells if numeric.sum() >= 12 else 0
    if not sample.share(numeric) or (
        not profile.wanted and sample.share(numeric) < 0.8 * (1 - sample.share(bounds) - min(codes, 0.6))
    ):
        return None
    sample, parts = replace(sample, tally=sample.tally.filter(numeric)), parts.filter(numeric)
    form, notes = _format(sample, parts.with_columns(signless=signless.filter(numeric)))
    values = form.read(profile.text)
    units = sample.weigh(parts["suffix"].str.strip_chars_end(") -"))
    same_unit = sum(count for unit, count in units.items() if unit_name(unit) == unit_name(form.suffix))
    well_formed = sample.share(parts["digits"].str.contains("|".join(WELL_FORMED.values())))
    if np.isnan(values).all() or not (profile.wanted or (same_unit >= 0.6 * sample.cells and well_formed >= 0.8)):
        return None

    throughout = profile.counts >= np.maximum(np.where(is_sentinel(values), 0.1, CODE_SHARE) * profile.cells, 5)
    distinct, counts = tally_of(values, profile.counts)
    unreadable = np.isnan(values) & ~profile.text.str.contains(r"\d").to_numpy()
    stands_in = is_sentinel(values) & _apart(values, distinct, counts)
    is_code = throughout & (unreadable | stands_in)
    distinct, counts = tally_of(values[~stands_in], profile.counts[~stands_in])
    step = _step(distinct, counts)
    form = replace(form, decimals=max(form.fewest_decimals, _decimals_of(step)))
    spread = quantity.measure(distinct, counts, step, has_zero=True)
    inside = distinct[(distinct >= spread["least"]) & (distinct <= spread["most"])]
    few = _has_levels(counts[np.isin(distinct, inside)])
    kind = profile.wanted or _kind(form, len(inside), few, step)
    ordinal = kind == "ordinal" or (few and not profile.wanted)
    return Quantity(
        name=profile.name,
        kind=kind,
        format=form,
        levels=inside.tolist() if ordinal and len(inside) <= 200 else [],
        codes=profile.text.filter(is_code).to_list(),
        placeholders=values[stands_in].tolist(),
        notes=notes,
        **spread,  # type: ignore[arg-type]
    )


def is_sentinel(values: np.ndarray) -> np.ndarray:
    """Whether each is one of the numbers that people use for "unknown": -1, -999, 9999 and the like."""
    nines = [10.0**digits - 1 for digits in range(1, 11)]
    return np.isin(values, [-1, *nines[1:], *(-nine for nine in nines), 999.9, -999.9, 9999.99, -99.9, -99.99])


def _apart(values: np.ndarray, distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Whether each value lies far from all the values that aren't sentinels."""
    others = ~is_sentinel(distinct)
    if others.sum() <= quantity.MOST_LEVELS // 2:
        return np.zeros(len(values), bool)
    low, high = quantiles(distinct[others], counts[others], [0.002, 0.998]).clip(-1e300, 1e300)
    negative = (values < 0) & (low >= 0) & ~np.isin(values - 1, distinct)
    return negative | (values < low - 3 * (high - low)) | (values > high + 3 * (high - low))


def _spread_sample(tally: pl.DataFrame) -> pl.DataFrame:
    """The commonest values, and an even sample of the rest with counts scaled up to stand for them."""
    stride = -(-len(tally) // SAMPLE)
    rest = tally[100:].gather_every(stride).with_columns(pl.col("count") * stride)
    return pl.concat([tally[:100], rest.cast(tally.schema)])


def _format(sample: Profile, parts: pl.DataFrame) -> tuple[NumberFormat, list[str]]:
    if sample.storage != "text":
        return NumberFormat(fewest_decimals=_fewest_decimals(sample, parts["digits"], ".")), []

    def commonest(keys: pl.Series, default: str = "") -> str:
        return next(iter(sample.weigh(keys).most_common(1)), (default, 0))[0]

    digits = parts["digits"]
    decimal, notes = _decimal_mark(sample, digits)
    whole = digits.str.split(decimal).list.first()
    # The mark in a height of 5'10 groups no thousands.
    long = (whole.str.len_chars() > 3) & digits.str.contains(WELL_FORMED[decimal])
    grouping = commonest(whole.str.extract(rf"([.,'’{SPACES}])").fill_null("").set(~long, None))
    prefix, suffix = commonest(parts["signless"]), commonest(parts["suffix"].str.strip_chars_end(") -"))
    padded = sample.share(sample.text.str.contains(r"^\s|\s$")) > 0.1
    styles = {
        r"^\s*\(": "({prefix}{digits}{suffix})",
        r"-\s*$": "{prefix}{digits}{suffix}-",
        r"^\s*−": "−{prefix}{digits}{suffix}",
    }
    styles = {r"^\s*-": NumberFormat.negative, r"^\s*[^\d\s-]+\s?-": "{prefix}-{digits}{suffix}"} | styles
    negative = max(styles, key=lambda style: sample.share(sample.text.str.contains(style)))
    fewest = _fewest_decimals(sample, digits, decimal)
    return NumberFormat(prefix, suffix, decimal, grouping, fewest, fewest, styles[negative], padded), notes


def decimal_votes(profile: Profile, digits: pl.Series) -> Counter[str]:
    """How many cells can be read under just one decimal mark, by that mark."""
    point, comma = (digits.str.contains(WELL_FORMED[mark]).fill_null(False).to_numpy() for mark in ".,")
    return +Counter({".": int(profile.counts[point & ~comma].sum()), ",": int(profile.counts[comma & ~point].sum())})


def _decimal_mark(sample: Profile, digits: pl.Series) -> tuple[str, list[str]]:
    hints, votes = sample.hints, decimal_votes(sample, digits)
    twofold = digits.str.contains(r"^[1-9]\d{0,2}[.,]\d{3}$")
    if hints.decimal:
        return hints.decimal, []
    # One stray "12,5" doesn't decide how a thousand cells like "1,250" are read.
    if votes.total() > 0.05 * sample.share(twofold) * sample.cells:
        return votes.most_common(1)[0][0], []
    if hints.likely_decimal or not twofold.any():
        return hints.likely_decimal or ".", []
    example = digits.filter(twofold)[0]
    note = (
        f"Column {sample.name!r} has numbers like {example} that can be read two ways; "
        f"it is read as {readings(example)['.']}. If the comma is the decimal mark, give --decimal ','."
    )
    return ".", [note]


def _fewest_decimals(sample: Profile, digits: pl.Series, decimal: str) -> int:
    written = digits.str.extract(rf"{re.escape(decimal)}(\d+)$").str.len_chars().fill_null(0).to_numpy()
    return (
        int(quantiles(written, sample.counts, [0.02])[0])
        if sample.share(digits.str.contains(rf"{re.escape(decimal)}\d*0$")) > 0.01
        else 0
    )


def _step(values: np.ndarray, counts: np.ndarray) -> float:
    """The largest round number of which nearly all values are multiples."""
    values, counts = np.abs(values[values != 0]), counts[values != 0]
    if not len(values):
        return 1.0
    # Without the cap, a few very common round values would hide how fine the rest are.
    counts = np.minimum(counts, max(counts.sum() / 50, 1) if len(values) > quantity.MOST_LEVELS else np.inf)
    top = int(np.floor(np.log10(max(quantiles(values, counts, [0.5])[0], 1e-290))))
    whole = bool((values == np.round(values)).mean() > 0.5) and top < 15
    with np.errstate(over="ignore", invalid="ignore"):
        for exponent in range(top, min(top - 9, -1) if whole else top - 9, -1):
            for step in (float(f"5e{exponent}"), float(f"1e{exponent}")):
                if counts[is_multiple(values, step) & (values > step / 2)].sum() >= 0.96 * counts.sum():
                    return step
    return step


def _decimals_of(step: float) -> int:
    return max(0, -int(np.floor(np.log10(step) + 1e-9)))


def _has_levels(counts: np.ndarray) -> bool:
    """Whether a column takes a few values, most of them often, rather than tailing off as a count does."""
    few = len(counts) <= quantity.MOST_LEVELS and 10 * len(counts) <= counts.sum()
    return bool(few and (len(counts) <= 6 or np.median(counts) >= 0.003 * counts.sum()))


def _kind(form: NumberFormat, values: int, has_levels: bool, step: float) -> str:
    if values == 1:
        return "constant"
    if form.prefix or re.fullmatch(CURRENCY, form.suffix.strip()):
        return "money"
    if form.suffix:
        return "percentage" if form.suffix.strip() == "%" else "measure"
    if has_levels:
        return "ordinal"
    return "count" if step >= 1 else "real"
