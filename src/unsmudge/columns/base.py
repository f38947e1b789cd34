"""What is known about a column before and after its kind is decided."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from unsmudge.columns.missing import MARKERS, folded
from unsmudge.files.tables.source import Storage

_NAMES_A_CODE = re.compile(
    r"(^|_)(id|ids|uuid|guid|key|code|zip|zipcode|postcode|postal|phone|tel|telephone|mobile|fax|sku|isbn|issn|ssn|ean|upc)$"
    r"|^id_|^(index|idx|row|rownames?|unnamed_0|)$|._(no|nr|number)$"
)
FEW_CELLS = 1_500
"""Python gets through fewer texts sooner than Polars can plan a query."""


@dataclass(frozen=True)
class Hints:
    """What the user, or the rest of the table, says about how values are written."""

    decimal: str | None = None
    day_order: str | None = None
    likely_decimal: str | None = None
    likely_day_order: str | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    storage: Storage
    tally: pl.DataFrame
    """The distinct values that aren't missing, as `text` and `count`, commonest first."""
    hints: Hints
    wanted: str | None = None
    """The kind that the user gave."""
    rising: bool = False
    """Whether its numbers go up from each row to the next, as a row number does."""

    @cached_property
    def text(self) -> pl.Series:
        return self.tally["text"]

    @cached_property
    def counts(self) -> np.ndarray:
        return self.tally["count"].to_numpy().astype(np.int64)

    @cached_property
    def cells(self) -> int:
        return int(self.counts.sum())

    @property
    def named_like_a_code(self) -> bool:
        words = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name)).strip("_").lower()
        return bool(_NAMES_A_CODE.search(words))

    def share(self, chosen: pl.Series | np.ndarray) -> float:
        """The share of cells whose value is among the `chosen` rows of the tally."""
        mask = chosen.fill_null(False).to_numpy() if isinstance(chosen, pl.Series) else chosen
        return float(self.counts[mask].sum() / max(self.cells, 1))

    def weigh(self, keys: pl.Series) -> Counter[str]:
        """How many cells have each of `keys`, which has one entry for each row of the tally."""
        totals = pl.DataFrame({"key": keys, "count": self.counts}).drop_nulls().group_by("key", maintain_order=True)
        return Counter(dict(totals.sum().iter_rows()))


@dataclass(kw_only=True)
class Column(ABC):
    name: str
    kind: str
    markers: list[str] = field(default_factory=lambda: list(MARKERS))
    """In lower case, the texts that mean a missing value."""
    usual_markers: list[str | None] = field(default_factory=list)
    """The spellings of a missing value that are no error here, commonest first. None is the empty cell."""
    notes: list[str] = field(default_factory=list)

    def is_missing(self, text: pl.Series) -> pl.Series:
        if len(text) < FEW_CELLS:
            markers = {*self.markers}
            return pl.Series(
                text.name, [one is None or one.strip().lower() in markers for one in text.to_list()], pl.Boolean
            )
        distinct = text.unique()
        return text.is_in(distinct.filter(folded(distinct).is_in(self.markers)).implode()).fill_null(True)

    @property
    @abstractmethod
    def size(self) -> int | None:
        """How many categories a model sees: 0 for numbers, or None if it doesn't see the column."""

    @abstractmethod
    def encode(self, text: pl.Series) -> np.ndarray:
        """The cells as a model sees them, with NaN for those that it should not."""

    @abstractmethod
    def decode(self, encoded: np.ndarray) -> pl.Series:
        """The nearest values that the column could hold, in its own format."""

    def keys(self, text: pl.Series) -> pl.Series:
        """Texts that are equal just where the values are, and null where a value is missing."""
        return text.set(self.is_missing(text), None)

    def describe(self) -> dict[str, object]:
        return {"name": self.name, "kind": self.kind}


def places_among(texts: pl.Series, known: pl.Series | Sequence[str]) -> np.ndarray:
    """Each text's place among the distinct `known` ones, or -1."""
    if len(texts) + len(known) < FEW_CELLS:
        places = {text: at for at, text in enumerate(known.to_list() if isinstance(known, pl.Series) else known)}
        return np.array([places.get(text, -1) for text in texts.to_list()], np.int64)
    return texts.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
