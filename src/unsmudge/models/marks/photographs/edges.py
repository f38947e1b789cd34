"""A picture's edges, each measured against its surroundings, and where those of several pictures agree."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from unsmudge.models.core.side_by_side import side_by_side
from unsmudge.models.marks.photographs.filters import averaged

KINDS = 6
"""Downwards and across: steps of brightness, and the sizes of steps, which a grey mark has too. Then two of hue."""
SIZES = slice(2, 4)
NEARBY = 7
FLOOR = 0.012
"""Steps below this are grain, or the seams between a JPEG's blocks."""


def edges_of(image: np.ndarray) -> np.ndarray:
    """(kinds, height, width), from -1 to 1."""
    planes = np.moveaxis(image, -1, 0).astype(np.float32, copy=False)
    edges = np.zeros((KINDS, *image.shape[:2]), np.float32)
    for axis, to in enumerate((np.s_[:-1], np.s_[:, :-1])):
        steps = np.diff(planes, axis=axis + 1)
        steps.sum(0, out=edges[axis][to])
        np.abs(steps, out=steps).sum(0, out=edges[2 + axis][to])
    edges[:4] /= len(planes)
    scale = 1 / (1.5 * averaged(edges[2] + edges[3], NEARBY) + 2 * FLOOR)
    if len(planes) == 3:
        for kind, hue in ((4, planes[0] - planes[1]), (5, (planes[0] + planes[1]) / 2 - planes[2])):
            np.multiply(hue - averaged(hue, 5), 0.7, out=edges[kind])
    for kind, plane in enumerate(edges):
        if kind in (2, 3):
            plane -= FLOOR
            plane *= 1.2
        plane *= scale
        plane.clip(0 if kind in (2, 3) else -1, 1, out=plane)
        if kind < 4:
            # What is left stands out from its surroundings. A sky's slope, or a texture, does not.
            plane -= averaged(plane, NEARBY, (kind % 2 - 2,))
            plane.clip(-1, 1, out=plane)
    return edges


@dataclass(frozen=True)
class Agreement:
    """Sums over pictures, from which follows how alike their edges are."""

    sums: np.ndarray
    """Of the pictures' edges `with_energies`."""
    count: int

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> "Agreement":
        each = side_by_side(lambda image: with_energies(edges_of(image)), images, 8 * images[0][..., 0].size)
        return cls(reduce(operator.iadd, each), len(images))

    @property
    def total(self) -> np.ndarray:
        return self.sums[:KINDS]

    @property
    def energy(self) -> np.ndarray:
        return self.sums[KINDS]

    @property
    def shared(self) -> np.ndarray:
        """The sum of the products of every two pictures' edges."""
        return _squares(self.total) - self.energy

    @property
    def telling(self) -> float:
        """A `z` that is seldom chance, and that so few pictures can reach."""
        return float(np.clip(0.7 * (self.count - 1), 1.8, 3.5))

    def z(self, side: int, least_energy: float) -> np.ndarray:
        """Within squares of `side` cells, in standard errors, roughly: neighbouring edges are not independent."""

        def pooled(shared: np.ndarray, energy: np.ndarray) -> np.ndarray:
            variance = averaged(np.square(energy), side).clip(0) + (least_energy * self.count) ** 2
            return averaged(shared, side) * side / np.sqrt(4 * variance)

        # A grey mark makes opposite steps on light and on dark, so that only their sizes agree.
        by_size = pooled(_squares(self.sums[SIZES]) - self.sums[-1], self.sums[-1])
        return np.maximum(pooled(self.shared, self.energy), 0.8 * by_size)


def with_energies(edges: np.ndarray) -> np.ndarray:
    """Followed by the sum of their squares, and by that of the sizes alone."""
    return np.concatenate([edges, [_squares(edges), _squares(edges[SIZES])]])


def _squares(edges: np.ndarray) -> np.ndarray:
    return np.einsum("kyx,kyx->yx", edges, edges)
