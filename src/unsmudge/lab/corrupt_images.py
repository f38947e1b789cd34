"""Plants marks or noise in a set of images, and changes no other pixel."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import ImageList, ImageSet, Repairs
from unsmudge.images.scale import Scale
from unsmudge.lab import image_corruption as marks

NOISE = "salt-and-pepper"
ERRORS = ("lines", "squares", "watermark", NOISE)


@dataclass(frozen=True)
class PlantedImages:
    source: ImageSet
    before: np.ndarray
    after: np.ndarray
    errors: pl.DataFrame

    @property
    def rows(self) -> int:
        return self.source.count

    @property
    def dirty(self) -> np.ndarray:
        return self.source.as_given(self.after)

    @property
    def truth(self) -> np.ndarray:
        return self.source.as_given(self.before)

    def write(self, folder: Path) -> None:
        scratch = folder / "scratch"
        for name, pixels in zip(output_names(self.source), (self.after, self.before), strict=True):
            changed = (pixels != self.before).any(-1)
            rows = np.flatnonzero(changed.any((1, 2)))
            scratch.mkdir()
            self.source.write(scratch, [Repairs(np.arange(self.rows), rows, pixels[rows], changed[rows])])
            (scratch / "cleaned").with_suffix(Path(name).suffix).rename(folder / name)
            shutil.rmtree(scratch)


def output_names(source: ImageSet) -> tuple[str, str]:
    return ("dirty", "truth") if source.names else ("dirty.npy", "truth.npy")


def choose(names: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """The errors to plant, and the options that apply to them."""
    if unknown := [name for name in names if name not in ERRORS]:
        raise UnsmudgeError(f"There is no error {unknown[0]!r} for images. Their errors are: {', '.join(ERRORS)}.")
    if NOISE not in names:
        return names or ["lines", "squares"], ("share", "opacity", *["text"] * ("watermark" in names))
    if len(names) > 1:
        raise UnsmudgeError(f"{NOISE} can't be mixed with other errors. Plant them in two runs.")
    return names, ("share", "cells")


def plant(
    source: ImageSet,
    names: list[str],
    seed: int,
    share: float = 0.35,
    cells: float = 0.05,
    opacity: float | None = None,
    text: str = "SAMPLE",
) -> PlantedImages:
    if isinstance(source, ImageList):
        raise UnsmudgeError("The images differ in size. Give images of one size, or a folder.")
    rng, before = np.random.default_rng(seed), source.read(np.arange(source.count))
    usable = np.flatnonzero(source.usable(np.arange(source.count)))
    if not len(usable):
        raise UnsmudgeError("None of the images can be read. Give images that open.")
    scale = Scale.of(before[usable])
    clean = scale.to_unit(before[usable])
    if names == [NOISE]:
        kinds, damage = [NOISE], marks.salt_and_pepper(clean, share, cells, rng)
    else:
        stamps = _stamps(clean, names, rng, scale.step == 1, opacity, text)
        kinds, damage = list(stamps), marks.stamp_at_random(clean, list(stamps.values()), share, rng)

    after, kind = before.copy(), np.zeros(source.count, int)
    after[usable] = np.where(damage.dirty != clean, scale.to_pixels(damage.dirty, before.dtype), before[usable])
    kind[usable] = damage.error
    rows = np.flatnonzero((after != before).any((1, 2, 3)))
    errors = pl.DataFrame({"row": rows, "kind": pl.Series(kinds).gather(kind[rows])})
    if source.names:
        errors.insert_column(1, pl.Series("file", [source.names[row] for row in rows.tolist()], pl.String))
    return PlantedImages(source, before, after, errors)


def _stamps(
    clean: np.ndarray, names: list[str], rng: np.random.Generator, binary: bool, opacity: float | None, text: str
) -> dict[str, marks.Stamp]:
    size = clean.shape[1], clean.shape[2]
    # On binary images only an opaque mark shows, and only in the colour that the background is not.
    contrast = float(clean.mean() < 0.5)
    colours = [contrast] if binary else [0.0, 1.0]
    stamps: dict[str, marks.Stamp] = {}
    for name, draw in (("line", marks.lines), ("square", marks.squares)):
        if f"{name}s" in names:
            drawn = draw(size, rng, colours, opacity or 1)  # type: ignore[operator]
            stamps |= {f"{name} {number}": stamp for number, stamp in enumerate(drawn, start=1)}
    if "watermark" in names:
        if not text.strip():
            raise UnsmudgeError("A watermark needs some text, such as SAMPLE.")
        stamps["watermark"] = marks.watermark(size, text, opacity or (1 if binary else 0.4), contrast)
    return stamps
