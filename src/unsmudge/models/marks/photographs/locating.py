"""Finds just where a mark lies in one picture. Whoever put it there rounded its place, and perhaps its size."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import fft, ndimage

from unsmudge.models.marks.grid import evenly
from unsmudge.models.marks.photographs.edges import Agreement, edges_of
from unsmudge.models.marks.photographs.filters import averaged
from unsmudge.models.marks.photographs.frames import Frame
from unsmudge.models.marks.photographs.picture import Box, Picture, Place, Size, resampled

ROUGH_CELLS = 5000
MIDDLING_CELLS = 160_000
SCALES = 1.025 ** np.arange(-4, 5)
REACH = 0.1
"""How far a scaled mark may lie from its place, as a share of the picture's longer side."""
MOST_POINTS = 2000
FAINTEST = 0.1
"""A rough match of less than this share of the usual isn't followed up."""
FINEST = 0.06
SCANNED_POINTS, SCANNED_PARTS = 400, 12
MOST_STRETCH = 0.08
PARTS = 48
MOST_BEND = 0.016
"""How far one of a mark's parts may lie to the side of its place, as a share of the window's width."""
LEAST_GAIN = 0.03


@dataclass(frozen=True)
class Template:
    """The edges that a mark's carriers share: roughly, to find it by, and finely, to settle its place."""

    rough: np.ndarray
    fine_shape: Size
    points: np.ndarray
    """(2, points): the strongest of the fine edges."""
    values: np.ndarray

    @classmethod
    def of(cls, windows: list[np.ndarray]) -> "Template":
        shape = windows[0].shape[:2]

        def shared(cells: int) -> np.ndarray:
            small = _shrunk(shape, cells)
            agreement = Agreement.of([resampled(window, Box(0, 0, *shape), small) for window in windows[:16]])
            trust = averaged(agreement.shared, 5) / (averaged(agreement.energy, 5) + 0.1)
            return agreement.total / agreement.count * (trust / max(agreement.count - 1, 1)).clip(0, 1)

        fine = shared(MIDDLING_CELLS)
        strongest = np.argsort(-np.square(fine).sum(0), axis=None)[:MOST_POINTS]
        points = np.array(np.unravel_index(strongest, fine.shape[1:]))
        return cls(shared(ROUGH_CELLS), fine.shape[1:], points, fine[:, *points].T.copy())

    @classmethod
    def of_plainest(cls, windows: list[np.ndarray]) -> "Template":
        """From the one that has most of the others' edges and fewest of its own, for windows that don't yet match."""
        small = _shrunk(windows[0].shape[:2], 4 * ROUGH_CELLS)
        edges = np.array([edges_of(resampled(each, Box(0, 0, *each.shape[:2]), small)).ravel() for each in windows])
        products = edges @ edges.T
        own = products.diagonal()
        likeness = (products.sum(1) - own) / (own + 0.1 * own.mean() + 1e-9)
        return cls.of([windows[likeness.argmax()]] * 2)

    def found(self, picture: Picture, near: Box) -> Place:
        """The best match within reach of `near`."""
        shape = self.rough.shape[1:]
        cell = np.divide(near[2:], shape)
        margin = np.minimum(REACH * max(picture.size) / cell // 16 * 16 + 16, 64).astype(int) + np.array(shape) // 16
        wide = tuple(2 * margin + shape)
        edges = edges_of(picture.view(near.part(Box(*-margin, *wide), shape), wide))
        size = [fft.next_fast_len(int(length), real=True) for length in wide]
        waves, best, box = fft.rfft2(edges, size), -np.inf, near
        if wide not in self._waves:
            self._waves[wide] = [fft.rfft2(scaled, size).conj() for scaled in self._scaled]
        for scaled, own_waves in zip(self._scaled, self._waves[wide], strict=True):
            valid = np.subtract(wide, scaled.shape[1:]) + 1
            matches = fft.irfft2((waves * own_waves).sum(0), size)[: valid[0], : valid[1]]
            if matches.max() > best:
                best, at = matches.max(), np.unravel_index(matches.argmax(), matches.shape)
                box = near.part(Box(*(at - margin), *scaled.shape[1:]), shape)
        if best < FAINTEST * np.linalg.norm(self.rough):
            return Place(near)
        place = self._settled(picture, box, float(np.max(np.divide(self.fine_shape, shape))))
        # Past the picture's side its last pixels go on as stripes, which match any straight edge.
        is_within = self._share_within(place.box, picture.size) >= self._share_within(near, picture.size) - 0.05
        return place if is_within else Place(near)

    def _share_within(self, box: Box, size: Size) -> float:
        pixels = box[:2] + (self.points.T + 0.5) / self.fine_shape * box[2:]
        is_within = ((pixels >= -1) & (pixels <= np.add(size, 1))).all(1)
        return float(np.average(is_within, weights=np.square(self.values).sum(1) + 1e-9))

    def _settled(self, picture: Picture, box: Box, step: float) -> Place:
        """`box`, moved and stretched in ever smaller steps for as long as that matches better, and then bent."""
        shape = np.array(self.fine_shape)
        slack = np.minimum(3 * step + 2, 0.2 * shape)
        margin = int(slack.max() + MOST_BEND * shape[1]) + 2
        wide = tuple(shape + 2 * margin)
        edges = edges_of(picture.view(box.part(Box(-margin, -margin, *wide), self.fine_shape), wide))
        edges = ndimage.gaussian_filter(edges, (0, 0.7, 0.7)).reshape(len(edges), -1).T.copy()
        share = (self.points + 0.5) / shape[:, None]

        def matches(ends: np.ndarray) -> np.ndarray:
            """At each point. `ends` is how far the near and the far side have moved, along each axis."""
            at = self.points + margin + ends[0][:, None] * (1 - share) + ends[1][:, None] * share
            whole = at.astype(np.int32)
            (down, across), index = at - whole, whole[0] * wide[1] + whole[1]
            corners = edges.take(index + np.array([0, 1, wide[1], wide[1] + 1])[:, None], axis=0, mode="clip")
            a, b, c, d = np.einsum("cpk,pk->cp", corners, self.values)
            return (a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down

        # A stretch is about the mark's own middle, which may be far from the window's.
        stretch = (np.array([[0], [1]]) - share.mean(1)) / (2 * share.std(1) + 0.01)
        moves = [sign * sides * axis for sides in (np.ones((2, 2)), stretch) for axis in np.eye(2) for sign in (1, -1)]
        ends = start = self._scanned(edges, wide, margin, int(slack[0]), step := max(1, step / 3))
        best = matches(ends).sum()
        for _ in range(16):
            before = best
            for move in moves:
                if (tried := matches(moved := (ends + step * move).clip(start - slack, start + slack)).sum()) > best:
                    best, ends = tried, moved
            if best == before and (step := step / 2) < FINEST:
                break
        box = box.part(Box(*ends[0], *(shape + ends[1] - ends[0])), self.fine_shape)
        shifts, parts = np.linspace(-1, 1, 25) * MOST_BEND * shape[1], (share[1] * PARTS).astype(int)
        table = np.array([np.bincount(parts, matches(ends + np.array([0, shift])), PARTS) for shift in shifts]).T
        bend, gained = _smoothest(table)
        if gained < LEAST_GAIN * best:
            return Place(box)
        return Place(box, tuple(np.interp(bend, np.arange(len(shifts)), shifts) * box.width / shape[1]))

    def _scanned(self, edges: np.ndarray, wide: tuple[int, ...], margin: int, reach: int, step: float) -> np.ndarray:
        """The best `ends` of all shifts, and all stretches across. Letters are so alike that climbing stops short."""
        chosen = evenly(np.argsort(self.points[1], kind="stable"), SCANNED_POINTS)
        lines, columns = self.points[:, chosen]
        down, across = (
            np.arange(-(most // round(step)), most // round(step) + 1) * round(step) for most in (reach, margin - 1)
        )
        at = (lines + margin + down[:, None, None]) * wide[1] + columns + margin + across[:, None]
        starts = np.linspace(0, len(chosen), min(SCANNED_PARTS, len(chosen)), endpoint=False).astype(int)
        table = np.add.reduceat(np.einsum("yxpk,pk->yxp", edges.take(at, axis=0), self.values[chosen]), starts, axis=2)
        # Each way to shift the first part and the last, with the others in between.
        middles = np.add.reduceat(columns + 0.5, starts) / np.diff(starts, append=len(chosen))
        length = max(middles[-1] - middles[0], 1)
        first, last = np.indices((len(across),) * 2).reshape(2, -1)
        first, last = (each[np.abs(last - first) * round(step) <= MOST_STRETCH * length] for each in (first, last))
        between = np.rint(first[:, None] + np.outer(last - first, (middles - middles[0]) / length)).astype(int)
        line, way = np.unravel_index(table[:, between, np.arange(len(starts))].sum(2).argmax(), (len(down), len(first)))
        sides = (np.array([0, self.fine_shape[1]]) - middles[0]) / length
        shifts = across[first[way]] + (across[last[way]] - across[first[way]]) * sides
        return np.column_stack([np.full(2, down[line]), shifts])

    @cached_property
    def _waves(self) -> dict[tuple[int, ...], list[np.ndarray]]:
        """Those of the scaled templates, for each size of window met so far."""
        return {}

    @cached_property
    def _scaled(self) -> list[np.ndarray]:
        shape, planes = self.rough.shape[1:], np.moveaxis(self.rough, 0, -1)
        sizes = dict.fromkeys((round(shape[0] * scale), round(shape[1] * scale)) for scale in SCALES)
        scaled = [np.moveaxis(resampled(planes, Box(0, 0, *shape), size), -1, 0) for size in sizes]
        return [each / (np.linalg.norm(each) + 1e-9) for each in scaled]


def _shrunk(shape: tuple[int, ...], cells: int) -> Size:
    factor = min(1, np.sqrt(cells / np.prod(shape)))
    return max(3, round(shape[0] * factor)), max(3, round(shape[1] * factor))


def _smoothest(table: np.ndarray) -> tuple[np.ndarray, float]:
    """By Viterbi's method: a shift for each of the (parts, shifts), and how much better that matches than none."""
    shifts = np.arange(table.shape[1])
    cost = 0.03 * table.max(1).clip(0).mean() * np.abs(shifts[:, None] - shifts) ** 1.5
    totals, choices = table[0], []
    for matches in table[1:]:
        choices.append((totals - cost).argmax(1))
        totals = (totals - cost).max(1) + matches
    path = [totals.argmax()]
    for choice in reversed(choices):
        path.insert(0, choice[path[0]])
    # A parabola through the three nearest gives the place between them.
    left, middle, right = (table[np.arange(len(table)), np.clip(np.add(path, by), 0, shifts[-1])] for by in (-1, 0, 1))
    between = (right - left) / (2 * np.maximum(2 * middle - left - right, 1e-6))
    return path + between.clip(-0.5, 0.5), float(totals.max() - table[:, len(shifts) // 2].sum())


def roundings(frame: Frame, size: Size) -> list[Box]:
    """The mark's box, and those beside it if its place is a half that may be rounded either way."""
    box = frame.box(size)
    shifts = product(*((0, -1, 1) if frame.is_native and anchor == 0.5 else (0,) for anchor in frame.anchor))
    return [box._replace(top=box.top + down, left=box.left + across) for down, across in shifts]
