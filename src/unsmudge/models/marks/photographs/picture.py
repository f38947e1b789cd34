"""One picture of any size. Only the part that is asked for is ever put on the scale from 0 to 1."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from unsmudge.models.core.side_by_side import Result, side_by_side
from unsmudge.models.marks.grid import BLOCK_VALUES

Size = tuple[int, int]
Window = tuple[slice, slice]
THUMBNAIL = (16, 16)


class Box(NamedTuple):
    """In pixels, which need not be whole. It may reach past the picture."""

    top: float
    left: float
    height: float
    width: float

    def part(self, window: "Box", shape: Size) -> "Box":
        """What `window` covers, if it counts in the cells of this box cut to `shape`."""
        down, across = self.height / shape[0], self.width / shape[1]
        return Box(
            self.top + window.top * down, self.left + window.left * across, window.height * down, window.width * across
        )

    def pixels(self, size: Size) -> Window:
        """The pixels that it touches in a picture of `size`."""
        first = np.floor(self[:2]).clip(0, size).astype(int)
        last = np.ceil(np.add(self[:2], self[2:])).clip(0, size).astype(int)
        return slice(first[0], last[0]), slice(first[1], last[1])

    def overlaps(self, other: "Box") -> bool:
        """By a good share of the smaller."""
        ends = np.minimum(np.add(self[:2], self[2:]), np.add(other[:2], other[2:]))
        shared = (ends - np.maximum(self[:2], other[:2])).clip(0).prod()
        return bool(shared > 0.3 * min(self.height * self.width, other.height * other.width))

    @classmethod
    def of(cls, window: Window, margin: float = 0) -> "Box":
        lines, columns = window
        height, width = lines.stop - lines.start, columns.stop - columns.start
        return cls(lines.start - margin, columns.start - margin, height + 2 * margin, width + 2 * margin)


def bounds_of(mask: np.ndarray) -> Window:
    lines, columns = np.flatnonzero(mask.any(1)).tolist(), np.flatnonzero(mask.any(0)).tolist()
    return slice(lines[0], lines[-1] + 1), slice(columns[0], columns[-1] + 1)


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    """(height, width, channels), as stored."""
    to_unit: Callable[[np.ndarray], np.ndarray]
    """Linear, so that it can be applied after averaging."""
    to_pixels: Callable[[np.ndarray, np.dtype], np.ndarray]

    @property
    def size(self) -> Size:
        return self.pixels.shape[0], self.pixels.shape[1]

    def view(self, box: Box, shape: Size, nudges: np.ndarray | float = 0) -> np.ndarray:
        return self.to_unit(resampled(self.pixels, box, shape, nudges))

    def thumbnail(self) -> np.ndarray:
        """As one row of values."""
        step = max(1, min(self.size) // 128)
        thinned = self.pixels[::step, ::step]
        return self.to_unit(resampled(thinned, Box(0, 0, *thinned.shape[:2]), THUMBNAIL)).ravel()

    def at(self, lines: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(pixels, channels)."""
        return self.to_unit(self.pixels[lines.clip(0, self.size[0] - 1), columns.clip(0, self.size[1] - 1)])

    def crop(self, window: Window) -> np.ndarray:
        return self.to_unit(self.pixels[window])

    def put(self, window: Window, values: np.ndarray, where: np.ndarray) -> None:
        self.pixels[window][where] = self.to_pixels(values[where], self.pixels.dtype)


@dataclass(frozen=True)
class Album:
    """Pictures that are read when they are needed."""

    read: Callable[[int], Picture]
    sizes: Sequence[Size]

    def each(self, work: Callable[[Picture], Result], rows: Sequence[int]) -> Iterator[Result]:
        pixels = max((math.prod(self.sizes[row]) for row in rows), default=1)
        return side_by_side(lambda row: work(self.read(row)), rows, pixels)


class Place(NamedTuple):
    """Where a mark's window lies in one picture."""

    box: Box
    bend: tuple[float, ...] = (0.0,)
    """How many pixels further right each part lies. Text that is typed at another size is spaced a little otherwise."""

    def view(self, picture: Picture, shape: Size) -> np.ndarray:
        return picture.view(self.box, shape, self._nudges((np.arange(shape[1]) + 0.5) / shape[1]))

    def laid(self, planes: np.ndarray, window: Window) -> np.ndarray:
        """The (height, width, channels) `planes` of the mark, on the pixels of `window`. Beyond it they are zero."""
        box, (top, left, height, width) = self.box, Box.of(window)
        shape, cell = (int(height), int(width)), np.divide(box[2:], planes.shape[:2])
        across = np.arange(width) + 0.5 + left - box.left
        nudges = self._nudges((across - self._nudges(across / box.width)) / box.width)
        part = Box(*((top - box.top, left - box.left) / cell), *(shape / cell))
        inside = np.zeros((*shape, 1), bool)
        inside[box._replace(top=box.top - top, left=box.left - left).pixels(shape)] = True
        return resampled(planes, part, shape, -nudges / cell[1]) * inside

    def _nudges(self, shares: np.ndarray) -> np.ndarray:
        return np.interp(shares, (np.arange(len(self.bend)) + 0.5) / len(self.bend), self.bend)


def resampled(image: np.ndarray, box: Box, shape: Size, nudges: np.ndarray | float = 0) -> np.ndarray:
    """`box` of a (height, width, channels) image, as `shape` cells. Past the image's edge, that edge goes on.

    Each column of cells is taken from so many pixels further right as its `nudges` say.
    """
    if box[2:] == tuple(shape) and not (box.top % 1 or box.left % 1 or np.any(nudges)):
        return _cut(image, int(box.top), int(box.left), shape)
    down, lines = _weights(box.top, box.height, shape[0], image.shape[0])
    across, columns = _weights(box.left + nudges, box.width, shape[1], image.shape[1])
    image, channels = image[lines, columns], image.shape[2]
    width = max(1, BLOCK_VALUES // (len(image) * channels))
    strips = (image[:, at : at + width].reshape(len(image), -1) for at in range(0, image.shape[1], width))
    half = np.hstack([down @ strip.astype(np.float32) for strip in strips]).reshape(shape[0], -1, channels)
    # Channels come out as planes, on which all that follows is quicker.
    planes = [(across @ half[..., channel].T).T for channel in range(channels)]
    return np.moveaxis(np.array(planes, order="C"), 0, -1)


def _cut(image: np.ndarray, top: int, left: int, shape: Size) -> np.ndarray:
    lines, columns = (
        (at + np.arange(n)).clip(0, limit - 1) for at, n, limit in zip((top, left), shape, image.shape[:2], strict=True)
    )
    planes = np.moveaxis(image[lines[0] : lines[-1] + 1, columns[0] : columns[-1] + 1], -1, 0).astype(np.float32, "C")
    if planes.shape[1:] != tuple(shape):
        planes = planes.take(lines - lines[0], axis=1).take(columns - columns[0], axis=2)
    return np.moveaxis(planes, 0, -1)


def _weights(start: np.ndarray | float, length: float, cells: int, limit: int) -> tuple[sparse.csr_array, slice]:
    """Of the pixels in the slice, for each cell: the mean when shrinking by much, and else Lanczos's kernel."""
    step = length / cells
    centres, spread = start + (np.arange(cells) + 0.5) * step - 0.5, max(step, 1)
    reach = 0.5 if step == 1 and not np.any(start % 1) else step / 2 + 0.5 if step >= 2 else 3 * spread
    taps = np.ceil(centres - reach)[:, None] + np.arange(np.ceil(2 * reach))
    away = np.abs(taps - centres[:, None])
    if step >= 2:
        weights = (reach - away).clip(0, 1)
    else:
        weights = np.sinc(away / spread) * np.sinc(away / spread / 3) * (away < reach)
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    taps = taps.clip(0, limit - 1).astype(np.int32)
    first, last = int(taps.min()), int(taps.max()) + 1
    starts = np.arange(cells + 1, dtype=np.int32) * taps.shape[1]
    return sparse.csr_array((weights.ravel(), taps.ravel() - first, starts), (cells, last - first)), slice(first, last)
