"""Proposes groups of pictures that share edges in one place, from coarse views in every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from unsmudge.models.core.side_by_side import side_by_side
from unsmudge.models.marks.grid import evenly
from unsmudge.models.marks.photographs.edges import KINDS, NEARBY, Agreement, edges_of, with_energies
from unsmudge.models.marks.photographs.filters import largest
from unsmudge.models.marks.photographs.frames import RULES, Frame, unit
from unsmudge.models.marks.photographs.picture import Box, Picture, Size, Window, bounds_of

COARSE_CELLS = 400_000
SCALED_CELLS = 100_000
CLOSE_SIDE = 256
"""Of the views at or near full size, which lie round the anchors, where marks that don't scale are usually put."""
INSETS = (10, 20, 32)
MOST_BYTES = 800_000_000
POOLED = 11
LEAST_Z = 2.2
LEAST_ENERGY = 0.02
MOST_SPOTS = 4
MOST_LAYOUTS = 4
ALIKE = 0.02
"""The thumbnails of near copies differ by less."""
MOST_CELLS = 6000
LEAST_CARRIERS = 3
EVERYWHERE = 0.93
"""What this share of the pictures have is part of what clean looks like."""
_STORED = 21
"""Edges are kept in bytes, on a scale that leaves room for their energy."""


@dataclass(frozen=True)
class Group:
    rows: np.ndarray
    """Most typical first."""
    strength: float
    view: "View"
    spot: Window


@dataclass(frozen=True)
class Extent:
    frame: Frame
    has_company: bool
    """Whether the pictures share much else, as screenshots of one program do."""


@dataclass
class View:
    """The edges of each picture in one frame."""

    frame: Frame
    free: np.ndarray
    """The axes along which every anchor gives this view."""
    is_close: bool
    edges: list[tuple[np.ndarray, list[int]]] = field(default_factory=list)
    """Each picture's own, and the cell of the frame at which they start."""

    def of(self, row: int, window: Window) -> np.ndarray:
        cut = np.zeros((KINDS, *(part.stop - part.start for part in window)), np.float32)
        target, edges = self._overlap(row, window)
        cut[:, *target] = edges[:KINDS]
        return cut / _STORED

    def agreement(self, rows: np.ndarray) -> Agreement:
        whole = Box(0, 0, *self.frame.shape).pixels(self.frame.shape)
        sums = np.zeros((KINDS + 2, *self.frame.shape), np.int16 if len(rows) <= 256 else np.int32)
        for row in rows.tolist():
            target, edges = self._overlap(row, whole)
            sums[:, *target] += edges
        return Agreement(sums * np.float32(1 / _STORED), len(rows))

    def _overlap(self, row: int, window: Window) -> tuple[Window, np.ndarray]:
        """The part of `window` that the picture reaches, and its edges there."""
        (edges, start), target, source = self.edges[row], [], []
        for part, offset, length in zip(window, start, edges.shape[1:], strict=True):
            first = max(part.start, offset)
            last = max(min(part.stop, offset + length), first)
            target.append(slice(first - part.start, last - part.start))
            source.append(slice(first - offset, last - offset))
        return (target[0], target[1]), edges[:, *source]


class Glance(NamedTuple):
    """What a survey keeps of one picture."""

    size: Size
    thumbnail: np.ndarray
    seen: list[tuple[list[View], Box, np.ndarray]]
    """The edges in some boxes, each with the views that it serves."""


class Survey:
    """Views of a sample of pictures."""

    def __init__(self, sizes: Sequence[Size]) -> None:
        self._levels = list(_levels(sizes))
        self.views = [view for level in self._levels for view in level]
        self.sizes: list[Size] = []
        self.thumbnails: list[np.ndarray] = []
        self._bytes = 0
        self._kept: list[list[tuple[Box, np.ndarray]]] = []
        self._layout: list[tuple[Frame, np.ndarray]] = []

    @property
    def is_full(self) -> bool:
        return self._bytes >= MOST_BYTES

    @property
    def has_layout(self) -> bool:
        """Whether the pictures share edges over much of their area, as forms do."""
        return any(mask.mean() > 0.05 for _, mask in self._layout)

    def glance(self, picture: Picture) -> Glance:
        size, whole = picture.size, Box(0, 0, *picture.size)
        # Coarse views come from one small copy, which spares passes over the whole picture.
        factor = max(self.views[0].frame.cell[0], int(np.sqrt(np.prod(size) / COARSE_CELLS)))
        copy = Picture(picture.view(whole, _shape(size, factor)), np.asarray, np.asarray)
        seen: list[tuple[list[View], Box, np.ndarray]] = []
        for views in self._levels:
            cell = views[0].frame.cell * unit(views[0].frame.rule, size)
            if np.prod(shape := _shape(size, cell)) <= sum(np.prod(view.frame.shape) for view in views):
                source = copy if shape == copy.size or cell.min() >= 1.3 * factor else picture
                seen.append((views, whole, _stored(source.view(Box(0, 0, *source.size), shape))))
            else:
                boxes = ((view, view.frame.box(size)) for view in views)
                seen += [([view], box, _stored(picture.view(box, view.frame.shape))) for view, box in boxes]
        return Glance(size, picture.thumbnail(), seen)

    def add(self, glance: Glance) -> None:
        for views, box, edges in glance.seen:
            self._bytes += edges.nbytes
            for view in views:
                own = view.frame.box(glance.size)
                start = np.subtract(box[:2], own[:2]) / own[2:] * view.frame.shape
                view.edges.append((edges, np.rint(start).astype(int).tolist()))
        self.sizes.append(glance.size)
        self.thumbnails.append(glance.thumbnail)
        self._kept.append([each[1:] for each in glance.seen])

    def forget_layout(self) -> None:
        """Erase, from every view, the edges that nearly all the pictures have in one, such as the lines of a form."""
        views = [view for view in self.views if not view.frame.inset]
        for _ in range(MOST_LAYOUTS):
            found = [each for each in zip(views, side_by_side(_in_all, views), strict=True) if each[1].any()]
            if not found:
                return
            view, mask = max(found, key=lambda each: each[1].mean() * (not each[0].is_close))
            views = [each for each, _ in found if each is not view]
            self._layout.append((view.frame, mask))
            for size, kept in zip(self.sizes, self._kept, strict=True):
                for box, edges in kept:
                    edges *= ~_carried(mask, view.frame.box(size), box, edges.shape[1:])

    def layout_in(self, frame: Frame, size: Size) -> np.ndarray:
        """The cells of `frame` that were erased."""
        masks = (_carried(mask, own.box(size), frame.box(size), frame.shape) for own, mask in self._layout)
        return reduce(np.logical_or, masks, np.zeros(frame.shape, bool))

    def groups(self, among: np.ndarray) -> list[Group]:
        """Those that the pictures `among` point to, strongest first."""
        found = side_by_side(lambda view: list(self._groups(view, among)), self.views)
        return sorted(chain.from_iterable(found), key=lambda group: -group.strength)

    def extent(self, group: Group) -> Extent | None:
        """All that the group shares round its spot. None if its pictures are near copies of each other."""
        view, rows = group.view, group.rows[:40]
        agreement = view.agreement(rows)
        shared = agreement.z(POOLED, LEAST_ENERGY) > agreement.telling
        if shared.mean() > 0.2 and np.median(np.std([self.thumbnails[row] for row in rows], axis=0)) < ALIKE:
            return None
        # A watermark may have parts far apart. On a form, what lies nearby is the form's.
        gap = POOLED if self.has_layout else max(POOLED, max(shared.shape) // 16)
        parts = ndimage.label(largest(shared, gap))[0]
        near = np.isin(parts, parts[group.spot][shared[group.spot]]) & shared
        if not near.any():
            return None
        window = bounds_of(near)
        frame = view.frame.part(Box.of(window, 4)).hung_nearby(self.sizes[rows[0]], view.free)
        return Extent(frame, (shared & ~near).sum() > max(near.sum(), 0.03 * near.size))

    def _groups(self, view: View, among: np.ndarray) -> Iterator[Group]:
        agreement, count = view.agreement(among), len(self.sizes)
        z = agreement.z(POOLED, LEAST_ENERGY)
        z -= max(0, np.median(z[::8, ::8]))
        free = z[1::3, 1::3].copy() if min(z.shape) >= 2 else np.zeros((1, 1))
        for _ in range(MOST_SPOTS):
            peak = np.unravel_index(free.argmax(), free.shape)
            if (height := free[peak]) < LEAST_Z:
                return
            parts = ndimage.label(largest(free > 0.35 * height, 3))[0]
            free[part := parts == parts[peak]] = 0
            spot = Box(*np.multiply(Box.of(bounds_of(part)), 3)).pixels(z.shape)
            worth = z[spot].ravel()
            cells = np.argsort(-worth)[: min(MOST_CELLS, (worth > 0.2 * height).sum())]
            edges = np.stack([view.of(row, spot).reshape(KINDS, -1)[:, cells] for row in range(count)])
            rows, strength = _clique(edges, among) if len(cells) else (cells, 0)
            if LEAST_CARRIERS <= len(rows) < EVERYWHERE * count:
                yield Group(rows, strength, view, spot)


def _stored(image: np.ndarray) -> np.ndarray:
    edges = with_energies(edges_of(image))
    edges *= _STORED
    return np.rint(edges, out=edges).astype(np.int8)


def _shape(size: Size, cell: np.ndarray | float) -> Size:
    height, width = np.maximum(np.rint(np.divide(size, cell)), 1).astype(int).tolist()
    return height, width


def _levels(sizes: Sequence[Size]) -> Iterator[list[View]]:
    """For each way to scale the pictures that differs from the others, a view from each anchor that does."""
    seen: list[np.ndarray] = []
    for rule in RULES:
        units = np.array([unit(rule, size) for size in sizes])
        if any(np.ptp(np.log(units / other), axis=0).max() < 0.005 for other in seen):
            continue
        seen.append(units)
        typical = np.median(units, axis=0)
        area = np.median((sizes / units * typical).prod(1))
        pixels = np.sqrt(area / (COARSE_CELLS if rule == "pixels" else SCALED_CELLS))
        pixels = max(1, np.ceil(pixels - 0.3) if rule == "pixels" else pixels)
        extents = sizes / units * typical / pixels
        free = np.ptp(extents, axis=0) < 0.01
        shape = np.minimum(np.quantile(extents, 0.8, axis=0, method="higher"), 1.5 * np.median(extents, axis=0))
        views = _views(rule, pixels / typical, np.ceil(shape - 0.01), free, False)
        # In pictures of different sizes, a margin of so many pixels covers different numbers of cells.
        drift = np.ptp(np.quantile(typical / pixels / units, (0.1, 0.9), axis=0), axis=0).max()
        for inset in (inset for inset in INSETS if inset * drift >= 1):
            near = _views(rule, pixels / typical, np.ceil(shape / (5, 2)), np.zeros(2, bool), True, inset)
            views += [view for view in near if view.frame.anchor[0] != 0.5]
        yield views
        for close in (1, 4) if rule == "pixels" else ():
            if 2 * close <= pixels:
                yield _views(rule, np.full(2, close), np.full(2, CLOSE_SIDE), np.zeros(2, bool), True)


def _views(
    rule: str, cell: np.ndarray, shape: np.ndarray, free: np.ndarray, is_close: bool, inset: int = 0
) -> list[View]:
    anchors = map(np.array, product(*((0.0,) if is_free else (0.0, 0.5, 1.0) for is_free in free)))
    height, width = shape.astype(int).tolist()
    frames = (Frame(rule, anchor, -np.floor(anchor * shape) * cell, cell, (height, width), inset) for anchor in anchors)
    return [View(frame, free, is_close) for frame in frames]


def _carried(mask: np.ndarray, own: Box, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """A `mask` that covers the box `own`, on the `shape` cells of another `box`."""
    for axis, cells in enumerate(shape):
        pixels = box[axis] + (np.arange(cells) + 0.5) * box[axis + 2] / cells
        at = np.floor((pixels - own[axis]) / own[axis + 2] * mask.shape[axis]).astype(int)
        mask = mask.take(at, axis, mode="clip") & np.expand_dims((at >= 0) & (at < mask.shape[axis]), 1 - axis)
    return mask


def _in_all(view: View) -> np.ndarray:
    """The cells at and beside edges that nearly all the pictures have."""
    agreement = view.agreement(rows := evenly(np.arange(len(view.edges)), 100))
    mean = agreement.total / agreement.count
    square = np.square(mean).sum(0)
    common = (square > 0.05) & (square > 0.5 * agreement.energy / agreement.count)
    if common.any():
        box = bounds_of(common)
        edges, usual = (view.of(row, box)[:, common[box]] for row in rows.tolist()), mean[:, common]
        having = np.mean([(each * usual).sum(0) > 0.4 * square[common] for each in edges], axis=0)
        common[common] = having >= EVERYWHERE
        return largest(common, NEARBY)
    return common


def _clique(edges: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, float]:
    """The pictures whose (pictures, kinds, cells) `edges` are most alike, starting from some of those `among`."""
    cells = edges.shape[2]
    edges = edges / np.sqrt(np.square(edges).sum((1, 2), keepdims=True) + LEAST_ENERGY * cells / 4)
    bright, sized, hue = (part @ part.T for part in np.split(edges.reshape(len(edges), -1), 3, axis=1))
    # A grey mark makes opposite steps on light and on dark. They count as alike, as far as the sizes agree.
    alike = sized + sum(np.maximum(each, np.minimum(sized, -each)) for each in (bright, hue))
    np.fill_diagonal(alike, 0)
    weights = np.isin(np.arange(len(edges)), among).astype(np.float32)
    for _ in range(8):
        weights[among] = np.square((alike @ weights)[among].clip(0))
        weights /= weights.max() + 1e-12
    rows = np.argsort(-weights)[:LEAST_CARRIERS]
    chance = 3 / np.sqrt(cells)
    for _ in range(4):
        is_in = np.isin(np.arange(len(edges)), rows)
        likeness = alike @ is_in / np.maximum(len(rows) - is_in, 1)
        least = max(chance / np.sqrt(len(rows)) + 0.03, 0.4 * np.quantile(likeness[rows], 0.75))
        rows = np.argsort(-likeness)[: (likeness >= least).sum()]
        if len(rows) < LEAST_CARRIERS:
            return rows, 0.0
    return rows, float((likeness[rows] - chance).sum())
