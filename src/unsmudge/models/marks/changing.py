"""The part of a stamp that differs from one carrier to the next, as the digits of a date do."""

from functools import reduce

import numpy as np
from scipy import ndimage

LEAST_SHARE = 0.3
LEAST_CONTRAST = 0.1
LEAST_HEIGHT = 5
"""Of a line of text, which is also wider than it is high."""


def changing_part(carriers: np.ndarray, controls: np.ndarray, core: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The box of the whole stamp, if many carriers and few controls have strokes of its ink beside the mask `marked`.

    The ink is what each carrier has on the mask `core`.
    """
    changing, beside = np.zeros_like(marked), ndimage.maximum_filter(marked, 3)
    ring = ndimage.maximum_filter(beside, 7) & ~beside
    if not (core.any() and ring.any() and len(controls)):
        return changing
    lines = np.flatnonzero(core.any(1))
    height = lines[-1] + 1 - lines[0]
    if height < LEAST_HEIGHT or np.ptp(np.flatnonzero(core.any(0))) < 1.5 * height:
        return changing
    inks, grounds = (np.median(carriers[:, where].astype(np.float32), axis=1) for where in (core, ring))
    contrasts = np.abs(inks - grounds).max(1)
    if len(plain := np.flatnonzero(contrasts >= LEAST_CONTRAST)) < 3:
        return changing

    def strokes(image: np.ndarray, at: int) -> np.ndarray:
        distance = reduce(np.maximum, np.moveaxis(np.abs(image - inks[at]), -1, 0)) / contrasts[at]
        # A stroke has sharp sides, unlike a patch of the picture that has the same colour.
        return (distance < 0.4) & (ndimage.maximum_filter(distance, 3) > 0.7) & ~beside

    own = np.array([strokes(carriers[at], at) for at in plain.tolist()])
    band = slice(max(lines[0] - 2, 0), lines[-1] + 3)
    # In a picture that has such strokes above and below the stamp too, they say nothing.
    own = own[own.sum((1, 2)) - own[:, band].sum((1, 2)) <= 0.004 * marked.size]
    if len(own) < 3:
        return changing
    natural = np.array([strokes(image, plain[at % len(plain)]) for at, image in enumerate(controls)])
    reach = max(3, height // 2) | 1
    share, usual = (ndimage.maximum_filter(each, (1, reach, reach)).mean(0) for each in (own, natural))
    chance = np.sqrt((usual + 0.02) * (1 / len(own) + 1 / len(natural)))
    zone = (share >= max(LEAST_SHARE, 3 / len(own))) & (share - usual > 4 * chance)
    zone[: band.start] = zone[band.stop :] = False
    zone &= ndimage.binary_propagation(marked, mask=marked | ndimage.maximum_filter(zone, (3, 2 * reach + 1)))
    inked = zone & (own.sum(0) >= max(1, 0.03 * len(own)))
    if inked.sum() < max(6, 0.03 * core.sum()):
        return changing
    # A character may be drawn anywhere in its box, though no carrier seen has one there.
    columns = np.flatnonzero((inked | core).any(0))
    changing[max(lines[0] - 1, 0) : lines[-1] + 2, max(columns[0] - 2, 0) : columns[-1] + 3] = True
    return changing
