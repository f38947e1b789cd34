"""What is learned from pictures of any size, and how it is applied to one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unsmudge.models.core.imagery import Cause
from unsmudge.models.core.threads import products_on_one_thread
from unsmudge.models.marks.grid import smoothed_over
from unsmudge.models.marks.photographs.discovery import Discovery, Finder, PlacedMark
from unsmudge.models.marks.photographs.frames import Frame
from unsmudge.models.marks.photographs.locating import Template
from unsmudge.models.marks.photographs.matte import Matte
from unsmudge.models.marks.photographs.outline import Edges, Outline
from unsmudge.models.marks.photographs.picture import Album, Box, Picture, Size, Window, bounds_of
from unsmudge.models.marks.photographs.removing import remove, tiles
from unsmudge.models.marks.photographs.search import Glance, Survey
from unsmudge.models.marks.speckle import NOISE, Speckle
from unsmudge.progress import track
from unsmudge.schema import AS_IT_IS, Codec, Schema, each

MOST_PICTURES = 1000
CODE = 16
NOISE_SIDE = 256
NOISE_SAMPLE = 32


@products_on_one_thread()
def fit_photographs(
    read: Callable[[int], Picture], sizes: Sequence[Size], labels: Mapping[int, bool], find_noise: bool
) -> "Photographs":
    """`read` gives each of the pictures, which are in random order but for the labelled ones, which come first."""
    sizes = sizes[:MOST_PICTURES]
    album, survey = Album(read, sizes), Survey(sizes)
    middles: list[np.ndarray] = []
    side = (min(NOISE_SIDE, int(np.quantile(sizes, 0.1))),) * 2

    def look(picture: Picture) -> tuple[Glance, np.ndarray]:
        return survey.glance(picture), picture.crop(_middle(picture, side))

    for glance, middle in track(album.each(look, range(len(sizes))), "Reading", len(sizes)):
        survey.add(glance)
        if find_noise and len(middles) < NOISE_SAMPLE and middle.shape[:2] == side:
            middles.append(middle)
        if survey.is_full:
            break
    discovery = Discovery(album, labels, survey)
    discovery.run()
    mean = np.mean(survey.thumbnails, axis=0)
    axes = np.linalg.svd(survey.thumbnails - mean, full_matrices=False)[2][:CODE]
    axes = np.pad(axes, ((0, CODE - len(axes)), (0, 0)))
    return Photographs(discovery.marks, Speckle.fit(np.array(middles)) if middles else None, mean, axes)


@dataclass(frozen=True)
class Photographs:
    """The causes are the marks, commonest first, and then the noise if there is any."""

    marks: list[PlacedMark]
    speckle: Speckle | None
    mean: np.ndarray
    axes: np.ndarray
    """The mean of the thumbnails, and their principal axes."""

    @cached_property
    def causes(self) -> list[Cause]:
        causes = [_cause(f"mark {number}", mark) for number, mark in enumerate(self.marks, start=1)]
        return [*causes, NOISE] if self.speckle else causes

    def log_odds(self, picture: Picture) -> np.ndarray:
        odds = [mark.finder.log_odds(picture) for mark in self.marks]
        if self.speckle:
            middle = picture.crop(_middle(picture, (2 * NOISE_SIDE,) * 2))
            odds.append(self.speckle.log_odds(middle[None])[0] if min(picture.size) >= 3 else -np.inf)
        return np.array(odds, float)

    def pixel_probability(self, picture: Picture, chances: np.ndarray) -> np.ndarray:
        """(height, width)."""
        right = 1 - self._specks(picture, chances)
        for mark, chance in zip(self.marks, chances, strict=False):
            place = mark.finder.find(picture)[1]
            if min(Box.of(window := place.box.pixels(picture.size))[2:]) > 0:
                right[window] *= 1 - chance * (place.laid(mark.matte.support[..., None], window)[..., 0] > 0.3)
        return 1 - right

    def repair(self, picture: Picture, chances: np.ndarray, least: float) -> None:
        """In place."""
        places = [
            (mark, mark.finder.find(picture)[1])
            for mark, chance in zip(self.marks, chances, strict=False)
            if chance >= least
        ]
        if self.speckle and chances[-1] >= least:
            specks = self._specks(picture, chances) >= least
            for wide, _ in _all_tiles(picture):
                picture.put(wide, smoothed_over(picture.crop(wide)[None], specks[wide][None])[0], specks[wide])
        # A fill draws on its surroundings, so overlays go first.
        done: list[Box] = []
        for mark, place in sorted(places, key=lambda each: each[0].matte.hole.any()):
            # Two marks at one place may be one that was learned twice, and it must come off only once.
            if not any(map(place.box.overlaps, done)) or mark.finder.probe.log_odds(picture, place) >= 0:
                remove(mark.matte, place, picture)
                done.append(place.box)

    def embed(self, picture: Picture) -> tuple[np.ndarray, float]:
        """The picture's code, and the mean squared error of the thumbnail drawn from it."""
        centred = picture.thumbnail() - self.mean
        code = self.axes @ centred
        return code, float(np.square(centred - code @ self.axes).mean())

    def state(self) -> dict[str, Any]:
        return _PHOTOGRAPHS.dump(self)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Photographs":
        return _PHOTOGRAPHS.load(state)

    def _specks(self, picture: Picture, chances: np.ndarray) -> np.ndarray:
        specks = np.zeros(picture.size, np.float32)
        if self.speckle and chances[-1] > 1e-3:
            for wide, core in _all_tiles(picture):
                specks[wide][core] = self.speckle.pixel_chances(picture.crop(wide)[None])[0][core] * chances[-1]
        return specks


def _all_tiles(picture: Picture) -> list[tuple[Window, Window]]:
    return list(tiles(Box(0, 0, *picture.size).pixels(picture.size), picture.size))


def _middle(picture: Picture, size: tuple[int, ...]) -> Window:
    return Box(*np.subtract(picture.size, size) // 2, *size).pixels(picture.size)


def _cause(name: str, mark: PlacedMark) -> Cause:
    matte, bounds = mark.matte, bounds_of(mark.matte.support)
    # Along a side that it scales with, any anchor fits. The nearest is where people would look.
    free = np.array([side in mark.finder.frame.rule for side in ("height", "width")])
    frame = mark.finder.frame.part(Box.of(bounds)).hung_nearby((1000, 1000), free)
    opacity = np.where(matte.hole, 1, matte.opacity.clip(0))[bounds]
    picture = np.dstack([(matte.ink[bounds] / opacity.clip(1e-3)[..., None]).clip(0, 1), opacity])
    usual = np.quantile(opacity[opacity >= 0.3 * opacity.max()], 0.75)
    size = f"{opacity.shape[1] * frame.cell[1]:.0f}x{opacity.shape[0] * frame.cell[0]:.0f} pixels, " * frame.is_rigid
    reason = f"carries {name}: {size}{'opaque' if usual == 1 else f'{usual:.0%} opaque'}, {frame}"
    return Cause(name, reason, picture=picture, translucent=matte.translucent)


_SIZE = Codec(AS_IT_IS.dump, tuple)
_FRAME = Schema(Frame, "rule anchor corner cell shape inset", shape=_SIZE)
_FINDER = Schema(
    Finder,
    "frame probe template rivals",
    frame=_FRAME,
    rivals=each(_FRAME),
    probe=Schema(Outline, "edges step slope", edges=Schema(Edges, "shape first second", shape=_SIZE)),
    template=Schema(Template, "rough fine_shape points values", fine_shape=_SIZE),
)
_PHOTOGRAPHS = Schema(
    Photographs,
    "marks speckle mean axes",
    marks=each(Schema(PlacedMark, "finder matte", finder=_FINDER, matte=Schema(Matte, "opacity ink hole translucent"))),
    speckle=Schema(Speckle, "ratio prior"),
)
