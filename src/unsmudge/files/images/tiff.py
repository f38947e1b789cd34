"""TIFF files. A repair replaces the coded pixels in a copy of the file, so that every other tag stays as it is."""

import io
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from unsmudge.files.images import orientation
from unsmudge.files.images.pixels import PixelFormat, Unusable, nearest_entries

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_CHANNELS = {
    **dict.fromkeys((PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK), 1),
    **dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.YCBCR), 3),
    PHOTOMETRIC.SEPARATED: 4,
}
_LOSSLESS = frozenset(
    COMPRESSION[name] for name in ("NONE", "LZW", "PACKBITS", "ADOBE_DEFLATE", "DEFLATE", "LZMA", "ZSTD")
)
_FAX = frozenset({COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4})


def peek(path: Path) -> tuple[PixelFormat, int]:
    """The layout as stored, and the orientation."""
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if len(file.pages) > 1 or page.imagedepth > 1:
            raise Unusable("has several frames")
        unconverted = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
        if page.photometric not in _CHANNELS or unconverted or page.dtype is None or page.dtype.kind not in "buif":
            raise Unusable("is a kind of TIFF that is not supported")
        dtype = "uint8" if _is_indexed(page) else page.dtype.name
        layout = PixelFormat(page.imagelength, page.imagewidth, _CHANNELS[PHOTOMETRIC(page.photometric)], dtype)
        return layout, int(page.tags.valueof(orientation.TAG, 1))


def read(path: Path) -> np.ndarray:
    with tifffile.TiffFile(path) as file:
        samples = _samples(page := file.pages.first)
        return _shades(page)[samples[..., 0]] if _is_indexed(page) else samples


def patch(source: Path, target: Path, pixels: np.ndarray, changed: np.ndarray) -> None:
    with tifffile.TiffFile(source) as file:
        page = file.pages.first
        if _is_indexed(page):
            samples = _samples(page)
            samples[changed, 0] = nearest_entries(_shades(page), pixels[changed])
            pixels = samples
        compression, segments = _coded(page, pixels, file.byteorder)
    shutil.copyfile(source, target)
    with tifffile.TiffFile(target, mode="r+") as file:
        page = file.pages.first
        tags: dict[str, Any] = {"Compression": compression, "FillOrder": 1, "T6Options": 0}
        if page.photometric == PHOTOMETRIC.YCBCR:
            tags["PhotometricInterpretation"] = PHOTOMETRIC.RGB
        for name in tags.keys() & {tag.name for tag in page.tags}:
            page.tags[name].overwrite(int(tags[name]))
        kind = "Tile" if page.is_tiled else "Strip"
        for name, values in (("Offsets", _stored(file, segments)), ("ByteCounts", list(map(len, segments)))):
            page.tags[kind + name].overwrite(values, dtype="Q" if file.is_bigtiff else "I")


def _is_indexed(page: tifffile.TiffPage) -> bool:
    """Whether a sample stands for a shade, rather than being one."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        return True
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE and page.dtype == np.uint8
    return page.bitspersample < 8 or is_inverted


def _shades(page: tifffile.TiffPage) -> np.ndarray:
    if page.colormap is not None and page.photometric == PHOTOMETRIC.PALETTE:
        return (page.colormap.T >> 8).astype(np.uint8)
    greys = np.linspace(0, 255, 2**page.bitspersample).round().astype(np.uint8)[:, None]
    return greys[::-1] if page.photometric == PHOTOMETRIC.MINISWHITE else greys


def _samples(page: tifffile.TiffPage) -> np.ndarray:
    """(height, width, samples)."""
    samples = page.asarray()
    samples = np.moveaxis(samples, page.axes.index("S"), -1) if "S" in page.axes else samples[..., None]
    return samples.astype(np.uint8) if samples.dtype == bool else samples


def _coded(page: tifffile.TiffPage, samples: np.ndarray, byteorder: Any) -> tuple[int, list[bytes]]:
    """The compression and the strips or tiles of `samples`, cut as those of `page` are. No loss is added."""
    fresh, is_planar = io.BytesIO(), page.axes.startswith("S")
    samples = np.moveaxis(samples, -1, 0) if is_planar else samples.reshape(page.shape)
    if page.compression in _FAX and not page.is_tiled:
        # tifffile reads fax codes, but only Pillow writes them.
        Image.fromarray(samples > 0).save(fresh, "TIFF", compression="group4", tiffinfo={278: page.rowsperstrip})
    else:
        tifffile.imwrite(
            fresh,
            samples.astype(page.dtype, copy=False),
            byteorder=byteorder,
            photometric="minisblack",
            planarconfig=page.planarconfig if "S" in page.axes else None,
            bitspersample=page.bitspersample if page.bitspersample % 8 else None,
            compression=page.compression if page.compression in _LOSSLESS else COMPRESSION.ADOBE_DEFLATE,
            predictor=page.predictor if page.compression != COMPRESSION.NONE else None,
            rowsperstrip=page.rowsperstrip or None,
            tile=page.tile,
        )
    fresh.seek(0)
    with tifffile.TiffFile(fresh) as file:
        new, content = file.pages.first, fresh.getbuffer()
        spans = zip(new.dataoffsets, new.databytecounts, strict=True)
        return new.compression, [bytes(content[start : start + length]) for start, length in spans]


def _stored(file: tifffile.TiffFile, segments: list[bytes]) -> list[int]:
    """Write `segments` over the old ones as far as they fit, and the rest at the end. Returns their offsets."""
    page, handle = file.pages.first, file.filehandle
    free: list[list[int]] = []
    for start, length in sorted(zip(page.dataoffsets, page.databytecounts, strict=True)):
        handle.seek(start)
        handle.write(bytes(length))
        if free and free[-1][1] == start:
            free[-1][1] += length
        elif not free or free[-1][1] < start:
            free.append([start, start + length])
    end, offsets = handle.seek(0, io.SEEK_END), []
    if free and free[-1][1] == end:
        end = free.pop()[0]
    for segment in segments:
        while free and free[0][1] - free[0][0] < len(segment):
            free.pop(0)
        offsets.append(handle.seek(free[0][0] if free else end))
        handle.write(segment)
        if free:
            free[0][0] += len(segment)
        else:
            end += len(segment)
    return offsets
