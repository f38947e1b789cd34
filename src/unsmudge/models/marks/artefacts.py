"""What lossy compression leaves behind when a mark is inverted.

JPEG stores hue at half resolution and rings round sharp edges. Inverting a sharp mark therefore leaves false hues
along its edges, and a grain that shows on plain backgrounds. Both are measured, so lossless images are left alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from unsmudge.models.marks.grid import SmoothFill
from unsmudge.models.marks.mark import Mark

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
WINDOW = (1, 5, 5, 1)
REACH = 7
"""Ringing stays within JPEG's blocks of eight pixels."""


@dataclass(frozen=True)
class Artefacts:
    top: int
    left: int
    grain: np.ndarray
    """From that corner: the variance that compression adds at each pixel."""
    fringe: np.ndarray
    """From that corner: where hue is false."""

    @classmethod
    def measure(cls, mark: Mark, carriers: np.ndarray, clean: np.ndarray) -> "Artefacts | None":
        """Compare inverted `carriers` with `clean` images. None if they are no rougher."""
        if mark.opaque.mean() > 0.5 or min(len(carriers), len(clean)) < 4:
            return None
        opacity = np.zeros(carriers.shape[1:3], np.float32)
        opacity.flat[mark.pixels] = mark.opacity
        edges = ndimage.morphological_gradient(opacity, size=5) > 0.3 * mark.opacity.max()
        if not edges.any():
            return None
        near = ndimage.maximum_filter(edges, 2 * REACH - 3)
        box = ndimage.find_objects(near.astype(int))[0]
        inverted = carriers.astype(np.float32)
        mark.invert(inverted)
        inverted, clean, edges, near = inverted[:, *box], clean[:, *box].astype(np.float32), edges[box], near[box]

        fringe = np.zeros_like(edges)
        if clean.shape[-1] == 3 and not edges.all():
            after, natural = (np.abs(_false_hue(SmoothFill(edges), each)).mean((1, 2)) for each in (inverted, clean))
            fringe = edges & (np.median(after) > 1.3 * np.median(natural) + 1e-3)
        # The plainest images show the grain on its own.
        after, natural = (np.quantile(_roughness(each)[1], 0.2, axis=0)[..., 0] for each in (inverted, clean))
        is_grainy = after[edges].mean() > 3 * natural[edges].mean() + 1e-4
        grain = ndimage.uniform_filter(np.maximum(after - natural, 0), 3) * near * is_grainy
        return cls(box[0].start, box[1].start, grain, fringe) if is_grainy or fringe.any() else None

    def remove(self, images: np.ndarray) -> None:
        """Clean inverted images in place."""
        height, width = self.grain.shape
        crops = images[:, self.top : self.top + height, self.left : self.left + width]
        if self.fringe.any():
            crops[:, self.fringe] -= _false_hue(self._fill, crops)
        # Lee's filter: where the picture is no rougher than the grain, it is all grain.
        detail, variance = _roughness(crops)
        crops -= detail * np.minimum(1, 1.5 * self.grain[..., None] / (variance + 1e-9))

    @cached_property
    def _fill(self) -> SmoothFill:
        return SmoothFill(self.fringe)


def _false_hue(fill: SmoothFill, images: np.ndarray) -> np.ndarray:
    """How the hue in the fill's hole differs from that on either side."""
    excess = fill.excess(images)
    return excess - (excess * LUMA).sum(-1, keepdims=True)


def _roughness(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fine detail, and its local variance."""
    detail = images - ndimage.gaussian_filter(images, (0, 1.5, 1.5, 0))
    return detail, ndimage.uniform_filter(np.square(detail).mean(-1, keepdims=True), WINDOW)
