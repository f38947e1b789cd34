"""Turns broken dependencies into claims.

A row that breaks `zip -> city` has a wrong city or a wrong zip. Blame goes to the cell whose being wrong explains the
most conflicts, and which the fewest other cells vouch for.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from unsmudge.columns.quantity import Quantity
from unsmudge.models.core.blame import share_blame
from unsmudge.tables.claims import FILLED, RULE, about, gathered
from unsmudge.tables.evidence.dependencies.catalogue import UNSEEN, Catalogue
from unsmudge.tables.evidence.dependencies.dependency import Check, Dependency
from unsmudge.tables.rows import Rows
from unsmudge.tables.slips import slips_in_each, within

CAUSE = "dependency"
SECOND_ERROR = 0.03
"""The chance that a row with one wrong cell has another."""
LOOKALIKE = 30.0
MEASUREMENTS = {"real", "money", "percentage", "measure"}


class Inquiry:
    """All dependencies, checked against some rows. `doubt` is the network's probability for each cell, or NaN."""

    def __init__(self, dependencies: Catalogue, cells: Rows, doubt: np.ndarray) -> None:
        self.dependencies, self.cells, self.doubt = dependencies, cells, doubt
        self.codes = codes = dependencies.codes(cells)
        self.doubtful = {position: cells.doubtful(position) for position in codes}
        self.checks = [(one, one.check(codes, codes[one.dependent] < 0)) for one in dependencies.found]
        self.vouched = {position: np.ones(cells.count) for position in codes}
        """For each column, the chance that a wrong value would fit the row as well as this one does."""
        self.confirmed = {position: np.zeros(cells.count, bool) for position in codes}
        clashes: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(cells.count, bool))
        for dependency, check in self.checks:
            at = dependency.dependent
            holds = (check.expected == codes[at]) & (check.support > 0)
            by_chance = np.where(holds, dependencies.shares[at][check.expected] + dependency.rate / 4, 1).clip(0.01, 1)
            self.confirmed[at] |= holds & (check.support > 1) & (dependency.strict and not dependency.stated)
            for position in dependency.members:
                self.vouched[position] = np.minimum(self.vouched[position], by_chance) * np.where(
                    by_chance < 0.2, 0.5, 1
                )
            for position in dependency.determinants:
                for pair in ((position, at), (at, position)):
                    clashes[pair] |= (codes[at] >= 0) & (check.expected != codes[at]) & (check.odds >= 1)
        self.conflicts = {position: np.zeros(cells.count) for position in codes}
        """For each column, how many others contradict it."""
        for (position, _), clash in clashes.items():
            self.conflicts[position] += clash

    def claims(self) -> pl.DataFrame:
        parts = []
        for dependency, check in self.checks:
            agrees = check.expected == self.codes[dependency.dependent]
            rows = np.flatnonzero(
                np.where(agrees, self.doubtful[dependency.dependent] & (check.support > 0), check.odds > 0.05)
            )
            if len(rows):
                parts += self._blame(dependency, Check(*(part[rows] for part in check)), rows)
        return gathered([part.filter(part["odds"] > 0.05) for part in parts])

    def expectations(self) -> pl.DataFrame:
        """The value that the rest of its row gives each determined cell, as claims without odds."""
        parts = []
        for dependency, check in self.checks:
            rows = np.flatnonzero(check.support > 0)
            expected = self.dependencies.spelled(dependency.dependent, check.expected[rows])
            parts.append(about(rows, dependency.dependent, expected, 0.0, CAUSE, "", True))
        return gathered(parts).unique(["row", "position"], keep="first", maintain_order=True)

    def _weight(self, position: int, rows: np.ndarray) -> np.ndarray:
        """Of a cell as the one wrong cell of its row. A text that is already suspect needs no new error."""
        conflicts = self.conflicts[position][rows]
        rate = np.where(self.doubtful[position][rows] & (conflicts > 0), 0.3, self.dependencies.error_rates[position])
        return rate * self.vouched[position][rows] / SECOND_ERROR ** np.minimum(conflicts, 20)

    def _blame(self, dependency: Dependency, check: Check, rows: np.ndarray) -> list[pl.DataFrame]:
        at, cells, shares = dependency.dependent, self.cells, self.dependencies.shares[dependency.dependent]
        value, text, suggestion = (
            self.codes[at][rows],
            cells.text[at].gather(rows),
            self.dependencies.spelled(at, check.expected),
        )
        clash, missing, doubtful = (
            (value >= 0) & (value != check.expected),
            cells.missing(at)[rows],
            self.doubtful[at][rows],
        )
        numeric = cells.settled[at].gather(rows).cast(pl.Float64, strict=False).is_not_null().to_numpy()
        if isinstance(cells.columns[at], Quantity):
            numeric = ~np.isnan(cells.values(at)[rows])
        share = np.append(shares, 0)[np.where(value == UNSEEN, -1, value)]
        # A rare text that is a letter or two from the expected one is no coincidence.
        lookalike = _alike(text.fill_null(""), suggestion) & ~numeric & (share < shares[check.expected] / 4)
        odds = np.where(
            clash,
            check.odds * np.where(lookalike, LOOKALIKE, 1),
            np.where(value < 0, check.odds, LOOKALIKE * check.support),
        )
        if not dependency.strict:
            odds = np.where(lookalike | (doubtful & ~missing), odds, np.minimum(odds, 0.3))

        rivals = {}
        for position in () if dependency.stated else dependency.determinants:
            tilt = np.nan_to_num((self.doubt[rows, position] + 1e-3) / (self.doubt[rows, at] + 1e-3), nan=1).clip(
                0.2, 100
            )
            relative = (
                self._weight(position, rows) / self._weight(at, rows) * np.where(lookalike | (share == 0), 0.01, tilt)
            )
            relative *= self._near_misses(dependency, position, rows, np.where(clash, value, -1))
            # One dependency that bears a value out clears it, whatever the others say.
            relative[self.confirmed[at][rows] & ~doubtful] = 1e9
            # With no conflict to explain, a determinant is doubted only as far as it is suspect anyway.
            rivals[position] = np.where(
                clash, relative, self._weight(position, rows) + np.nan_to_num(self.doubt[rows, position]) / 2
            )
        in_error, total = (odds / (1 + odds)).clip(max=1 - 1e-9), np.ones(len(rows)) + sum(rivals.values())
        probability = share_blame(in_error, 1, total)

        said = self._said(dependency, check, rows, suggestion)
        cause = RULE if dependency.stated else np.where(missing, FILLED, CAUSE).tolist()
        unclear = ~self._is_clear(dependency, check, rows) & dependency.stated
        parts = [about(rows, at, suggestion, probability / (1 - probability), cause, said, unclear)]
        for position, rival in rivals.items():
            blame = share_blame(in_error, rival * clash, total)
            why = f"does not go with {cells.columns[at].name} " + text + ": " + said
            parts.append(about(rows, position, None, blame / (1 - blame), CAUSE, why))
        return parts

    def _is_clear(self, dependency: Dependency, check: Check, rows: np.ndarray) -> np.ndarray:
        """Whether the vote is clear, and the dependent is the clear culprit."""
        at = dependency.dependent
        # A row that disagrees with its key in every one of several columns more likely has the wrong key.
        disowned = [(self.conflicts[key][rows] > 1) & (self.vouched[key][rows] == 1) for key in dependency.determinants]
        return check.clear & ~np.any(disowned, 0) & (self.codes[at][rows] != UNSEEN)

    def offers(self) -> list[tuple[str, pl.DataFrame]]:
        """Each dependency that was found, as a rule, with the cells that it would repair if it were stated."""
        names, offers = [column.name for column in self.cells.columns], []
        for dependency, check in self.checks:
            # A tendency, or a measurement that happens to single out rows, is nothing that anyone would state.
            kinds = {self.cells.columns[at].kind for at in dependency.determinants}
            if dependency.stated or (dependency.clusters and not dependency.strict) or kinds & MEASUREMENTS:
                continue
            rows = np.flatnonzero((check.expected != self.codes[dependency.dependent]) & check.clear)
            clear = self._is_clear(dependency, Check(*(part[rows] for part in check)), rows)
            right = self.dependencies.spelled(dependency.dependent, check.expected[rows[clear]])
            offers.append((dependency.as_rule(names), about(rows[clear], dependency.dependent, right, 0, RULE, "")))
        return offers

    def _said(self, dependency: Dependency, check: Check, rows: np.ndarray, suggestion: pl.Series) -> pl.Series:
        keys = [
            f"{self.cells.columns[at].name} " + self.cells.settled[at].gather(rows) for at in dependency.determinants
        ]
        others = pl.Series([f"{count:,} other row{'s' * (count != 1)} with " for count in check.support.tolist()])
        verb = pl.Series(np.where(check.support == 1, " says ", " say "))
        return others + pl.select(pl.concat_str(map(pl.lit, keys), separator=" and ")).to_series() + verb + suggestion

    def _near_misses(self, dependency: Dependency, position: int, rows: np.ndarray, value: np.ndarray) -> np.ndarray:
        """How much likelier a determinant is wrong where, with one character changed, it would fit the row."""
        factor, spellings = np.ones(len(rows)), self.dependencies.spellings[position]
        if len(dependency.determinants) > 1 or len(spellings) < 20:
            return factor
        order = np.argsort(dependency.usual_codes, kind="stable")
        starts, stops = (np.searchsorted(dependency.usual_codes[order], value, side) for side in ("left", "right"))
        peers = spellings[:: -(-len(spellings) // 500)]
        for case in np.flatnonzero((stops > starts) & (stops - starts <= 200)):
            text = spellings[self.codes[position][rows[case]]]
            fitting = [spellings[group] for group in dependency.groups[order[starts[case] : stops[case]]]]
            if within(1, text, fitting, 1):
                close = len(within(1, text, peers))
                factor[case] = np.clip(len(peers) / (close + 1) / len(fitting) / 2, 1, 50)
        return factor


def learn_error_rates(dependencies: Catalogue, cells: Rows, doubt: np.ndarray) -> dict[int, float]:
    """In which columns the errors that break the dependencies lie."""
    judged = doubt[:, ~np.isnan(doubt).all(0)]
    # Where random errors fall all over a table, they fall on its keys too.
    background = float(np.quantile(judged.mean(0), 0.25)) if judged.size else 0.0
    start = {position: max(rate, background) for position, rate in dependencies.error_rates.items()}
    inquiry = Inquiry(replace(dependencies, error_rates=start), cells, doubt)
    for _ in range(2):
        broken = inquiry.claims().filter(pl.col("cause") == CAUSE)
        blame, odds = np.zeros(doubt.shape), broken["odds"].to_numpy()
        np.maximum.at(blame, (broken["row"].to_numpy(), broken["position"].to_numpy()), odds / (1 + odds))
        rates = {
            at: max(float((blame[:, at] * ~inquiry.doubtful[at]).mean() + rate / 4), background)
            for at, rate in start.items()
        }
        inquiry.dependencies = replace(dependencies, error_rates=rates)
    return rates


def _alike(texts: pl.Series, others: pl.Series) -> np.ndarray:
    """Whether each pair differs in a few characters, not all of them digits."""
    longer = np.maximum(texts.str.len_chars(), others.str.len_chars())
    similar = 2 * slips_in_each(texts, others) <= np.asarray(longer)
    numbered = texts.str.replace_all(r"\d+", "9") == others.str.replace_all(r"\d+", "9")
    return similar & ~numbered.to_numpy()
