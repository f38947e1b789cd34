"""One image file: its header, its pixels, and a copy in the same format with some pixels changed and all else kept."""

import io
import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import png
from PIL import Image
from scipy.ndimage import maximum_filter1d

from unsmudge.files.images import jpeg, orientation, tiff
from unsmudge.files.images.pixels import MOST_PIXELS, PixelFormat, Unusable, converted, nearest_entries
from unsmudge.models.core.threads import SharedSetting

_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "WEBP")
_LINES_AT_ONCE = 64
_REACH = 34
"""How far a change can spread: across a JPEG's largest block, and a little into the next."""
_MODES = {
    **dict.fromkeys(("1", "L", "LA"), (1, "uint8")),
    **dict.fromkeys(("P", "RGB", "RGBA"), (3, "uint8")),
    "I;16": (1, "uint16"),
    "CMYK": (4, "uint8"),
}


class Header(NamedTuple):
    layout: PixelFormat
    """As stored."""
    orientation: int
    format: str
    """By the file's content, whatever its name."""


def peek(path: Path) -> Header:
    """Decodes nothing."""
    with _guarded("read"):
        if path.suffix.lower() == ".npy":
            array = np.load(path, mmap_mode="r")
            return Header(PixelFormat.of_array(array.shape, array.dtype), 1, "NPY")
        if _start(path).startswith(tiff.SIGNATURES):
            layout, turn = tiff.peek(path)
            return Header(layout.checked(), turn, "TIFF")
        with Image.open(path, formats=_PILLOW_FORMATS) as image:
            if image.mode not in _MODES:
                raise Unusable(f"is in colour mode {image.mode}, which is not supported")
            channels, dtype = _MODES[image.mode]
            if depth := _deep_channels(image, path):
                channels, dtype = depth, "uint16"
            layout = PixelFormat(image.height, image.width, channels, dtype).checked()
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise Unusable("has several frames")
            return Header(layout, orientation.of(image), "JPEG" if image.format == "MPO" else str(image.format))


def read_pixels(path: Path, header: Header) -> np.ndarray:
    """(height, width, channels) as stored, with any alpha last."""
    with _guarded("read"):
        if header.format == "NPY":
            return np.atleast_3d(np.load(path))
        if header.format == "TIFF":
            return tiff.read(path)
        import imagecodecs

        # This spares Pillow's three copies, but would pass over a missing end in silence.
        if header.format == "JPEG" and header.layout.channels < 4 and (content := path.read_bytes()).endswith(jpeg.END):
            with suppress(imagecodecs.Jpeg8Error):
                return np.atleast_3d(imagecodecs.jpeg8_decode(content))
        with Image.open(path, formats=_PILLOW_FORMATS) as image:
            if not _deep_channels(image, path):
                mode = {"1": "L", "P": "RGBA"}.get(image.mode)
                return np.atleast_3d(np.array(image.convert(mode) if mode else image))
        return imagecodecs.png_decode(path.read_bytes())


def write_repaired(source: Path, target: Path, colour: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """Save `source` as `target`, with the pixels `changed` taken from `colour`. Both are as stored.

    Returns the pixels that differ in the end: in a JPEG more than those, and under a palette perhaps fewer.
    """
    header = peek(source)
    pixels, (_, _, channels, dtype) = read_pixels(source, header), header.layout
    where = positions(changed)
    old = pixels[where]
    pixels[..., :channels][where] = converted(colour[where], channels, dtype)
    with _guarded("written"):
        if header.format == "NPY":
            with target.open("wb") as file:
                np.save(file, pixels.reshape(np.load(source, mmap_mode="r").shape))
        else:
            {"TIFF": tiff.patch, "JPEG": jpeg.patch}.get(header.format, _save)(source, target, pixels, changed)
    pixels[where] = old
    differs = differing(pixels, read_pixels(target, header))
    if any((differs.any(axis) & ~maximum_filter1d(changed.any(axis), 2 * _REACH + 1)).any() for axis in (0, 1)):
        raise Unusable("cannot be written without changing other pixels")
    return differs


def differing(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Which pixels differ. Most lines don't, and `any` is slow along an axis as short as the channels'."""
    differs = np.zeros(before.shape[:-1], bool)
    for start in range(0, before.shape[-3], _LINES_AT_ONCE):
        lines = np.s_[..., start : start + _LINES_AT_ONCE, :, :]
        if (unlike := before[lines] != after[lines]).any():
            differs[lines[:-1]] = reduce(np.logical_or, np.moveaxis(unlike, -1, 0))
    return differs


def positions(mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """As `np.nonzero`, which is slow on more than one axis."""
    return np.unravel_index(np.flatnonzero(mask), mask.shape)


@SharedSetting
@contextmanager
def _quiet() -> Iterator[None]:
    """Hides the codecs' complaints."""
    (log := logging.getLogger("tifffile")).addFilter(silence := lambda _: False)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.removeFilter(silence)


@contextmanager
def _guarded(verb: str) -> Iterator[None]:
    try:
        with _quiet():
            yield
    except Unusable:
        raise
    except Image.DecompressionBombError:
        raise Unusable(f"is past the limit of {MOST_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise Unusable("is not a readable image") from None
    except Exception as error:  # Codecs answer a damaged file with errors of every type.
        if verb == "written" and isinstance(error, OSError) and error.errno:
            raise  # A full disk is no fault of this file's.
        raise Unusable(f"cannot be {verb} ({getattr(error, 'strerror', None) or error})") from None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(25)


def _png_depth(path: Path) -> int:
    return _start(path)[24]


def _deep_channels(image: Any, path: Path) -> int:
    """The colour channels of a 16-bit file that Pillow would cut to 8 bits, or 0."""
    if image.format == "PNG" and image.mode in ("RGB", "RGBA") and _png_depth(path) == 16:
        return 1 if image.tile[0].args.startswith("LA") else 3
    return 0


def _save(source: Path, target: Path, pixels: np.ndarray, changed: np.ndarray) -> None:
    with Image.open(source) as original:
        if original.format != "PNG":
            kept = {key: original.info[key] for key in ("dpi", "exif", "icc_profile", "xmp") if key in original.info}
            _like(original, pixels, changed).save(target, original.format, lossless=True, exact=True, **kept)
            return
        fresh = io.BytesIO()
        if channels := _deep_channels(original, source):
            # A colour that stands for transparency is read as alpha, though the file has no such channel.
            planes = channels + (original.mode == "RGBA")
            writer = png.Writer(*original.size, greyscale=channels == 1, alpha=planes > channels, bitdepth=16)
            writer.write(fresh, pixels[..., :planes].reshape(len(pixels), -1))
        else:
            depth = {"bits": _png_depth(source)} if original.mode == "P" else {}
            _like(original, pixels, changed).save(fresh, "PNG", **depth)
    _graft_png(source.read_bytes(), fresh.getvalue(), target)


def _like(original: Image.Image, pixels: np.ndarray, changed: np.ndarray) -> Image.Image:
    """`pixels` in the mode of `original`."""
    if original.mode == "1":
        return Image.fromarray(pixels[..., 0] > 127)
    if original.mode != "P":
        return Image.frombytes(original.mode, original.size, pixels.tobytes())
    indices = np.array(original)
    swatch = original.resize((len(original.getpalette() or ()) // 3, 1))
    swatch.frombytes(bytes(range(swatch.width)))
    # Alpha weighs most, so that a repaired pixel keeps its transparency.
    weights = np.array([1, 1, 1, 1000])
    indices[changed] = nearest_entries(np.array(swatch.convert("RGBA"))[0] * weights, pixels[changed] * weights)
    image = original.copy()
    image.frombytes(indices.tobytes())
    return image


def _graft_png(original: bytes, fresh: bytes, target: Path) -> None:
    """The original's chunks, known or not, round the fresh file's pixels."""
    old, new = list(_chunks(original)), list(_chunks(fresh))
    same_depth = old[0][1][8:10] == new[0][1][8:10]
    dropped = (b"IDAT",) if same_depth else (b"IDAT", b"tRNS", b"bKGD", b"sBIT")
    first = next(index for index, (kind, _) in enumerate(old) if kind == b"IDAT")
    before, after = ([chunk for chunk in part if chunk[0] not in dropped] for part in (old[1:first], old[first:]))
    with target.open("wb") as file:
        pixels = [chunk for chunk in new if chunk[0] == b"IDAT"]
        png.write_chunks(file, [new[0], *before, *pixels, *after, (b"IEND", b"")])


def _chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The whole chunks before the end. Viewers forgive a missing end and a wrong checksum, and so must this."""
    at = len(png.signature)
    while at + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, at)
        if kind == b"IEND" or not kind.isalpha() or (at + 8 + length > len(content) and kind != b"IDAT"):
            return
        yield kind, content[at + 8 : at + 8 + length]
        at += 12 + length
