"""Proposes groups of images that may share a mark.

A mark is a direction in which the images split in two, so this is projection pursuit, on the windows of the image
where the average has its sharpest edges. It proposes natural groups as well; `trial` tells them apart.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from scipy import linalg, ndimage
from scipy.special import logit
from threadpoolctl import threadpool_limits

from unsmudge.models.marks.grid import blocks

MOST_WINDOWS = 9
MOST_IMAGES = 8000
NARROW = 20
"""Windows smaller than this are searched only for marks that few images plainly show."""
STEPS = 12
EDGE_SCALE = 0.05
"""Steps between neighbours count less and less beyond this, so that busy images don't drown faint marks."""


@dataclass(frozen=True)
class Group:
    rows: np.ndarray
    """Most typical first."""
    window: tuple[slice, slice]
    separation: float
    """The gap between the group and the rest, in standard deviations."""


def propose_groups(
    images: np.ndarray, rows: np.ndarray, least: int, suspects: np.ndarray, side: int, rng: np.random.Generator
) -> list[Group]:
    """Distinct groups of at least `least` among `rows`, from windows of `side` pixels.

    Searches start from each of the `suspects`, and from random images.
    """
    suspects = rng.permutation(suspects)[: 4 * side]
    rows = np.concatenate([suspects, rng.permutation(np.setdiff1d(rows, suspects))])[:MOST_IMAGES]
    found: dict[tuple[int, Emphasis], list[Group]] = defaultdict(list)

    def search(whitened: np.ndarray, drawn: np.ndarray, emphasis: Emphasis, window: tuple[slice, slice]) -> list[Group]:
        splits = (_split(projection, least) for projection in _pursue(whitened, len(suspects), drawn, emphasis))
        return [Group(rows[order], window, separation) for order, separation in splits]

    # Much of a search is not matrix products, so two side by side beat one on all the cores.
    with ThreadPoolExecutor(2) as threads, threadpool_limits(max((os.cpu_count() or 1) // 2, 1), user_api="blas"):
        for window in _windows(images, rows, side):
            crops, started = images[(rows, *window)].astype(np.float32, copy=False), {}
            for view, (features, ridge, emphases) in enumerate(_views(crops, side < NARROW)):
                whitened = _whiten(features(), ridge)
                for emphasis in emphases:
                    drawn = rng.permutation(np.arange(len(suspects), len(rows)))[: 4 * side]
                    started[view, emphasis] = threads.submit(search, whitened, drawn, emphasis, window)
                del whitened
            for key, future in started.items():
                found[key] += future.result()
    # The searches take turns, because separations in different views don't compare.
    ranked = [_distinct(sorted(each, key=lambda group: -group.separation), len(images)) for each in found.values()]
    groups = [group for turn in zip_longest(*ranked) for group in turn if group]

    def lacks_suspects(group: Group) -> bool:
        return np.isin(group.rows, suspects).sum() < max(2, 5 * len(group.rows) * len(suspects) / len(rows))

    return _distinct(sorted(groups, key=lacks_suspects), len(images))


def _windows(images: np.ndarray, rows: np.ndarray, side: int) -> Iterator[tuple[slice, slice]]:
    height, width = images.shape[1:3]
    if max(height, width) <= side:
        yield slice(None), slice(None)
        return
    sharpness = np.zeros((height, width), np.float32)
    for axis in (1, 2):
        steps = (np.diff(images[block].astype(np.float32), axis=axis) for block in blocks(rows, images[0].size))
        agreement = np.square(sum(np.tanh(step / EDGE_SCALE).sum(0) for step in steps)).sum(-1)
        sharpness[: agreement.shape[0], : agreement.shape[1]] += agreement
    for _ in range(MOST_WINDOWS):
        if not sharpness.any():
            return
        centre = np.unravel_index(ndimage.uniform_filter(sharpness, side // 2).argmax(), sharpness.shape)
        top, left = np.maximum(0, np.minimum(np.subtract(centre, side // 2), (height - side, width - side)))
        window = slice(top, top + side), slice(left, left + side)
        sharpness[window] = 0
        yield window


Emphasis = Callable[[np.ndarray], np.ndarray]


def _views(
    crops: np.ndarray, rare_only: bool
) -> Iterator[tuple[Callable[[], np.ndarray], float, tuple[Emphasis, ...]]]:
    """Features, the ridge to whiten them with, and how a projection weighs an image. No one view suits all data.

    They are large, so each is made only when its turn comes, and may be overwritten.
    """
    pixels = crops.reshape(len(crops), -1)
    if not rare_only:
        yield pixels.copy, 3, (_common,)
    # Stretching the ends of the scale shows black marks on near-black, and white on near-white.
    yield lambda: logit(pixels.clip(0, 1) * 0.992 + 0.004), 0.1, (_rare, _far_out)
    yield lambda: _edges(crops), 2, (_rare,) if rare_only else (_common, _rare)


def _edges(crops: np.ndarray) -> np.ndarray:
    edges = np.empty((len(crops), crops[0, 1:].size + crops[0, :, 1:].size), np.float32)
    for block in blocks(np.arange(len(crops)), crops[0].size):
        steps = np.hstack([np.diff(crops[block], axis=axis).reshape(len(block), -1) for axis in (1, 2)])
        edges[block] = np.tanh(steps / EDGE_SCALE)
    return edges


def _common(projection: np.ndarray) -> np.ndarray:
    return 1 + np.tanh(2 * (projection - 1.5))


def _rare(projection: np.ndarray) -> np.ndarray:
    return 1 + np.tanh(2 * (projection - 2.5))


def _far_out(projection: np.ndarray) -> np.ndarray:
    return np.square(np.maximum(projection, 0))


def _whiten(features: np.ndarray, ridge: float) -> np.ndarray:
    """Coordinates in which the covariance, plus `ridge` mean eigenvalues, is the identity. Overwrites `features`."""
    centred = np.subtract(features, features.mean(0), out=features)
    few_images = len(centred) < centred.shape[1]
    products = centred @ centred.T if few_images else centred.T @ centred
    floor = ridge * products.diagonal().mean() + 1e-9
    if few_images:
        values, vectors = np.linalg.eigh(products)
        return vectors * np.sqrt(values.clip(0) / (values.clip(0) + floor))
    products[np.diag_indices_from(products)] += floor
    root = linalg.cholesky(products.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.solve_triangular(root, centred.T, lower=True, overwrite_b=True, check_finite=False).T


def _pursue(whitened: np.ndarray, suspects: int, drawn: np.ndarray, emphasis: Emphasis) -> np.ndarray:
    """One projection of all the images for each start, moved towards the images that stand out along it.

    The starts are the first `suspects` images, singly and together, and the images `drawn`.
    """
    starts = np.concatenate([np.arange(suspects), drawn])
    own = np.square(whitened).sum(1, keepdims=True)
    weights = np.zeros((len(whitened), len(starts) + bool(suspects)), np.float32)
    weights[starts, np.arange(len(starts))] = weights[:suspects, -1] = 1
    for _ in range(STEPS):
        # Leaving out each image's vote for itself stops a lone oddity from passing as a group.
        projection = whitened @ (whitened.T @ weights) - own * weights
        # Where all the images are alike, it is the same for all, and the deviation is no measure of its size.
        projection /= np.maximum(projection.std(0), 1e-3 * np.abs(projection).max(0)) + 1e-12
        weights = emphasis(projection)
    return projection.T


def _split(projection: np.ndarray, least: int) -> tuple[np.ndarray, float]:
    """The upper of the two groups that leave the least variance within them, and their separation."""
    order = np.argsort(-projection)
    values = projection[order].astype(float) - projection.mean()
    count = len(values)
    size = np.arange(least, count - least + 1)
    between = np.cumsum(values)[size - 1] ** 2 * count / (size * (count - size))
    cut = size[between.argmax()]
    upper, lower = values[:cut], values[cut:]
    return order[:cut], (np.median(upper) - lower.mean()) / (upper.std() + lower.std() + 1e-6)


def _distinct(groups: list[Group], count: int) -> list[Group]:
    kept: list[Group] = []
    member = np.zeros((len(groups), count), bool)
    for group in groups:
        shared = member[: len(kept), group.rows].sum(1)
        if not any(2 * both > max(len(group.rows), len(other.rows)) for both, other in zip(shared, kept, strict=True)):
            member[len(kept), group.rows] = True
            kept.append(group)
    return kept
