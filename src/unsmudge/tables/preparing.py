"""Gets a run over a table ready: checks what the user said against it, and then fits a model or briefs a saved one."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source
from unsmudge.tables import amending, fitting
from unsmudge.tables.checked import Said
from unsmudge.tables.checker import Checker
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.options import TableOptions
from unsmudge.tables.placement import Placement
from unsmudge.tables.plan import Plan
from unsmudge.tables.rule_syntax import Statement, name_in_a_rule, read_rules
from unsmudge.tables.sample import draw_sample
from unsmudge.tables.value_decisions import ValueDecisions


def with_a_new_model(source: Source, options: TableOptions, settings: Any, said: Said, seed: int) -> Plan:
    options.check_columns(source.names)
    statements = _statements(options, source.names)
    cleaner = fitting.fit(source, options, settings, said, seed)
    placement = Placement.of(cleaner.columns, source, replace(options, rename={}, ignore=(), target=None))
    checker = Checker(cleaner, ValueDecisions.of(options, placement.header, placement.positions, source.storage))
    return Plan(source, options, checker, placement, statements)


def with_a_saved_model(source: Source, options: TableOptions, cleaner: TableCleaner) -> Plan:
    placement = Placement.of(cleaner.columns, source, options)
    if not placement.judged:
        raise UnsmudgeError(f"{source.label} has no column left to clean: each that the model knows is ignored.")
    # A column that the model never judged may be gone, and with it all that was said about it.
    header = [*placement.header, *(name for name in cleaner.ignored if not options.look_for(name, placement.header))]
    options.only("key", "time", "by").check_columns(source.names)
    options.check_columns(header)
    statements = _statements(options, header)
    rules = amending.new_rules(cleaner, statements, placement, options)
    values = ValueDecisions.of(options, placement.header, placement.positions, source.storage)
    drawn = draw_sample(source, [*placement.judged.values()], np.empty(0), np.random.default_rng(0), tallied=False)
    sample = placement.spread(drawn.text.get_columns() or [pl.Series(dtype=pl.String)] * len(placement.judged))
    checker = Checker(amending.amended(cleaner, rules, values.mapped(sample)), values, placement.ignored)
    left_out = {*(placement.positions[at] for at in placement.ignored), *range(placement.width, len(header))}
    passed_over = [one for one in statements if not left_out.isdisjoint(one.members)]
    notes = [f"The rule {one.rule} is not checked, since a column of it is ignored or gone." for one in passed_over]
    checked = [one for one in statements if one not in passed_over]
    return Plan(source, options, checker.meeting(sample), placement, checked, sample, [*dict.fromkeys(notes)])


def _statements(options: TableOptions, header: list[Any]) -> list[Statement]:
    key = [f"{', '.join(name_in_a_rule(str(name)) for name in options.key)} unique"] * bool(options.key)
    return read_rules(replace(options, rules=[*key, *options.rules]), header)
