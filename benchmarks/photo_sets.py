"""Folders of photographs, scans and screenshots, with marks drawn as ordinary programs draw them."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WORDS = [
    "harbour",
    "invoice",
    "total",
    "north",
    "studio",
    "sample",
    "proof",
    "archive",
    "field",
    "press",
    "agency",
    "copy",
    "draft",
    "lumen",
    "atlas",
]
SHAPES = (4 / 3, 3 / 2, 16 / 9, 1, 3 / 4, 2 / 3)
Drawing = Callable[[tuple[int, int], np.random.Generator], Image.Image]
"""From a picture's width and height to a transparent sheet of that size, with the mark on it."""


@cache
def wallpapers(folder: Path) -> list[Image.Image]:
    """The largest JPEG of each wallpaper."""
    files = sorted((path for path in folder.rglob("*.jpg") if not path.is_symlink()), key=lambda p: p.stat().st_size)
    largest = {str(path).split("/contents/")[0].split("_")[0]: path for path in files if path.stat().st_size > 150_000}
    pictures = [Image.open(largest[name]).convert("RGB") for name in sorted(largest)]
    return [picture.reduce(2) if picture.width > 4500 else picture for picture in pictures]


def crop(pool: list[Image.Image], size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    photo = pool[rng.integers(len(pool))]
    most = min(np.divide(photo.size, size))
    extent = np.multiply(size, rng.uniform(min(max(1, 0.3 * most), 0.7 * most), most))
    corner = rng.uniform(0, 1, 2) * (photo.size - extent)
    cut = photo.resize(size, Image.Resampling.BICUBIC, (*corner, *(corner + extent)), reducing_gap=2)
    return cut.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else cut


def mixed_size(rng: np.random.Generator, least: int = 500, most: int = 1400) -> tuple[int, int]:
    longer, shape = rng.uniform(least, most), rng.choice(SHAPES) * rng.uniform(0.95, 1.05)
    return (round(longer), round(longer / shape)) if shape >= 1 else (round(longer * shape), round(longer))


def lettering(text: str, size: float, colour: tuple[int, ...], rim: tuple[int, ...] | None = None) -> Image.Image:
    font, stroke = ImageFont.load_default(round(size)), round(size / 16) if rim else 0
    sheet = Image.new("RGBA", (round(font.getlength(text) + size / 2), round(1.5 * size)), (*(rim or colour)[:3], 0))
    ImageDraw.Draw(sheet).text((size / 4, 0), text, colour, font, stroke_width=stroke, stroke_fill=rim)
    return sheet


def badge(size: float, colour: tuple[int, ...], kind: str) -> Image.Image:
    draw = ImageDraw.Draw(sheet := Image.new("RGBA", (4 * round(2 * size), 4 * round(size)), (*colour[:3], 0)))
    side = sheet.height - 1
    if kind == "box":
        draw.rectangle((0, 0, sheet.width, side), colour)
    elif kind == "disc":
        draw.ellipse((0, 0, side, side), colour)
    else:
        draw.ellipse((0, 0, side, side), outline=colour, width=side // 7)
        draw.regular_polygon((1.5 * side, 0.55 * side, 0.45 * side), 3, fill=colour)
    return sheet.reduce(4)


def placed(mark: Image.Image, size: tuple[int, int], anchor: tuple[float, float], margin: float) -> Image.Image:
    corner = [
        round(margin + at * (whole - own - 2 * margin)) for at, whole, own in zip(anchor, size, mark.size, strict=True)
    ]
    sheet = Image.new("RGBA", size)
    sheet.paste(mark, tuple(corner))
    return sheet


def translucent_marks(rng: np.random.Generator) -> dict[str, Drawing]:
    """The words, sizes, colours, opacities and corners are all drawn from `rng`."""

    def ink(colour: tuple[int, ...] = (255, 255, 255)) -> tuple[int, ...]:
        return (*colour, round(255 * rng.uniform(0.3, 0.6)))

    def text() -> str:
        return "© " + " ".join(rng.choice(WORDS, 2, replace=False)).title()

    def fixed(mark: Image.Image, anchor: tuple[float, float]) -> Drawing:
        margin = rng.integers(4, 30)
        return lambda size, _: placed(mark, size, anchor, margin)

    def resized(mark: Image.Image, anchor: tuple[float, float], share: float, side: Callable) -> Drawing:
        def draw(size: tuple[int, int], _: np.random.Generator) -> Image.Image:
            width = round(share * side(size))
            small = mark.resize((width, round(width * mark.height / mark.width)), Image.Resampling.LANCZOS)
            return placed(small, size, anchor, 0.03 * side(size))

        return draw

    corners = [tuple(each) for each in rng.permutation([(0, 0), (0, 1), (1, 0), (1, 1)])]
    edges = [tuple(each) for each in rng.permutation([(0.5, 0), (0.5, 1), (0, 0.5), (1, 0.5)])]
    tint, both, typed, typed_ink = tuple(rng.permutation([240, 160, 20])), ink(), text(), ink()
    outlined = lettering(text(), rng.uniform(28, 36), (255, 255, 255, both[3]), (0, 0, 0, both[3]))
    slanted = lettering(rng.choice(WORDS).upper(), 300, ink()).rotate(rng.uniform(15, 35), Image.BICUBIC, expand=True)
    stretched = placed(lettering(text(), 90, ink()), (1600, 1200), corners[3], 80)
    return {
        "text in a corner": fixed(lettering(text(), rng.uniform(22, 34), ink()), corners[0]),
        "dark text at an edge": fixed(lettering(text(), rng.uniform(22, 34), ink((0, 0, 0))), edges[0]),
        "tinted logo in the centre": fixed(badge(rng.uniform(50, 110), ink(tint), "logo"), (0.5, 0.5)),
        "box at an edge": fixed(badge(rng.uniform(30, 70), ink(), "box"), edges[1]),
        "outlined text in a corner": fixed(outlined, corners[1]),
        "logo scaled to the shorter side": resized(badge(400, ink(), "logo"), corners[2], rng.uniform(0.15, 0.3), min),
        "slanted text scaled to the width": resized(slanted, (0.5, 0.5), rng.uniform(0.4, 0.6), lambda size: size[0]),
        "text typed to the width": lambda size, _: placed(lettering(typed, size[0] / 22, typed_ink), size, (1, 1), 12),
        "sheet stretched over the picture": lambda size, _: stretched.resize(size, Image.Resampling.BICUBIC),
    }


def opaque_marks(rng: np.random.Generator) -> dict[str, Drawing]:
    sticker, box = badge(rng.uniform(24, 50), (220, 20, 20, 255), "disc"), badge(40, (128, 128, 128, 255), "box")

    def date(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
        digits = f"2019-{rng.integers(1, 13):02}-{rng.integers(1, 29):02} {rng.integers(24):02}:{rng.integers(60):02}"
        return placed(lettering(digits, 26, (255, 150, 30, 255)), size, (1, 1), 14)

    return {
        "red sticker": lambda size, _: placed(sticker, size, (0, 0), 40),
        "grey box": lambda size, _: placed(box, size, (0.5, 1), 20),
        "date whose digits change": date,
    }


def scan(rng: np.random.Generator) -> Image.Image:
    """A form with printed lines, some ticks and a logo on some pages, on paper of its own shade."""
    size, paper = (850 + rng.integers(6), 1100 + rng.integers(6)), int(rng.integers(215, 250))
    draw, font = ImageDraw.Draw(page := Image.new("L", size, paper)), ImageFont.load_default(18)
    draw.text((60, 40), "Application for a permit", 20, ImageFont.load_default(34))
    if rng.random() < 0.4:
        draw.ellipse((700, 30, 780, 110), outline=paper // 2, width=9)
    for top in range(150, 1000, 50):
        draw.line((60, top + 30, 790, top + 30), 90)
        draw.rectangle((760, top, 780, top + 20), outline=30)
        draw.text((70, top), " ".join(rng.choice(WORDS, rng.integers(2, 8))), 40, font)
        if rng.random() < 0.3:
            draw.line((763, top + 10, 769, top + 17, 778, top + 2), 10, 3)
    return Image.fromarray((np.asarray(page) + rng.normal(0, 2, size[::-1])).clip(0, 255).astype(np.uint8))


def screenshot(pool: list[Image.Image], rng: np.random.Generator) -> Image.Image:
    """A desktop with a translucent bar, and a window of one of three programs in one of four themes."""
    size = ((1366, 768), (1280, 800))[rng.integers(2)]
    draw, font = ImageDraw.Draw(screen := crop(pool, size, rng), "RGBA"), ImageFont.load_default(13)
    draw.rectangle((0, size[1] - 40, *size), (0, 0, 0, 150))
    if rng.random() < 0.5:
        draw.text((30, 12), "Recycle bin", "white", font)
    theme, program = ((245,) * 3, (40,) * 3, (230, 220, 200), (30, 50, 80))[rng.integers(4)], rng.integers(3)
    left, ink = 120 + 90 * program, "black" if theme[0] > 128 else "white"
    draw.rectangle((left, 60, left + 800, 640), theme)
    draw.rectangle((left, 60, left + 800, 95), (128, 128, 128, 60))
    draw.text((left + 12, 70), "File   Edit   View   " + WORDS[program], ink, font)
    for top in range(110, rng.integers(200, 620), 20):
        draw.text((left + 20, top), " ".join(rng.choice(WORDS, rng.integers(2, 14))), ink, font)
    return screen


@dataclass(frozen=True)
class Marked:
    """The truth about one file, in the box round its mark."""

    box: tuple[int, int, int, int]
    clean: np.ndarray
    covered: np.ndarray


def write_folder(
    folder: Path,
    pool: list[Image.Image],
    sizes: list[tuple[int, int]],
    drawing: Drawing | None,
    rng: np.random.Generator,
    suffixes: tuple[str, ...] = (".jpg",),
    share: float = 1 / 3,
) -> dict[str, Marked]:
    """JPEGs have a quality of 85 to 95, and a fifth of them are stored on their side."""
    folder.mkdir(parents=True)
    carries, truth = rng.permutation(len(sizes)) < round(share * len(sizes)), {}
    for at, size in enumerate(sizes):
        picture, name, exif = crop(pool, size, rng), f"{at:03}{suffixes[at % len(suffixes)]}", Image.Exif()
        if drawing and carries[at]:
            sheet = drawing(size, rng)
            left, top, right, bottom = sheet.getbbox()
            box = max(left - 16, 0), max(top - 16, 0), min(right + 16, size[0]), min(bottom + 16, size[1])
            truth[name] = Marked(box, np.asarray(picture.crop(box)), np.asarray(sheet.crop(box))[..., 3] > 0)
            picture.paste(sheet, mask=sheet)
        if name.endswith(".jpg") and rng.random() < 0.2:
            picture, exif[274] = picture.transpose(Image.Transpose.ROTATE_90), 6
        options = {".jpg": {"exif": exif}, ".png": {"compress_level": 1}}.get(Path(name).suffix, {})
        quality = {"quality": int(rng.integers(85, 96))} if name.endswith((".jpg", ".webp")) else {}
        picture.save(folder / name, **options, **quality)
    return truth


def copy_with_pillow(folder: Path) -> None:
    for path in folder.iterdir():
        with Image.open(path) as picture:
            picture.save(io.BytesIO(), picture.format, quality=90)
