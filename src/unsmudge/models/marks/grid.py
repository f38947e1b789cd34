"""Geometry on the pixel grid: neighbours, smooth filling, thumbnails, and blocks that bound memory."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

BLOCK_VALUES = 1 << 22
MOST_SOLVED = 12_000
"""A hole of more pixels is filled from a copy of half the size, since solving for it takes ever longer."""


def blocks(rows: np.ndarray, values_each: int) -> Iterator[np.ndarray]:
    """`rows` in runs of about `BLOCK_VALUES` values."""
    size = max(1, BLOCK_VALUES // max(values_each, 1))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    return items[np.linspace(0, len(items), min(most, len(items)), endpoint=False).astype(int)]


def mask_of(pixels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(size, bool)
    mask.flat[pixels] = True
    return mask


def gather(images: np.ndarray, rows: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(rows, pixels, channels), for pixels numbered along the lines of the image."""
    count, height, width, channels = images.shape
    flat = images.reshape(count * height * width, channels)
    return flat.take(rows[:, None] * (height * width) + pixels, axis=0).astype(np.float32, copy=False)


def neighbours(pixels: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of a position in `pixels` and a pixel beside it. `shape` ends in the height and the width."""
    height, width = shape[-2:]
    line, column = pixels // width % height, pixels % width
    sides = ((line > 0, -width), (line < height - 1, width), (column > 0, -1), (column < width - 1, 1))
    return (
        np.concatenate([np.flatnonzero(inside) for inside, _ in sides]),
        np.concatenate([pixels[inside] + step for inside, step in sides]),
    )


class SmoothFill:
    """Fills a hole so that each of its pixels is the mean of its neighbours: the smoothest possible patch."""

    def __init__(self, hole: np.ndarray) -> None:
        """`hole` is a mask of one image, or of several."""
        self.pixels = np.flatnonzero(hole)
        size = len(self.pixels)
        own, beside = neighbours(self.pixels, hole.shape)
        inner = hole.ravel()[beside]
        self.rim, on_rim = np.unique(beside[~inner], return_inverse=True)
        self._from_rim = sparse.csr_array((np.ones(len(on_rim)), (own[~inner], on_rim)), (size, len(self.rim)))
        links = (np.ones(inner.sum()), (own[inner], np.searchsorted(self.pixels, beside[inner])))
        # The small extra keeps the system solvable when a hole has no rim.
        laplacian = sparse.diags_array(np.bincount(own, minlength=size) + 1e-9) - sparse.csc_array(links, (size, size))
        self._solver = splu(laplacian.tocsc(), permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})

    def __call__(self, rim: np.ndarray) -> np.ndarray:
        """From (images, rim pixels, channels) to (images, hole pixels, channels)."""
        count, _, channels = rim.shape
        filled = self._solver.solve(self._from_rim @ rim.transpose(1, 0, 2).reshape(len(self.rim), count * channels))
        return filled.reshape(len(self.pixels), count, channels).transpose(1, 0, 2).astype(np.float32)

    def excess(self, images: np.ndarray) -> np.ndarray:
        """How far the hole's pixels lie above their smooth fill."""
        rows = np.arange(len(images))
        return gather(images, rows, self.pixels) - self(gather(images, rows, self.rim))


def smoothed_over(images: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Copies in which each image's own holes are filled smoothly."""
    copies = images.astype(np.float32, order="C")
    if holes.any():
        fill, flat = SmoothFill(holes), copies.reshape(-1, images.shape[-1])
        flat[fill.pixels] = fill(flat[None, fill.rim])[0]
    return copies


def smoothly_filled(image: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """A copy of one image with its `hole`, of any size, filled smoothly."""
    if hole.sum() <= MOST_SOLVED or min(hole.shape) < 4:
        return smoothed_over(image[None], hole[None])[0]
    odd = [(0, length % 2) for length in hole.shape]
    known = np.pad(~hole, odd)[..., None].astype(np.float32)
    sums, counts = (
        each[::2, ::2] + each[1::2, ::2] + each[::2, 1::2] + each[1::2, 1::2]
        for each in (np.pad(image, [*odd, (0, 0)]) * known, known)
    )
    small = smoothly_filled(sums / counts.clip(1), counts[..., 0] == 0)
    filled = image.astype(np.float32, order="C")
    flat, pixels = filled.reshape(hole.size, -1), np.flatnonzero(hole)
    lines, columns = np.divmod(pixels, hole.shape[1])
    flat[pixels] = small[lines // 2, columns // 2]
    own, beside = neighbours(pixels, hole.shape)
    mean = sparse.csr_array((1 / np.bincount(own).astype(np.float32)[own], (own, beside)), (len(pixels), hole.size))
    for _ in range(8):
        flat[pixels] = 0.2 * flat[pixels] + 0.8 * (mean @ flat)
    return filled


def thumbnails(images: np.ndarray, side: int) -> np.ndarray:
    """The images averaged down to at most `side` pixels each way."""
    for axis in (1, 2):
        length = images.shape[axis]
        if length > side:
            ends = np.linspace(0, length, side + 1).astype(int)
            parts = np.split(images, ends[1:-1], axis)
            images = np.stack([part.mean(axis, dtype=np.float32) for part in parts], axis)
    return images.astype(np.float32, copy=False)
