"""Turns proposed groups into marks, at full size, and keeps those that hold up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import ndimage

from unsmudge.models.core.side_by_side import side_by_side
from unsmudge.models.marks.photographs.edges import KINDS, edges_of
from unsmudge.models.marks.photographs.filters import largest
from unsmudge.models.marks.photographs.frames import RULES, Frame, unit
from unsmudge.models.marks.photographs.locating import Template, roundings
from unsmudge.models.marks.photographs.matte import Matte, matte_of
from unsmudge.models.marks.photographs.outline import Outline, measure, shared_region
from unsmudge.models.marks.photographs.picture import Album, Box, Picture, Place, Size, bounds_of
from unsmudge.models.marks.photographs.refining import refined
from unsmudge.models.marks.photographs.search import EVERYWHERE, LEAST_CARRIERS, Extent, Survey
from unsmudge.progress import report, track

MOST_MARKS = 16
PATIENCE = 4
STRONG = 1.1
"""Weaker groups are seldom more than chance, and are tried only if nothing else is found."""
MOST_CELLS = 2_500_000
"""In a mark's window. A larger mark is measured at less than full size."""
MOST_VALUES = 90_000_000
SEEDS, CARRIERS, CONTROLS = 12, 60, 12
ENOUGH_CARRIERS = 24
"""With fewer in the survey, more are looked for among the other pictures."""
MARGIN = 12
MOST_HIDDEN = 0.3
SCREENING_CELLS = 120_000
"""A proposal is first tried in no more than these."""
MANY_CARRIERS = 8
TURNS = 5
STRAY = 0.15
WANDER = 0.03
"""How far a scaled mark usually lies from its place, as a share of the picture's longer side."""


@dataclass(frozen=True)
class Finder:
    frame: Frame
    probe: Outline
    template: Template | None
    """For a mark that scales."""
    rivals: Sequence[Frame] = ()
    """Other frames that its carriers don't rule out. Landscapes alone can't tell the height from the shorter side."""

    def find(self, picture: Picture) -> tuple[float, Place]:
        """The log odds that the picture has the mark, and where."""
        places = list(map(Place, roundings(self.frame, picture.size)))
        if self.template:
            boxes = [places[0].box]
            for box in (rival.box(picture.size) for rival in self.rivals):
                if np.abs(np.subtract(boxes, box)).max(1).min() > 0.07 * max(box[2:]):
                    boxes.append(box)
            places = [self.template.found(picture, box) for box in boxes]
        return max(((self.probe.log_odds(picture, place), place) for place in places), key=lambda each: each[0])

    def log_odds(self, picture: Picture) -> float:
        """Less what a place far from the usual one costs. A search of so many places and sizes finds some match."""
        odds, place = self.find(picture)
        boxes = [frame.box(picture.size) for frame in (self.frame, *self.rivals)]
        away = np.abs(np.subtract(boxes, place.box)).max(1).min() / max(picture.size)
        return odds - float(6 * np.log1p((away / WANDER) ** 2))


@dataclass(frozen=True)
class PlacedMark:
    finder: Finder
    matte: Matte


@dataclass
class Discovery:
    album: Album
    labels: Mapping[int, bool]
    survey: Survey
    marks: list[PlacedMark] = field(default_factory=list)
    places: list[dict[int, Box]] = field(default_factory=list)
    """Where each mark lies in each of its carriers."""
    _refused: dict[str, list[dict[int, Box]]] = field(default_factory=lambda: {rule: [] for rule in RULES})
    """By rule: what is no mark in one way of scaling may be one in another."""

    @property
    def sizes(self) -> Sequence[Size]:
        return self.album.sizes

    def run(self) -> None:
        self.survey.forget_layout()
        everyone = np.arange(len(self.survey.sizes))
        self._try_all(everyone)
        # A second mark may lie where a commoner one does, and a rare one may show only among the labelled.
        for is_among in (lambda row: bool(self.marks), lambda row: self.labels.get(row, False)):
            rows = [row for row in everyone.tolist() if is_among(row) and not any(row in one for one in self.places)]
            if len(rows) >= LEAST_CARRIERS:
                self._try_all(np.array(rows))
        order = np.argsort([-len(places) for places in self.places], kind="stable")
        self.marks, self.places = [self.marks[at] for at in order], [self.places[at] for at in order]

    def _try_all(self, among: np.ndarray) -> None:
        report("Looking for marks")
        failures = 0
        for group in self.survey.groups(among):
            patience = PATIENCE if group.strength >= STRONG else 0 if self.marks else PATIENCE - 1
            if failures >= patience or len(self.marks) >= MOST_MARKS:
                return
            spot = group.view.frame.part(Box.of(group.spot))
            if self._is_known({row: spot.box(self.sizes[row]) for row in group.rows.tolist()}, spot.rule):
                continue
            if not (extent := self.survey.extent(group)):
                for refused in self._refused.values():
                    refused.append({row: Box(0, 0, *self.sizes[row]) for row in group.rows.tolist()})
                continue
            found = self._examine(group.rows, extent)
            if found and self._is_mark(*found):
                self.marks.append(found[0])
                self.places.append(found[1])
                failures = 0
            else:
                tried = {row: extent.frame.box(self.sizes[row]) for row in group.rows.tolist()}
                self._refused[spot.rule].append(found[1] | tried if found else tried)
                failures += 1

    def _is_known(self, boxes: dict[int, Box], rule: str) -> bool:
        """Whether they are, for the most part, in pictures and at a place that have been examined."""
        return _share_in(self.places, boxes) >= 0.5 or any(
            _share_in([one], boxes) >= 0.8 for one in self._refused[rule]
        )

    def _examine(self, group: np.ndarray, extent: Extent) -> tuple[PlacedMark, dict[int, Box]] | None:
        seeds, others = group[:SEEDS].tolist(), np.setdiff1d(np.arange(len(self.survey.sizes)), group)[:5].tolist()
        if not (first := self._first_guess(seeds, others, extent.frame)):
            return None
        is_vouched_for = sum(self.labels.get(row, False) for row in group.tolist()) >= 2
        # Among much else that its carriers share, only an overlay that many backgrounds show through stands out.
        is_plain = first.matte.translucent and len(group) >= MANY_CARRIERS
        if extent.has_company and not (first.matte.translucent or is_vouched_for):
            return None
        while True:
            frame = self._finest(first.finder.frame, seeds, MOST_CELLS)
            finder = first.finder
            if not frame.is_rigid:
                rivals = self._fitted(finder.frame, {row: finder.frame.box(self.sizes[row]) for row in seeds})
                finder = replace(finder, rivals=rivals)
            places, carriers, controls = self._gathered(finder, frame)
            if frame.is_rigid or min(len(places), SEEDS) < 1.4 * len(seeds):
                break
            # The few that matched by chance of their sizes show neither the whole of a scaled mark nor how it scales.
            seeds = list(places)[:SEEDS]
            others = [row for row in range(len(self.survey.sizes)) if row not in places][:5]
            if not (better := self._first_guess(seeds, others, self._fitted(frame, places)[0])):
                break
            first = better
        if len(carriers) < LEAST_CARRIERS or not (mark := _measured(frame, carriers, controls)):
            return None
        mark = self._with_rivals(replace(mark, matte=refined(mark.matte, carriers)), places)
        is_bar = np.mean([_is_bar(mark.matte.support, box, self.sizes[row]) for row, box in places.items()]) >= 0.25
        if (extent.has_company and not is_plain) or is_bar:
            mark = replace(mark, matte=replace(mark.matte, translucent=False))
        return mark, places

    def _fitted(self, frame: Frame, places: dict[int, Box]) -> list[Frame]:
        return frame.fitted(np.array(list(places.values())), [self.sizes[row] for row in places])

    def _with_rivals(self, mark: PlacedMark, places: dict[int, Box]) -> PlacedMark:
        if mark.finder.frame.is_rigid:
            return mark
        best, *rivals = self._fitted(mark.finder.frame, places)
        return replace(mark, finder=replace(mark.finder, frame=best, rivals=rivals))

    def _first_guess(self, seeds: list[int], others: list[int], frame: Frame) -> PlacedMark | None:
        """From a few likely carriers, in a window that is changed until it just holds the whole mark."""
        sizes = [self.sizes[row] for row in seeds]
        for turn in range(TURNS):
            carriers = self._aligned(seeds, frame := self._finest(frame, seeds, SCREENING_CELLS))
            region = shared_region(carriers)
            if not (own := region & ~self.survey.layout_in(frame, sizes[0])).any():
                return None
            wanted = _with_margin(_without_strays(own), frame, sizes)
            lacking = max(-min(wanted[:2]), (np.add(wanted[:2], wanted[2:]) - frame.shape).max())
            # Widening overshoots, and in a window that is much too large the mark is seen too coarsely.
            is_coarse = own.size > SCREENING_CELLS / 2
            is_loose = is_coarse and turn + 1 < TURNS and wanted.height * wanted.width < 0.3 * own.size
            if (lacking <= MARGIN and not is_loose) or (turn and self.survey.has_layout):
                controls = self._windows(others, frame)
                return _measured(frame, carriers, controls, region)
            frame = frame.part(wanted)
        return None

    def _finest(self, frame: Frame, seeds: list[int], cells: int) -> Frame:
        """With cells as small as the pixels of its larger carriers, unless that makes too many."""
        cell = 1 / np.quantile([unit(frame.rule, self.sizes[row]) for row in seeds], 0.8, axis=0, method="lower")
        excess = np.sqrt((frame.cell * frame.shape / cell).prod() / cells)
        return frame.with_cell(cell * (np.ceil(excess) if frame.is_rigid or excess < 1 else np.ceil(4 * excess) / 4))

    def _aligned(self, rows: list[int], frame: Frame) -> list[np.ndarray]:
        """The pictures' windows, each moved to match the others."""
        # Surroundings are kept, so that no picture is decoded again.
        wide = frame.widened(margin := 1 if frame.is_rigid else max(frame.shape) // 16 + 4)
        crops = self._windows(rows, wide)
        inner = Box(margin, margin, *frame.shape)
        if frame.is_rigid:
            return _rounded_alike(crops, frame, [self.sizes[row] for row in rows])
        pictures = [Picture(crop, np.asarray, np.asarray) for crop in crops]

        def matched(template: Template, picture: Picture) -> np.ndarray:
            return _stored(template.found(picture, inner).view(picture, frame.shape))

        first = Template.of_plainest([crop[inner.pixels(wide.shape)] for crop in crops[:6]])
        second = Template.of(list(side_by_side(partial(matched, first), pictures[:6])))
        return list(side_by_side(partial(matched, second), pictures))

    def _windows(self, rows: list[int], frame: Frame) -> list[np.ndarray]:
        return list(self.album.each(partial(_window, frame), rows))

    def _gathered(self, finder: Finder, frame: Frame) -> tuple[dict[int, Box], list[np.ndarray], list[np.ndarray]]:
        """Where the mark is, and the finer `frame` of pictures with it and without."""
        places: dict[int, Box] = {}
        controls: list[np.ndarray] = []
        carriers: list[tuple[float, np.ndarray]] = []
        stretch = frame.cell * frame.shape / (finder.frame.cell * finder.frame.shape)

        def look(picture: Picture) -> tuple[Box | None, np.ndarray | None]:
            odds, place = finder.find(picture)
            if odds < 0:
                return None, _window(frame, picture) if len(controls) < CONTROLS else None
            box = Box(*place.box[:2], *(stretch * place.box[2:]))
            if frame.is_rigid:
                return box, _window(frame.widened(1), picture)
            return box, _stored(Place(box, place.bend).view(picture, frame.shape))

        looks = track(self.album.each(look, range(len(self.sizes))), "Measuring a mark", len(self.sizes))
        for row, (box, window) in enumerate(looks):
            if window is not None:
                room = max(8, MOST_VALUES // window.size)
                if box:
                    places[row] = box
                    # The sharpest come first.
                    carriers.append((min(box.width / frame.shape[1], 1), window))
                    carriers = sorted(carriers, key=lambda each: -each[0])[: min(CARRIERS, room)]
                elif len(controls) < min(CONTROLS, room // 2):
                    controls.append(window)
            if row + 1 >= len(self.survey.sizes) and len(places) >= ENOUGH_CARRIERS:
                break
        windows = [window for _, window in carriers[: max(8, sum(sharpness >= 0.7 for sharpness, _ in carriers))]]
        sizes = [self.sizes[row] for row in places]
        return places, _rounded_alike(windows, frame, sizes) if frame.is_rigid and windows else windows, controls

    def _is_mark(self, mark: PlacedMark, places: dict[int, Box]) -> bool:
        dirty, clean = (sum(self.labels.get(row) is label for row in places) for label in (True, False))
        if _share_in(self.places, places) >= 0.9:
            return False
        if clean > dirty or len(places) >= EVERYWHERE * max(max(places) + 1, len(self.survey.sizes)):
            return False
        row, box = next(iter(places.items()))
        return mark.matte.hole.mean() * box.height * box.width <= MOST_HIDDEN * np.prod(self.sizes[row])


def _share_in(known: list[dict[int, Box]], boxes: dict[int, Box]) -> float:
    return float(np.mean([any(row in one and box.overlaps(one[row]) for one in known) for row, box in boxes.items()]))


def _measured(
    frame: Frame, carriers: list[np.ndarray], controls: list[np.ndarray], region: np.ndarray | None = None
) -> PlacedMark | None:
    measured = measure(carriers, controls, shared_region(carriers) if region is None else region)
    if not measured or not (matte := matte_of(measured, carriers, controls, frame.is_native)):
        return None
    template = None if frame.is_rigid else Template.of(carriers)
    return PlacedMark(Finder(frame, measured.plainest().probe(), template), matte)


def _is_bar(support: np.ndarray, box: Box, size: Size) -> bool:
    """Whether it runs along a whole side of the picture, as a desktop's translucent bar does."""
    top, left, height, width = box.part(Box.of(bounds_of(support)), support.shape)
    gaps = np.array([top, left, size[0] - top - height, size[1] - left - width]) / np.tile(size, 2)
    return bool((gaps < 0.02).sum() == 3)


def _rounded_alike(crops: list[np.ndarray], frame: Frame, sizes: list[Size]) -> list[np.ndarray]:
    """From crops with one cell to spare all round: each at the rounding that best matches those before it."""
    boxes, total, windows = roundings(frame, (0, 0)), np.zeros((KINDS, *frame.shape), np.float32), []
    shifts = np.array(boxes)[:, :2] - boxes[0][:2] + 1
    cuts = [Box(top, left, *frame.shape).pixels(crops[0].shape[:2]) for top, left in shifts]
    if len(cuts) == 1 or len(set(sizes)) == 1:
        return [crop[cuts[0]] for crop in crops]
    for crop, edges in zip(crops, side_by_side(edges_of, crops), strict=True):
        best = cuts[np.argmax([np.einsum("kyx,kyx->", edges[:, *cut], total) for cut in cuts])]
        total = total + edges[:, *best]
        windows.append(crop[best])
    return windows


def _without_strays(region: np.ndarray) -> np.ndarray:
    """A few pictures agree here and there by chance, in specks that lie apart from the rest."""
    parts = ndimage.label(largest(region, max(region.shape) // 24 + 3))[0] * region
    areas = np.bincount(parts[region])
    return (areas >= STRAY * areas.max())[parts]


def _with_margin(region: np.ndarray, frame: Frame, sizes: list[Size]) -> Box:
    """The cells that the mark needs: with room for digits that change, and no more than the pictures have."""
    top, left, height, width = Box.of(bounds_of(region))
    first, last = np.array([top, left]), np.array([top + height, left + width])
    reaches = np.array([first <= 0, last >= frame.shape])
    thickness = min(height, width)
    margin = 2 * MARGIN + np.array([0, min(4 * thickness, width) if thickness < 120 else 0])
    margin = np.maximum(margin, reaches * np.array([height, width]))
    boxes = np.array([frame.box(size) for size in sizes])
    cell = boxes[:, 2:] / frame.shape
    first = np.maximum(first - margin[0], np.floor(np.median(-boxes[:, :2] / cell, axis=0)))
    last = np.minimum(last + margin[1], np.ceil(np.median((sizes - boxes[:, :2]) / cell, axis=0)))
    return Box(*first, *np.maximum(last - first, 1))


def _window(frame: Frame, picture: Picture) -> np.ndarray:
    return _stored(picture.view(frame.box(picture.size), frame.shape))


def _stored(window: np.ndarray) -> np.ndarray:
    return window.astype(np.float16)
