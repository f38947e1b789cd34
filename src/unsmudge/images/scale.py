"""Between stored pixel values and the models' scale of 0 to 1."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    step: float
    """The gap between neighbouring values, as a share of the range: 1 for binary images, 0 for continuous ones."""

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Scale":
        low, high = float(pixels.min()), float(pixels.max())
        if low < high and all(((image == low) | (image == high)).all() for image in pixels):
            return cls(low, high, 1.0)
        if pixels.dtype.kind == "f":
            return (
                cls(0.0, 1.0, 0.0) if low >= 0 and 0.5 < high <= 1 else cls(low, high if high > low else low + 1, 0.0)
            )
        if low >= 0:
            # Sensors often fill only the low 10 or 12 of 16 bits.
            low, high = 0.0, 2.0 ** max(1, int(high).bit_length()) - 1
        return cls(low, max(high, low + 1), 1 / max(high - low, 1))

    def to_unit(self, pixels: np.ndarray) -> np.ndarray:
        return ((pixels - np.float32(self.low)) / np.float32(self.high - self.low)).astype(np.float32, copy=False)

    def to_pixels(self, images: np.ndarray, dtype: np.dtype) -> np.ndarray:
        unit = np.rint(images) if self.step == 1 else images.astype(float)
        values = self.low + unit.clip(0, 1) * (self.high - self.low)
        return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)
