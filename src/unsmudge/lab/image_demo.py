"""Generated pictures with known marks, for the demo and for tests."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from unsmudge.lab.image_corruption import Damage, Stamp, stamp_at_random, watermark

IMAGES = 300
SIDE = 64
_NAME = "landscape-{:03}.png"


def landscapes(count: int, side: int, rng: np.random.Generator) -> np.ndarray:
    """(count, side, side, 3) bytes: a sky, a sun and ranges of hills."""
    large = 2 * side  # Drawn large and shrunk, for soft edges.
    down, across = np.linspace(0, 1, large)[:, None, None], np.linspace(0, 1, large)
    pictures = np.empty((count, side, side, 3), np.uint8)
    for picture in pictures:
        zenith, horizon = rng.uniform((10, 30, 90), (110, 150, 230)), rng.uniform(110, 240, 3)
        sky = Image.fromarray((zenith + (horizon - zenith) * down).repeat(large, 1).astype(np.uint8))
        pen = ImageDraw.Draw(sky)
        pen.circle(tuple(rng.uniform(0, (large, large / 2))), rng.uniform(0.05, 0.12) * large, (250, 225, 150))
        for level in np.sort(rng.uniform(0.35, 0.9, 3)):
            ridge = level + sum(rng.uniform(0, 0.1) / k * np.sin(5 * k * across + rng.uniform(0, 7)) for k in (1, 2, 3))
            outline = [(0, large), *enumerate(ridge * large), (large, large)]
            pen.polygon(outline, tuple(rng.integers((20, 50, 20), (130, 170, 110)).tolist()))
        shrunk = np.asarray(sky.filter(ImageFilter.BoxBlur(0.5)).reduce(2))
        picture[:] = np.rint(shrunk + rng.normal(0, 1.5, shrunk.shape)).clip(0, 255)
    return pictures


def demo_images(seed: int = 0) -> tuple[np.ndarray, Damage]:
    """Clean landscapes, and a copy in which some have a translucent watermark, a dead line or a red sticker."""
    rng = np.random.default_rng(seed)
    clean = landscapes(IMAGES, SIDE, rng)
    rows, columns = np.indices((SIDE, SIDE))
    stamps = [
        watermark((SIDE, SIDE), "DEMO", opacity=0.5),
        Stamp(1.0 * (columns == 41), 0),
        Stamp(1.0 * (np.hypot(rows - 50, columns - 13) < 4.5), (0.9, 0.1, 0.1)),
    ]
    return clean, stamp_at_random(clean, stamps, 0.4, rng)


def write_demo(folder: Path, seed: int = 0) -> tuple[np.ndarray, Damage]:
    """Save the dirty demo images in `folder`, in the order of their rows, and return the truth."""
    clean, damage = demo_images(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for row, image in enumerate(damage.dirty):
        Image.fromarray(image).save(folder / _NAME.format(row))
    return clean, damage


def write_labels(path: Path, damage: Damage) -> None:
    """A file for `--trusted`, with two images of each kind."""
    rows = [row for kind in np.unique(damage.error) for row in np.flatnonzero(damage.error == kind)[:2]]
    lines = [f"{_NAME.format(row)},{'clean' if damage.error[row] < 0 else 'dirty'}\n" for row in rows]
    path.write_text("file,label\n" + "".join(lines))
