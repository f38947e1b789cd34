"""What determines what: the dependencies found in the data or stated by the user, and the cells that break them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from unsmudge.schema import PAIRS, Schema, each
from unsmudge.tables.claims import Claims
from unsmudge.tables.evidence.base import Evidence, Lesson
from unsmudge.tables.evidence.dependencies.blame import Inquiry, learn_error_rates
from unsmudge.tables.evidence.dependencies.catalogue import Catalogue
from unsmudge.tables.evidence.dependencies.dependency import Dependency
from unsmudge.tables.rows import Rows
from unsmudge.tables.vocabulary import Vocabulary

_DEPENDENCY = Schema(
    Dependency,
    "determinants dependent stated sizes pairs counts odds groups usual fill_odds rate error_rate looseness clusters",
)
_CATALOGUE = Schema(
    Catalogue,
    "found keys spellings shares error_rates",
    found=each(_DEPENDENCY),
    keys=PAIRS,
    spellings=PAIRS,
    shares=PAIRS,
    error_rates=PAIRS,
)


@dataclass(frozen=True)
class Dependencies(Evidence):
    name = "dependencies"
    catalogue: Catalogue

    @classmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        columns = lesson.rows.columns if lesson.assisted else []
        searched = [at for at, column in enumerate(columns) if column.kind not in ("identifier", "empty")]
        catalogue = Catalogue.fit(lesson.rows, searched, lesson.rules.dependencies, lesson.searching)
        return cls(catalogue) if catalogue.found else None

    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        inquiry = Inquiry(self.catalogue, rows, earlier.doubt_in(rows.shape))
        estimators = [lambda wanted, doubt: inquiry.expectations()] if rows.every_cell else []
        return Claims(inquiry.claims(), None, None, inquiry.vouched, inquiry.conflicts, estimators, inquiry.offers())

    def tuned(self, rows: Rows, earlier: Claims) -> tuple[Self, Claims]:
        rates = learn_error_rates(self.catalogue, rows, earlier.doubt_in(rows.shape))
        tuned = replace(self, catalogue=replace(self.catalogue, error_rates=rates))
        return tuned, tuned.claims(rows, earlier)

    def relations(self, names: Sequence[str]) -> list[str]:
        return [
            f"{', '.join(names[at] for at in one.determinants)} -> {names[one.dependent]}"
            for one in self.catalogue.found
        ]

    def state(self) -> dict[str, Any]:
        return _CATALOGUE.dump(self.catalogue)

    @classmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> Self:
        return cls(_CATALOGUE.load(state))
