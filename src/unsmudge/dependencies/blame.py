"""Turns broken dependencies into hypotheses.

A row that breaks `zip -> city` has a wrong city or a wrong zip. Blame goes to the cell whose being wrong explains the
most conflicts, and which the fewest other cells vouch for.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from unsmudge.channels.hypotheses import hypotheses
from unsmudge.columns.cells import Cells
from unsmudge.columns.quantity import Quantity
from unsmudge.dependencies.dependency import VOTE_KEPT, Check, Dependency
from unsmudge.dependencies.search import find_dependencies

CAUSE = "dependency"
FILLED = "missing"
SECOND_ERROR = 0.03
"""The chance that a row with one wrong cell has another."""
KEY_SHARE = 0.02
"""How error-prone a column that only determines others is taken to be, relative to them, until the data says more."""
UNSEEN = 2**30


class Evidence(NamedTuple):
    hypotheses: list[pl.DataFrame]
    vouched: dict[int, np.ndarray]
    """For each column, the chance that a wrong value would fit the row as well as this one does."""
    conflicts: dict[int, np.ndarray]
    """For each column, how many others contradict it."""


@dataclass
class Dependencies:
    found: list[Dependency]
    keys: dict[int, list[str]]
    """For each column involved, its values in the order of their codes."""
    spellings: dict[int, list[str]]
    shares: dict[int, np.ndarray]
    error_rates: dict[int, float]

    @classmethod
    def fit(
        cls, cells: Cells, searched: Sequence[int], stated: Sequence[tuple[list[int], int]], rng: np.random.Generator
    ) -> "Dependencies":
        keys, codes = {}, {}
        for position in sorted({*searched, *(at for left, right in stated for at in (*left, right))}):
            keys[position] = cells.keys(position).drop_nulls().unique().sort()
            codes[position] = _codes(cells.keys(position), keys[position])
        given = []
        for determinants, dependent in stated:
            lacking = sum(codes[right] < 0 for left, right in stated if left == determinants)
            given.append(Dependency.fit(determinants, dependent, codes, VOTE_KEPT ** np.minimum(lacking, 8)))
        taken = {at for left, right in stated for at in [right]}
        searched_codes = {position: codes[position] for position in searched}
        found = [*given, *(one for one in find_dependencies(searched_codes, rng) if one.dependent not in taken)]

        involved = sorted({position for dependency in found for position in dependency.members})
        spellings, shares = {}, {}
        for position in involved:
            written = pl.DataFrame({"code": codes[position], "text": cells.settled[position]}).filter(
                pl.col("code") >= 0
            )
            commonest = (
                written.group_by("code", "text").len().sort(["code", "len", "text"], descending=[False, True, False])
            )
            spellings[position] = commonest.unique("code", keep="first", maintain_order=True)["text"].to_list()
            shares[position] = np.bincount(written["code"].to_numpy(), minlength=1) / max(len(written), 1)
        rates = {
            position: KEY_SHARE * max(one.error_rate for one in found if position in one.members)
            for position in involved
        }
        for dependency in found:
            rates[dependency.dependent] = max(one.error_rate for one in found if one.dependent == dependency.dependent)
        return cls(found, {position: keys[position].to_list() for position in involved}, spellings, shares, rates)

    def learn_rates(self, cells: Cells, doubt: np.ndarray) -> None:
        """Learn which columns' errors break the dependencies. `doubt` is the network's probability for each cell."""
        judged = doubt[:, ~np.isnan(doubt).all(0)]
        # Where random errors fall all over a table, they fall on its keys too.
        background = float(np.quantile(np.nanmean(judged, 0), 0.25)) if judged.size else 0.0
        start = {position: max(rate, background) for position, rate in self.error_rates.items()}
        self.error_rates = dict(start)
        for _ in range(3):
            blame = np.zeros((cells.rows, len(cells.columns)))
            for part in self.examine(cells, doubt).hypotheses:
                broken, (position,) = part.filter(pl.col("cause") == CAUSE), part["position"].unique()
                rows, odds = (
                    broken["row"].to_numpy(),
                    broken["odds"].to_numpy() * ~cells.doubtful(position)[broken["row"]],
                )
                blame[rows, position] = np.maximum(blame[rows, position], odds / (1 + odds))
            self.error_rates = {
                at: max(float(blame[:, at].mean() + rate / 4), background) for at, rate in start.items()
            }

    def expected(self, cells: Cells) -> list[pl.DataFrame]:
        """The value that the rest of its row gives each determined cell, as hypotheses without odds."""
        codes, parts = self._codes(cells), []
        for dependency in self.found:
            check = dependency.check(codes, codes[dependency.dependent] < 0)
            rows = np.flatnonzero(check.support > 0)
            parts.append(
                hypotheses(
                    rows,
                    dependency.dependent,
                    self._spelled(dependency.dependent, check.expected[rows]),
                    0.0,
                    CAUSE,
                    "",
                    False,
                )
            )
        return parts

    def examine(self, cells: Cells, doubt: np.ndarray) -> Evidence:
        codes = self._codes(cells)
        doubtful = {position: cells.doubtful(position) for position in codes}
        vouched = {position: np.ones(cells.rows) for position in codes}
        clashes: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(cells.rows, bool))
        checks = []
        for dependency in self.found:
            value = codes[dependency.dependent]
            checks.append(check := dependency.check(codes, value < 0))
            holds = (check.expected == value) & (check.support > 0)
            by_chance = np.where(
                holds, self.shares[dependency.dependent][check.expected] + dependency.rate / 4, 1
            ).clip(0.01, 1)
            for position in dependency.members:
                vouched[position] = np.minimum(vouched[position], by_chance) * np.where(by_chance < 0.2, 0.5, 1)
            for position in dependency.determinants:
                for pair in ((position, dependency.dependent), (dependency.dependent, position)):
                    clashes[pair] |= (value >= 0) & (check.expected != value) & (check.odds >= 1)
        conflicts = {position: np.zeros(cells.rows) for position in codes}
        for (position, _), clash in clashes.items():
            conflicts[position] += clash

        # Each cell's weight as the one wrong cell of its row. A text that is already suspect needs no new error.
        weight = {
            position: np.where(doubtful[position] & (conflicts[position] > 0), 0.3, self.error_rates[position])
            * vouched[position]
            / SECOND_ERROR ** np.minimum(conflicts[position], 20)
            for position in codes
        }
        parts = []
        for dependency, check in zip(self.found, checks, strict=True):
            rows = np.flatnonzero(
                (check.odds > 0.05) & ((check.expected != codes[dependency.dependent]) | doubtful[dependency.dependent])
            )
            agreeing = np.flatnonzero(
                (check.expected == codes[dependency.dependent]) & (check.support > 0) & doubtful[dependency.dependent]
            )
            if len(rows := np.union1d(rows, agreeing)):
                own = {position: weight[position][rows] for position in dependency.members}
                parts += self._blame(dependency, Check(*(part[rows] for part in check)), rows, cells, codes, own, doubt)
        return Evidence([part for part in parts if len(part)], vouched, conflicts)

    def _blame(
        self,
        dependency: Dependency,
        check: Check,
        rows: np.ndarray,
        cells: Cells,
        codes: dict[int, np.ndarray],
        weight: dict[int, np.ndarray],
        doubt: np.ndarray,
    ) -> list[pl.DataFrame]:
        at = dependency.dependent
        value, text, suggestion = codes[at][rows], cells.text[at].gather(rows), self._spelled(at, check.expected)
        clash, missing = (value >= 0) & (value != check.expected), cells.missing(at)[rows]
        numeric = cells.settled[at].gather(rows).cast(pl.Float64, strict=False).is_not_null().to_numpy()
        if isinstance(cells.columns[at], Quantity):
            numeric = ~np.isnan(cells.values(at)[rows])
        share = np.append(self.shares[at], 0)[np.where(value == UNSEEN, -1, value)]
        # A rare text that is a letter or two from the expected one is no coincidence.
        lookalike = _alike(text.fill_null(""), suggestion) & ~numeric & (share < self.shares[at][check.expected] / 4)
        odds = np.where(
            clash, check.odds * np.where(lookalike, 30, 1), np.where(value < 0, check.odds, 30.0 * check.support)
        )

        rivals = {}
        for position in dependency.determinants:
            tilt = np.nan_to_num((doubt[rows, position] + 1e-3) / (doubt[rows, at] + 1e-3), nan=1).clip(0.2, 100)
            relative = weight[position] / weight[at] * np.where(lookalike | (share == 0), 0.01, tilt)
            relative *= np.where(clash, self._near_misses(dependency, position, codes[position][rows], value), 1)
            # With no conflict to explain, a determinant is doubted only as far as it is suspect anyway.
            rivals[position] = np.where(clash, relative, weight[position] + np.nan_to_num(doubt[rows, position]) / 2)
            if dependency.stated:
                rivals[position] *= np.where(weight[position] > 3 * weight[at] / SECOND_ERROR**0.5, 1, 0) * clash
        total = 1 + 1 / odds + sum(rivals.values())

        exceptionless = dependency.clusters == 0 and dependency.rate <= 0.04
        certain_number = exceptionless & (check.support >= 4) & ~check.late & (total < 1.0125)
        may_change = np.where(
            numeric & clash, certain_number | dependency.stated, (value != UNSEEN) | dependency.stated & (share > 0)
        )
        safe = may_change & (
            dependency.strict
            | (lookalike & (dependency.rate < 0.06))
            | ((value == check.expected) & (check.support > 1))
        )
        names = [cells.columns[position].name for position in dependency.members]
        groups = [
            f"{name} " + cells.settled[position].gather(rows)
            for name, position in zip(names, dependency.determinants, strict=False)
        ]
        said = pl.select(
            pl.format(
                "{} with {} {} {}",
                pl.Series([f"{count:,} other row{'s' * (count != 1)}" for count in check.support.astype(int).tolist()]),
                pl.concat_str([pl.lit(group) for group in groups], separator=" and "),
                pl.Series(np.where(check.support == 1, "says", "say")),
                pl.lit(suggestion),
            )
        ).to_series()
        cause = np.where(missing, FILLED, CAUSE).tolist()
        parts = [hypotheses(rows, at, suggestion, 1 / (total - 1), cause, said, safe)]
        for position, rival in rivals.items():
            why = ("does not go with " + f"{names[-1]} " + text + ": " + said).filter(clash)
            parts.append(
                hypotheses(rows[clash], position, None, (rival / (total - rival))[clash], CAUSE, why, False).filter(
                    pl.col("odds") > 0.05
                )
            )
        return parts

    def _near_misses(self, dependency: Dependency, position: int, own: np.ndarray, value: np.ndarray) -> np.ndarray:
        """How much likelier a determinant is wrong where, with one character changed, it would fit the row."""
        factor = np.ones(len(own))
        if len(dependency.determinants) > 1 or len(self.keys[position]) < 20:
            return factor
        usual, spellings = dependency.pairs[dependency.usual] % dependency.sizes[-1], self.spellings[position]
        order = np.argsort(usual, kind="stable")
        starts, stops = np.searchsorted(usual[order], value), np.searchsorted(usual[order], value, "right")
        for row in np.flatnonzero((stops > starts) & (stops - starts <= 200) & (own < len(spellings))):
            text = spellings[own[row]]
            fitting = [spellings[group] for group in dependency.groups[order[starts[row] : stops[row]]]]
            if process.extractOne(text, fitting, scorer=OSA.distance, score_cutoff=1):
                peers = spellings[:: -(-len(spellings) // 500)]
                close = len(process.extract(text, peers, scorer=OSA.distance, score_cutoff=1, limit=None))
                factor[row] = np.clip(len(peers) / (close + 1) / len(fitting) / 2, 1, 50)
        return factor

    def _codes(self, cells: Cells) -> dict[int, np.ndarray]:
        return {at: _codes(cells.keys(at), pl.Series(keys, dtype=pl.String)) for at, keys in self.keys.items()}

    def _spelled(self, position: int, codes: np.ndarray) -> pl.Series:
        return pl.Series([self.spellings[position][code] for code in codes.tolist()], dtype=pl.String)

    def state(self) -> dict[str, Any]:
        state = asdict(self)
        return {name: value if name == "found" else list(value.items()) for name, value in state.items()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Dependencies":
        by_position = {name: dict(value) for name, value in state.items() if name != "found"}
        return cls([Dependency(**one) for one in state["found"]], **by_position)


def _codes(keys: pl.Series, known: pl.Series) -> np.ndarray:
    """Each key's place among the `known` ones: -1 if it is missing, and `UNSEEN` if it is not there."""
    places = keys.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(UNSEEN).to_numpy()
    return np.where(keys.is_null().to_numpy(), -1, places)


def _alike(texts: pl.Series, others: pl.Series) -> np.ndarray:
    """Whether each pair differs in a few characters, not all of them digits."""
    similar = process.cpdist(texts.to_list(), others.to_list(), scorer=OSA.normalized_similarity) >= 0.5
    numbered = texts.str.replace_all(r"\d+", "9") == others.str.replace_all(r"\d+", "9")
    return similar & ~numbered.to_numpy()
