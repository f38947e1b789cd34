"""Proposes groups of images that hold the very same shade in one small place, as the carriers of a solid mark do.

Counting shades is far quicker than projection pursuit, and doesn't depend on where a search happens to start.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from unsmudge.models.marks.grid import blocks
from unsmudge.models.marks.search import Group

SHADES = 256
MOST_SHADES = 4
MOST_STARTS = 16
MOST_GROUPS = 8
MOST_VALUES = 10_000_000
REACH = 16
"""How far from its start a mark's border is followed."""
LEAST_HEIGHT = 3.0
LEAST_EXCESS = 0.4
ROUNDS = 4


def propose_solids(images: np.ndarray, rows: np.ndarray, least: int) -> list[Group]:
    """Groups of at least `least` among `rows`, plainest first."""
    rows = rows[: max(MOST_VALUES // images[0, ..., 0].size, 32)]
    shades = np.concatenate([_shades(images[block]) for block in blocks(rows, images[0].size)])
    groups = [group for shade in _recurring(shades) for group in _bordered(shades == shade, rows)]
    return sorted((group for group in groups if len(group.rows) >= least), key=lambda group: -group.separation)[
        :MOST_GROUPS
    ]


def _bordered(holds: np.ndarray, rows: np.ndarray) -> Iterator[Group]:
    """Groups in which a shade, which is where `holds` is true, ends along the same border."""
    padded = np.pad(holds, ((0, 0), (1, 1), (1, 1)), "edge")
    beside = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
    ends = np.stack([holds & ~each for each in beside], 1)
    counts = ends.sum(0).astype(np.float32)
    # A natural outline wanders from image to image, so it ends as often a pixel further on.
    across = np.array([True, False, True])
    excess = np.stack(
        [
            each - ndimage.maximum_filter(each, footprint=across.reshape(shape), mode="mirror")
            for each, shape in zip(counts, [(3, 1)] * 2 + [(1, 3)] * 2, strict=True)
        ]
    )
    height = excess / np.sqrt(counts + 4)
    # A shade that is common there anyway, as a background's is, is left to projection pursuit.
    starts = height * (excess > LEAST_EXCESS * holds.sum(0))
    for _ in range(MOST_STARTS):
        start = np.unravel_index(starts.argmax(), starts.shape)
        if (separation := float(starts[start])) < LEAST_HEIGHT:
            return
        lines, columns = (slice(max(at - REACH, 0), at + REACH) for at in start[1:])
        near = ends[ends[:, *start]][:, :, lines, columns].reshape(int(counts[start]), -1)
        usual, spikes = counts[:, lines, columns].ravel() / len(ends), height[:, lines, columns].ravel() > 1
        order, border = _closest(near, usual, spikes, int(excess[start]))
        yield Group(rows[ends[:, *start]][order], (lines, columns), separation)
        starts[:, lines, columns][border.reshape(4, *counts[0, lines, columns].shape)] = 0
        starts[start] = 0


def _closest(ends: np.ndarray, usual: np.ndarray, spikes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` images that share most of one border, and that border. `usual` is how common each end is overall."""
    order = np.arange(len(ends))
    for _ in range(ROUNDS):
        shared = ends[order].mean(0)
        weights = (shared - usual).clip(0) * spikes
        order = np.argsort(-(ends @ weights), kind="stable")[:count]
    return order, shared > 0.5


def _shades(values: np.ndarray) -> np.ndarray:
    return np.rint(values.mean(-1, dtype=np.float32).clip(0, 1) * (SHADES - 1)).astype(np.uint8)


def _recurring(shades: np.ndarray) -> np.ndarray:
    """The shades that most images share in some pixel, beyond those that have the shades next to it."""
    lines = shades.reshape(len(shades), -1).T
    most = np.zeros(SHADES, int)
    for block in blocks(np.arange(len(lines)), max(SHADES, len(shades))):
        cells = lines[block] + SHADES * np.arange(len(block))[:, None]
        counts = np.bincount(cells.ravel(), minlength=SHADES * len(block)).reshape(-1, SHADES)
        beside = np.pad(counts, ((0, 0), (1, 1)), "reflect")
        most = np.maximum(most, (counts - np.maximum(beside[:, 2:], beside[:, :-2])).max(0))
    return np.argsort(-most, kind="stable")[:MOST_SHADES]
