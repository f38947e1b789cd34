"""Recognises columns of dates and times."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from unsmudge.columns import quantity
from unsmudge.columns.base import Column, Profile
from unsmudge.columns.labels import names
from unsmudge.columns.moment_format import DAY, ZONE, MomentFormat, parse, patterns_for, without_zone
from unsmudge.columns.quantity import Quantity, is_multiple, tally_of

SAMPLE = 400
STEPS = (DAY, 3600, 900, 300, 60, 1, 1e-3)
STAND_IN_DAYS = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1904-01-01", "1970-01-01", "9999-12-31"],
    "datetime64[D]",
).astype(float)
PLAUSIBLE = (-1.5e10, 7.3e9)
"""From about 1500 to 2200. Dates outside may be errors, but a column of them is something else."""


def moment(profile: Profile) -> Column | None:
    if (
        profile.share(profile.text.str.contains(r"\d[-/.:]\s?\d+[-/.]\s?\d|\d:\d\d|\d.*\pL{3}.*\d|\pL{3}.*\d.+\d"))
        < 0.5
    ):
        return None
    sample = replace(profile, tally=profile.tally.gather_every(-(-len(profile.tally) // SAMPLE)))
    votes, formed, real = _votes(sample)
    # Identifiers can have the form of dates, but then many are no real dates.
    unique_ids = profile.named_like_a_code and profile.storage != "moment"
    if not votes or (not profile.wanted and (unique_ids or real < 0.9 * formed or real < 0.7 * sample.cells)):
        return None

    (_, best), _ = votes.most_common(1)[0]
    form = "".join(character for character in best if character not in "dmyY")
    # Every date with this form must share one order, so all the column's values get a say, not only the sample.
    rivals = {
        order: pattern
        for order, pattern in votes
        if "".join(c for c in pattern if c not in "dmyY") == form and ("%Y" in pattern) == ("%Y" in best)
    }
    fits = {
        order: profile.share(~np.isnan(_lenient(pattern).read(_local(profile)))) for order, pattern in rivals.items()
    }
    order = _choose_order(fits, profile)
    if order is None:
        column = names(replace(profile, wanted="text"))
        column.notes.append(
            f"Column {profile.name!r} has dates like {profile.text[0]} whose day and month could be either way round, "
            "so it is left as text. Give --day-order dmy or --day-order mdy."
        )
        return column

    written = _written_as(sample, rivals[order])
    values = written.read(profile.text)
    stands_in = _placeholders(values, profile.counts) & written.has_date
    distinct, counts = tally_of(values[~stands_in], profile.counts[~stands_in])
    if not len(distinct) or (not profile.wanted and profile.share(~np.isnan(values)) < 0.25):
        return None
    step = next((step for step in STEPS if counts[is_multiple(distinct, step)].sum() >= 0.98 * counts.sum()), 1e-6)
    kind = "time" if not written.has_date else "datetime" if written.has_time else "date"
    worded = ~profile.text.str.contains(r"\d").to_numpy()
    throughout = profile.counts >= np.maximum(np.where(worded, 0.02, 0.1) * profile.cells, 5)
    return Quantity(
        name=profile.name,
        kind=kind if len(distinct) > 1 else "constant",
        format=written,
        codes=profile.text.filter(throughout & (worded | stands_in)).to_list(),
        placeholders=values[stands_in].tolist(),
        **quantity.measure(distinct, counts, step, has_zero=False),  # type: ignore[arg-type]
    )


def _placeholders(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which values are the dates that programs put for "none", where no real date is near them."""
    famous = np.isin(np.floor(values / DAY), STAND_IN_DAYS)
    others, weights = tally_of(values[~famous], counts[~famous])
    if len(others) < 3:
        return np.zeros(len(values), bool)
    low, high = quantity.quantiles(others, weights, [0.01, 0.99])
    return famous & ((values < low - (high - low) / 4) | (values > high + (high - low) / 4))


def day_order_of(pattern: str) -> str | None:
    """The order of a pattern in which day and month are both numbers and the year doesn't lead with four digits."""
    letters = "".join(letter for letter in pattern if letter in "dmyY")
    return letters.lower() if len(letters) == 3 and letters[0] != "Y" else None


def _votes(sample: Profile) -> tuple[Counter[tuple[str, str]], int, int]:
    """Cells that each order and pattern can read; then cells with the form of a moment, and those that are one."""
    votes: Counter[tuple[str, str]] = Counter()
    formed = real = 0
    for text, count in zip(sample.text, sample.counts.tolist(), strict=True):
        text = without_zone(text.strip())[0]
        patterns = patterns_for(text)
        values = {key: value for key in patterns.items() if (value := parse(text, key[1])) is not None}
        votes.update(dict.fromkeys(values, count))
        formed += count * bool(patterns)
        real += count * any(PLAUSIBLE[0] < value < PLAUSIBLE[1] or text.startswith("9999") for value in values.values())
    return votes, formed, real


def _choose_order(fits: dict[str, float], profile: Profile) -> str | None:
    """The one order that reads the column, or None if that is in doubt."""
    if "" in fits:
        return ""
    if profile.hints.day_order in fits:
        return profile.hints.day_order
    best = max(fits.values())
    leaders = [order for order, share in fits.items() if share >= best - 1e-9]
    if len(leaders) > 1 and "ymd" in leaders:
        leaders.remove("ymd")  # a leading year of two digits is rare enough to need evidence
    if len(leaders) > 1:
        return profile.hints.likely_day_order if profile.hints.likely_day_order in leaders else None
    # Where a good part of the column needs the other order, no date with a day up to 12 can be trusted.
    others = max((share for order, share in fits.items() if order not in (leaders[0], "ymd")), default=0)
    return None if best < 0.9 and 1 - best > 0.25 * (1 - others) and others else leaders[0]


def _lenient(pattern: str) -> MomentFormat:
    return MomentFormat(pattern.replace(".%f", "%.f"), exact=False)


def _local(profile: Profile) -> pl.Series:
    return profile.text.str.replace(r"(:\d\d(?:\.\d+)?)" + ZONE, "$1")


def _written_as(sample: Profile, pattern: str) -> MomentFormat:
    """The zeros and letter case with which most of the column writes `pattern`."""
    zones = Counter[str]()
    for text, count in zip(sample.text, sample.counts.tolist(), strict=True):
        zones[without_zone(text)[1]] += count
    zone = zones.most_common(1)[0][0]
    fractions = sample.text.str.contains(r":\d\d\.\d")
    if sample.storage == "moment" or fractions.any():
        return replace(_lenient(pattern.replace(".%f", "").replace("%S", "%S.%f")), zone=zone)
    options = []
    for *unpadded, small, upper in product((False, True), repeat=5):
        variant = pattern.replace("%p", "%P") if small else pattern
        for letters, chosen in zip(("d", "m", "HI"), unpadded, strict=True):
            for letter in letters if chosen else "":
                variant = variant.replace(f"%{letter}", f"%-{letter}")
        options.append(MomentFormat(variant, upper, zone))
    options = list(dict.fromkeys(options))
    shares = [sample.share(~np.isnan(option.read(sample.text))) for option in options]
    best = options[int(np.argmax(shares))]
    readable = sample.share(~np.isnan(replace(best, exact=False).read(sample.text)))
    return replace(best, exact=max(shares) >= 0.8 * readable)
