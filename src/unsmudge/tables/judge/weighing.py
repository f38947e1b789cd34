"""Weighs a hearing: first by the evidence's own odds, and then by the learned judge."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.models.core.tabular import WORTH_A_LOOK
from unsmudge.tables.change import changes_between
from unsmudge.tables.claims import CELL, DISPUTED, FILLED, MOVED, NEW_VALUE, Claims, gathered, marked, places
from unsmudge.tables.judge.accounts import JUDGED, best_accounts, combine, in_context, no_accounts
from unsmudge.tables.judge.habits import Habits
from unsmudge.tables.judge.learned import LearnedJudge
from unsmudge.tables.judge.measurements import LEAST_DOUBT, Suspects, suspects_in
from unsmudge.tables.rows import Rows

EXCUSED = 0.4
"""What is left of the doubt about a rare value that its row bears out, or a form that its column often uses."""
VOUCHED = 0.05
"""A cell that fits its row's dependencies better than a wrong value would this often is not just unlikely."""
PLAIN = 0.95
LONE, STRONG = 0.6, 60
"""The least probability of a cell that is cut off from its column, is plainly misspelt, or is one of few there with a
claim against it. A claim that rests on other rows, or on likeness, needs the `STRONG` odds."""
_KNOWN = pl.col("source").is_in(["limits", "faults", "facts", "corrections"]) | pl.col("cause").is_in(
    ["rule", NEW_VALUE, DISPUTED]
)
"""Claims that rest on what the user said, on a checked fact or on a vote, and so need no judge."""


class Judgement(NamedTuple):
    cells: pl.DataFrame
    """The cells that something speaks against, as `JUDGED`."""
    probability: np.ndarray
    row_score: np.ndarray
    offers: Sequence[tuple[str, pl.DataFrame]] = ()

    def sparing(self, spared: np.ndarray) -> "Judgement":
        """With nothing against the `spared` cells. One column of that mask stands for whole rows."""
        spared = np.broadcast_to(spared, self.probability.shape)

        def rest(cells: pl.DataFrame) -> pl.DataFrame:
            return cells.filter(~spared[cells["row"], cells["position"]])

        offers = [(rule, rest(cells)) for rule, cells in self.offers]
        return Judgement(rest(self.cells), self.probability * ~spared, self.row_score * ~spared.all(1), offers)

    def corrected(self, cells: pl.DataFrame) -> "Judgement":
        """With a finding for each of `cells`, which a person has given its right `text`."""
        flags = {"guess": False, "ruled": True, "moved": False, "borne_out": False, "unread": False}
        said = {"cause": pl.lit("correction"), "why": pl.lit("your correction"), "probability": 1.0, "confidence": 1.0}
        found = cells.with_columns(suggestion=pl.col("text").fill_null(""), **flags, **said)  # type: ignore[arg-type]
        probability = np.maximum(self.probability, marked(cells, self.probability.shape))  # type: ignore[arg-type]
        return self._replace(cells=pl.concat([self.cells, found.select(self.cells.columns)]), probability=probability)


@dataclass(frozen=True)
class Weighing:
    rows: Rows
    claims: Claims

    def suspects(self, whole: Container[int] = (), passed_over: Container[int] = ()) -> Iterator[Suspects]:
        return suspects_in(self.rows, self.claims, self.prior, whole, passed_over)

    def fitted_judge(self) -> LearnedJudge:
        """The judge as it stands for the table that these rows are a trial of."""
        doubt = self.claims.doubt_in(self.rows.shape)
        judge, look = LearnedJudge.fit(partial(self.suspects, ()), doubt, self.claimed(1))
        doubted = self._lone(judge) | (judge.deference * doubt >= FINDING_PROBABILITY)
        doubted[look.rows, look.positions] |= look.log_odds[:, 0] >= 0
        miswritten = marked(self._accounts.filter("from_text", pl.col("total") >= 1), self.rows.shape)
        habits = Habits.of(self.rows.text, doubted, miswritten)
        # Errors that fall at random repeat the values of a column that has few.
        return replace(judge, habits=replace(habits, values={}, words={}) if judge.deference else habits)

    def judgement(self, judge: LearnedJudge | None) -> Judgement:
        """Without a `judge`, the evidence's own odds stand."""
        probability, right = self._judged(judge) if judge else (self.prior, np.zeros(self.rows.shape))
        cells = self.explained(probability)
        at = places(cells)
        cells = cells.with_columns(probability=probability[at], confidence=np.maximum(cells["confidence"], right[at]))
        # What the network didn't see adds to its score for the row, as independent evidence would.
        extra = (np.log1p(-self._doubt.clip(max=1 - 1e-9)) - np.log1p(-probability.clip(max=1 - 1e-9))).clip(0).sum(1)
        row_score = extra if self.claims.row_score is None else self.claims.row_score + extra
        return Judgement(cells, probability, row_score, self.claims.offers)

    def _judged(self, judge: LearnedJudge) -> tuple[np.ndarray, np.ndarray]:
        """The chance that each cell is wrong, and that it is wrong and its suggestion right."""
        prior, deference = self.prior, judge.deference * ~np.isnan(self.claims.doubt_in(self.rows.shape)[0])
        deference[judge.corrected] = 0
        lone = self._lone(judge)
        customary = np.zeros(prior.shape, bool)

        def noting() -> Iterator[Suspects]:
            for some in self.suspects(judge.corrected, np.flatnonzero(deference == 1).tolist()):
                at = some.rows, some.position
                lone[at] &= ~some.of_a_second_pattern
                lone[at] |= (some.cut_off & (self._doubt[at] > 0.9)) | some.plain
                customary[at] = some.customary & (some.position not in judge.corrected)
                yield some

        look = judge.look(noting())
        probability, right = prior.clip(max=LEAST_DOUBT) / 4, np.zeros(prior.shape)
        probability[look.rows, look.positions] = expit(look.log_odds[:, 0])
        right[look.rows, look.positions] = expit(look.log_odds).prod(1)
        probability[customary] *= EXCUSED
        probability = np.maximum(probability + deference * (prior - probability), LONE * lone)
        probability = judge.habits.allowed_for(self.rows.text, probability, judge.corrected)
        for position, valid in self.claims.valid.items():
            probability[valid, position] = 0
        return np.maximum(probability, self.beyond_dispute), right

    def _lone(self, judge: LearnedJudge) -> np.ndarray:
        """Real tables hold lone faults too, so the judge has learned to pass them. Their owners want to know."""
        crowded = [*judge.crowded, *self.claims.often_broken]
        return self.claimed(STRONG) & ~np.isin(np.arange(self.rows.shape[1]), crowded)

    def explained(self, probability: np.ndarray) -> pl.DataFrame:
        """The cells with a claim or a high `probability`, each with its suggestion and reason."""
        rows, accounts = self.rows, self._accounts
        wanted = marked(accounts.filter(pl.col("suggestion").is_null()), rows.shape) | rows.every_cell
        wanted |= probability >= np.where(marked(accounts, rows.shape), WORTH_A_LOOK, FINDING_PROBABILITY)
        if accounts.is_empty() and not wanted.any():
            return pl.DataFrame(schema=JUDGED)
        estimates = gathered([estimator(wanted, probability) for estimator in self.claims.estimators])
        # Of several estimates the surest stands, and one that names no value must be far surer than one that does.
        worth = pl.col("odds") * pl.when(pl.col("suggestion").is_null()).then(1e-3).otherwise(1)
        estimates = estimates.sort(worth, descending=True, maintain_order=True)
        return combine(accounts, estimates.unique(CELL, keep="first", maintain_order=True), self._doubt)

    @cached_property
    def prior(self) -> np.ndarray:
        """The network sees much of the same evidence as the rest, so the larger probability stands."""
        return np.maximum(self._doubt, self._chances(self._accounts))

    def claimed(self, inferred: float) -> np.ndarray:
        """The cells that claims make likelier wrong than right. Those that other rows only suggest need more odds."""
        if self._accounts.is_empty():
            return np.zeros(self.rows.shape, bool)
        least = pl.when(pl.col("cause").is_in(["typo", "dependency", FILLED])).then(inferred).otherwise(1)
        return marked(self._accounts.filter(pl.col("total") >= least), self.rows.shape)

    @cached_property
    def beyond_dispute(self) -> np.ndarray:
        """The probabilities that the judge can't lower: of broken rules, and of texts that are plainly untidy."""
        if self._accounts.is_empty():
            return np.zeros(self.rows.shape)
        plain = self._accounts.filter(pl.col("confidence") >= PLAIN, pl.col("from_text") | (pl.col("cause") == MOVED))
        parts = [best_accounts(self.claims.cells.filter(_KNOWN)), plain.filter(cause=MOVED)]
        for (position,), part in plain.filter(pl.col("cause") != MOVED).partition_by("position", as_dict=True).items():
            pairs = list(zip(self.rows.text[position].gather(part["row"]), part["suggestion"], strict=True))
            distinct = [*{*pairs}]
            changes = dict(zip(distinct, changes_between(distinct, self.rows.vocabularies[position]), strict=True))
            parts.append(part.filter(pl.Series([changes[pair].is_self_evident for pair in pairs])))
        return np.maximum.reduce([self._chances(part) for part in parts])

    def _chances(self, accounts: pl.DataFrame) -> np.ndarray:
        chances = np.zeros(self.rows.shape)
        chances[accounts["row"], accounts["position"]] = accounts["total"] / (1 + accounts["total"])
        return chances

    @cached_property
    def _accounts(self) -> pl.DataFrame:
        lexical, cells = ~pl.col("source").is_in(["dependencies", "arithmetic"]), self.claims.cells
        if cells.is_empty():
            return no_accounts()
        cells = cells.filter(~self._contradicted_typos())
        if self.rows.every_cell:
            # Asked for a value, "it is missing" is no answer.
            cells = cells.with_columns(pl.col("suggestion").replace("", None))
        return best_accounts(in_context(cells.filter(lexical), cells.filter(~lexical)))

    @cached_property
    def _doubt(self) -> np.ndarray:
        """A rare value that the rest of its row bears out is true, however unlikely a network finds it."""
        doubt, claims = np.nan_to_num(self.claims.doubt_in(self.rows.shape)), self.claims
        for position, chance in claims.by_chance.items():
            doubt[:, position] *= np.where((chance < VOUCHED) & (claims.conflicts.get(position, 0) == 0), EXCUSED, 1)
        return doubt

    def _contradicted_typos(self) -> pl.Series:
        """If the value that a rare one resembles would not fit the row, the resemblance is chance."""
        claims, contradicted = self.claims, np.zeros(len(self.claims.cells), bool)
        rows, positions = places(claims.cells)
        for position, count in claims.conflicts.items():
            contradicted |= (positions == position) & (count[rows] > 0) & (claims.by_chance[position][rows] > VOUCHED)
        return pl.Series(contradicted) & (claims.cells["cause"] == "typo")
