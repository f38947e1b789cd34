"""A picture's edges, each measured against its surroundings, and where those of several pictures agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import ndimage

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
        for plane in planes:
            step = np.diff(plane, axis=axis)
            edges[axis][to] += step
            edges[2 + axis][to] += np.abs(step, out=step)
    edges /= len(planes)
    scale = 1 / (1.5 * ndimage.uniform_filter(edges[2] + edges[3], NEARBY) + 2 * FLOOR)
    edges[SIZES] = 1.2 * np.maximum(edges[SIZES] - FLOOR, 0)
    if len(planes) == 3:
        for kind, hue in ((4, planes[0] - planes[1]), (5, (planes[0] + planes[1]) / 2 - planes[2])):
            edges[kind] = 0.7 * (hue - ndimage.uniform_filter(hue, 5))
    edges *= scale
    np.clip(edges, -1, 1, out=edges)
    for kind, plane in enumerate(edges[:4]):
        # What is left stands out from its surroundings. A sky's slope, or a texture, does not.
        plane -= ndimage.uniform_filter1d(plane, NEARBY, axis=kind % 2)
    return np.clip(edges, -1, 1, out=edges)


@dataclass(frozen=True)
class Agreement:
    """Sums over pictures, from which follows how alike their edges are."""

    sums: np.ndarray
    """Of the pictures' edges `with_energies`."""
    count: int

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> "Agreement":
        return cls(reduce(np.add, (with_energies(edges_of(image)) for image in images)), len(images))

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
            variance = ndimage.uniform_filter(np.square(energy), side).clip(0) + (least_energy * self.count) ** 2
            return ndimage.uniform_filter(shared, side) * side / np.sqrt(4 * variance)

        # A grey mark makes opposite steps on light and on dark, so that only their sizes agree.
        by_size = pooled(_squares(self.sums[SIZES]) - self.sums[-1], self.sums[-1])
        return np.maximum(pooled(self.shared, self.energy), 0.8 * by_size)


def with_energies(edges: np.ndarray) -> np.ndarray:
    """Followed by the sum of their squares, and by that of the sizes alone."""
    return np.concatenate([edges, [_squares(edges), _squares(edges[SIZES])]])


def _squares(edges: np.ndarray) -> np.ndarray:
    return np.einsum("kyx,kyx->yx", edges, edges)
