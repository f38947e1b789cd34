"""Filters over squares, as SciPy's, from a few shifted copies. On windows this small that is several times as quick."""

import numpy as np


def averaged(planes: np.ndarray, side: int, axes: tuple[int, ...] = (-2, -1)) -> np.ndarray:
    """`side` is odd."""
    for axis in axes:
        runs, length, parts, start = _mirrored(planes, side, axis), planes.shape[axis], [], 0
        # Each turn doubles the runs that are summed, and `side` is made of some of those lengths.
        for run in (1 << bit for bit in range(side.bit_length())):
            if run > 1:
                runs = _part(runs, axis, run // 2, None) + _part(runs, axis, 0, -run // 2)
            if side & run:
                parts.append(_part(runs, axis, start, start + length))
                start += run
        planes = parts[0] + parts[1]
        for part in parts[2:]:
            planes += part
    planes *= side ** -len(axes)
    return planes


def largest(planes: np.ndarray, side: int) -> np.ndarray:
    """Over the last two axes. A mask grows."""
    for axis in (-2, -1):
        planes, run = _mirrored(planes, side, axis), 1
        while (step := min(run, side - run)) > 0:
            planes, run = np.maximum(_part(planes, axis, step, None), _part(planes, axis, 0, -step)), run + step
    return planes


def _mirrored(planes: np.ndarray, side: int, axis: int) -> np.ndarray:
    length = planes.shape[axis]
    beyond = (np.arange(-(side // 2), 0), np.arange(length, length + (side - 1) // 2))
    before, after = (planes.take(np.minimum(at % (2 * length), (-1 - at) % (2 * length)), axis) for at in beyond)
    return np.concatenate([before, planes, after], axis)


def _part(planes: np.ndarray, axis: int, start: int, stop: int | None) -> np.ndarray:
    return planes[..., start:stop] if axis == -1 else planes[..., start:stop, :]
