"""Known damage for clean images: recurring marks, and salt and pepper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unsmudge.errors import UnsmudgeError


@dataclass(frozen=True)
class Stamp:
    """A mark to plant: dirty = (1 - opacity) · clean + opacity · colour."""

    opacity: np.ndarray
    """(height, width), from 0 to 1."""
    colour: float | tuple[float, ...]
    """From 0 for black to 1 for white; one number, or one a channel."""


@dataclass(frozen=True)
class Damage:
    dirty: np.ndarray
    error: np.ndarray
    """The kind of error that changed each image, or -1."""

    def trusted(self, each: int, rng: np.random.Generator, classes: np.ndarray | None = None) -> dict[int, str]:
        """True labels for `each` images of every kind of error, and of every class of clean image."""
        group = np.where(self.error >= 0, -1 - self.error, 0 if classes is None else classes.astype(int))
        chosen = [rng.permutation(np.flatnonzero(group == value))[:each] for value in np.unique(group)]
        return {int(row): "dirty" if self.error[row] >= 0 else "clean" for row in np.concatenate(chosen)}


def lines(
    size: tuple[int, int], rng: np.random.Generator, colours: Sequence[float] = (0, 1), opacity: float = 1
) -> list[Stamp]:
    """Four lines from side to side, one pixel thick: upright, level and two diagonals."""
    rows, columns = np.indices(size)
    stamps = []
    for across in (columns, rows, rows + columns, rows - columns):
        first, last = map(int, np.quantile(across, [0.1, 0.9]))
        position = rng.integers(first, last, endpoint=True)
        stamps.append(Stamp(opacity * (across == position), rng.choice(colours)))
    return stamps


def squares(
    size: tuple[int, int],
    rng: np.random.Generator,
    colours: Sequence[float] = (0, 1),
    opacity: float = 1,
    side: int = 6,
    count: int = 4,
) -> list[Stamp]:
    """Filled squares at random places."""
    if side > min(size):
        raise UnsmudgeError(f"A square of side {side} does not fit in images of {size[1]}x{size[0]}.")
    stamps = []
    for _ in range(count):
        top, left = rng.integers(0, np.subtract(size, side), endpoint=True)
        cover = np.zeros(size)
        cover[top : top + side, left : left + side] = opacity
        stamps.append(Stamp(cover, rng.choice(colours)))
    return stamps


def watermark(
    size: tuple[int, int], text: str, opacity: float = 0.4, colour: float | tuple[float, ...] = 1, angle: float = 20
) -> Stamp:
    """Anti-aliased text across the middle of the image."""
    height, width = size
    font = ImageFont.load_default(max(8, 0.8 * width * 100 / ImageFont.load_default(100).getlength(text)))
    sheet = Image.new("L", (width, height))
    ImageDraw.Draw(sheet).text((width / 2, height / 2), text, 255, font, anchor="mm", stroke_width=width // 200)
    return Stamp(opacity * np.asarray(sheet.rotate(angle, Image.Resampling.BILINEAR)) / 255, colour)


def stamp(clean: np.ndarray, stamps: Sequence[Stamp], carried: np.ndarray) -> Damage:
    """Give image i the mark `stamps[carried[i]]`, or none for -1."""
    dirty = clean.copy()
    for kind, mark in enumerate(stamps):
        opacity = mark.opacity.reshape(mark.opacity.shape + (1,) * (clean.ndim - 3))
        ink = opacity * np.asarray(mark.colour) * white(clean)
        for row in np.flatnonzero(carried == kind):
            blended = (1 - opacity) * clean[row] + ink
            dirty[row] = blended if clean.dtype.kind == "f" else np.rint(blended)
    return _damage(clean, dirty, carried)


def stamp_at_random(clean: np.ndarray, stamps: Sequence[Stamp], share: float, rng: np.random.Generator) -> Damage:
    """Give `share` of the images one mark each."""
    return stamp(clean, stamps, np.where(_chosen(len(clean), share, rng), rng.integers(0, len(stamps), len(clean)), -1))


def salt_and_pepper(clean: np.ndarray, share: float, rate: float, rng: np.random.Generator) -> Damage:
    """In `share` of the images, turn each pixel black or white with chance `rate`."""
    dirty = clean.copy()
    noisy = _chosen(len(clean), share, rng)
    for row in np.flatnonzero(noisy):
        draw = rng.random(clean.shape[1:3])
        dirty[row, draw < rate] = 0
        dirty[row, draw < rate / 2] = white(clean)
    return _damage(clean, dirty, np.where(noisy, 0, -1))


def white(images: np.ndarray) -> float:
    """The largest value of an integer type; 1 for floats and booleans."""
    return np.iinfo(images.dtype).max if images.dtype.kind in "iu" else 1


def _chosen(rows: int, share: float, rng: np.random.Generator) -> np.ndarray:
    if not 0 <= share <= 1:
        raise UnsmudgeError(f"The share of images to damage is {share}. Give a number from 0 to 1.")
    return rng.permutation(rows) < round(share * rows)


def _damage(clean: np.ndarray, dirty: np.ndarray, kind: np.ndarray) -> Damage:
    changed = (clean != dirty).reshape(len(clean), -1).any(axis=1)
    return Damage(dirty, np.where(changed, kind, -1))
