"""Learns a `TableCleaner` from a table."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns.base import Column
from unsmudge.columns.infer import infer_columns, tally
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.models import registry
from unsmudge.models.core.threads import products_on_one_thread
from unsmudge.tables.checked import Said
from unsmudge.tables.cleaner import SOURCES, TableCleaner
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.limits import Limits
from unsmudge.tables.evidence.network import Network
from unsmudge.tables.hearing import Hearing
from unsmudge.tables.judge.adaptation import ANCHOR_ROWS
from unsmudge.tables.judge.weighing import Weighing
from unsmudge.tables.options import TableOptions
from unsmudge.tables.rows import Rows
from unsmudge.tables.rule_syntax import read_rules
from unsmudge.tables.rules import bound
from unsmudge.tables.sample import draw_sample
from unsmudge.tables.totals import ends_with_totals
from unsmudge.tables.traits import Traits
from unsmudge.tables.value_decisions import ValueDecisions
from unsmudge.tables.vocabulary import Vocabulary

LEAST_ROWS = 20
TRIAL_CELLS = 50_000
"""How much of the table is judged at fitting, to learn which kinds of error it has."""


class Fitted(NamedTuple):
    cleaner: TableCleaner
    """Without the learned judge."""
    trial: Weighing | None
    """That it was tuned on."""
    lesson: Lesson


@products_on_one_thread()
def fit(source: Source, options: TableOptions, settings: Any, said: Said, seed: int) -> TableCleaner:
    """`settings` is a configured model."""
    cleaner, trial, lesson = fit_evidence(source, options, settings, said, seed)
    cleaner = replace(cleaner, traits=Traits.of(lesson.rows, options))
    if trial is None:
        return cleaner
    judge = trial.fitted_judge()
    checked = lesson.checked
    if len(checked):
        rows = np.union1d(checked["row"], lesson.searching.permutation(lesson.rows.count)[:ANCHOR_ROWS])
        judge = replace(judge, corrected=checked.filter("wrong")["position"].unique().sort().to_list())
        suspects = cleaner.weighing([text.gather(rows) for text in lesson.rows.text]).suspects(judge.corrected)
        judge = judge.adapted(suspects, checked.with_columns(row=np.searchsorted(rows, checked["row"])))
    return replace(cleaner, learned=judge)


def fit_evidence(
    source: Source,
    options: TableOptions,
    settings: Any,
    said: Said,
    seed: int,
    sources: Sequence[type[Evidence]] = SOURCES,
) -> Fitted:
    trusted, checked = said.labels, said.cells(source.names)
    registry.check_labels(settings, "tables", trusted)
    sampling, searching, training = np.random.default_rng(seed).spawn(3)
    names = distinct_names(source.names)
    statements, find = read_rules(options, source.names), partial(options.find, names=source.names)
    ignored = {position for name in options.left_out for position in find(name)}
    protected = [names[position] for name in options.protect for position in find(name)]
    kinds = {names[position]: kind for name, kind in options.kinds.items() for position in find(name)}
    positions = [at for at, storage in enumerate(source.storage) if at not in ignored and storage != "opaque"]
    if not positions:
        raise UnsmudgeError(f"{source.label} has no column left to clean: each is ignored, or holds nested values.")
    assisted = not registry.entry_of(settings, "tables").as_published
    positions.sort(key=lambda at: names[at] if assisted else at)

    named = np.union1d(list(trusted), checked["row"]).astype(int)
    values = ValueDecisions.of(options, source.names, positions, source.storage)
    sample = draw_sample(source, positions, named, sampling, values.mapped)
    if sample.total < LEAST_ROWS:
        raise UnsmudgeError(
            f"{source.label} has {sample.total} row{'s' * (sample.total != 1)}, too few to learn from; "
            f"it takes {LEAST_ROWS}. To check a few rows, give a saved model with --using."
        )
    if beyond := [row for row in named if not 0 <= row < sample.total]:
        raise UnsmudgeError(
            f"The labels name row {beyond[0]}, but the rows of {source.label} are 0 to {sample.total - 1}."
        )
    infer = partial(
        infer_columns,
        names=[names[at] for at in positions],
        storage=[source.storage[at] for at in positions],
        kinds=kinds,
        missing=options.missing,
        hints=(hints := options.hints),
    )
    text, rows, totals = sample.text, sample.rows, None
    if ends_with_totals(columns := infer(text), text, sample.total):
        text, rows, totals = text[:-1], rows[:-1], list(text.row(-1))
        columns = infer(text)

    rules = bound(statements, columns, positions, options.recipe)
    whole, file_order = len(sample.text) == sample.total, np.argsort(positions).tolist()
    vocabularies = [
        Vocabulary.fit(column, tally(cells) if whole or counts is None else counts, whole or counts is not None, hints)
        if assisted
        else Vocabulary(column, {}, 0, False, hints)
        for column, cells, counts in zip(columns, text, sample.tallies, strict=True)
    ]
    labels = np.full(len(rows), np.nan)
    labels[np.isin(rows, list(trusted))] = [trusted[row] for row in sorted(trusted) if row <= rows[-1]]
    own = pl.col("position").replace_strict(positions, range(len(positions)), default=None, return_dtype=pl.Int64)
    checked = checked.with_columns(own).drop_nulls("position").filter(pl.col("row") <= rows[-1])
    checked = checked.with_columns(row=np.searchsorted(rows, checked["row"]))
    lesson = Lesson(
        _as_rows(vocabularies, text), file_order, labels, checked, rules, settings, assisted, searching, training
    )
    (evidence, settled), trial = _learn(lesson, sources), None
    if assisted:
        chosen = np.sort(searching.permutation(len(text))[: max(TRIAL_CELLS // text.width, 500)])
        evidence, trial = _tune(evidence, _as_rows(vocabularies, text[chosen]))
    blank_shares, variety = map(list, zip(*map(_usual_state, columns, text), strict=True))
    left_out = [names[at] for at in sorted(ignored)]
    cleaner = TableCleaner(vocabularies, tuple(evidence), settings, protected, left_out, totals, blank_shares, variety)
    return Fitted(cleaner, trial, replace(lesson, rows=settled))


def _as_rows(vocabularies: list[Vocabulary], text: pl.DataFrame) -> Rows:
    return Rows(vocabularies, text.get_columns(), text.get_columns())


def _learn(lesson: Lesson, sources: Sequence[type[Evidence]]) -> tuple[list[Evidence], Rows]:
    """Each source that settles the rows learns from them as those before it have left them, and then the rest do."""
    evidence, hearing = [], Hearing(lesson.rows, [Limits(lesson.rules.limits)])
    for source in (source for source in sources if source.settles):
        if fitted := source.fit(replace(lesson, rows=hearing.rows)):
            evidence.append(fitted)
            hearing = hearing.after([fitted])
    lesson, rest = replace(lesson, rows=hearing.rows), [source for source in sources if not source.settles]
    # The network mostly waits for JAX, so the others learn meanwhile. One thread keeps their random numbers in order.
    with ThreadPoolExecutor(1) as aside:
        others = {source: aside.submit(source.fit, lesson) for source in rest if source is not Network}
        learned = [others[source].result() if source in others else source.fit(lesson) for source in rest]
    return [*evidence, *filter(None, learned)], hearing.rows


def _tune(evidence: list[Evidence], trial: Rows) -> tuple[list[Evidence], Weighing]:
    tuned, hearing = [], Hearing(trial, evidence)
    for one in evidence:
        better, claims = one.tuned(hearing.rows, hearing.claims)
        tuned.append(better)
        hearing = hearing.with_claims(one, claims)
    return tuned, Weighing(hearing.rows, hearing.claims)


def _usual_state(column: Column, cells: pl.Series) -> tuple[float, float]:
    """The share of blanks, and the share of values that differ from the commonest."""
    counts = cells.filter(~column.is_missing(cells)).unique_counts().to_numpy()
    return 1 - counts.sum() / len(cells), 1 - counts.max() / counts.sum() if len(counts) else 0.0
