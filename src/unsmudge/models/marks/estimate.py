"""Estimates a mark by comparing images that carry it with images that don't."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import rel_entr

from unsmudge.models.marks.grid import SmoothFill, blocks, gather
from unsmudge.models.marks.mark import OPAQUE_FROM, Mark

LEAST_PIXELS = 3
FAINTEST = 0.02
EDGE_SCALE = 0.08
SOFTEST = 3
"""How far a mark may reach beyond its outline."""
TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True)
class _Moments:
    count: int
    mean: np.ndarray
    variance: np.ndarray

    def z(self, other: "_Moments") -> np.ndarray:
        """The difference of the two means, in standard errors."""
        total = self.count + other.count
        pooled = (self.count * self.variance + other.count * other.variance) / total
        return (self.mean - other.mean) / np.sqrt((pooled + 1e-5) * total / (self.count * other.count))


def estimate_mark(images: np.ndarray, carriers: np.ndarray, controls: np.ndarray, tolerance: float) -> Mark | None:
    """The mark that sets `carriers` apart from `controls`, if they differ by anything with sharp edges.

    Values within `tolerance` of each other count as the same.
    """
    (dirty, *dirty_edges), (clean, *clean_edges) = _moments(images, carriers), _moments(images, controls)
    outline = _outline(dirty_edges, clean_edges)
    if not outline.any():
        return None
    inside = ndimage.binary_fill_holes(ndimage.binary_dilation(outline, TOUCHING))
    region = inside | ndimage.binary_dilation(_bounded(_size(dirty.z(clean)) > 5, outline), TOUCHING)
    fill = SmoothFill(region)
    shift, significance = _shift(dirty, clean, fill, (images[block] for block in blocks(controls[:64], images[0].size)))
    dirty_values, clean_values = gather(images, carriers, fill.pixels), gather(images, controls, fill.pixels)
    dirty_mean = dirty_values.mean(0)
    hidden, doubt = _hidden_share(dirty, clean, fill, clean_values)

    colour, exact = _constant_pixels(dirty_values, clean_values, tolerance)
    flattened = 1 - hidden < np.minimum(0.5, np.exp(-4 * doubt))
    marked = (significance > 3) | flattened
    on_border = outline.ravel()[fill.pixels]
    # Lossy compression can leave the middle of a solid mark exact, but not its border.
    exact &= (exact & on_border).sum() >= 0.6 * (on_border & (exact | flattened & (hidden > 0.7))).sum()
    if not (marked | exact).any():
        return None
    beneath = dirty_mean - shift
    opacity, in_colour = _opacity(shift, beneath, hidden.clip(0, 1), doubt, marked | exact)
    if exact.sum() >= LEAST_PIXELS:
        # Beside a solid mark, only a soft border of its own colour is believed.
        marked = (significance > 4) & in_colour & (hidden > 2 * doubt)
    opacity[exact | (opacity >= OPAQUE_FROM)] = 1
    ink = np.where(exact[:, None], colour, dirty_mean - (1 - opacity[:, None]) * beneath)

    region[region] = exact | (marked & (opacity >= FAINTEST))
    keep = _touching(region, outline).ravel()[fill.pixels]
    if keep.sum() < LEAST_PIXELS:
        return None
    return Mark(fill.pixels[keep], opacity[keep].astype(np.float32), ink[keep].astype(np.float32), exact[keep])


def differ_sharply(carriers: np.ndarray, controls: np.ndarray) -> bool:
    """Whether one set of images has an edge that the other lacks: a quick test, for small crops."""
    return bool(_outline(*(_moments(each, np.arange(len(each)))[1:] for each in (carriers, controls))).any())


def _moments(images: np.ndarray, rows: np.ndarray) -> list[_Moments]:
    """Of the pixels; then, downwards and across, of the steps between neighbours and of the steps' sizes."""
    sums: list[np.ndarray] = []
    for block in blocks(rows, images[0].size):
        features = [images[block].astype(np.float32, copy=False)]
        for axis in (1, 2):
            step = np.tanh(np.diff(features[0], axis=axis) / EDGE_SCALE)
            features += [step, np.abs(step)]
        new = [np.stack([each.sum(0), np.einsum("n...,n...->...", each, each)]) for each in features]
        sums = [old + part for old, part in zip(sums, new, strict=True)] if sums else new
    means = [each / len(rows) for each in sums]
    return [_Moments(len(rows), mean, np.maximum(square - mean**2, 0)) for mean, square in means]


def _outline(dirty: list[_Moments], clean: list[_Moments]) -> np.ndarray:
    """The pixels on either side of an edge that carriers have and controls lack."""
    found = []
    for step in (0, 2):
        direction = _size(dirty[step].z(clean[step]))
        strength = dirty[step + 1].z(clean[step + 1]).mean(-1)
        # Where the groups differ all over, as natural classes do, an edge has to stand out from that too.
        bar = 5 * max(1.0, 1.3 * np.median(direction)) if direction.size else 1
        found.append(np.maximum(direction * (strength > -1), strength) / bar)
    down, across = found
    sides = ((0, 1), (1, 0))
    height = np.maximum.reduce(
        [*(np.pad(down, (s, (0, 0))) for s in sides), *(np.pad(across, ((0, 0), s)) for s in sides)]
    )
    # A weak edge counts if it continues a strong one.
    return _touching(height > 0.65, height > 1)


def _shift(
    dirty: _Moments, clean: _Moments, fill: SmoothFill, controls: Iterable[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """How far the mark moves each pixel's mean, and that in standard errors.

    The two groups also differ by chance, but smoothly. Subtracting what their difference does nearby removes most of
    that, except on plain backgrounds, where it only adds noise.
    """
    difference = dirty.mean - clean.mean
    plain, plain_variance = (_at(plane, fill.pixels) for plane in (difference, clean.variance))
    plain = plain - np.median(_at(difference, fill.rim), axis=0) if len(fill.rim) else plain
    corrected = fill.excess(difference[None])[0]
    corrected_variance = np.concatenate([fill.excess(block) for block in controls]).var(0)
    shift = np.where((plain_variance.sum(-1) < corrected_variance.sum(-1))[:, None], plain, corrected)
    variance = np.minimum(corrected_variance, plain_variance) + 1e-5
    return shift, _size(shift / np.sqrt(variance * (1 / dirty.count + 1 / clean.count)))


def _hidden_share(
    dirty: _Moments, clean: _Moments, fill: SmoothFill, clean_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How much of each pixel's variation the mark takes away, and the standard error of that."""
    spread = np.sqrt((dirty.variance.mean(-1) + 1e-3) / (clean.variance.mean(-1) + 1e-3)).reshape(1, -1, 1)
    spread_nearby = fill(spread[:, fill.rim])[0, :, 0] if len(fill.rim) else 1
    squares = np.square(clean_values - clean_values.mean(0)).mean(-1)
    variance = squares.mean(0) + 1e-9
    hidden = 1 - np.sqrt(_at(dirty.variance, fill.pixels).mean(-1) / variance) / spread_nearby
    # The error is large where a pixel varies in few images, or hardly at all.
    unsteadiness = squares.var(0) / variance**2 + 1e-3 / variance + 0.1
    return hidden, 0.5 * np.sqrt(unsteadiness * (1 / dirty.count + 1 / clean.count))


def _constant_pixels(dirty: np.ndarray, clean: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The carriers' median, and where they all hold it although controls often don't."""

    def share_at(values: np.ndarray, level: np.ndarray) -> np.ndarray:
        return (np.abs(values - level) <= tolerance).all(-1).mean(0)

    colour = np.median(dirty[:101], axis=0)
    held, natural = share_at(dirty, colour), share_at(clean, colour)
    pooled = (held * len(dirty) + natural * len(clean)) / (len(dirty) + len(clean))
    evidence = sum(
        count * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
        for count, share in ((len(dirty), held), (len(clean), natural))
    )
    exact = (held >= 0.85) & (1 - held <= 0.3 * (1 - natural)) & (evidence > 6)
    # A translucent mark on a plain background is constant too, but only as often as the background is.
    varies = 1 - share_at(clean[:, exact], np.median(clean[:101, exact], axis=0))
    return colour, exact & ((1 - held[exact]).sum() <= 0.4 * varies.sum())


def _opacity(
    shift: np.ndarray, beneath: np.ndarray, hidden: np.ndarray, doubt: np.ndarray, marked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Opacity shows twice: roughly, as the share of variation `hidden`; finely, as a shift towards the mark's colour.

    The fine estimate supposes that the mark has one colour, and is used wherever the rough one doesn't object.
    """
    weight = marked * _size(shift) / doubt**2
    colour = (weight @ (shift + hidden[:, None] * beneath) / (weight @ hidden + 1e-9)).clip(0, 1)
    contrast = colour - beneath
    fine = ((shift * contrast).sum(-1) / (np.square(contrast).sum(-1) + 1e-9)).clip(0, 1)
    trusted = (np.abs(fine - hidden) < 3 * doubt + 0.05) & (_size(contrast) > 0.1)
    return np.where(trusted, fine, hidden), trusted


def _at(plane: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return plane.reshape(-1, plane.shape[-1])[pixels]


def _size(values: np.ndarray) -> np.ndarray:
    """The root mean square over channels."""
    return np.sqrt(np.square(values).mean(-1))


def _bounded(differing: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Of the `differing` pixels, those that lie close to the outline, or that it cuts off from most of the picture.

    Others differ because the mark goes with a class of picture, such as those with a warmer tint.
    """
    parts = ndimage.label(~outline)[0]
    cut_off = parts != np.bincount(parts[parts > 0], minlength=1).argmax()
    close = ndimage.binary_dilation(differing & outline, TOUCHING, SOFTEST, differing)
    return close | _touching(differing & cut_off, outline)


def _touching(mask: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """The connected parts of `mask` that reach `outline`."""
    return ndimage.binary_propagation(mask & outline, TOUCHING, mask)
