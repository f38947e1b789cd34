"""Learns what is usual in a set of pictures, and says of each picture what is wrong with it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.models.core.threads import products_on_one_thread
from unsmudge.models.outliers.row_model import RowModel
from unsmudge.outliers.pictures import faults, topic
from unsmudge.outliers.pictures.description import PIXELS, VIEWS
from unsmudge.outliers.pictures.duplicates import originals
from unsmudge.outliers.pictures.faults import FAULTS, SPOILED, Norms, faults_of
from unsmudge.outliers.pictures.reading import Levels, Pictures
from unsmudge.outliers.pictures.survey import Survey, survey
from unsmudge.outliers.pictures.topic import Topic
from unsmudge.outliers.scorer import FEWEST_ROWS, Scorer, threshold_of
from unsmudge.schema import Schema

PROBLEMS = ("unreadable", *SPOILED, "off topic", "duplicate", "near duplicate", *faults.UNUSUAL)
"""The gravest first."""
SEPARATOR = ", "

_MOST_FITTED = 10_000


@dataclass(frozen=True)
class Inspector:
    levels: Levels
    norms: Norms
    topic: Topic | Scorer
    """A `Scorer` if a model for rows was asked for. It reads each picture's pixels, reduced, as a row."""
    threshold: float
    seen: Survey | None = field(default=None, compare=False, repr=False)
    """The fitted pictures, which are usually the next to be inspected."""

    @classmethod
    @products_on_one_thread()
    def fit(
        cls, pictures: Pictures, model: RowModel | None, contamination: float | None, rng: np.random.Generator
    ) -> Self:
        levels = pictures.levels()
        seen = survey(pictures, np.sort(rng.permutation(len(pictures))[:_MOST_FITTED]), levels)
        records = seen.records[seen.readable]
        if len(records) < FEWEST_ROWS:
            why = next((f" One can't be read: {reason}." for reason in seen.unreadable.values()), "")
            raise UnsmudgeError(
                f"{pictures.label} has too few readable pictures to tell what is usual ({len(records)}). "
                f"Give at least {FEWEST_ROWS}, and better 50.{why}"
            )
        # Copies of one placeholder must not become what is usual.
        distinct = records[np.sort(np.unique(records["digest"], return_index=True)[1])]
        distinct = distinct if len(distinct) >= FEWEST_ROWS else records
        norms = Norms.fit(distinct)
        sound = distinct[~np.any([*faults_of(distinct, norms).values()], axis=0)]
        descriptions = (sound if len(sound) >= FEWEST_ROWS else distinct)["description"]
        if model:
            rows = descriptions[:, PIXELS].astype(np.float32)
            scorer = Scorer.fit(rows, np.arange(rows.shape[1]), model, None, rng)
            inspector = cls(levels, norms, scorer, scorer.threshold, seen)
        else:
            inspector = cls(levels, norms, Topic.fit(descriptions, rng), topic.THRESHOLD, seen)
        if contamination is None:
            return inspector
        return replace(inspector, threshold=threshold_of(inspector._strangeness(records)[0], contamination))

    @products_on_one_thread()
    def inspect(self, pictures: Pictures) -> pl.DataFrame:
        """A row for each picture. Copies are looked for among these pictures only."""
        seen = self._survey(pictures)
        rows = np.flatnonzero(seen.readable)
        records, names = seen.records[rows], pictures.names or [f"picture {row}" for row in range(len(pictures))]
        strangeness, parts = self._strangeness(records)
        found = faults_of(records, self.norms)
        spoiled = np.any([found[name] for name in SPOILED], axis=0)
        found["off topic"] = (strangeness > self.threshold) & ~spoiled
        original = originals(records, spoiled, found["blank"])
        is_copy, is_same = original != np.arange(len(rows)), records["digest"] == records["digest"][original]
        found |= {"duplicate": is_copy & is_same, "near duplicate": is_copy & ~is_same}

        def reason(problem: str, at: int) -> str:
            if problem in FAULTS:
                return FAULTS[problem].reason(records[at], self.norms)
            if problem == "off topic":
                view = list(VIEWS)[parts[at].argmax()] if isinstance(self.topic, Topic) else "layout"
                return f"its {view} is unlike that of the others"
            return f"{'the same as' if is_same[at] else 'much like'} {names[rows[original[at]]]}"

        problems: dict[int, dict[str, str]] = {row: {"unreadable": why} for row, why in seen.unreadable.items()}
        for problem in filter(found.__contains__, PROBLEMS):
            for at in np.flatnonzero(found[problem]).tolist():
                problems.setdefault(int(rows[at]), {})[problem] = reason(problem, at)

        def for_all(values: Any, chosen: Any = slice(None)) -> pl.Series:
            """From values for the readable pictures, with nulls for the others."""
            values = pl.Series(values)
            return values.clear(len(pictures)).scatter(rows[chosen], values.gather(np.arange(len(rows))[chosen]))

        each = [problems.get(row, {}) for row in range(len(pictures))]
        score = np.zeros(len(pictures))
        score[rows] = strangeness
        for row, (gravest, *_) in problems.items():
            if gravest != "off topic":
                score[row] = self._score_with(gravest, seen.records[row])
        columns = {"row": np.arange(len(pictures))} | ({"file": pictures.names} if pictures.names else {})
        return pl.DataFrame(
            columns
            | {
                "score": score,
                "flagged": list(map(bool, each)),
                "problems": pl.Series([SEPARATOR.join(one) or None for one in each], dtype=pl.String),
                "reason": pl.Series(["; ".join(one.values()) or None for one in each], dtype=pl.String),
                "duplicate_of": for_all(rows[original], is_copy),
                "strangeness": for_all(strangeness),
                **{name: for_all(records[name].copy()) for name in ("width", "height")},
            }
        )

    def embed(self, pictures: Pictures) -> np.ndarray:
        """NaN for a picture that can't be read."""
        seen = self._survey(pictures)
        codes = seen.records["description"].astype(np.float32)
        if isinstance(self.topic, Scorer):
            codes = self.topic.embed(codes[:, PIXELS])
        return np.where(seen.readable[:, None], codes, np.nan)

    def _survey(self, pictures: Pictures) -> Survey:
        return survey(pictures, np.arange(len(pictures)), self.levels, self.seen)

    def _strangeness(self, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        descriptions = records["description"]
        if isinstance(self.topic, Scorer):
            return self.topic.score(descriptions[:, PIXELS].astype(np.float32))[:2]
        score, parts = self.topic.score(descriptions)
        return score.round(6), parts

    def _score_with(self, problem: str, record: Any) -> float:
        """Any problem lifts a picture over the threshold, and a grave one farther."""
        severity = FAULTS[problem].severity(record) if problem in FAULTS else 0
        return round(self.threshold + (len(PROBLEMS) - PROBLEMS.index(problem) + float(severity)) / 10, 6)

    def to_state(self) -> dict[str, Any]:
        learned = self.topic.to_state() if isinstance(self.topic, Scorer) else topic.SCHEMA.dump(self.topic)
        return _SCHEMA.dump(self) | {"topic": learned}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Inspector":
        learned = state["topic"]
        restore = Scorer.from_state if "model" in learned else topic.SCHEMA.load
        return _SCHEMA.load(state, topic=restore(learned), seen=None)


_SCHEMA = Schema(Inspector, "levels norms threshold", given="topic seen", norms=faults.SCHEMA)
