"""Corrects a matte by what its carriers show, pixel by pixel.

Summing steps lets errors drift, and loses some of each step if carriers are drawn a little differently. But under a
mark, a plain picture is near to its smooth fill, so that each pixel has dirty = (1 - opacity) · fill + ink.
"""

from dataclasses import replace

import numpy as np

from unsmudge.models.core.side_by_side import side_by_side
from unsmudge.models.marks.grid import evenly, smoothly_filled
from unsmudge.models.marks.photographs.matte import FAINTEST, Matte, a_few_of, grown
from unsmudge.models.marks.photographs.outline import GRAIN, Patches, basis, sharpness_of
from unsmudge.models.marks.photographs.picture import Box, bounds_of

PATCH = 8
LEAST_SCATTER = 0.01
MOST_SAMPLED = 1000


def refined(matte: Matte, carriers: list[np.ndarray]) -> Matte:
    """One with a hole comes back as it is."""
    if matte.hole.any() or not matte.opacity.any():
        return matte
    opacity, ink, dirty = matte.opacity, matte.ink, a_few_of(carriers)
    least = max(FAINTEST, 0.15 * np.quantile(opacity[opacity != 0], 0.95))
    # The second turn is rid of what the first shows to be no part of the mark, and so has closer fills.
    for _ in range(2):
        if (body := opacity > least).any():
            opacity, ink = _corrected(opacity, ink, grown(body, 2), dirty)
    excess = _beyond_white(opacity, ink)
    return replace(matte, opacity=opacity + 2 * excess, ink=ink + excess[..., None])


def _beyond_white(opacity: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """Such ink would come off a white sky as grey writing. Twice as much more opacity does the same to mid-grey."""
    excess = ((ink @ basis(3)[0] if ink.shape[-1] == 3 else ink.mean(-1)) - opacity) * (opacity > 0)
    # Where white is only the brightest value seen, as among floats, a mark can truly be brighter.
    return excess.clip(0) * (excess.sum() < 0.15 * opacity.sum())


def _corrected(opacity: np.ndarray, ink: np.ndarray, zone: np.ndarray, carriers: np.ndarray) -> tuple[np.ndarray, ...]:
    """Within the mask `zone`. Outside it they are zero."""
    window, to_planes = Box.of(bounds_of(zone), 2).pixels(zone.shape), basis(ink.shape[-1])
    inside = zone[window]

    def under(carrier: np.ndarray) -> np.ndarray:
        return np.array([to_planes @ each[inside].T for each in (carrier, smoothly_filled(carrier, inside))])

    dirty, fills = np.stack(list(side_by_side(under, carriers[:, *window])), axis=1)
    matte = np.vstack([to_planes @ ink[zone].T, opacity[zone]])
    errors = dirty - (1 - matte[-1]) * fills - matte[:-1]
    patches = Patches(np.flatnonzero(inside), inside.shape[1], PATCH)
    misfit = np.square(errors).mean(1)
    for _ in range(2):
        weights = 1 / (GRAIN**2 + patches.means(misfit) + 0.1 * misfit.mean(1, keepdims=True))
        change = _corrections(errors, fills, weights, matte[[0, -1]])
        # As if each carrier had been left out, or the plainest would draw all the weight to itself.
        left = errors - change[:-1] + change[-1] * fills
        misfit = np.square(left).mean(1) / np.square(1 - (weights / weights.sum(0)).clip(max=0.7))
    matte += change
    opacity, ink = np.zeros_like(opacity), np.zeros_like(ink)
    opacity[zone], ink[zone] = matte[-1], (np.linalg.inv(to_planes) @ matte[:-1]).T
    return opacity, ink


def _corrections(errors: np.ndarray, fills: np.ndarray, weights: np.ndarray, known: np.ndarray) -> np.ndarray:
    """To each channel's ink and to the opacity, from (carriers, channels, pixels), by empirical Bayes.

    They are taken to go with what is `known` of each pixel, and to scatter round that. A mark of one colour scatters
    along one line only, so that a few carriers settle each pixel.
    """
    channels, sharpness = fills.shape[1], sharpness_of(fills.shape[1])
    weighted = fills * weights[:, None] * sharpness
    precision, own = np.zeros((channels + 1, channels + 1, fills.shape[2]), np.float32), np.arange(channels)
    precision[own, own] = weights.sum(0) * sharpness
    precision[own, -1] = precision[-1, own] = -weighted.sum(0)
    precision[-1, -1] = np.einsum("ncp,ncp->p", weighted, fills)
    pull = np.vstack([np.einsum("ncp,np->cp", errors, weights) * sharpness, -np.einsum("ncp,ncp->p", errors, weighted)])
    precision, pull, known = precision.transpose(2, 0, 1), pull.T, known.T.astype(float)

    sample = evenly(np.arange(len(pull)), MOST_SAMPLED)
    trend, firmness = np.zeros((2, channels + 1)), np.eye(channels + 1) / 0.03**2
    for _ in range(15):
        doubts = np.linalg.inv(precision[sample] + firmness)
        means = np.einsum("pab,pb->pa", doubts, pull[sample] + known[sample] @ trend @ firmness)
        trend = np.linalg.lstsq(known[sample], means, rcond=0.02)[0]
        away = means - known[sample] @ trend
        firmness = np.linalg.inv(away.T @ away / len(away) + doubts.mean(0) + LEAST_SCATTER**2 * np.eye(channels + 1))
    change = np.linalg.solve(precision + firmness, (pull + known @ trend @ firmness)[..., None])
    return change[..., 0].T.astype(np.float32)
