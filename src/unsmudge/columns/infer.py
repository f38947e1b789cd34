"""Decides each column's kind. A new kind is one recogniser and one line of `RECOGNISERS`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from unsmudge.columns import labels, moments, numbers
from unsmudge.columns.base import Column, Hints, Profile
from unsmudge.columns.missing import MACHINE_MARKERS, MARKERS, common_markers, marker_counts
from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Storage

Recogniser = Callable[[Profile], Column | None]
RECOGNISERS: tuple[tuple[Recogniser, tuple[str, ...]], ...] = (
    (labels.boolean, ("boolean",)),
    (moments.moment, ("date", "time", "datetime")),
    (labels.digit_code, ()),
    (numbers.number, ("real", "count", "ordinal", "money", "percentage", "measure")),
    (labels.names, ("category", "code", "identifier", "text")),
)
"""Tried in order, each with the kinds that a user can ask it for."""
KINDS = tuple(kind for _, kinds in RECOGNISERS for kind in kinds)


def tally(text: pl.Series) -> pl.DataFrame:
    """Each distinct `text` with its `count`, commonest first, in an order that doesn't depend on the rows'."""
    counted = text.alias("text").value_counts().cast({"count": pl.Int64})
    return counted.sort(["count", "text"], descending=[True, False])


def infer_columns(
    text: pl.DataFrame,
    names: Sequence[str],
    storage: Sequence[Storage],
    kinds: Mapping[str, str] | None = None,
    missing: Sequence[str] = (),
    hints: Hints | None = None,
) -> list[Column]:
    """`kinds` are the user's, by column name, and `missing` the user's own markers for a missing value."""
    # A column of floats spells -999 as -999.0.
    missing = [*missing, *(f"{marker}.0" for marker in missing if marker.lstrip("-").isdigit())]
    tallies = [tally(column) for column in text]
    used = [marker_counts(counts) for counts in tallies]
    widespread = {marker for counts in used for marker in common_markers(counts, len(text))}
    writes_na = sum("NA" in counts for counts in used)
    profiles, markers = [], []
    for name, stored, column, counts in zip(names, storage, text, tallies, strict=True):
        markers.append([*_markers(counts, writes_na >= 2), *(marker.strip().lower() for marker in missing)])
        present = counts.filter(~labels.Labels(name=name, kind="text", markers=markers[-1]).is_missing(counts["text"]))
        rising = bool((column.cast(pl.Float64, strict=False).diff().drop_nulls() > 0).mean() == 1)
        profiles.append(Profile(name, stored, present, hints or Hints(), _wanted(name, kinds or {}), rising))

    columns = [_recognise(profile) for profile in profiles]
    # A table writes all its numbers and dates one way, so the columns that leave no doubt settle those that do.
    if any(column.notes for column in columns):
        settled = _table_hints(profiles, columns)
        columns = [
            _recognise(replace(profile, hints=settled)) if column.notes else column
            for profile, column in zip(profiles, columns, strict=True)
        ]
    for inferred, own, spellings in zip(columns, markers, used, strict=True):
        usual = [
            m
            for m, _ in spellings.most_common()
            if m is None or m in widespread or m.strip().lower() in MACHINE_MARKERS
        ]
        inferred.markers, inferred.usual_markers = own, [*usual, *missing]
        if isinstance(inferred, Quantity):
            inferred.codes += missing
    return columns


def _wanted(name: str, kinds: Mapping[str, str]) -> str | None:
    kind = kinds[name].strip().lower() if name in kinds else None
    if kind is not None and kind not in KINDS:
        raise UnsmudgeError(f"Column {name!r} cannot be of kind {kind!r}. The kinds are: {', '.join(KINDS)}.")
    return kind


def _markers(counts: pl.DataFrame, na_elsewhere: bool) -> list[str]:
    """The texts that mean missing in this column. Among two-letter codes, NA is one more: Namibia, or sodium."""
    pairs = counts.filter(pl.col("text").str.contains(r"^[A-Za-z]{2}$") & (pl.col("text").str.to_lowercase() != "na"))
    among_codes = len(pairs) >= 2 and len(pairs) >= 0.4 * len(counts)
    among_codes &= not (na_elsewhere and counts[0, "text"] == "NA")
    return [marker for marker in MARKERS if not (among_codes and marker == "na")]


def _recognise(profile: Profile) -> Column:
    for recogniser, kinds in RECOGNISERS:
        if (profile.wanted is None or profile.wanted in kinds) and (column := recogniser(profile)):
            return column
    example = f", such as {profile.text[0]!r}," if profile.cells else ""
    raise UnsmudgeError(f"The values of column {profile.name!r}{example} cannot be read as {profile.wanted}.")


def _table_hints(profiles: list[Profile], columns: list[Column]) -> Hints:
    decimals: Counter[str] = Counter()
    orders = set()
    for profile, column in zip(profiles, columns, strict=True):
        if not isinstance(column, Quantity) or column.notes:
            continue
        if isinstance(column.format, MomentFormat):
            orders.add(moments.day_order_of(column.format.pattern))
        else:
            top = replace(profile, tally=profile.tally[:200])
            decimals += numbers.decimal_votes(top, top.text.str.extract(r"(\d[\d.,]*\d)"))
    orders.discard(None)
    return replace(
        profiles[0].hints,
        likely_decimal=decimals.most_common(1)[0][0] if decimals else None,
        likely_day_order=orders.pop() if len(orders) == 1 else None,
    )
