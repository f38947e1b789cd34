"""A mark as the steps that it makes between neighbouring pixels.

Across each edge, a carrier's step is `step + slope · level`, plus the picture's own. The level is the mean of the two
pixels, less one half. The slope is the change in opacity, which shows because a mark does more to some backgrounds.
Plain backgrounds give nearly exact equations, so each picture counts by how plain it is nearby.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage, sparse

from unsmudge.models.marks.grid import evenly
from unsmudge.models.marks.photographs.edges import Agreement
from unsmudge.models.marks.photographs.filters import largest
from unsmudge.models.marks.photographs.picture import Box, Picture, Place, Size

ROUNDS = 6
GRAIN = 1.5 / 255
PATCH = 12
MOST_STEPS = 12_000_000
MOST_PROBED = 6000
PIECES = 24
MODEL_ERROR = 0.01
"""In a step. It doesn't average out along an edge."""
LEAST_CHECKS = 120
MOST_MISFIT = 0.12
PRIOR = -6.0
STEEPEST = 1.8
_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)


def basis(channels: int) -> np.ndarray:
    """Brightness and hue, which JPEG treats so differently."""
    return _YCC if channels == 3 else np.eye(channels, dtype=np.float32)


def sharpness_of(channels: int) -> np.ndarray:
    """(channels, 1). JPEG blurs hue, so that it says little about any one pixel."""
    return np.array([1, 0.05, 0.05] if channels == 3 else [1] * channels, np.float32)[:, None]


@dataclass(frozen=True)
class Edges:
    """Pairs of neighbouring pixels, numbered along the lines of a window."""

    shape: Size
    first: np.ndarray
    second: np.ndarray

    @classmethod
    def within(cls, region: np.ndarray) -> "Edges":
        index = np.arange(region.size, dtype=np.int32).reshape(region.shape)
        down, across = index[:-1][region[:-1]], index[:, :-1][region[:, :-1]]
        height, width = region.shape
        return cls((height, width), np.concatenate([down, across]), np.concatenate([down + width, across + 1]))

    def __getitem__(self, chosen: np.ndarray) -> "Edges":
        return Edges(self.shape, self.first[chosen], self.second[chosen])

    def ends(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(channels, edges) twice, of (channels, height, width)."""
        flat = values.reshape(len(values), -1)
        return flat.take(self.first, axis=1), flat.take(self.second, axis=1)

    def read(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The steps and the levels of a (height, width, channels) image."""
        return _steps_and_levels(*self.ends(np.moveaxis(image, -1, 0)))

    def read_from(self, picture: Picture, place: Place) -> tuple[np.ndarray, np.ndarray]:
        """The same, of a window that is made only if its cells aren't the picture's own pixels."""
        top, left = place.box[:2]
        if place != Place(Box(int(top), int(left), *self.shape)):
            return self.read(place.view(picture, self.shape))
        ends = (np.divmod(end, self.shape[1]) for end in (self.first, self.second))
        return _steps_and_levels(*(picture.at(lines + int(top), columns + int(left)).T for lines, columns in ends))

    def mask(self) -> np.ndarray:
        mask = np.zeros(self.shape, bool)
        mask.flat[self.first] = mask.flat[self.second] = True
        return mask

    def integrated(self, steps: np.ndarray) -> np.ndarray:
        """The (channels, height, width) surfaces whose steps are nearest to these, and to zero at all other edges."""
        # Zeros beyond the window make the transform quick, and change little.
        shape, size = [fft.next_fast_len(length, real=True) for length in self.shape], int(np.prod(self.shape))
        flow = np.stack([np.bincount(self.second, each, size) - np.bincount(self.first, each, size) for each in steps])
        down, across = (2 - 2 * np.cos(np.pi * np.arange(n, dtype=np.float32) / n) for n in shape)
        roots = down[:, None] + across
        roots[0, 0] = np.inf
        waves = fft.dctn(flow.reshape(-1, *self.shape).astype(np.float32), s=shape, axes=(1, 2)) / roots
        surfaces = fft.idctn(waves, axes=(1, 2))[:, : self.shape[0], : self.shape[1]]
        rim = np.concatenate([surfaces[:, 0], surfaces[:, -1], surfaces[:, :, 0], surfaces[:, :, -1]], 1)
        return surfaces - np.median(rim, axis=1)[:, None, None]


class Patches:
    """Some pixels, grouped by the squares that they lie in."""

    def __init__(self, pixels: np.ndarray, width: int, side: int) -> None:
        lines, columns = np.divmod(pixels, width)
        squares = lines // side * width + columns // side
        _, self._own, counts = np.unique(squares, return_inverse=True, return_counts=True)
        self._pooling = sparse.csr_array((1 / counts.astype(np.float32)[self._own], (self._own, np.arange(len(lines)))))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each of (carriers, pixels) as the mean of its square."""
        return (self._pooling @ values.T).T[:, self._own]


@dataclass(frozen=True)
class Outline:
    edges: Edges
    step: np.ndarray
    """(channels, edges)."""
    slope: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Outline":
        return Outline(self.edges[chosen], self.step[:, chosen], self.slope[chosen])

    def probe(self) -> "Outline":
        """A bounded sample of its edges, in order along its longer side."""
        along = np.divmod(self.edges.first, self.edges.shape[1])[int(self.edges.shape[1] >= self.edges.shape[0])]
        return self[evenly(np.argsort(along, kind="stable"), MOST_PROBED)]

    def log_odds(self, picture: Picture, place: Place) -> float:
        """That the picture has these edges there, in order as in a `probe`. Each piece of them gives its evidence."""
        steps, levels = self.edges.read_from(picture, place)
        expected = self.step + self.slope * levels
        # In a picture that has to be enlarged, each step is spread over several edges.
        sharp = min(1, 1.25 * place.box.width / self.edges.shape[1])
        if len(steps) != 3:
            return PRIOR + _evidence(steps, expected, MODEL_ERROR, sharp)
        # JPEG spreads a step of hue over several pixels, and where that leaves the range, brightness is off too.
        error = MODEL_ERROR + 0.15 * float(np.sqrt(np.square(expected[1:]).sum(0).mean()))
        by_hue = _evidence(steps[1:], expected[1:], MODEL_ERROR, 0.35 * sharp)
        return PRIOR + _evidence(steps[:1], expected[:1], error, sharp) + by_hue / 3


def _steps_and_levels(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = (basis(len(end)) @ (end - np.float32(0.5)) for end in (first, second))
    return second - first, (first + second) / 2


def _evidence(steps: np.ndarray, expected: np.ndarray, error: float, least: float) -> float:
    """That the (channels, edges) `steps` are at `least` such a share of those `expected`, rather than none of them."""
    starts = np.linspace(0, steps.shape[1], min(PIECES, steps.shape[1]), endpoint=False).astype(int)
    as_clean, as_marked, size = (np.square(each).sum(0) for each in (steps, steps - expected, expected))
    # An edge that is unlike both is the picture's own, and says little.
    weight = 1 / (GRAIN**2 + np.minimum(as_clean, as_marked) + 0.5 * size + 0.5 * size.mean())
    match, size, scatter, total = (
        np.add.reduceat(weight * each, starts) for each in ((steps * expected).sum(0), size, as_clean, 1)
    )
    strength = match / (size + 1e-9)
    noise = (scatter - strength * match).clip(0) / np.diff(starts, append=len(weight))
    width = 3 * ((3 * noise + total * error**2) / (size + 1e-9) + (0.05 + 0.15 * least) ** 2)
    evidence = 2 * np.log((width + strength**2) / (width + np.square((strength - least).clip(max=0))))
    # Nature matches a part of a mark more often than a carrier loses one.
    return float(np.where(evidence < 0, 1.5 * evidence, evidence.clip(max=5)).sum())


@dataclass(frozen=True)
class Measured:
    """An outline, and how sure each edge is."""

    outline: Outline
    z: np.ndarray
    misfit: np.ndarray
    """At each edge, the squared error with which the others foretell a plain carrier's step, as a share of steps."""

    @property
    def sure(self) -> np.ndarray:
        return self.z > 4

    @cached_property
    def plain(self) -> np.ndarray:
        """The sure edges, less the faint ones."""
        return self.sure & (self.z > 0.3 * np.quantile(self.z[self.sure], 0.9))

    def plainest(self) -> Outline:
        return self.outline[self.plain]


def shared_region(carriers: list[np.ndarray]) -> np.ndarray:
    """Where the windows may have edges in common."""
    agreement = Agreement.of(carriers[:16])
    z = agreement.z(7, 0.01)
    return largest(ndimage.binary_propagation(z > agreement.telling, mask=z > 0.4 * agreement.telling), 5)


def measure(carriers: list[np.ndarray], controls: list[np.ndarray], region: np.ndarray) -> Measured | None:
    """The edges in `region` that the windows `carriers` have, and the `controls` lack."""
    edges = Edges.within(region)
    if len(edges.first) < 8:
        return None
    most = max(8, MOST_STEPS // (len(edges.first) * carriers[0].shape[-1]))
    steps, levels = map(np.stack, zip(*(edges.read(each) for each in carriers[:most]), strict=True))
    if len(controls) >= 3:
        usual, own = np.median([edges.read(each)[0] for each in controls[:7]], axis=0), np.median(steps, axis=0)
        size = np.square(own).sum(0)
        if (is_usual := (size > 0.05**2) & (np.square(own - usual).sum(0) < 0.1 * size)).any():
            edges, steps, levels = edges[~is_usual], steps[..., ~is_usual], levels[..., ~is_usual]
    if len(edges.first) < 8:
        return None
    outline, z, misfit = _regressed(edges, steps, levels)
    if not (measured := Measured(outline, z, misfit)).sure.any():
        return None
    # Any two pictures fit a step and a slope, and a few edges of a third may by chance.
    is_ample = measured.plain.sum() * (len(steps) - 2) >= LEAST_CHECKS
    return measured if is_ample and np.median(misfit[measured.plain]) <= MOST_MISFIT else None


def log_gain(outline: Outline) -> np.ndarray:
    """-log(1 - opacity) at each pixel."""
    return outline.edges.integrated(-(outline.slope * _straightening(outline.slope))[None])[0]


def _straightening(slope: np.ndarray) -> np.ndarray:
    """Slopes add up along a path, as steps do, once they are multiplied by this."""
    half = np.abs(slope).clip(1e-3, STEEPEST) / 2
    return np.arctanh(half) / half


def _regressed(edges: Edges, steps: np.ndarray, levels: np.ndarray) -> tuple[Outline, np.ndarray, np.ndarray]:
    """By reweighted least squares on (carriers, channels, edges). Also each edge's z and misfit."""
    count = len(edges.first)
    patches = Patches(edges.first, edges.shape[1], PATCH)
    usual_level = np.median(levels[:, :, :: max(1, count // 500)], axis=(0, 2))[:, None]
    slope, size = np.zeros(count, np.float32), np.median(np.square(steps).sum(1), axis=0)
    size += 0.1 * size.mean()
    misfit = np.full((len(steps), count), 0.03**2, np.float32)
    sharpness = sharpness_of(steps.shape[1])
    for _ in range(ROUNDS):
        weights = 1 / (GRAIN**2 + 0.6 * patches.means(misfit) + 0.4 * misfit)
        total = weights.sum(0)
        shares = weights / total
        mean_step, mean_level = (np.einsum("ne,nce->ce", shares, each) for each in (steps, levels))
        away = levels - mean_level
        weighted = away * weights[:, None] * sharpness
        spread, together = (np.einsum("nce,nce->e", weighted, each) for each in (away, steps))
        del weighted
        expected = _slopes_from_colour(edges, mean_step + slope * (usual_level - mean_level), slope, spread, together)
        # Each slope is drawn towards what the mark's colours imply, as far as the slopes on the whole bear that out.
        surprise = np.square(together / (spread + 1e-9) - expected) - 1 / (spread + 1e-9)
        telling = np.square(size / (1 / (spread + 1e-9) + size))
        doubt = size * max(float(telling @ (surprise / size) / (telling.sum() + 1e-12)), 1e-3)
        slope = ((together * doubt + expected) / (spread * doubt + 1)).clip(-2, 2)
        step = mean_step - slope * mean_level
        away *= slope
        away += mean_step
        away -= steps
        # As if each carrier had been left out, or the plainest would draw all the weight to itself.
        misfit = np.einsum("nce,nce->ne", away * np.sqrt(sharpness), away) / np.square(1 - shares.clip(max=0.8))
    z = np.sqrt((np.square(mean_step) * np.sqrt(sharpness)).sum(0) * total + np.square(slope) * spread)
    return Outline(edges, step.astype(np.float32), slope.astype(np.float32)), z, np.quantile(misfit, 0.3, axis=0) / size


def _slopes_from_colour(
    edges: Edges, steps: np.ndarray, slope: np.ndarray, spread: np.ndarray, together: np.ndarray
) -> np.ndarray:
    """In a mark of one colour, or of a light and a dark one, opacity goes with how far it shifts the picture."""
    shift = edges.integrated(steps * _straightening(slope))
    first, second = edges.ends(shift)
    # Where light meets dark the shift passes through zero, though the opacity doesn't.
    size = np.abs(shift[0])
    before, after = edges.ends(np.stack([size, ndimage.grey_closing(size, 3)]))
    terms = np.vstack([second - first, after - before]).astype(float)
    # Faint edges are mostly noise, which would flatten the fit.
    size = np.square(terms[:-2]).sum(0)
    terms_weighted = terms * (size / (size + 0.3 * size.mean() + 1e-12))
    products = (terms_weighted * spread) @ terms.T
    products += np.eye(len(terms)) * (1e-3 * products.trace() + 1e-9)
    straight = np.linalg.solve(products, terms_weighted @ (together * _straightening(slope))) @ terms
    return (2 * np.tanh(straight / 2)).astype(np.float32)
