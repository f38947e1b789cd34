"""Tables in which several sources report the same facts about each item, and disagree.

There even the commonest report is often wrong, so no dependency is found and no exception looks rare. A report is then
about as likely to be right as its share of the reports on its item.
"""

from collections.abc import Collection

import numpy as np

from unsmudge.tables.codes import combined
from unsmudge.tables.evidence.groups.tie import RARE, Tie

LEAST_FACTS = 3
LEAST_SOURCES = 4
LEAST_ITEMS = 15
DISAGREEMENT = (0.05, 0.75)
"""The share of reports that differ from their item's commonest. With less, the column is an ordinary dependency."""
UNEVEN = 3.0
"""How many times as much as by chance the sources must differ in how often they disagree."""


def contested_ties(
    ties: list[Tie], items: list[int], codes: dict[int, np.ndarray], names: Collection[int], columns: int
) -> list[Tie]:
    """Those from one of the `items` to facts about it, if most `columns` hold such. `names` can be sources."""
    for item in items:
        facts = [tie for tie in ties if tie.keys == [item] and _is_contested(tie, codes)]
        if len(facts) < max(LEAST_FACTS, (columns - 2) / 2):
            continue
        for source in (at for at in names if at in codes and _reports_once(codes[at], codes[item])):
            if np.median([_unevenness(tie, codes, codes[source]) for tie in facts]) > UNEVEN:
                return facts
    return []


def _is_contested(tie: Tie, codes: dict[int, np.ndarray]) -> bool:
    """Whether each item has a value of its own, from which a good part of its rows differ."""
    company, value = tie.company(codes, slice(None)), codes[tie.dependent]
    compared = company.others >= LEAST_SOURCES - 1
    items, usual = (len(np.unique(each[compared])) for each in (codes[tie.keys[0]], company.usual))
    differing = ((company.usual != value) | (value == RARE))[compared].sum() / max(compared.sum(), 1)
    return items >= LEAST_ITEMS and usual > items / 2 and DISAGREEMENT[0] < differing < DISAGREEMENT[1]


def _reports_once(source: np.ndarray, item: np.ndarray) -> bool:
    """Whether several sources each have one row for each of many items."""
    known = (source > RARE) & (item > RARE)
    pairs = combined([source[known], item[known]], [source.max() + 1, item.max() + 1])
    is_wide = LEAST_SOURCES <= source.max() <= known.sum() / LEAST_ITEMS
    return bool(is_wide and len(np.unique(pairs)) > 0.9 * len(source))


def _unevenness(tie: Tie, codes: dict[int, np.ndarray], source: np.ndarray) -> float:
    """The chi-square of the sources' counts of disagreements, for each degree of freedom."""
    company = tie.company(codes, slice(None))
    compared = (company.others > 0) & (source > RARE)
    differs = (company.usual != codes[tie.dependent])[compared]
    reports, differing, rate = np.bincount(source[compared]), np.bincount(source[compared], differs), differs.mean()
    return float(((differing - rate * reports) ** 2 / (rate * (1 - rate) * reports + 0.5))[reports > 0].mean())
