"""Measures each cell against the rows that share a key with its row, however loosely the columns are tied.

A dependency is found only where it nearly always holds. These ties still show when a third of a column is wrong, and
where just one value decides another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.columns.base import places_among
from unsmudge.columns.quantity import Quantity
from unsmudge.findings import FINDING_PROBABILITY
from unsmudge.schema import PAIRS, Schema, each
from unsmudge.tables.claims import DISPUTED, Claims, Measured, about, gathered
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.groups.reports import contested_ties
from unsmudge.tables.evidence.groups.search import DEPENDENTS, KEYS, find_ties
from unsmudge.tables.evidence.groups.tie import MISSING, RARE, TIE, Company, Tie
from unsmudge.tables.rows import Rows
from unsmudge.tables.slips import slips_in_each
from unsmudge.tables.vocabulary import Vocabulary

TIGHT = 0.8
FEW = 5
"""Under a loose tie, fewer rows say nothing against their key."""


@dataclass(frozen=True)
class Groups(Evidence):
    name = "groups"
    values: dict[int, list[str]]
    """For each tied column, the values that repeat. Their codes count from 1."""
    ties: list[Tie]
    """The most telling first."""
    reach: dict[int, float]
    """For each column, how much it says about all the others."""
    contested: list[Tie]
    """From an item to each fact that several sources report about it."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        rows, values = lesson.measured_rows, {}
        for position in range(len(rows.text)) if lesson.assisted else ():
            texts, where = rows.distinct(position)
            repeats = np.bincount(where + 1, minlength=len(texts) + 1)[1:] > 1
            if len(texts) > 1 and repeats.any():
                values[position] = texts.filter(repeats).sort().to_list()
        codes = _codes(rows, values)
        ties, reach = find_ties(codes) if len(values) > 1 else ([], {})
        # Rows that differ by date or by amount record change, and no disagreement.
        names = [at for at, column in enumerate(rows.columns) if not isinstance(column, Quantity)]
        stated = {dependent for _, dependent in lesson.rules.dependencies}
        contested = contested_ties(ties, sorted(reach, key=lambda at: -reach[at]), codes, names, len(rows.text))
        contested = [tie for tie in contested if tie.dependent not in stated]
        tied = sorted({position for tie in ties for position in (*tie.keys, tie.dependent)})
        return cls({position: values[position] for position in tied}, ties, reach, contested) if ties else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        compared = _Compared(self, rows, earlier.doubt_in(rows.shape) >= FINDING_PROBABILITY)
        disputes = gathered([compared.disputes(tie) for tie in self.contested])
        return Claims(disputes, measurers={self.name: compared.measured}, estimators=[compared.estimates])

    def state(self) -> dict[str, Any]:
        return _SCHEMA.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> "Groups":
        return _SCHEMA.load(state)


_SCHEMA = Schema(Groups, "values ties reach contested", values=PAIRS, reach=PAIRS, ties=each(TIE), contested=each(TIE))


@dataclass(frozen=True)
class _Compared:
    """Some rows, each beside its groups."""

    groups: Groups
    rows: Rows
    unlikely: np.ndarray
    """The cells that the rest of their row already speaks against. Only a tight tie explains those better."""

    def measured(self, position: int) -> Measured:
        against, support, odd = self._totals
        ties = self.groups.ties
        singles, pairs = ([tie for tie in ties if tie.dependent == position and len(tie.keys) == n] for n in (1, 2))
        dependents = [tie for tie in ties if position in tie.keys]
        # Columns that are wrong together are tied by their errors. What most columns are tied to is their true key.
        hub = sorted(singles, key=lambda tie: -self.groups.reach[tie.keys[0]])[:1]
        roles = {"key": singles[:KEYS], "hub": hub, "pair": pairs[:1], "dependent": dependents[:DEPENDENTS]}

        def at(chosen: np.ndarray) -> dict[str, Any]:
            measured = {
                "ties against": np.log1p(against[position, chosen]),
                "ties for": np.log1p(support[position, chosen]),
                "ties as a key": np.log1p(self.groups.reach.get(position, 0)),
            }
            for role, own_ties in roles.items():
                for rank, tie in enumerate(own_ties, start=1):
                    company = tie.company(self._codes, chosen)
                    other = tie.dependent if role == "dependent" else tie.keys[0]
                    found = {
                        "strength": tie.strength,
                        "group": np.log1p(company.others.clip(max=3_000)),
                        "agreeing": np.log1p(company.own.clip(max=3_000)),
                        "own share": company.own / (company.others + 1),
                        "rival share": company.rival / (company.others + 1),
                        "ties against": np.log1p(against[other, chosen]),
                        "ties for": np.log1p(support[other, chosen]),
                    }
                    found |= self._in_detail(tie, company, chosen) if rank == 1 and role != "pair" else {}
                    measured |= {f"{role} {rank} {name}": measure for name, measure in found.items()}
            return measured

        return Measured(odd[position], at)

    def estimates(self, wanted: np.ndarray, doubt: np.ndarray) -> pl.DataFrame:
        parts, text, names = [], self.rows.text, [column.name for column in self.rows.columns]
        for tie in self.groups.ties:
            members = [tie.dependent, *tie.keys]
            found = (doubt[:, members] >= FINDING_PROBABILITY) & (~self.unlikely[:, members] | (tie.strength > TIGHT))
            chosen = np.flatnonzero(found.any(1))
            company = tie.company(self._codes, chosen) if len(chosen) else None
            if company is None:
                continue
            differs = company.usual != self._codes[tie.dependent][chosen]
            if not (clear := differs & (company.against > 0.1) & (company.rival > 1)).any():
                continue
            chosen, others, rival = chosen[clear], company.others[clear].astype(int), company.rival[clear]
            suggestion = self._spelt(tie.dependent, company.usual[clear])
            keys = pl.concat_str(
                [pl.lit(f"{names[key]} " + text[key].gather(chosen)) for key in tie.keys], separator=" and "
            )
            counts = pl.Series([f"{some:,} of {every:,}" for some, every in zip(rival, others, strict=True)])
            why = pl.select(pl.format("{} other rows with {} say {}", counts, keys, suggestion)).to_series()
            # A key that all but fixes the value knows better than a network does.
            fixed, likely = (
                (tie.strength > TIGHT) & (rival > 0.8 * others + 1),
                (tie.strength > 0.3) & (2 * rival > others),
            )
            odds = np.select([fixed, likely], [1e12, 5], 1)
            # In a group that is split many ways, the commonest value is no likely one.
            named = suggestion.set(pl.Series(3 * rival < others), None)
            claims = about(chosen, tie.dependent, named, odds * tie.strength * rival / others, "dependency", why)
            parts.append(claims.filter(found[chosen, 0]))
            mismatch = f"does not go with {names[tie.dependent]} " + text[tie.dependent].gather(chosen) + ": " + why
            for slot, key in enumerate(tie.keys, start=1):
                claims = about(chosen, key, None, 50 * tie.strength * rival / others, "dependency", mismatch)
                parts.append(claims.filter(found[chosen, slot] & ((likely & (rival >= FEW)) | (tie.strength > TIGHT))))
        return gathered(parts)

    def disputes(self, tie: Tie) -> pl.DataFrame:
        """The reports that under half of those on their item bear out."""
        every = tie.company(self._codes, slice(None))
        rows = np.flatnonzero((2 * (every.own + 1) <= every.others) & (every.others > 1))
        company, (key,) = Company(*(part[rows] for part in every)), tie.keys
        outvoted = pl.Series((company.rival > company.own + 1) & (company.usual != RARE))
        usual, own = self._spelt(tie.dependent, company.usual.clip(1)), self.rows.text[tie.dependent].gather(rows)
        counts = zip(np.where(outvoted, company.rival, company.own + 1), company.others.astype(int) + 1, strict=True)
        some = pl.Series([f"{part:,} of the {whole:,} reports on " for part, whole in counts], dtype=pl.String)
        some += f"{self.rows.columns[key].name} " + self.rows.text[key].gather(rows)
        why = (some + " say " + usual).zip_with(outvoted, "only " + some + " say this, and no value has a majority")
        odds = (company.others - company.own) / (company.own + 1)
        return about(rows, tie.dependent, usual.zip_with(outvoted, own), odds, DISPUTED, why, True)

    @cached_property
    def _codes(self) -> dict[int, np.ndarray]:
        return _codes(self.rows, self.groups.values)

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(columns, rows): how much a cell's ties speak against it and for it, and whether one singles it out."""
        against, support = np.zeros((2, len(self.rows.text), self.rows.count), np.float32)
        odd = np.zeros(against.shape, bool)
        for tie in self.groups.ties:
            company, members = tie.company(self._codes, slice(None)), [*tie.keys, tie.dependent]
            clash = tie.strength * company.against
            if len(tie.keys) == 1:
                against[members] += clash
                support[members] += tie.strength * company.own / (company.others + 1)
            odd[tie.keys] |= clash > 0.25
            odd[tie.dependent] |= (clash > 0.2) | ((company.own < 0.01 * company.others) & (company.against > 0.7))
            odd[tie.dependent] |= (tie.strength > 0.3) & (company.own < company.others / 2) & (company.rival > 1)
        return against, support, odd

    def _in_detail(self, tie: Tie, company: Company, chosen: np.ndarray) -> dict[str, Any]:
        at, value = tie.dependent, self._codes[tie.dependent][chosen].clip(0)
        differs, nearness = np.flatnonzero((company.usual != value) & (company.usual != RARE)), np.zeros(len(chosen))
        column, usual = self.rows.columns[at], self._spelt(at, company.usual[differs])
        if isinstance(column, Quantity):
            gap = np.abs(self.rows.values(at)[chosen[differs]].clip(-1e300, 1e300) - column.read(usual))
            nearness[differs] = np.nan_to_num(
                -np.log((gap / (column.high - column.low + column.step)).clip(1e-3, 1)) / 7
            )
        elif len(differs):
            slips = slips_in_each(self.rows.text[at].gather(chosen[differs]).str.head(60), usual.str.head(60))
            nearness[differs] = (1 - slips / usual.str.len_chars().to_numpy().clip(1, 60)).clip(0)
        return tie.character | {
            "is usual": (company.usual == value) & (value != RARE),
            "at home": np.log1p(tie.at_home[value.clip(max=tie.sizes[-1])].clip(max=3_000)),
            "near the usual": nearness,
            "key's ties": np.log1p(self.groups.reach[tie.keys[0]]),
        }

    def _spelt(self, position: int, codes: np.ndarray) -> pl.Series:
        return pl.Series([self.groups.values[position][code - 1] for code in codes.tolist()], dtype=pl.String)


def _codes(rows: Rows, values: dict[int, list[str]]) -> dict[int, np.ndarray]:
    codes = {}
    for position, known in values.items():
        distinct = rows.distinct(position)
        codes[position] = distinct.spread(places_among(distinct.texts, known) + 1, MISSING)
    return codes
