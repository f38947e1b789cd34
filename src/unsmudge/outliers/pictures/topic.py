"""How far a picture is from what the others show."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmudge.models.outliers.geometry import distance_to_nearest
from unsmudge.models.outliers.row_model import by_chunks, median_and_upper_spread
from unsmudge.outliers.pictures.description import VIEWS
from unsmudge.schema import Schema

THRESHOLD = 3.2

_EXAMPLES, _DRAWS = 512, 16
_TRIMMED, _TRIMMING_DRAWS = 0.15, (4, 16, 16)
_LEAST_SPREAD = 0.15
"""Of a distance's logarithm. Among pictures that are all much alike, being a tenth farther away means nothing."""
_HANDICAPS = np.array([0.0, 0.5, 0.5])
"""Colour and texture are a few numbers each, so ordinary pictures stray farther in them than in layout."""


@dataclass(frozen=True)
class Topic:
    """Compares each view of a description with that of a few typical pictures. The strangest view counts most."""

    examples: list[np.ndarray]
    """For each view."""
    offset: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, descriptions: np.ndarray, rng: np.random.Generator) -> Self:
        sample = rng.permutation(descriptions)[: 4 * _EXAMPLES].astype(np.float32)
        examples = [_typical(sample[:, view]) for view in VIEWS.values()]
        distances = _distances(examples, sample)
        offset = 0.1 * np.median(distances, axis=0) + 0.04
        centre, spread = median_and_upper_spread(np.log(distances + offset))
        return cls(examples, offset, centre, np.maximum(spread, _LEAST_SPREAD))

    def score(self, descriptions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each picture's score, and that of each of its views, in deviations from the median picture."""
        parts = (np.log(_distances(self.examples, descriptions) + self.offset) - self.centre) / self.spread
        return np.logaddexp.reduce(2 * (parts - _HANDICAPS), axis=1) / 2, parts


def _typical(view: np.ndarray) -> np.ndarray:
    """Without the strangest pictures, so that a handful of one kind can't vouch for each other."""
    examples = view[:_EXAMPLES]
    for draws in _TRIMMING_DRAWS:
        distances = distance_to_nearest(view.astype(float), examples, draws, but_itself=True)
        examples = view[distances <= np.quantile(distances, 1 - _TRIMMED)][:_EXAMPLES]
    return examples


def _distances(examples: list[np.ndarray], descriptions: np.ndarray) -> np.ndarray:
    def of_chunk(chunk: np.ndarray) -> np.ndarray:
        pairs = zip(VIEWS.values(), examples, strict=True)
        return np.column_stack([distance_to_nearest(chunk[:, view], each, _DRAWS, True) for view, each in pairs])

    return by_chunks(lambda chunk: of_chunk(chunk.astype(float)), descriptions)


SCHEMA = Schema(Topic, "examples offset centre spread")
