"""Reads each picture once, and keeps a short record of it."""

import hashlib
import math
import warnings
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from unsmudge.models.core.side_by_side import side_by_side
from unsmudge.outliers.pictures import measures
from unsmudge.outliers.pictures.description import DESCRIPTION_SIZE, SIDE, SIGNATURE_SIZE, described, signatures
from unsmudge.outliers.pictures.reading import Levels, Picture, Pictures, Unreadable
from unsmudge.progress import track

MEASURES = ("darkest", "median", "brightest", "burnt", "content", "ink", "channels", "colour", "softness", "noise")
RECORD = np.dtype(
    [
        *((name, np.int32) for name in ("width", "height")),
        *((name, np.float32) for name in MEASURES),
        ("digest", "S20"),
        ("grain", np.float32, measures.GRAIN_SIZE),
        ("description", np.float16, DESCRIPTION_SIZE),
        ("signature", np.float16, SIGNATURE_SIZE),
    ]
)
"""All zeros for a picture that can't be read."""

_VIEWING_SIDE = 700
"""Sharpness is judged at about the size at which a picture is looked at. Few photographs are sharp pixel by pixel."""
_SMOOTH_AND_SAMPLED = (Image.Resampling.BILINEAR, Image.Resampling.NEAREST)
_MOST_WAITING_PIXELS = 1_000_000
_MOST_A_TASK = 256


@dataclass(frozen=True)
class Survey:
    records: np.ndarray
    unreadable: dict[int, str]
    """Why, by position in `records`."""
    positions: dict[Hashable, int] = field(default_factory=dict)
    """Of the files that were read, by their identity."""

    @property
    def readable(self) -> np.ndarray:
        return self.records["width"] > 0


def survey(pictures: Pictures, rows: np.ndarray, levels: Levels, earlier: Survey | None = None) -> Survey:
    """Files that are unchanged since an `earlier` survey are not read again."""
    records, unreadable = np.zeros(len(rows), RECORD), {}
    identities = list(map(pictures.identity, rows.tolist()))
    if earlier:
        known = np.array([earlier.positions.get(identity, -1) for identity in identities])
        records[known >= 0] = earlier.records[known[known >= 0]]

    def measure(positions: np.ndarray) -> None:
        def readable() -> Iterator[tuple[int, Picture]]:
            for at in positions.tolist():
                try:
                    yield at, pictures.read(rows[at], levels)
                except Unreadable as problem:
                    unreadable[at] = str(problem)

        _measure(records, readable())

    unread = np.flatnonzero(records["width"] == 0)
    size = min(len(unread) // 16 + 1, _MOST_A_TASK)
    tasks = [unread[start : start + size] for start in range(0, len(unread), size)]
    # Pillow warns of odd metadata and of size.
    with warnings.catch_warnings(action="ignore"):
        for _ in track(side_by_side(measure, tasks, ahead=16), "Reading", len(tasks)):
            pass
    files = {identity: at for at, identity in enumerate(identities) if identity and at not in unreadable}
    return Survey(records, unreadable, files)


def _measure(records: np.ndarray, pictures: Iterator[tuple[int, Picture]]) -> None:
    """Fill the records at the pictures' positions. All is done on stacks: a call costs more than a small picture."""
    by_size: dict[tuple[int, int], dict[int, Any]] = defaultdict(dict)
    from_afar, pixels = {}, 0
    for at, (image, width, height, content) in pictures:
        facts = width, height, _digest(width, height, content())
        records[["width", "height", "digest", "channels"]][at] = (*facts, len(image.getbands()))
        grey = image if image.mode == "L" else image.convert("L")
        factor = math.ceil(max(image.size) / _VIEWING_SIDE)
        as_viewed = grey.reduce(factor) if factor > 1 else grey
        by_size[image.size][at] = [np.asarray(grey), np.asarray(as_viewed)]
        small = [image.resize((SIDE, SIDE), way, reducing_gap=3) for way in _SMOOTH_AND_SAMPLED]
        from_afar[at] = [*(np.asarray(each.convert("RGB")) for each in small), as_viewed.histogram()]
        if (pixels := pixels + image.width * image.height) > _MOST_WAITING_PIXELS:
            _close_up(records, by_size)
            pixels = 0
    _close_up(records, by_size)
    if from_afar:
        _from_afar(records, list(from_afar), *map(np.array, zip(*from_afar.values(), strict=True)))


def _digest(width: int, height: int, content: bytes) -> bytes:
    """A checksum of all the bytes, which is quick, and a hash of a part, since checksums of many pictures collide."""
    part = f"{width} {height} {zlib.crc32(content)} ".encode() + content[::31]
    return hashlib.sha1(part, usedforsecurity=False).digest()


def _close_up(records: np.ndarray, by_size: dict[tuple[int, int], dict[int, Any]]) -> None:
    """Measure the waiting pictures, and let go of them."""
    while by_size:
        views = by_size.popitem()[1]
        grey, as_viewed = map(np.array, zip(*views.values(), strict=True))
        positions, blocks = list(views), measures.blocks(grey)
        records["noise"][positions] = measures.noise(blocks)
        records["grain"][positions] = measures.grain(blocks)
        records["softness"][positions] = measures.softness(as_viewed)


def _from_afar(
    records: np.ndarray, positions: list[int], thumbnails: np.ndarray, samples: np.ndarray, histograms: np.ndarray
) -> None:
    known, pixels = records[positions], thumbnails.reshape(len(positions), -1, 3)
    noise_left = known["noise"] * np.minimum(SIDE / side_of(known), 1)
    darkest, median, brightest = measures.tones(histograms, [0.001, 0.5, 0.998]).T
    found = {
        "darkest": darkest,
        "median": median,
        # A deep blue is dim as grey, yet well exposed.
        "brightest": np.maximum(brightest, pixels.max(axis=(1, 2)) / 255),
        "burnt": measures.burnt(samples.reshape(pixels.shape)),
        "content": measures.content(pixels, noise_left),
        "ink": measures.ink(histograms, median, known["noise"]),
        "colour": np.abs(np.diff(pixels.astype(np.int16), axis=2)).max(axis=(1, 2)) / 255,
        "description": described(thumbnails, known["grain"], histograms),
        "signature": signatures(thumbnails),
    }
    for name, values in found.items():
        records[name][positions] = values


def side_of(records: Any) -> Any:
    """Of a square of the same area."""
    return np.sqrt(records["width"] * records["height"].astype(float))
