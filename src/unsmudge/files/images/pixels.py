"""What all formats share: the layout of an image's pixels, their range, and the limit on their number."""

from typing import NamedTuple

import numpy as np

MOST_PIXELS = 50 * 2**20
ANY_SIZE = (0, 0)


class Unusable(Exception):
    """A file can't be cleaned. The message says why, and follows the file's name."""


class PixelFormat(NamedTuple):
    height: int
    width: int
    channels: int
    """Not counting alpha, which is neither judged nor changed."""
    dtype: str

    def __str__(self) -> str:
        kind = {1: "grey", 3: "colour"}.get(self.channels, f"{self.channels}-channel")
        if self.size == ANY_SIZE:
            return f"{kind} {self.dtype} of any size"
        return f"{self.width}x{self.height} {kind} {self.dtype}"

    @classmethod
    def of_array(cls, shape: tuple[int, ...], dtype: np.dtype) -> "PixelFormat":
        """For one image of (height, width) or (height, width, channels). Four channels of bytes are RGBA."""
        if len(shape) not in (2, 3) or 0 in shape or dtype.kind not in "buif":
            raise Unusable(f"holds {dtype} of shape {shape}, not (height, width) or (height, width, channels) numbers")
        channels = shape[2] if len(shape) == 3 else 1
        return cls(shape[0], shape[1], 3 if channels == 4 and dtype == np.uint8 else channels, dtype.name).checked()

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    def sized(self, size: tuple[int, int]) -> "PixelFormat":
        return self._replace(height=size[0], width=size[1])

    def checked(self) -> "PixelFormat":
        if self.height * self.width > MOST_PIXELS:
            raise Unusable(f"is {self.width}x{self.height}, past the limit of {MOST_PIXELS:,} pixels")
        return self

    def fits(self, wanted: "PixelFormat") -> bool:
        """Whether such an image can be read as `wanted`: grey as colour, and whole numbers at another depth."""
        depths = {self.dtype, wanted.dtype}
        return (
            wanted.size in (self.size, ANY_SIZE)
            and (self.channels == wanted.channels or (self.channels, wanted.channels) == (1, 3))
            and (len(depths) == 1 or depths == {"uint8", "uint16"} or (self.dtype, wanted.dtype) == ("int16", "int32"))
        )


def converted(pixels: np.ndarray, channels: int, dtype: str) -> np.ndarray:
    """Without alpha, between grey and colour, and between 8 and 16 bits."""
    if channels == 1 < pixels.shape[-1]:
        grey = pixels.mean(-1, keepdims=True)
        pixels = (grey if pixels.dtype.kind == "f" else np.rint(grey)).astype(pixels.dtype)
    if (pixels.dtype.name, dtype) == ("uint8", "uint16"):
        pixels = pixels * np.uint16(257)
    elif (pixels.dtype.name, dtype) == ("uint16", "uint8"):
        pixels = pixels >> 8
    return pixels.astype(dtype, copy=False)


def value_range(images: np.ndarray) -> tuple[float, float, float]:
    """The values that stand for black and for white, and the gap between neighbouring values as a share of that."""
    low, high = float(images.min()), float(images.max())
    if low < high and all(((image == low) | (image == high)).all() for image in images):
        return low, high, 1.0
    if images.dtype.kind == "f":
        return (0.0, 1.0, 0.0) if low >= 0 and 0.5 < high <= 1 else (low, high if high > low else low + 1, 0.0)
    if low >= 0:
        # Sensors often fill only the low 10 or 12 of 16 bits.
        low, high = 0.0, 2.0 ** max(1, int(high).bit_length()) - 1
    return low, max(high, low + 1), 1 / max(high - low, 1)


def nearest_entries(palette: np.ndarray, colours: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    return KDTree(palette).query(colours)[1]
