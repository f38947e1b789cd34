"""Finds all the marks in a sample: search, try each proposal, set the carriers aside, and search again."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from unsmudge.models.core.threads import products_on_one_thread
from unsmudge.models.marks.estimate import LEAST_PIXELS
from unsmudge.models.marks.search import Group, propose_groups
from unsmudge.models.marks.solids import propose_solids
from unsmudge.models.marks.trial import LEAST_CARRIERS, Candidate, Trial
from unsmudge.progress import track

SEARCHES = ((32, 3), (12, 1))
"""The side of the window, and how many searches may use it. Wide windows find most marks.
In narrow ones, a faint mark has fewer natural rivals."""
LAST_SIDE = 9
"""Tried only if several dirty labels are unexplained."""
MOST_MARKS = 32
PATIENCE = 12
"""How many proposals in a row may fail before the rest of a search is dropped, or an eighth of all if that is more."""
LEADING = 5
"""So many proposals of a search are read in more than one way."""
AT_ONCE = 2
REFINEMENTS = 3
HOPELESS = 0.12
"""Refining doesn't bring a candidate back from less independence than this."""
STANDARDS = ((0.9, 0.4, 1), (0.75, 0.5, 2.5), (0.4, 0.6, 6))
"""From each level of fit up: the independence that a mark needs, and the extra that its carriers share among them."""


class _Pattern(NamedTuple):
    candidate: Candidate
    is_mark: bool


@dataclass
class Discovery:
    trial: Trial
    labels: Mapping[int, bool]
    marks: list[Candidate] = field(default_factory=list)
    doubtful: list[Candidate] = field(default_factory=list)
    """Clear patterns that go with what the images show, so that only labels can say whether they are marks."""
    _failed: list[np.ndarray] = field(default_factory=list)

    def run(self, rng: np.random.Generator) -> None:
        self._search(propose_solids)
        for side, searches in track(SEARCHES, "Looking for marks", len(SEARCHES)):
            for _ in range(searches):
                if not self._pursue(side, rng):
                    break
        if len(self._suspects()) >= 3:
            self._pursue(LAST_SIDE, rng)
        with products_on_one_thread():
            self._follow_labels()
            # Each mark was first measured against images that carried marks not yet known.
            for loose in (True, False):
                others = self.unmarked()
                self.marks = [self.trial.refine(mark, others, loose) or mark for mark in self.marks]
        self.marks.sort(key=lambda mark: -len(mark.carriers))

    def _pursue(self, side: int, rng: np.random.Generator) -> bool:
        return self._search(partial(propose_groups, suspects=self._suspects(), side=side, rng=rng))

    def _search(self, propose: Callable[[np.ndarray, np.ndarray, int], list[Group]]) -> bool:
        """Whether a search among the unmarked images finds a new mark."""
        images, rows, known = self.trial.images, self.unmarked(), len(self.marks)
        least = max(LEAST_CARRIERS, len(images) // 500)
        if len(rows) >= 2 * least and images[0, ..., 0].size > LEAST_PIXELS:
            groups = propose(images, rows, least)
            with products_on_one_thread():
                self._try_all(groups)
                self._retry_together()
        return len(self.marks) > known

    def _try_all(self, groups: list[Group]) -> None:
        fresh, failures = (each for each in enumerate(groups) if self._is_fresh(each[1].rows)), 0
        with ThreadPoolExecutor(AT_ONCE) as threads:
            while failures < max(PATIENCE, len(groups) // 8) and len(self.marks) < MOST_MARKS:
                if not (batch := list(islice(fresh, AT_ONCE))):
                    return
                for (_, proposal), outcomes in zip(
                    batch, list(threads.map(self._examine_readings, batch)), strict=True
                ):
                    if any(map(self._file, outcomes)):
                        failures = 0
                    else:
                        self._failed.append(proposal.rows)
                        failures += 1

    def _is_fresh(self, group: np.ndarray) -> bool:
        return np.isin(group, self.unmarked()).mean() >= 0.5 and not any(
            _alike(group, each, 0.7) for each in self._failed
        )

    def _examine_readings(self, ranked: tuple[int, Group]) -> list[_Pattern]:
        """Up to the first reading that convinces. It changes nothing, so that several can run at once."""
        (rank, proposal), patterns = ranked, []
        for rows in _readings(proposal.rows, self.unmarked()) if rank < LEADING else [proposal.rows]:
            if pattern := self._examine(rows, proposal.window):
                patterns.append(pattern)
                if pattern.is_mark:
                    break
        return patterns

    def _examine(self, group: np.ndarray, window: tuple[slice, slice] = (slice(None), slice(None))) -> _Pattern | None:
        others = self.unmarked()
        candidate, independence, before = self.trial.first_guess(group, others, window), 0.0, None
        for step in range(REFINEMENTS + 1):
            if candidate is None or self._is_known(candidate, self.marks):
                return None
            independence = self.trial.independence(candidate, others)
            is_settled = before is not None and _alike(before.carriers, candidate.carriers, 0.97)
            if step == REFINEMENTS or is_settled or (independence < HOPELESS and not self._is_vouched_for(candidate)):
                break
            before, candidate = candidate, self.trial.refine(candidate, others, loose=True)
        if candidate is None or not candidate.is_clear(independence) or self._is_disowned(candidate):
            return None
        return (
            _Pattern(candidate, _is_convincing(candidate, independence))
            if self.trial.stays_put(candidate, others)
            else None
        )

    def _file(self, pattern: _Pattern | None) -> bool:
        """Whether it is a new mark."""
        if pattern is None or self._is_known(pattern.candidate, self.marks):
            return False
        if pattern.is_mark:
            self.marks.append(pattern.candidate)
        elif not any(_alike(pattern.candidate.carriers, other.carriers, 0.7) for other in self.doubtful):
            self.doubtful.append(pattern.candidate)
        return pattern.is_mark

    def _retry_together(self) -> None:
        """Where most images carry some mark, each mark stands apart from the others' carriers. Leave those out."""
        others = self.unmarked()
        rivals = [each for each in self.doubtful if each.fit >= 0.9 and self.trial.independence(each, others) >= 0.15]
        for candidate in rivals if len(rivals) > 1 else ():
            apart = [rival.carriers for rival in rivals if not _alike(candidate.carriers, rival.carriers, 0.3)]
            rest = np.setdiff1d(others, np.concatenate([candidate.carriers, *apart]))
            independence = self.trial.independence(candidate, rest)
            is_mark = independence >= 0.7 and _is_convincing(candidate, independence)
            if is_mark and not self._is_known(candidate, self.marks):
                self.marks.append(candidate)

    def _follow_labels(self) -> None:
        """Explain the dirty labels that are left: by a mark that they share, or by a doubtful one that they carry."""
        while len(self._suspects()) >= LEAST_CARRIERS and len(self.marks) < MOST_MARKS:
            if not self._file(self._examine(self._suspects())):
                break
        for candidate in self.doubtful:
            if self._is_vouched_for(candidate) and not self._is_known(candidate, self.marks):
                self.marks.append(candidate)
        self.doubtful = [candidate for candidate in self.doubtful if not self._is_known(candidate, self.marks)]

    def unmarked(self) -> np.ndarray:
        free = np.ones(len(self.trial.rows), bool)
        for mark in self.marks:
            free[mark.carriers] = False
        return np.flatnonzero(free)

    def _labelled(self, dirty: bool) -> np.ndarray:
        return np.array([row for row, label in self.labels.items() if label == dirty], int)

    def _suspects(self) -> np.ndarray:
        """Images labelled dirty that no mark explains yet."""
        return np.intersect1d(self._labelled(True), self.unmarked())

    def _is_vouched_for(self, candidate: Candidate) -> bool:
        vouching = (candidate.chance[self._suspects()] >= 0.5).sum()
        return vouching >= 2 and not (candidate.chance[self._labelled(False)] >= 0.5).any()

    def _is_disowned(self, candidate: Candidate) -> bool:
        """Whether the labels say that this pattern belongs in the images. A mere lookalike has no say."""
        clean, dirty = (self.trial.exact_matches(candidate, self._labelled(label)) for label in (False, True))
        return clean > dirty

    @staticmethod
    def _is_known(candidate: Candidate, known: list[Candidate]) -> bool:
        return len(candidate.carriers) > 0 and any(
            np.mean(other.chance[candidate.carriers] >= 0.5) > 0.5
            and _alike(candidate.mark.pixels, other.mark.pixels, 0.3)
            for other in known
        )


def _readings(group: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
    """The sets of carriers that a proposed group may stand for."""
    yield group
    # A faint mark draws a natural class in with it, but its own carriers come first.
    if len(group) >= 12 * LEAST_CARRIERS:
        yield group[: len(group) // 3]
    # A mark on most of the images makes the clean ones the group that stands out.
    if 10 * len(group) > len(others):
        yield np.setdiff1d(others, group)


def _is_convincing(candidate: Candidate, independence: float) -> bool:
    """The fewer the carriers, and the worse the mark fits them, the more independent it must be of the picture."""
    carriers = len(candidate.carriers)
    return any(candidate.fit >= fit and independence >= least + slack / carriers for fit, least, slack in STANDARDS)


def _alike(one: np.ndarray, other: np.ndarray, share: float) -> bool:
    return len(np.intersect1d(one, other, assume_unique=True)) > share * max(len(one), len(other))
