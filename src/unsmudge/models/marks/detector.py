"""Tells which images carry a given mark. It learns from clean images with the mark pasted on."""

from dataclasses import dataclass, replace

import numpy as np

from unsmudge.models.marks.grid import evenly, gather, neighbours
from unsmudge.models.marks.mark import Mark
from unsmudge.models.marks.odds import fit_coefficients

MOST_EDGES = 2048
MOST_RUNS = 32
MOST_PASTED = 2000
EDGE_SCALES = (0.03, 0.2)
FINEST = 0.003
OVERALL = len(EDGE_SCALES) + 2
"""The features at the end that are not tied to one run of edges: one a scale, a finest one, and the intercept."""
RULED_OUT = -60.0
"""The log odds of an image that could not have come from the mark."""
LOSSY_SLACK = 0.08
LOOSE_SHARE = 0.15
CLEAR_STEP = 0.05
LEAST_EDGES = 16


@dataclass(frozen=True)
class Detector:
    """Two tests: could the mark have made these values, and do the edges along its border look natural?"""

    probe: Mark
    """The mark on the pixels that are read: a bounded sample of it and of its surroundings."""
    inner: np.ndarray
    outer: np.ndarray
    """Positions in the probe of the two ends of each edge. The inner end is the more covered."""
    usual_step: np.ndarray
    tolerance: float
    coefficients: np.ndarray
    doubted_from: float = 0.0
    """The log odds from which an image is reported."""

    @classmethod
    def untrained(cls, mark: Mark, images: np.ndarray, controls: np.ndarray, tolerance: float) -> "Detector | None":
        """None for a mark without a border."""
        own, beside = neighbours(mark.pixels, images.shape[1:3])
        other = mark.at(beside)
        contrast = mark.opacity[own] - other.opacity + np.abs(mark.ink[own] - other.ink).mean(-1)
        usable = (mark.opacity[own] > other.opacity) & (contrast >= 0.3 * contrast.max())
        if not usable.any():
            return None
        edges = evenly(np.flatnonzero(usable)[np.argsort(own[usable], kind="stable")], MOST_EDGES)
        inner, outer = mark.pixels[own[edges]], beside[edges]
        pixels = np.unique(np.concatenate([inner, outer, evenly(mark.pixels, MOST_EDGES)]))
        usual_step = np.median(gather(images, controls[:200], inner) - gather(images, controls[:200], outer), axis=0)
        positions = np.searchsorted(pixels, inner), np.searchsorted(pixels, outer)
        return cls(mark.at(pixels), *positions, usual_step, tolerance, np.zeros(0))

    def read(self, images: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return gather(images, rows, self.probe.pixels)

    def log_odds(self, values: np.ndarray, possible: np.ndarray) -> np.ndarray:
        """That each image carries the mark, and that the mark changed it."""
        odds = np.full(len(values), RULED_OUT)
        odds[possible] = (self.features(values[possible]) * self.coefficients).sum(1)
        return odds

    def reported(self, odds: np.ndarray) -> np.ndarray:
        """`odds`, stretched so that `doubted_from` is even. That never makes a repair sure."""
        return odds + np.interp(odds, [self.doubted_from, 2.0], [-self.doubted_from, 0]) * (odds > RULED_OUT)

    def second_look(self, values: np.ndarray, covered: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """`odds`, raised where the mark fits but for a few `covered` pixels, which some other error explains."""
        under = covered & (self.probe.opacity > 0)
        rows = np.flatnonzero(under.any(1) & (under.sum(1) <= 0.4 * (self.probe.opacity > 0).sum()))
        possible = self.possible(values[rows], covered=covered[rows])
        odds = odds.copy()
        odds[rows] = np.maximum(odds[rows], self.log_odds(values[rows], possible))
        return odds

    def possible(self, values: np.ndarray, loose: bool = False, covered: np.ndarray | None = None) -> np.ndarray:
        """Whether some clean image would give these values under the mark, leaving aside `covered` pixels."""
        probe = self.probe
        tested, slack, allowed = probe.exact, self.tolerance, LOOSE_SHARE * loose
        offset = values - probe.ink
        if not probe.exact.any():
            # JPEG keeps brightness much better than hue.
            tested, slack, allowed = probe.opacity > 0, LOSSY_SLACK, LOOSE_SHARE
            offset = offset.mean(-1, keepdims=True)
        misfit = np.maximum(-offset, offset - (1 - probe.opacity[:, None])).max(-1) > slack
        if covered is not None:
            misfit &= ~covered
        return misfit[:, tested].mean(1) <= allowed

    def features(self, values: np.ndarray) -> np.ndarray:
        """For runs of edges, at each scale: how much better the mark explains their steps than nature does."""
        inner, outer = values.take(self.inner, axis=1), values.take(self.outer, axis=1)
        beneath = self.probe.at(self.probe.pixels[self.outer]).unblend(outer)
        clear = 1 - self.probe.opacity[self.inner, None]
        as_clean = _mean_square(inner - outer - self.usual_step)
        as_marked = _mean_square(inner - clear * (beneath + self.usual_step) - self.probe.ink[self.inner])
        gains = [np.log((scale**2 + as_clean) / (scale**2 + as_marked)) for scale in EDGE_SCALES]
        if self.probe.exact.any():
            # Even one grey level next to black is a hint that black hides something.
            gains.append(np.log((FINEST**2 + _mean_square(inner - outer)) / (FINEST**2 + as_marked)) / 3)
        else:
            # Free of scale, so that a white mark on a pale sky counts as much as on a dark one.
            gains.append(2 * (as_clean - as_marked) / (as_clean + as_marked + 1e-4))
        runs = min(MOST_RUNS, len(self.inner))
        starts = np.linspace(0, len(self.inner), runs, endpoint=False).astype(int)
        pooled = [np.add.reduceat(gain, starts, axis=1) * (runs / len(self.inner)) ** 0.75 for gain in gains]
        overall = [3 * gain.mean(1, keepdims=True) for gain in gains]
        return np.hstack([*pooled, *overall, np.ones((len(values), 1), np.float32)])

    def gain(self, values: np.ndarray) -> float:
        """How much better the mark explains a typical one of these images than nature does, in nats an edge."""
        return float(np.median(self.features(values)[:, -OVERALL])) / 3 if len(values) else 0.0

    def sharpness(self, values: np.ndarray) -> float:
        """The mean size of the steps across the mark's border."""
        return float(np.abs(values[:, self.inner] - values[:, self.outer]).mean()) if len(values) else 0.0

    def pasted(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values with the mark pasted on, and whether that changed each image."""
        pasted = self.probe.blend(values)
        return pasted, (np.abs(pasted - values) > self.tolerance).any((1, 2))

    def trained(self, values: np.ndarray, chance: np.ndarray, loose: bool) -> "Detector":
        """Fitted to the `values` of a sample, given a first guess at each image's `chance` of being a carrier."""
        possible, exact = self.possible(values, loose), bool(self.probe.exact.any())
        bare = values[chance < 0.5][:MOST_PASTED]
        pasted, visible = self.pasted(bare)
        likely, unlikely = np.flatnonzero(possible & (chance > 0.05)), np.flatnonzero(possible & (chance <= 0.05))
        # Images that are ruled out say little, but they keep the fit sensible when no clean image is possible.
        parts = likely, unlikely[:MOST_PASTED], np.flatnonzero(~possible)[: 3 if exact else 200]
        counts_as = np.repeat([1, max(1, len(unlikely) / MOST_PASTED), 0.02], [len(part) for part in parts])
        rows = np.concatenate(parts)
        fakes, real, chance = self.features(pasted[visible]), self.features(values[rows]), (chance * possible)[rows]
        if not exact:
            chance = np.maximum(chance, possible[rows] & (real[:, -OVERALL] > 0.1))
            fakes = _as_faint_as(real[chance > 0.5], fakes, self.features(bare[visible]), -OVERALL)
        # Nature doesn't hold a solid mark's very shade and end it all along the border, however plain the contrast.
        ends = np.abs(values[rows][:, self.inner] - values[rows][:, self.outer]).max(-1) > CLEAR_STEP
        certain = exact & (len(self.inner) >= LEAST_EDGES) & self.possible(values[rows]) & (ends.mean(1) >= 0.9)
        coefficients = fit_coefficients(fakes, real, chance, possible[rows], certain, counts_as, OVERALL, exact)
        return replace(self, coefficients=coefficients)


def _mean_square(values: np.ndarray) -> np.ndarray:
    return np.einsum("npc,npc->np", values, values) / values.shape[-1]


def _as_faint_as(real: np.ndarray, pasted: np.ndarray, bare: np.ndarray, column: int) -> np.ndarray:
    """Pasted copies fit the estimated mark perfectly, and compressed carriers don't. Fade the copies to match."""
    if not len(real) or not len(pasted):
        return pasted
    on_real, on_pasted, on_bare = (np.median(each[:, column]) for each in (real, pasted, bare))
    return bare + np.clip((on_real - on_bare) / max(on_pasted - on_bare, 1e-6), 0.5, 1) * (pasted - bare)
