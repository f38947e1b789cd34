"""Learns a `TableCleaner` from a table."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from unsmudge.columns import encoding
from unsmudge.columns.base import Column
from unsmudge.columns.cells import Cells
from unsmudge.columns.infer import infer_columns, tally
from unsmudge.columns.labels import Labels
from unsmudge.columns.quantity import Quantity
from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source, distinct_names
from unsmudge.models import registry
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.evidence import next_column
from unsmudge.tables.evidence.arithmetic.search import find_equations
from unsmudge.tables.evidence.dependencies.blame import learn_error_rates
from unsmudge.tables.evidence.dependencies.catalogue import Dependencies
from unsmudge.tables.evidence.faults import Faults
from unsmudge.tables.evidence.network import estimates, slips
from unsmudge.tables.evidence.text.lexicon import Lexicon
from unsmudge.tables.options import TableOptions, positions_of, require
from unsmudge.tables.rules import parse_rules
from unsmudge.tables.sample import Sample, draw_sample
from unsmudge.tables.totals import ends_with_totals
from unsmudge.tables.vocabulary import Vocabulary

LEAST_ROWS = 20
MODEL_ROWS = 100_000
MODEL_CELLS = 1_500_000
TRIAL_CELLS = 50_000
"""How much of the table is judged at fitting, to learn which kinds of error it has."""


def fit(source: Source, options: TableOptions, settings: Any, trusted: Mapping[int, bool], seed: int) -> TableCleaner:
    """`settings` is a configured model, and `trusted` says of a few rows whether each is dirty."""
    registry.check_labels(settings, "tables", trusted)
    sampling, searching, training = np.random.default_rng(seed).spawn(3)
    names = distinct_names(source.names)
    ignored = {position for name in options.ignore for position in require(name, source.names)}
    protected = [names[position] for name in options.protect for position in require(name, source.names)]
    kinds = {names[position]: kind for name, kind in options.kinds.items() for position in require(name, source.names)}
    positions = [at for at, storage in enumerate(source.storage) if at not in ignored and storage != "opaque"]
    if not positions:
        raise UnsmudgeError(f"{source.label} has no column left to clean: each is ignored, or holds nested values.")

    sample = draw_sample(source, positions, np.array(list(trusted), int), sampling)
    if sample.total < LEAST_ROWS:
        raise UnsmudgeError(
            f"{source.label} has {sample.total} row{'s' * (sample.total != 1)}, too few to learn from; "
            f"it takes {LEAST_ROWS}. To check a few rows, give a saved model with --using."
        )
    if beyond := [row for row in trusted if not 0 <= row < sample.total]:
        raise UnsmudgeError(
            f"The labels name row {beyond[0]}, but the rows of {source.label} are 0 to {sample.total - 1}."
        )
    infer = partial(
        infer_columns,
        names=[names[at] for at in positions],
        storage=[source.storage[at] for at in positions],
        kinds=kinds,
        missing=options.missing,
        hints=options.hints,
    )
    text, rows, totals = sample.text, sample.rows, None
    if ends_with_totals(columns := infer(text), text, sample.total):
        text, rows, totals = text[:-1], rows[:-1], list(text.row(-1))
        columns = infer(text)

    def find(name: str) -> int:
        if not (found := positions_of(name, [column.name for column in columns])):
            require(name, source.names)
            raise UnsmudgeError(f"A rule names the column {name!r}, which is ignored.")
        return found[0]

    rules = parse_rules(options.rules, columns, find)
    cleaner = TableCleaner(
        columns, settings, protected, [names[at] for at in sorted(ignored)], limits=rules.limits, totals=totals
    )
    _note_usual_state(cleaner, text)
    assisted = registry.entry_of(settings, "tables").name == "auto"
    if assisted:
        _learn_channels(cleaner, sample, text, options)
    cells, _ = cleaner.read(text.get_columns())
    labels = np.full(len(rows), np.nan)
    labels[np.isin(rows, list(trusted))] = [trusted[row] for row in sorted(trusted) if row <= rows[-1]]
    if assisted and (labels == 1).sum() > 1 and (faults := Faults.fit(cells, labels)).found:
        cleaner.faults = faults
        cells, _ = cleaner.read(text.get_columns())
    searched = [at for at, column in enumerate(columns) if assisted and column.kind not in ("identifier", "empty")]
    cleaner.dependencies = Dependencies.fit(cells, searched, rules.dependencies, searching)
    cleaner.equations = find_equations(cells, searching) if assisted else []

    _learn_model(cleaner, cells, labels, training)
    if assisted:
        _learn_error_mix(cleaner, text, searching)
    return cleaner


def _note_usual_state(cleaner: TableCleaner, text: pl.DataFrame) -> None:
    for column, cells in zip(cleaner.columns, text, strict=True):
        present = cells.filter(~column.is_missing(cells))
        cleaner.blank_shares.append(1 - len(present) / len(cells))
        cleaner.variety.append(
            1 - present.unique_counts().to_numpy().max(initial=0) / len(present) if len(present) else 0.0
        )


def _learn_channels(cleaner: TableCleaner, sample: Sample, text: pl.DataFrame, options: TableOptions) -> None:
    bins = cache(lambda position: _bins(cleaner.columns[position], text[:, position]))
    whole = len(sample.text) == sample.total
    for position, (column, counts) in enumerate(zip(cleaner.columns, sample.tallies, strict=True)):
        own = tally(text[:, position]) if whole or counts is None else counts
        lexicon = Lexicon(Vocabulary.fit(column, own, whole or counts is not None, options.hints))
        lexicon.learn(partial(_agrees_with_itself, text, position, bins))
        cleaner.lexicons.append(lexicon)
    for lexicon in cleaner.lexicons:
        lexicon.rates.in_table = sum(other.rates.found for other in cleaner.lexicons)
    cleaner.spills = next_column.find_spills(text.get_columns(), [lexicon.vocabulary for lexicon in cleaner.lexicons])


def _bins(column: Column, text: pl.Series) -> np.ndarray:
    """A small number for each cell, equal for values that are alike; -1 where it is missing."""
    if isinstance(column, Quantity) and not column.levels:
        values = column.read(text)
        edges = np.nanquantile(values.clip(-1e300, 1e300), [0.2, 0.4, 0.6, 0.8])
        return np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    return column.keys(text).rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()


def _agrees_with_itself(
    text: pl.DataFrame, position: int, bins: Callable[[int], np.ndarray], value: str, target: str
) -> bool:
    """Whether the rows with a rare value are alike in another column, in a way that its lookalike's are not."""
    own, theirs = ((text[:, position] == one).arg_true().to_numpy() for one in (value, target))
    others = [at for at in range(max(position - 25, 0), min(position + 25, text.width)) if at != position]
    for other in others if len(own) > 1 else ():
        found, counts = np.unique(bins(other)[own], return_counts=True)
        shared = found[counts.argmax()]
        if shared >= 0 and counts.max() >= 0.8 * len(own):
            beside = (bins(other)[theirs] == shared).sum()
            by_chance = ((beside + 0.2) / (len(theirs) + 1)) ** (counts.max() - 0.5)
            # If nearly all other rows with that value hold the lookalike, it speaks for a typo, not against.
            if by_chance * len(others) < 0.02 and beside < 0.75 * ((bins(other) == shared).sum() - counts.max()) + 2:
                return True
    return False


def _learn_model(cleaner: TableCleaner, cells: Cells, labels: np.ndarray, rng: np.random.Generator) -> None:
    for column, settled in zip(cleaner.columns, cells.settled, strict=True):
        if isinstance(column, Labels):
            column.levels = sorted({*column.levels} & {*settled.unique()})
    encoded = encoding.encode(cleaner.columns, cells.settled)
    if not encoded.size:
        return
    if cleaner.lexicons:
        encoded[estimates.detached(cells)] = np.nan
    tickets = np.where(np.isnan(labels), rng.random(len(labels)), -1)
    chosen = np.argsort(tickets, kind="stable")[: min(MODEL_ROWS, max(MODEL_CELLS // encoded.shape[1], 2_000))]
    cleaner.model = cleaner.settings.fit(encoded[chosen], encoding.layout_of(cleaner.columns), rng, labels[chosen])


def _learn_error_mix(cleaner: TableCleaner, text: pl.DataFrame, rng: np.random.Generator) -> None:
    cells, _ = cleaner.read(
        text[np.sort(rng.permutation(len(text))[: max(TRIAL_CELLS // text.width, 500)])].get_columns()
    )
    verdict = cleaner.consult(cells)
    learn_error_rates(cleaner.dependencies, cells, cleaner.doubt(verdict))
    cleaner.slip_shares = slips.learn_shares(
        [
            estimates.suspects(cells, verdict, slot, position, np.flatnonzero(verdict.probability[:, slot] >= 0.5))
            for slot, position in enumerate(encoding.modelled(cleaner.columns))
            if cleaner.columns[position].size == 0
        ]
    )
