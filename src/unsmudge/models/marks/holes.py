"""Decides what of a mark is filled in rather than inverted, by comparing its carriers with clean images."""

import numpy as np
from scipy import ndimage

from unsmudge.models.marks.changing import changing_part
from unsmudge.models.marks.grid import SmoothFill, mask_of
from unsmudge.models.marks.mark import Mark

MOST_HALO = 4


def with_changing_part(mark: Mark, carriers: np.ndarray, clean: np.ndarray) -> Mark | None:
    """The whole stamp as one opaque mark, if some of it changes from one carrier to the next."""
    marked, core = (mask_of(pixels, clean.shape[1:3]) for pixels in (mark.pixels, mark.core))
    changing = changing_part(carriers, clean, core, marked)
    return _opaque(marked | changing, carriers) if changing.any() else None


def as_repaired(mark: Mark, carriers: np.ndarray, clean: np.ndarray) -> Mark:
    """For a mark that is no overlay: opaque where a fill does better, and with the halo that JPEG gives it."""
    if mark.exact.any():
        return mark
    hole, inverted = mask_of(mark.pixels, clean.shape[1:3]), carriers.astype(np.float32)
    mark.invert(inverted)
    # Inverted carriers differ from their fill by the errors of both, and clean images by the fill's alone.
    if not mark.opaque.all() and _misfit(inverted, hole, ~mark.opaque) <= 2 * _misfit(clean, hole, ~mark.opaque):
        if mark.opaque.mean() < 0.5:
            return mark
        hole = mask_of(mark.pixels[mark.opacity > 0.2], hole.shape)
    for _ in range(MOST_HALO):
        wider = ndimage.binary_dilation(hole)
        ring = ~hole[wider]
        if wider.all() or _misfit(carriers, wider, ring) < 2 * _misfit(clean, wider, ring) + 0.005**2:
            break
        hole = wider
    return _opaque(hole, carriers)


def _misfit(images: np.ndarray, hole: np.ndarray, chosen: np.ndarray) -> float:
    """The mean square by which the `chosen` pixels of `hole` differ from its smooth fill, in a typical image."""
    return float(np.median(np.square(SmoothFill(hole).excess(images)[:, chosen]).mean((1, 2))))


def _opaque(hole: np.ndarray, carriers: np.ndarray) -> Mark:
    pixels = np.flatnonzero(hole)
    colour = np.median(carriers[:, hole].astype(np.float32), axis=0)
    return Mark(pixels, np.ones(len(pixels), np.float32), colour, np.zeros(len(pixels), bool))
