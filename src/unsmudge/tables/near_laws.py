"""Finds the rules that nearly every row keeps, to offer them: keys, required cells, patterns and comparisons."""

import re
from collections.abc import Iterator
from itertools import combinations, groupby

import numpy as np
import polars as pl

from unsmudge.columns.labels import Labels
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.rows import Rows
from unsmudge.tables.rule_syntax import ALL_ROWS, name_in_a_rule
from unsmudge.tables.rules import Check, comparable_with, scale_of

LEAST_ROWS = 50
EXCEPTIONS = 0.02
"""The largest share of rows that may break a law."""
TRIED_ROWS = 500
MOST_COMPARED = 60
"""Of columns, since the pairs grow with the square."""
MOST_COMPARISONS = 8
BY_CHANCE = 0.15
"""A comparison says something only if it would fail this often between the cells of different rows."""
_SLOTS = {"9": "[0-9]", "A": "[A-Z]", "a": "[a-z]"}


def find_laws(rows: Rows, distinct_rows: bool) -> dict[str, int]:
    """Each as a rule, with the number of rows that break it."""
    if rows.count < LEAST_ROWS:
        return {}
    laws = dict(_keys(rows))
    if not laws and not distinct_rows:
        repeated = rows.count - pl.DataFrame(rows.text).hash_rows().n_unique()
        laws |= {f"{ALL_ROWS} unique": repeated} if 0 < repeated <= EXCEPTIONS * rows.count else {}
    for check in (*_comparisons(rows), *_patterns(rows), *_required(rows)):
        if (exceptions := int(check.broken_in(rows).sum())) <= EXCEPTIONS * rows.count:
            laws[check.text] = exceptions
    return laws


def _name(rows: Rows, at: int) -> str:
    return name_in_a_rule(rows.columns[at].name)


def _keys(rows: Rows) -> Iterator[tuple[str, int]]:
    for at, column in enumerate(rows.columns):
        if column.kind == "identifier":
            present = rows.text[at].filter(~rows.missing(at))
            repeats = len(present) - present.n_unique()
            if len(present) >= rows.count / 2 and repeats <= EXCEPTIONS * len(present):
                yield f"{_name(rows, at)} unique", repeats


def _required(rows: Rows) -> Iterator[Check]:
    """Most columns are never blank. That is worth stating only of those that name something."""
    for at, column in enumerate(rows.columns):
        if column.kind in ("identifier", "code") or rows.missing(at).any():
            yield Check(f"{_name(rows, at)} required", "required", [at])


def _patterns(rows: Rows) -> Iterator[Check]:
    for at, column in enumerate(rows.columns):
        if isinstance(column, Labels) and column.strict:
            patterns = sorted(map(_as_pattern, column.shapes))
            # Numbers of several lengths are a count, which will grow longer still.
            if len(alike := {re.sub(r"(?<=9\])(\{\d+\})?", "+", pattern) for pattern in patterns}) < len(patterns):
                patterns = sorted(alike)
            pattern = "|".join(patterns)
            if pattern.isprintable() and not re.search(r"""^\s|\s$|["'`]""", pattern):
                yield Check(f"{_name(rows, at)} matches {pattern}", "pattern", [at], pattern)


def _as_pattern(shape: str) -> str:
    runs = [(slot, len([*run])) for slot, run in groupby(shape)]
    written = (_SLOTS.get(slot) or (slot if slot == "-" else pl.escape_regex(slot)) for slot, _ in runs)
    return "".join(slot + f"{{{count}}}" * (count > 1) for slot, (_, count) in zip(written, runs, strict=True))


def _comparisons(rows: Rows) -> list[Check]:
    stride, found = -(-rows.count // TRIED_ROWS), []
    lined = [at for at, column in enumerate(rows.columns) if isinstance(column, Quantity) and column.high > column.low]
    values = {at: rows.values(at)[::stride] for at in lined[:MOST_COMPARED]}
    for pair in combinations(values, 2):
        one, other = (rows.columns[at] for at in pair)
        both = ~np.isnan(values[pair[0]] + values[pair[1]])
        if both.sum() < LEAST_ROWS or scale_of(one) not in comparable_with(scale_of(other) or ""):
            continue
        for high, low in (pair, pair[::-1]):
            above, below = values[high][both], values[low][both]
            by_chance = np.searchsorted(np.sort(above), below).mean() / len(above)
            if (above < below).mean() <= EXCEPTIONS and (above > below).mean() >= 0.1 and by_chance >= BY_CHANCE:
                rule = f"{_name(rows, high)} >= {_name(rows, low)}"
                found.append((scale_of(one) == "number", -by_chance, Check(rule, "comparison", [high, low], ">=")))
    pairs = {tuple(check.members) for *_, check in found}
    # With a >= b and b >= c, there is no need to say a >= c.
    implied = {(high, low) for high, middle in pairs for same, low in pairs if middle == same}
    ranked = (check for *_, check in sorted(found, key=lambda one: one[:2]))
    return [check for check in ranked if tuple(check.members) not in implied][:MOST_COMPARISONS]
