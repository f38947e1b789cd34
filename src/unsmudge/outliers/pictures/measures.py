"""Measures of tone, sharpness and noise, each taken on a stack of pictures of one size, with levels from 0 to 255."""

import numpy as np

GRAIN_SIZE = 5

_EDGE_SPAN, _LINES, _STRONGEST = 8, 128, 0.001
_RUN = 32
_BLOCKS_A_SIDE = 12
_CLIPPED, _WHITE, _PALE = 250, 225, 100


def tones(histograms: np.ndarray, shares: list[float]) -> np.ndarray:
    """(pictures, shares): the level below which each share of the pixels lies, from 0 to 1."""
    below = histograms.cumsum(axis=1)
    return (below[:, None] < np.multiply.outer(below[:, -1], shares)[..., None]).sum(axis=2) / 255


def softness(grey: np.ndarray) -> np.ndarray:
    """About 1 for a crisp picture: how many pixels wide its strongest edges are, and more if even those are faint.

    A sharp subject on a soft background is sharp. The worse direction counts, because a shaken camera blurs just one.
    """
    changes = []
    for lines in (grey, grey.swapaxes(1, 2)):
        lines = lines[:, :: max(lines.shape[1] // _LINES, 1)].astype(np.int16)
        changes.append([_strongest(lines[..., span:] - lines[..., :-span]) for span in (_EDGE_SPAN, 1)])
    wide, narrow = np.transpose(changes, (1, 0, 2))
    # A direction with hardly an edge, as along a horizon, says nothing.
    return np.where(wide >= 0.25 * wide.max(axis=0), wide / narrow, 0).max(axis=0) * (100 / narrow.max(axis=0)) ** 0.25


def blocks(grey: np.ndarray) -> np.ndarray:
    """(pictures, blocks, side, side): small squares from all over each picture."""
    side = 16 if min(grey.shape[1:]) >= 64 else 8
    short = [(0, 0), *((0, max(side - length, 0)) for length in grey.shape[1:])]
    grey = np.pad(grey, short, "edge") if np.any(short) else grey
    ys, xs = (
        np.linspace(0, length - side, min(_BLOCKS_A_SIDE, -(-length // side))).astype(int) for length in grey.shape[1:]
    )
    windows = np.lib.stride_tricks.sliding_window_view(grey, (side, side), axis=(1, 2))
    return windows[:, ys[:, None], xs].reshape(len(grey), -1, side, side).astype(np.float32)


def noise(squares: np.ndarray) -> np.ndarray:
    """The deviation of the noise in the calmer `blocks`, from 0 to 1 (Immerkær, "Fast Noise Variance Estimation").

    Halving a picture quarters the variance of noise but not that of texture, which tells the two apart.
    """

    def roughness(values: np.ndarray) -> np.ndarray:
        return np.square(np.diff(np.diff(values, 2, axis=2), 2, axis=3)).mean(axis=(2, 3)) / 36

    halved = sum(squares[..., y::2, x::2] for y in (0, 1) for x in (0, 1)) / 4
    variance = roughness(squares) - 0.75 * roughness(np.asarray(halved))
    return np.sqrt(np.quantile(variance, 0.25, axis=1).clip(0)) / 255


def grain(squares: np.ndarray) -> np.ndarray:
    """(pictures, GRAIN_SIZE): what sets photographs apart from drawings, screenshots and print, when seen close up."""
    corner = squares[..., :-1, :-1]
    across, down = np.abs(squares[..., :-1, 1:] - corner), np.abs(squares[..., 1:, :-1] - corner)
    step = np.maximum(across, down)
    total = step.sum(axis=(1, 2, 3)) + 1
    shares = [(step > least).mean(axis=(1, 2, 3)) for least in (0, 3, 15, 60)]
    return np.sqrt(np.column_stack([*shares, np.minimum(across, down).sum(axis=(1, 2, 3)) / total]))


def content(pixels: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The share of (pictures, pixels, channels) that differs from the median colour by more than the `noise`."""
    channels = np.moveaxis(pixels, -1, 0).astype(np.int16, order="C")
    median = np.sort(channels)[..., channels.shape[-1] // 2, None]
    return (np.abs(channels - median).max(axis=0) > 2 + 5 * 255 * noise[:, None]).mean(axis=1)


def ink(histograms: np.ndarray, median: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The share of pixels that stand out from the `median` tone. Faint print does, though a thumbnail loses it."""
    stands_out = np.abs(np.arange(256) / 255 - median[:, None]) > 5 / 255 + 5 * noise[:, None]
    return (histograms * stands_out).sum(axis=1) / histograms.sum(axis=1)


def burnt(colours: np.ndarray) -> np.ndarray:
    """The share of (pictures, pixels, channels) that overexposure has pushed to the top.

    It clips one channel before another, and so leaves many pixels half white. A white backdrop doesn't, and gets 0.
    """
    red, green, blue = np.moveaxis(colours, -1, 0)
    clipped, weakest = np.maximum(np.maximum(red, green), blue) >= _CLIPPED, np.minimum(np.minimum(red, green), blue)
    coloured = weakest < _WHITE
    is_gradual = (clipped & coloured & (weakest > _PALE)).sum(axis=1) > 0.25 * coloured.sum(axis=1)
    return clipped.mean(axis=1) * is_gradual


def _strongest(changes: np.ndarray) -> np.ndarray:
    sizes = np.abs(changes).astype(np.uint8).reshape(len(changes), -1)
    count = max(int(sizes.shape[1] * _STRONGEST), 3)
    if sizes.shape[1] < count:
        return np.full(len(sizes), 0.5)
    if count > 16:
        # The strongest lie in the runs with the greatest peaks, so only those are sorted.
        runs = np.pad(sizes, ((0, 0), (0, -sizes.shape[1] % _RUN))).reshape(len(sizes), _RUN, -1)
        greatest = np.argsort(runs.max(axis=1), axis=1, kind="stable")[:, None, -count:]
        sizes = np.take_along_axis(runs, greatest, axis=2).reshape(len(sizes), -1)
    # A stable sort of bytes only counts them, where `partition` crawls over the many that are equal.
    return np.sort(sizes, axis=1, kind="stable")[:, -count:].mean(axis=1) + 0.5
