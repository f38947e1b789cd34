"""Patches a JPEG file: blocks with a changed pixel are coded afresh, and all others keep their coefficients."""

import re
import struct
import threading
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.fft import dctn

from unsmudge.files.images.pixels import Unusable

_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], np.float32)
_START, _SCAN, END = b"\xff\xd8", 0xDA, b"\xff\xd9"
_JFIF, _ADOBE = 0xE0, 0xEE
_METADATA = frozenset({*range(0xE0, 0xF0), 0xFE})
_FRAMES = frozenset({0xC0, 0xC1, 0xC2})
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
"""Not a stuffed byte, a restart or padding, which belong to the coded data."""
_PLANES = ("Y", "Cb", "Cr", "K")
_BLOCKS_AT_ONCE = 4096
_library = threading.Lock()
"""jpeglib keeps state between its calls."""


def patch(source: Path, target: Path, pixels: np.ndarray, changed: np.ndarray) -> None:
    """Save `source` as `target`, with its `changed` pixels as near to `pixels` as its own tables allow."""
    import jpeglib

    content = source.read_bytes()
    segments, trailer = _segments(content)
    if not any(each[1] in _FRAMES for each in segments):
        raise Unusable("is a kind of JPEG that cannot be patched")
    # jpeglib holds only fifty segments of metadata, and needs only those that name the colour space.
    colour = [each for each in segments if each[1] == _ADOBE or each[4:9] == b"JFIF\0"][:2]
    coded = [each for each in segments if each[1] not in _METADATA]
    # It also writes only three planes. The fourth gets a pass of its own, in which the frame names it first.
    for planes, turn in (((3,), 1), ((0, 1, 2), -1)) if pixels.shape[-1] == 4 else ((range(pixels.shape[-1]), 0),):
        target.write_bytes(b"".join([_START, *colour, *(_turned(each, turn) for each in coded)]))
        with _library:
            jpeg = jpeglib.read_dct(str(target))
            jpeg.load()
        for place, plane in enumerate(planes):
            _recode(jpeg, place, plane, pixels, changed)
        jpeg.markers = []
        with _library:
            jpeg.write_dct(str(target), flags=["+OPTIMIZE_CODING"])
        coded = [each for each in _segments(target.read_bytes())[0] if each[1] not in _METADATA]
    names = next(each for each in segments if each[1] in _FRAMES)[10::3]
    main = b"".join([_START, *(each for each in segments if each[1] in _METADATA), *(_named(s, names) for s in coded)])
    target.write_bytes(_with_index_moved(source, main, len(content) - len(trailer)) + trailer)


def _segments(content: bytes) -> tuple[list[bytes], bytes]:
    """Each marker with its content, a scan with its coded data; and whatever follows the end of the image."""
    segments: list[bytes] = []
    at = len(_START)
    while found := _MARKER.search(content, at):
        if found[0] == END:
            return [*segments, found[0]], content[found.end() :]
        at = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        if found[0][1] == _SCAN:
            at = after.start() if (after := _MARKER.search(content, at)) else len(content)
        segments.append(content[found.start() : at])
    return [*segments, END], b""


def _turned(segment: bytes, turn: int) -> bytes:
    """A frame header with its planes, of three bytes each, moved round by `turn` places."""
    if not turn or segment[1] not in _FRAMES:
        return segment
    return segment[:10] + segment[10:][-3 * turn :] + segment[10:][: -3 * turn]


def _named(segment: bytes, names: bytes) -> bytes:
    """jpeglib numbers the planes afresh, though decoders tell the colour space by their names."""
    if segment[1] != _SCAN and segment[1] not in _FRAMES:
        return segment
    renamed, (first, step) = bytearray(segment), (5, 2) if segment[1] == _SCAN else (10, 3)
    renamed[first : first + step * len(names) : step] = names
    return bytes(renamed)


def _recode(jpeg: Any, place: int, plane: int, pixels: np.ndarray, changed: np.ndarray) -> None:
    coefficients, table = getattr(jpeg, _PLANES[place]), jpeg.qt[jpeg.quant_tbl_no[place]]
    down, across = (jpeg.samp_factor.max(0) // jpeg.samp_factor[place]).tolist()
    lines, columns = np.divmod(np.flatnonzero(changed), changed.shape[1])
    touched = np.zeros(coefficients.shape[:2], bool)
    touched[lines // (8 * down), columns // (8 * across)] = True
    blocks = np.argwhere(touched)
    for part in np.split(blocks, range(_BLOCKS_AT_ONCE, len(blocks), _BLOCKS_AT_ONCE)):
        lines, columns = (
            (part[:, axis, None] * step + np.arange(step)).clip(max=changed.shape[axis] - 1)
            for axis, step in enumerate((8 * down, 8 * across))
        )
        samples = _samples(pixels[lines[:, :, None], columns[:, None]], plane, jpeg.jpeg_color_space.name)
        samples = np.mean([samples[:, y::down, x::across] for y in range(down) for x in range(across)], axis=0)
        # Past these bounds a coefficient has no code.
        coefficients[*part.T] = np.rint(dctn(samples, axes=(1, 2), norm="ortho") / table).clip(-1023, 1023)


def _samples(pixels: np.ndarray, plane: int, space: str) -> np.ndarray:
    """One plane, centred on zero. Files hold inks inverted, and YCCK inverts the first three again."""
    if space in ("JCS_YCbCr", "JCS_YCCK") and plane < 3:
        return pixels[..., :3] @ _TO_YCC[plane] - 128 * (plane == 0)
    values = pixels[..., plane].astype(np.float32)
    return (255 - values if pixels.shape[-1] == 4 else values) - 128


def _with_index_moved(source: Path, main: bytes, old_length: int) -> bytes:
    """A phone appends previews and depth maps, and indexes them by their distance from the start."""
    with Image.open(source) as image:
        index, entries = image.info.get("mp"), getattr(image, "mpinfo", {}).get(0xB002, ())
    if not index or not entries:
        return main
    moved, growth, pair = index, len(main) - old_length, "<II" if index.startswith(b"II") else ">II"
    for entry in entries:
        size, offset = entry["Size"], entry["DataOffset"]
        new = (size, offset + growth) if offset else (len(main), 0)
        moved = moved.replace(struct.pack(pair, size, offset), struct.pack(pair, *new), 1)
    return main.replace(index, moved, 1)
