"""The one interface that every source of evidence stands behind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from unsmudge.tables.claims import Claims
from unsmudge.tables.rows import Rows
from unsmudge.tables.rules import Rules
from unsmudge.tables.vocabulary import Vocabulary

MEASURED_ROWS = 30_000


@dataclass(frozen=True)
class Lesson:
    """All that there is to learn from."""

    rows: Rows
    file_order: list[int]
    """The positions of the columns as they stand in the table, from left to right."""
    labels: np.ndarray
    """1 for a row trusted to be dirty, 0 for one trusted to be clean, and NaN for the rest."""
    checked: pl.DataFrame
    """The cells that a person has called right or wrong: `row`, `position`, `wrong`, and the right `text`."""
    rules: Rules
    settings: Any
    """The configured model."""
    assisted: bool
    """False for a model that is run as it was published. Then only the user's rules add to it."""
    searching: np.random.Generator
    training: np.random.Generator

    @property
    def measured_rows(self) -> Rows:
        """Enough of the rows to say what is usual, in their own order."""
        rows, stride = self.rows, -(-self.rows.count // MEASURED_ROWS)
        if stride == 1:
            return rows
        text, settled = ([column.gather_every(stride) for column in part] for part in (rows.text, rows.settled))
        return Rows(rows.vocabularies, text, settled)


class Evidence(ABC):
    name: ClassVar[str]
    """In claims and in model files."""
    settles: ClassVar[bool] = False
    """Whether later evidence sees the rows with its claims undone. Repairs that rest on other cells would snowball."""

    @classmethod
    @abstractmethod
    def fit(cls, lesson: Lesson) -> Self | None:
        """None if it has nothing to say about this table."""

    @abstractmethod
    def claims(self, rows: Rows, earlier: Claims) -> Claims:
        """`earlier` is what has been claimed and measured so far. A row's result must not depend on other rows."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def restore(cls, state: dict[str, Any], vocabularies: Sequence[Vocabulary], settings: Any) -> Self: ...

    def tuned(self, rows: Rows, earlier: Claims) -> tuple[Self, Claims]:
        """With what a trial on some rows shows about the table's errors, and its claims in that trial."""
        return self, self.claims(rows, earlier)

    def objections(self, rows: Rows, cells: pl.DataFrame) -> np.ndarray:
        """Which claims, whoever made them, go against what it knows for certain."""
        return np.zeros(len(cells), bool)

    def relations(self, names: Sequence[str]) -> list[str]:
        """What it has found to hold between columns."""
        return []
