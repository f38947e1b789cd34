"""Rows and keys that repeat earlier ones, found while a table streams by."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from unsmudge.columns.missing import PLAIN_MARKERS, folded
from unsmudge.files.tables.source import Chunk
from unsmudge.tables.claims import RULE
from unsmudge.tables.remarks import REMARKS, in_words, places_in, remarks
from unsmudge.tables.rows import Rows
from unsmudge.tables.rule_syntax import Statement

DUPLICATE = "duplicate row"
MOST_HASHED = 10_000_000
"""Beyond this many rows, duplicates are looked for only if a rule asks for it."""
TRIED_CELLS = 400_000
HABIT = 0.02
"""Without a column that names them, a table in which more rows repeat is one in which they may."""
NAMED_HABIT = 0.25
"""With one, more may repeat, as when a batch is loaded twice. Beyond this, that column names groups, not rows."""
COINCIDENCE = 0.002
"""Where a larger share of rows differ from another in just one cell, some will differ in none."""


class Seen:
    """Where each hash first stood, in 16 bytes each. Sorted runs are merged as they come to be of like size."""

    def __init__(self) -> None:
        self._runs: list[tuple[np.ndarray, np.ndarray]] = []

    def first_places(self, hashes: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A hash that is new gets its own place."""
        distinct, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        found, new = places[first], np.ones(len(distinct), bool)
        for known, where in self._runs:
            at = np.searchsorted(known, distinct).clip(max=len(known) - 1)
            hit = known[at] == distinct
            found[hit], new[hit] = where[at[hit]], False
        run = distinct[new], found[new]
        while self._runs and len(self._runs[-1][0]) <= 2 * len(run[0]):
            known, where = self._runs.pop()
            at = np.searchsorted(known, run[0])
            run = np.insert(known, at, run[0]), np.insert(where, at, run[1])
        self._runs += [run] * bool(len(run[0]))
        return found[inverse]


class Repeats:
    """Follows the `unique` rules, and counts duplicate rows. Those are findings too if `distinct_rows`."""

    def __init__(self, statements: Sequence[Statement], distinct_rows: bool) -> None:
        rules = {tuple(one.members): one.rule for one in statements if one.form == "unique"}
        self._rule, self._distinct_rows = rules.pop((), None), distinct_rows
        self._keys = [(list(members), rule, Seen()) for members, rule in rules.items()]
        self._rows, self.duplicates, self.stopped = Seen(), 0, False

    @property
    def reports_rows(self) -> bool:
        return bool(self._distinct_rows or self._rule)

    def add(self, chunk: Chunk) -> pl.DataFrame:
        """The chunk's `REMARKS`."""
        places, parts = places_in(chunk), [pl.DataFrame(schema=REMARKS)]
        whole = pl.DataFrame(schema={"row": pl.Int64, "same": pl.String})
        self.stopped = chunk.start >= MOST_HASHED and not self._rule
        if not self.stopped:
            filled = chunk.text.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
            rows, earlier = _repeated(self._rows, chunk.text, filled, places)
            whole = pl.DataFrame({"row": rows + chunk.start, "same": "the whole row repeats " + earlier})
            self.duplicates += len(rows)
        for members, rule, seen in self._keys:
            key = chunk.text[:, members].select(pl.all().str.strip_chars())
            blank = pl.any_horizontal(folded(pl.all()).is_in(PLAIN_MARKERS).fill_null(True))
            rows, earlier = _repeated(seen, key, ~key.select(blank).to_series().to_numpy(), places)
            found = remarks(rows + chunk.start, members[0], RULE, "it repeats " + earlier)
            found = found.join(whole, "row", "left", maintain_order="left")
            parts.append(found.with_columns(why=f"breaks the rule {rule}: " + pl.coalesce("same", "why")).drop("same"))
        if self.reports_rows:
            whole = whole.join(pl.concat(parts), "row", "anti", maintain_order="left")
            cause, why = (RULE, f"breaks the rule {self._rule}: ") if self._rule else (DUPLICATE, "")
            parts.append(remarks(whole["row"].to_numpy(), None, cause, why + whole["same"]))
        return pl.concat(parts)


def repeats_are_errors(rows: Rows) -> bool:
    """Whether the table's rows are so unlike each other that two which are the same call for a reason."""
    some = slice(max(TRIED_CELLS // len(rows.text), 2_000))
    hashes = np.column_stack([text[some].hash(at).to_numpy() for at, text in enumerate(rows.text)])
    whole, first = np.unique(hashes.sum(1), return_index=True)
    naming = [at for at, column in enumerate(rows.columns) if column.kind in ("identifier", "code")]
    if any(len(np.unique(hashes[first, at])) >= (1 - HABIT) * len(first) for at in naming):
        return len(first) >= (1 - NAMED_HABIT) * len(hashes)
    if len(first) < (1 - HABIT) * len(hashes) or len(rows.text) == 1:
        return False
    return all(len(np.unique(whole - own)) >= (1 - COINCIDENCE) * len(first) for own in hashes[first].T)


def _repeated(seen: Seen, text: pl.DataFrame, counted: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, pl.Series]:
    """Those of the `counted` rows that were seen before, and where."""
    rows = np.flatnonzero(counted)
    first = seen.first_places(text.hash_rows().to_numpy()[rows], places[rows])
    again = first != places[rows]
    if not again.any():
        return rows[again], pl.Series(dtype=pl.String)
    return rows[again], in_words(first[again], places[rows[again]])
