"""Between stored pixel values and the models' scale of 0 to 1."""

from dataclasses import dataclass

import numpy as np

from unsmudge.files.images.pixels import value_range


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    step: float
    """The gap between neighbouring values, as a share of the range: 1 for binary images, 0 for continuous ones."""

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Scale":
        return cls(*value_range(pixels))

    def to_unit(self, pixels: np.ndarray) -> np.ndarray:
        return ((pixels - np.float32(self.low)) / np.float32(self.high - self.low)).astype(np.float32, copy=False)

    def to_pixels(self, images: np.ndarray, dtype: np.dtype) -> np.ndarray:
        unit = np.rint(images) if self.step == 1 else images.astype(float)
        values = self.low + unit.clip(0, 1) * (self.high - self.low)
        return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)
