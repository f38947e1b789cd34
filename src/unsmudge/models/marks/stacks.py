"""What the default model learns from a stack of small images of one size, and how it is applied."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from unsmudge.models.core.imagery import Cause, ImageSample
from unsmudge.models.marks.artefacts import Artefacts
from unsmudge.models.marks.detector import Detector
from unsmudge.models.marks.discovery import Discovery
from unsmudge.models.marks.grid import mask_of, smoothed_over
from unsmudge.models.marks.holes import as_repaired, with_changing_part
from unsmudge.models.marks.inpainting import Inpainter
from unsmudge.models.marks.mark import Mark
from unsmudge.models.marks.model import MarkModel
from unsmudge.models.marks.speckle import NOISE, Speckle
from unsmudge.models.marks.trial import FEW, Trial
from unsmudge.schema import Schema, each

MOST_DOUBTS = 8


def fit_marks(model: MarkModel, sample: ImageSample, seed: int) -> "Marks":
    rng, images = np.random.default_rng(seed), sample.images
    size = images.shape[1:3]
    speckle = Speckle.fit(images) if model.speckle else None
    images = speckle.removed(images) if speckle else images
    discovery = Discovery(Trial(images, tolerance=float(np.clip(sample.step / 2, 1e-3, 0.01))), sample.labels)
    discovery.run(rng)
    found, unmarked = discovery.marks, discovery.unmarked()
    clean = unmarked if len(unmarked) >= len(images) // 10 else np.arange(len(images))
    marks, translucent, artefacts, few = [], [], [], images[clean[:FEW]]
    for one in found:
        carriers = images[one.carriers[:FEW]]
        whole = with_changing_part(one.mark, carriers, few)
        translucent.append(not whole and one.mark.shows_through(carriers, few))
        marks.append(one.mark if translucent[-1] else as_repaired(whole or one.mark, carriers, few))
        artefacts.append(Artefacts.measure(marks[-1], carriers, few))
    holes = [mask_of(mark.pixels[mark.opaque], size) for mark in marks if mark.opaque.any()]
    return Marks(
        marks,
        translucent,
        [discovery.trial.calibrated(one, unmarked) for one in found],
        artefacts,
        [one.detector for one in sorted(discovery.doubtful, key=lambda one: -len(one.carriers))[:MOST_DOUBTS]],
        speckle,
        Inpainter.fit(images, clean, holes, model.width, model.steps, model.learning_rate, rng),
    )


@dataclass(frozen=True)
class Marks:
    """The causes are the marks, commonest first, and then the noise if there is any."""

    marks: list[Mark]
    translucent: list[bool]
    detectors: list[Detector]
    artefacts: list[Artefacts | None]
    doubtful: list[Detector]
    speckle: Speckle | None
    inpainter: Inpainter

    @cached_property
    def causes(self) -> list[Cause]:
        causes = [self._describe(at) for at in range(len(self.marks))]
        return [*causes, NOISE] if self.speckle else causes

    def log_odds(self, images: np.ndarray) -> np.ndarray:
        rows = np.arange(len(images))
        odds = np.zeros((len(images), len(self.causes)))
        values = [detector.read(images, rows) for detector in self.detectors]
        for number, detector in enumerate(self.detectors):
            odds[:, number] = detector.log_odds(values[number], detector.possible(values[number]))
        if self.speckle:
            odds[:, -1] = self.speckle.log_odds(images)
        # One error may lie on top of a mark and spoil its match, so look again at images that have one.
        chances = expit(odds)
        again = np.flatnonzero((chances >= 0.5).any(1))
        if len(again) and len(self.causes) > 1:
            specks = self._specks(images[again], chances[again]).reshape(len(again), -1) >= 0.5
            for number, detector in enumerate(self.detectors):
                covered = specks[:, detector.probe.pixels]
                for other, mark in enumerate(self.marks):
                    if other != number:
                        covered |= (chances[again, other, None] >= 0.5) & (mark.at(detector.probe.pixels).opacity > 0)
                odds[again, number] = detector.second_look(values[number][again], covered, odds[again, number])
        for number, detector in enumerate(self.detectors):
            odds[:, number] = detector.reported(odds[:, number])
        return odds

    def pixel_probability(self, images: np.ndarray, chances: np.ndarray) -> np.ndarray:
        right = 1 - self._specks(images, chances).reshape(len(images), -1)
        for number, mark in enumerate(self.marks):
            right[:, mark.pixels] *= 1 - chances[:, number, None]
        # A mark does no damage where it has the colour of what lies beneath.
        moved = np.abs(self.repair(images, chances, 0.5) - images)
        unmoved = (chances >= 0.5)[..., None, None, None].any(1) & (moved < 0.002)
        return (1 - right).reshape(*images.shape[:3], 1) * np.where(unmoved, np.float32(0.3), np.float32(1))

    def repair(self, images: np.ndarray, chances: np.ndarray, least: float) -> np.ndarray:
        repaired = smoothed_over(images, self._specks(images, chances) >= least)
        patterns, pattern_of = np.unique(chances[:, : len(self.marks)] >= least, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            if pattern.any():
                repaired[pattern_of == index] = self._unmark(repaired[pattern_of == index], np.flatnonzero(pattern))
        return repaired

    def embed(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.inpainter.embed(images)

    def doubts(self, images: np.ndarray) -> np.ndarray:
        chances = np.zeros((len(images), len(self.doubtful)))
        for number, detector in enumerate(self.doubtful):
            values = detector.read(images, np.arange(len(images)))
            chances[:, number] = expit(detector.log_odds(values, detector.possible(values)))
        return chances

    def state(self) -> dict[str, Any]:
        return MARKS.dump(self)

    @property
    def _size(self) -> tuple[int, ...]:
        return self.inpainter.mean.shape[:2]

    def _unmark(self, images: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        for number in numbers:
            self.marks[number].invert(images)
            if artefacts := self.artefacts[number]:
                artefacts.remove(images)
        hidden = np.concatenate([self.marks[number].pixels[self.marks[number].opaque] for number in numbers])
        return self.inpainter.fill(images, mask_of(hidden, self._size)) if len(hidden) else images

    def _specks(self, images: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """(images, height, width): the chance that each pixel is noise."""
        specks = np.zeros(images.shape[:3], np.float32)
        noisy = np.flatnonzero((chances[:, -1:] > 1e-3).any(1))
        if self.speckle and len(noisy):
            specks[noisy] = self.speckle.pixel_chances(images[noisy]) * chances[noisy, -1, None, None]
        return specks

    def _describe(self, at: int) -> Cause:
        name, mark = f"mark {at + 1}", self.marks[at]
        picture = np.zeros((*self._size, mark.ink.shape[1] + 1), np.float32)
        colour = (mark.ink / mark.opacity[:, None]).clip(0, 1)
        picture.reshape(-1, picture.shape[-1])[mark.pixels] = np.column_stack([colour, mark.opacity])
        lines, columns = np.unravel_index(mark.pixels, self._size)
        opacity = np.quantile(mark.opacity, 0.75)
        return Cause(
            name,
            f"carries {name}: {len(mark.pixels):,} pixels, {'opaque' if opacity == 1 else f'{opacity:.0%} opaque'}, "
            f"at x {columns.min()}-{columns.max()} and y {lines.min()}-{lines.max()}",
            picture=picture,
            translucent=self.translucent[at],
        )


_MARK = Schema(Mark, "pixels opacity ink exact")
_DETECTOR = Schema(Detector, "probe inner outer usual_step tolerance coefficients doubted_from", probe=_MARK)
MARKS = Schema(
    Marks,
    "marks translucent detectors artefacts doubtful speckle inpainter",
    marks=each(_MARK),
    detectors=each(_DETECTOR),
    artefacts=each(Schema(Artefacts, "top left grain fringe")),
    doubtful=each(_DETECTOR),
    speckle=Schema(Speckle, "ratio prior"),
    inpainter=Schema(Inpainter, "mean deviation weights trust is_plain"),
)
