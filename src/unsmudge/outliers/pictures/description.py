"""What a picture looks like, as a few hundred numbers. The functions take stacks of square thumbnails."""

import numpy as np

SIDE = 32
VIEWS = {"layout": slice(0, 192), "colouring": slice(192, 225), "texture": slice(225, 232)}
"""The parts of a description that are compared on their own, so that a short one isn't drowned out."""
DESCRIPTION_SIZE = 232
PIXELS = slice(0, 64)
"""The layout starts with the picture itself, in grey and 8 pixels a side."""

_FREQUENCIES = 12
SIGNATURE_SIZE = _FREQUENCIES**2

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_DIRECTIONS = np.arange(8, dtype=np.float32) * np.float32(np.pi / 4)
_SHARES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])


def described(thumbnails: np.ndarray, grain: np.ndarray, histograms: np.ndarray) -> np.ndarray:
    """(pictures, DESCRIPTION_SIZE). `grain` and `histograms` come from the pictures themselves, not the thumbnails."""
    colour = thumbnails / np.float32(255)
    red, green, blue = np.moveaxis(colour, -1, 0)
    grey = colour @ _LUMA
    down, across = np.gradient(grey, axis=(1, 2))
    steepness = np.hypot(down, across)
    # Each edge counts toward the one or two nearest of eight directions.
    edges = np.stack(
        [_pooled((across * np.cos(to) + down * np.sin(to) - 0.7 * steepness).clip(0), 4) for to in _DIRECTIONS], axis=1
    )
    layout = [_pooled(grey, 8), 2 * np.sqrt(3 * edges).reshape(len(grey), -1)]

    saturation = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    tints = [_spread(tint)[:, 1::2] for tint in (red - green, blue - grey)]
    by_direction = edges.sum(axis=2) + 1e-4
    directions = np.sqrt(by_direction[:, :4] + by_direction[:, 4:]) / np.sqrt(by_direction.sum(axis=1, keepdims=True))
    moods = [grey.mean(axis=(1, 2)), grey.std(axis=(1, 2))]
    colours = [_spread(grey), np.sqrt(_spread(saturation)), *tints, np.sqrt(_spread(steepness)), directions, *moods]

    shares = histograms / histograms.sum(axis=1, keepdims=True)
    entropy = -(shares * np.log(shares + 1e-9)).sum(axis=1) / np.log(shares.shape[1])
    return np.column_stack([*layout, *colours, grain, np.sqrt(shares.max(axis=1)), entropy])


def signatures(thumbnails: np.ndarray) -> np.ndarray:
    """Vectors of length 1 that change little when a picture is resized, compressed, brightened or slightly trimmed.

    They hold its lowest frequencies, without the mean. Finer ones count for more than in the picture itself, where a
    bright sky over dark land would make all landscapes alike.
    """
    weights = np.sqrt(np.hypot(*np.mgrid[:_FREQUENCIES, :_FREQUENCIES]))
    cosines = np.cos(np.pi * np.outer(np.arange(_FREQUENCIES), np.arange(SIDE) + 0.5) / SIDE).astype(np.float32)
    cosines[0] /= np.sqrt(2)
    grey = thumbnails @ _LUMA
    grey -= np.median(grey, axis=(1, 2), keepdims=True)
    # Softened, so that one stark feature, such as a window's title bar, can't stand for the whole picture.
    grey /= np.sqrt(np.abs(grey) + 4)
    waves = (cosines @ grey @ cosines.T * weights).reshape(len(grey), -1)
    return waves / np.maximum(np.linalg.norm(waves, axis=1, keepdims=True), 1e-3)


def _pooled(values: np.ndarray, cells: int) -> np.ndarray:
    averaging = np.repeat(np.eye(cells, dtype=np.float32), SIDE // cells, axis=0) * (cells / SIDE)
    return (averaging.T @ values @ averaging).reshape(len(values), -1)


def _spread(values: np.ndarray) -> np.ndarray:
    return np.sort(values.reshape(len(values), -1), axis=1)[:, (_SHARES * SIDE**2).astype(int)]
