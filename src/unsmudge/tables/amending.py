"""Puts a saved model under the rules of a later run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.recipe import Recipe
from unsmudge.tables.checked import CHECKED
from unsmudge.tables.cleaner import SOURCES, TableCleaner
from unsmudge.tables.evidence.arithmetic import Arithmetic
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.checks import Checks
from unsmudge.tables.evidence.dependencies import Dependencies
from unsmudge.tables.evidence.limits import Limits
from unsmudge.tables.hearing import Hearing
from unsmudge.tables.options import TableOptions
from unsmudge.tables.placement import Placement
from unsmudge.tables.rows import Rows
from unsmudge.tables.rule_syntax import Statement, read_rules
from unsmudge.tables.rules import Rules, bound

_LEARNED = ("dependency", "equation")
"""The forms of rule that fitting learns with."""


def new_rules(
    cleaner: TableCleaner, statements: Sequence[Statement], placement: Placement, options: TableOptions
) -> Rules:
    """Those that the model doesn't hold yet. One about a column that is now ignored is passed over."""
    own_names = [*(column.name for column in cleaner.columns), *cleaner.ignored]
    fitted = read_rules(TableOptions.of(Recipe.of(**cleaner.traits.said)), own_names)
    held = [
        one._replace(members=[placement.positions[at] for at in one.members]) for one in fitted if one.form in _LEARNED
    ]
    for one in (one for one in held if one[1:] not in [stated[1:] for stated in statements]):
        raise UnsmudgeError(
            f"The model was fitted with the rule {one.rule!r}, which the recipe no longer has. "
            "Put it back, or fit again without --using."
        )
    ignored = {placement.positions[at] for at in placement.ignored}
    new = [one for one in statements if ignored.isdisjoint(one.members) and one[1:] not in [old[1:] for old in held]]
    return bound(new, cleaner.columns, placement.positions, options.recipe)


def amended(cleaner: TableCleaner, rules: Rules, sample: list[pl.Series]) -> TableCleaner:
    """The model has no votes on a new dependency or equation, so those of the new table's `sample` count."""
    # A model that doesn't list its rules can't have been given them again.
    kept = [one for one in cleaner.evidence if not (isinstance(one, Limits | Checks) and cleaner.traits.said)]
    rows, rng = Rows(cleaner.vocabularies, sample, sample), np.random.default_rng(0)
    learning = len(sample[0]) > 0 and bool(rules.dependencies or rules.equations)
    rows = Hearing(rows, kept).after([one for one in kept if one.settles and learning]).rows
    unlabelled, order = np.full(rows.count, np.nan), list(range(len(sample)))
    lesson = Lesson(rows, order, unlabelled, pl.DataFrame(schema=CHECKED), rules, cleaner.settings, False, rng, rng)
    sources: list[type[Evidence]] = [Limits, Checks, Dependencies, Arithmetic] if learning else [Limits, Checks]
    added = [fitted for source in sources if (fitted := source.fit(lesson))]
    return replace(cleaner, evidence=tuple(sorted([*added, *kept], key=lambda one: SOURCES.index(type(one)))))
