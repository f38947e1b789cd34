"""From a mark's edges to its pixels: what it hides, what it adds, and what must be filled in."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from unsmudge.models.marks.changing import changing_part
from unsmudge.models.marks.grid import smoothly_filled
from unsmudge.models.marks.mark import LEAST_VARIETY, OPAQUE_FROM
from unsmudge.models.marks.photographs.filters import largest
from unsmudge.models.marks.photographs.outline import Measured, basis, log_gain

FAINTEST = 0.025
STEADY = 0.035
"""The most that JPEG makes the carriers differ under solid ink."""
HALO = 3
"""How far JPEG spreads solid ink."""
LEAST_BACKGROUNDS = 3
LEAST_SCENERY = 0.01
CLOSED, SOLID_CLOSED = 0.8, 0.6
"""How well a shape and the edges must agree. Carriers that are alike all over a shape are evidence in themselves."""
MOST_COMPARED = 21
MOST_VALUES = 12_000_000


@dataclass(frozen=True)
class Matte:
    """Outside the `hole`, dirty = (1 - opacity) · clean + ink."""

    opacity: np.ndarray
    ink: np.ndarray
    """(height, width, channels). In the hole, the mark's colour."""
    hole: np.ndarray
    translucent: bool

    @property
    def support(self) -> np.ndarray:
        return self.hole | (self.opacity != 0)


def matte_of(
    measured: Measured, carriers: list[np.ndarray], controls: list[np.ndarray], is_native: bool
) -> Matte | None:
    """None if the edges outline nothing, as a horizon's don't.

    `is_native` says that the windows have the pictures' own pixels, and so can be exactly alike.
    """
    dirty, clean = a_few_of(carriers), a_few_of(controls)
    colour = np.median(dirty, axis=0)
    distance = np.einsum("nyxc->nyx", np.abs(dirty - colour)) / colour.shape[-1]
    spread, widest = np.quantile(distance, (0.75, 0.9), axis=0, method="higher")
    border = measured.plainest().edges.mask()
    opacity, ink = _translucent(measured)
    around = ~largest(border | (opacity != 0) | ndimage.binary_fill_holes(border), 5)
    around = around if around.any() else ~border
    variety = float(np.median(spread[around])) if around.any() else 0.0

    if is_varied := variety >= LEAST_VARIETY:
        solid = spread < min(2 * STEADY, (1 - OPAQUE_FROM) * variety)
    else:
        usual = np.median(clean, axis=0) if controls else colour
        solid = (spread < STEADY) & (np.abs(colour - usual).max(-1) > 2 * STEADY)
    solid = ndimage.binary_propagation(solid & largest(border, 5), mask=solid)
    body = opacity > 0.3 * np.quantile(opacity[opacity != 0], 0.95) if opacity.any() else border
    hidden = solid | (opacity >= OPAQUE_FROM)
    near = largest(measured.outline.edges[measured.z > 3].mask(), 3)
    fits = [_agreement(shape, border, near) for shape in (body & (opacity >= 2 * FAINTEST), solid)]
    if fits[0] < CLOSED and fits[1] < SOLID_CLOSED:
        return None
    shows = is_varied and body.any() and _shows_through(opacity[body], spread[body] / variety, hidden[body])
    # A few carriers can be alike in places by chance, and the estimate has its noise.
    hidden &= (opacity > 0.65) & ((hidden & (opacity > 0.65)).sum() >= 0.02 * body.sum())
    exact = solid & (widest < 1e-3)
    is_exact = is_native and exact[border].sum() > 0.7 * solid[border].sum()
    if shows and not hidden.any():
        changing = changing_part(dirty, clean, opacity > 0.8 * np.quantile(opacity[body], 0.9), opacity != 0)
    else:
        changing = changing_part(dirty, clean, *[hidden if shows else solid] * 2)
    if shows and not changing.any():
        hole = grown(hidden, 1 if is_exact else 2)
    else:
        edges = measured.plainest().edges
        solid = exact if is_exact else solid if fits[1] >= fits[0] else solid | body
        # An edge that doesn't end on solid ink is where that fades out.
        hole = solid | changing | edges[~np.logical_or(*edges.ends(solid[None]))[0]].mask()
        hole, opacity = grown(hole, 0 if is_exact else HALO), 0 * opacity
    opacity[hole] = 0
    ink = np.where(hole[..., None], colour, ink * (opacity != 0)[..., None])
    is_overlay = (
        shows
        and not hole.any()
        and _distinct(dirty[:, around].mean(1)) >= LEAST_BACKGROUNDS
        and _scenes_go_on(dirty, opacity, body)
    )
    return Matte(opacity, ink, hole, bool(is_overlay))


def a_few_of(windows: list[np.ndarray]) -> np.ndarray:
    return np.array(windows[: max(7, min(MOST_VALUES // windows[0].size, MOST_COMPARED)) if windows else 0], np.float32)


def _translucent(measured: Measured) -> tuple[np.ndarray, np.ndarray]:
    """The opacity and the ink that the edges add up to."""
    outline = measured.outline
    logs = log_gain(outline).clip(-1, 3)
    gain = np.exp(logs)
    shift = outline.edges.integrated(outline.step * sum(outline.edges.ends(gain[None])) / 2)
    both = np.dstack([gain - 1, np.moveaxis(shift, 0, -1) @ np.linalg.inv(basis(len(shift))).T])
    border = measured.outline.edges[measured.sure].mask()
    # Noise adds up too, but smoothly. What it comes to outside the mark is carried inwards and taken off.
    peak = max(float(np.quantile(logs[largest(border, 5)], 0.95)), FAINTEST)
    outlined = ndimage.binary_fill_holes(largest(border, 3)) | (both[..., 0] > 0.7 * np.expm1(peak))
    for share in (0.25, 0.1):
        body = outlined & (both[..., 0] > max(FAINTEST, share * peak))
        body = ndimage.binary_propagation(body & largest(border, 3), mask=body)
        support = grown(body, 2)
        levelled = both - smoothly_filled(both, support)
        both = levelled if share < 0.2 else np.where(grown(body, 12)[..., None], both, 0)
    gain = (1 + both[..., 0]).clip(0.5)
    opacity, ink = 1 - 1 / gain, (both[..., 1:] + 0.5 * both[..., :1]) / gain[..., None]
    is_faint = (np.abs(opacity) < 0.004) & (np.abs(ink).max(-1) < 0.004) & ~body
    return np.where(support & ~is_faint, opacity, 0).astype(np.float32), ink.astype(np.float32)


def _agreement(shape: np.ndarray, plain: np.ndarray, near: np.ndarray) -> float:
    """The share of the shape's rim that is `near` an edge, or of the `plain` edges that are at the shape, if less."""
    rim = shape & largest(~shape, 3)
    return float(min(near[rim].mean(), largest(shape, 5)[plain].mean())) if rim.any() else 0.0


def _shows_through(opacity: np.ndarray, variety: np.ndarray, hidden: np.ndarray) -> bool:
    """Whether the carriers differ under the mark by as much as its opacity lets them."""
    return bool(hidden.mean() < 0.5 and np.median(variety / (1 - opacity.clip(max=0.9))) > 0.5)


def _scenes_go_on(carriers: np.ndarray, opacity: np.ndarray, body: np.ndarray) -> bool:
    """Whether, in several carriers, what varies along the mark's outside varies just within it too.

    Print on papers of different shades is as an overlay in all but that, and so is a window's frame in several themes.
    """
    outside = ~grown(body, 2)
    if not (outside.any() and (rim := body & grown(outside, 5)).any()):
        return False
    nearest = ndimage.distance_transform_edt(~outside, return_distances=False, return_indices=True)[:, rim]
    beside, within = carriers[:, *nearest], carriers[:, rim] / (1 - opacity[rim, None].clip(max=0.9))
    for each in (beside, within):
        each -= each.mean(1, keepdims=True)
        each -= np.median(each, axis=0) if len(each) > 4 else each.mean(0)
    shared, own = ((beside * each).mean((1, 2)) for each in (within, beside))
    goes_on = (np.abs(shared - own) < 0.6 * own) & (shared > LEAST_SCENERY**2)
    return bool(goes_on.sum() >= max(2, len(carriers) / 3))


def _distinct(colours: np.ndarray) -> int:
    """Two themes of one program look like an overlay on two backgrounds. Many backgrounds rule that out."""
    return sum(
        not (np.abs(colours[:at] - colour).max(1) < LEAST_VARIETY).any() if at else True
        for at, colour in enumerate(colours)
    )


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    mask = largest(mask, 3) if pixels else mask
    return ndimage.binary_dilation(mask, iterations=pixels - 1) if pixels > 1 else mask
