"""Plants the faults that `unsmudge outliers` names in pictures, each in several ways and at a random strength."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from scipy import ndimage

Rng = np.random.Generator


def _picture(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).round().astype(np.uint8))


def _resized(picture: Image.Image, factor: float) -> Image.Image:
    return picture.resize((max(round(picture.width * factor), 2), max(round(picture.height * factor), 2)))


def blank(picture: Image.Image, rng: Rng) -> Image.Image:
    """One colour, perhaps with a sensor's noise or a speck."""
    values = np.zeros_like(picture, float) + rng.uniform(0, 255, len(picture.getbands()))
    way = rng.integers(3)
    if way == 1:
        values += rng.normal(0, rng.uniform(0.5, 2), values.shape)
    elif way == 2:
        side = max(min(picture.size) // 20, 1)
        top, left = rng.integers(picture.height - side), rng.integers(picture.width - side)
        values[top : top + side, left : left + side] = 255 - values[0, 0]
    return _picture(values)


def dark(picture: Image.Image, rng: Rng) -> Image.Image:
    return ImageEnhance.Brightness(picture).enhance(rng.uniform(0.06, 0.3))


def bright(picture: Image.Image, rng: Rng) -> Image.Image:
    """Washed out, lifted, or overexposed until most of it is white."""
    values, way = np.asarray(picture, float), rng.integers(3)
    if way == 0:
        return _picture(255 - (255 - values) * rng.uniform(0.06, 0.3))
    if way == 1:
        return _picture(values + rng.uniform(170, 220))
    return _picture((values + 25) * rng.uniform(4, 7))


def blurred(picture: Image.Image, rng: Rng) -> Image.Image:
    """Out of focus, enlarged from a thumbnail, or shaken."""
    radius, way = max(max(picture.size) / 500, 0.4) * rng.uniform(2.5, 8), rng.integers(4)
    if way == 0:
        return _resized(picture, 1 / (2.5 * radius)).resize(picture.size)
    if way == 1:
        return _picture(ndimage.uniform_filter1d(np.asarray(picture, float), round(5 * radius), rng.integers(2)))
    return picture.filter(ImageFilter.GaussianBlur(radius))


def noisy(picture: Image.Image, rng: Rng) -> Image.Image:
    values = np.asarray(picture, float)
    if rng.integers(3):
        return _picture(values + rng.normal(0, rng.uniform(20, 50), values.shape))
    hit = rng.random(values.shape[:2]) < rng.uniform(0.03, 0.15)
    values[hit] = 255 * rng.integers(2, size=(hit.sum(), *[1] * (values.ndim - 2)))
    return _picture(values)


def grey(picture: Image.Image, rng: Rng) -> Image.Image:
    return picture.convert("L").convert(rng.choice(["L", "RGB"]))


def odd_size(picture: Image.Image, rng: Rng) -> Image.Image:
    factor = rng.uniform(4, 8)
    return _resized(picture, factor if max(picture.size) < 200 else 1 / factor)


def odd_shape(picture: Image.Image, rng: Rng) -> Image.Image:
    long = max(picture.size)
    sides = round(1.5 * long), round(1.5 * long / rng.uniform(3.2, 6))
    return picture.resize(sides if rng.integers(2) else sides[::-1])


def duplicate(picture: Image.Image, rng: Rng) -> Image.Image:
    return picture.copy()


def near_duplicate(picture: Image.Image, rng: Rng) -> Image.Image:
    """Compressed again, resized, lit a little differently, or with its margins trimmed."""
    way = rng.integers(4)
    if way == 0:
        picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(40, 80)))
        return Image.open(file).convert(picture.mode)
    if way == 1:
        return _resized(picture, rng.uniform(0.6, 0.9) if max(picture.size) > 100 else rng.uniform(1.1, 1.5))
    if way == 2:
        return ImageEnhance.Brightness(picture).enhance(1 + rng.choice([-1, 1]) * rng.uniform(0.05, 0.15))
    left, top, right, bottom = rng.uniform(0.002, 0.025, 4) * np.tile(picture.size, 2)
    return picture.resize(picture.size, box=(left, top, picture.width - right, picture.height - bottom))


FAULTS: dict[str, Callable[[Image.Image, Rng], Image.Image]] = {
    fault.__name__.replace("_", " "): fault
    for fault in (blank, dark, bright, blurred, noisy, grey, odd_size, odd_shape, duplicate, near_duplicate)
}
"""By the name of the problem. Each takes a picture in mode L or RGB."""
