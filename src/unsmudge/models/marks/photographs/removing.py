"""Takes a mark off one picture."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
from scipy import ndimage
from scipy.optimize import nnls

from unsmudge.models.core.side_by_side import side_by_side
from unsmudge.models.marks.grid import evenly, smoothly_filled
from unsmudge.models.marks.photographs.filters import averaged, largest
from unsmudge.models.marks.photographs.matte import Matte
from unsmudge.models.marks.photographs.outline import basis
from unsmudge.models.marks.photographs.picture import Box, Picture, Place, Size, Window, bounds_of

TILE = 768
OVERLAP = 16


def tiles(window: Window, size: Size) -> Iterator[tuple[Window, Window]]:
    """Parts of `window` that bound memory: each with its surroundings, and where it lies in those."""
    ends = (
        np.linspace(part.start, part.stop, -((part.start - part.stop) // TILE) + 1).astype(int).tolist()
        for part in window
    )
    for down, across in product(*map(pairwise, ends)):
        core = slice(*down), slice(*across)
        wide = Box.of(core, OVERLAP).pixels(size)
        lines, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(core, wide, strict=True))
        yield wide, (lines, columns)


def remove(matte: Matte, place: Place, picture: Picture) -> None:
    """In place."""
    box = place.box
    if matte.opacity.any():
        planes = np.dstack([matte.opacity, matte.opacity != 0, matte.ink * ~matte.hole[..., None]])

        def cleared(tile: tuple[Window, Window]) -> tuple[np.ndarray, np.ndarray]:
            """The pixels that change in one tile, as stored, and where they are in its surroundings."""
            wide, core = tile
            here = place.laid(planes, wide)
            covered, inner = here[..., 1] > 0.3, np.zeros(here.shape[:2], bool)
            if not covered.any():
                return picture.pixels[wide][inner], inner
            here *= covered[..., None]
            clean, changed = _inverted(picture.crop(wide), here[..., 0].clip(max=0.9), here[..., 2:])
            inner[core] = (covered | changed)[core]
            return picture.to_pixels(clean[inner], picture.pixels.dtype), inner

        parts = list(tiles(_bounds(matte.opacity != 0, box, picture.size, 8), picture.size))
        # Tiles overlap, so none is put back until all have been read.
        for (wide, _), (values, where) in zip(parts, list(side_by_side(cleared, parts)), strict=True):
            picture.pixels[wide][where] = values
    if matte.hole.any():
        window = _bounds(matte.hole, box, picture.size, 4)
        if min(Box.of(window)[2:]) > 0:
            hole = place.laid(matte.hole[..., None], window)[..., 0] > 0.3
            picture.put(window, smoothly_filled(picture.crop(window), hole), hole)


def _bounds(mask: np.ndarray, box: Box, size: Size, margin: int) -> Window:
    return box.part(Box.of(bounds_of(mask), margin), mask.shape).pixels(size)


def _inverted(dirty: np.ndarray, opacity: np.ndarray, ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The picture under the mark, and the pixels beside the mark that were calmed.

    Along the mark's edges, inverting leaves errors: from compression, or because the mark was drawn a little
    differently. The picture itself shows how large they are. Each pixel is drawn towards its surer neighbours by that.
    """
    gain = 1 / (1 - opacity)
    dirty, ink = (np.ascontiguousarray(np.moveaxis(each, -1, 0)) for each in (dirty, ink))
    to_planes = basis(len(dirty))
    planes = np.tensordot(to_planes, (dirty - ink) * gain, 1)
    shift = np.abs(ink - opacity * averaged(dirty, 9)).max(0)
    sharp = np.square(largest(shift, 3) + largest(-shift, 3))
    shapes = np.stack([sharp, averaged(sharp, 5), averaged(sharp, 13)]).clip(0) * gain**2
    near = evenly(np.flatnonzero(largest(shapes[-1] > 0.02 * shapes[-1].max(), 9)), 20_000)
    moved = np.zeros(opacity.shape, np.float32)
    for at, plane in enumerate(planes):
        reach = 2.5 if at and len(planes) == 3 else 1.3
        noise, own = _noise(np.square(plane - _blurred(plane, reach)), shapes, near)
        if noise is None:
            continue
        trust = own / (own + noise)
        weight = _blurred(trust, reach)
        smooth = _blurred(trust * plane, reach) / weight
        wide = averaged(trust, 11)
        rough = averaged(trust * (np.square(plane - smooth) - noise), 11) / wide
        change = (smooth - plane) * noise / (noise + np.maximum(rough, 0.3 * own))
        plane += change
        np.maximum(moved, np.abs(change), out=moved)
    return np.moveaxis(np.tensordot(np.linalg.inv(to_planes), planes, 1), 0, -1), moved > 1 / 255


def _blurred(plane: np.ndarray, reach: float) -> np.ndarray:
    return ndimage.gaussian_filter(plane, reach, truncate=2.4)


def _noise(detail: np.ndarray, shapes: np.ndarray, near: np.ndarray) -> tuple[np.ndarray | None, float]:
    """`near` the mark: the part of the squared `detail` that goes with the `shapes`, and the picture's own."""
    if len(near) < 20:
        return None, 0.0
    terms, values = np.vstack([shapes.reshape(len(shapes), -1)[:, near], np.ones(len(near))]).T, detail.ravel()[near]
    fitted = np.full(len(near), values.mean() + 1e-7)
    for _ in range(3):
        # A variance is known to within a share of itself, and the picture's own edges are outliers.
        weights = 1 / np.sqrt(fitted * (fitted + 0.1 * values))
        weighted = terms * weights[:, None]
        root = np.linalg.cholesky(weighted.T @ weighted + 1e-9 * np.eye(terms.shape[1]))
        amounts = nnls(root.T, np.linalg.solve(root, weighted.T @ (values * weights)))[0]
        fitted = terms @ amounts + 1e-7
    own = float(amounts[-1]) + (0.4 / 255) ** 2
    noise = 2 * np.einsum("s,syx->yx", amounts[:-1].astype(np.float32), shapes)
    return (noise if np.quantile(noise.ravel()[near], 0.95) > own else None), own
