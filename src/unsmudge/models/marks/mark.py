"""One mark: where it lies, how much it hides, and what it adds."""

from dataclasses import dataclass

import numpy as np

OPAQUE_FROM = 0.8
"""Inverting a mark magnifies noise by 1 / (1 - opacity), so from here up filling in does better."""
LEAST_VARIETY = 0.03
"""How much pictures must differ round a mark, on the scale from 0 to 1, for more than grain to show through it."""


@dataclass(frozen=True)
class Mark:
    """On its pixels, dirty = (1 - opacity) · clean + ink, where ink = opacity · colour."""

    pixels: np.ndarray
    """Sorted, and numbered along the lines of the image."""
    opacity: np.ndarray
    """(pixels,). Exactly 1 where too little shows through to be recovered."""
    ink: np.ndarray
    """(pixels, channels)."""
    exact: np.ndarray
    """(pixels,). Where every carrier has the ink's very value, as it does unless it was compressed with loss."""

    @property
    def opaque(self) -> np.ndarray:
        return self.opacity == 1

    @property
    def core(self) -> np.ndarray:
        """The pixels that it covers most."""
        return self.pixels[self.opacity >= 0.8 * np.quantile(self.opacity, 0.9)]

    def shows_through(self, carriers: np.ndarray, clean: np.ndarray) -> bool:
        """Whether the carriers differ under the mark as other images do. On blank paper, grey ink looks translucent."""
        lines, columns = np.divmod(self.pixels, clean.shape[2])
        under, usual = (images[:, lines, columns].astype(np.float32).std(0).mean(1) for images in (carriers, clean))
        varied = usual >= LEAST_VARIETY
        seen = varied & (under >= 0.4 * (1 - self.opacity) * usual)
        return bool(self.opaque.mean() < 0.1 and varied.mean() >= 0.25 and seen.sum() >= 0.8 * varied.sum())

    def blend(self, clean: np.ndarray) -> np.ndarray:
        """What the mark makes of (images, its pixels, channels)."""
        return (1 - self.opacity[:, None]) * clean + self.ink

    def unblend(self, dirty: np.ndarray) -> np.ndarray:
        """The inverse of `blend`. Opaque pixels come back as they are."""
        clear = np.where(self.opaque, 1, 1 - self.opacity)[:, None]
        return np.where(self.opaque[:, None], dirty, (dirty - self.ink) / clear)

    def at(self, pixels: np.ndarray) -> "Mark":
        """The mark on other pixels, with no opacity on those that it doesn't cover."""
        index = np.searchsorted(self.pixels, pixels).clip(max=len(self.pixels) - 1)
        on = self.pixels[index] == pixels
        return Mark(pixels, self.opacity[index] * on, self.ink[index] * on[:, None], self.exact[index] & on)

    def invert(self, images: np.ndarray) -> None:
        """Take the translucent part of the mark off `images`, in place."""
        lines, columns = np.divmod(self.pixels, images.shape[2])
        images[:, lines, columns] = self.unblend(images[:, lines, columns])

    def paste(self, images: np.ndarray) -> np.ndarray:
        """Copies of `images` that carry the mark."""
        pasted, (lines, columns) = images.astype(np.float32), np.divmod(self.pixels, images.shape[2])
        pasted[:, lines, columns] = self.blend(pasted[:, lines, columns])
        return pasted
