"""Pictures of any size, depth and source, each read quickly as 8-bit grey or colour, the way up that it is shown."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images import orientation
from unsmudge.files.images.pixels import value_range
from unsmudge.files.images.recognising import contents_of, holds_images, printable

DETAIL = 1000
"""A large JPEG is decoded at a half, a quarter or an eighth of its size, as long as that leaves a side this long."""

Levels = Sequence[float] | None
"""The values that stand for black and white in pictures that don't have 8 bits."""

_BACKDROP = (128, 128, 128)
"""Shows behind what is transparent, and hides neither a black drawing nor a white one."""
_DEEP_MODES = ("I", "F")
_SAMPLED_FOR_LEVELS = 200


class Unreadable(Exception):
    """The message says why."""


class Picture(NamedTuple):
    image: Image.Image
    """In mode L or RGB, and perhaps reduced."""
    width: int
    height: int
    content: Callable[[], bytes]
    """What only a copy of it has too."""


@dataclass(frozen=True)
class Pictures:
    label: str
    items: Any
    """A sequence of paths, arrays or Pillow images."""
    names: list[str] | None = None

    def __len__(self) -> int:
        return len(self.items)

    def read(self, row: int, levels: Levels, side: int = DETAIL) -> Picture:
        with _opened(self.items[row]) as source:
            content: Callable[[], bytes] | None = None
            size, turn = None, 1
            if isinstance(source, Image.Image):
                stored, longest = source.size, max(source.size)
                # A caller's own image must stay as it is.
                if longest >= 2 * side and source is not self.items[row]:
                    source.draft(None, (source.width * side // longest or 1, source.height * side // longest or 1))
                # Pillow turns a TIFF as it decodes it, and drops the tag.
                reduced, _ = source.size, source.load()
                turn = orientation.of(source)
                if reduced != stored:
                    # Files that differ can be alike once reduced.
                    content = partial(bytes, Path(self.items[row]).read_bytes())
                    size = stored[::-1] if orientation.swaps_axes(turn) else stored
            values = orientation.as_shown(np.asarray(source), turn) if _is_deep(source) else None
            image = _opaque(source if values is None else _in_eight_bits(values, levels))
            if values is None and turn != 1:
                image = Image.fromarray(orientation.as_shown(np.asarray(image), turn))
            content = content or (image if values is None else values).tobytes
            return Picture(image, *(size or image.size), content)

    def levels(self) -> Levels:
        """One range for the whole set, since a picture stretched on its own would never look dark."""
        ranges = []
        for row in range(0, len(self), math.ceil(len(self) / _SAMPLED_FOR_LEVELS)):
            with suppress(Unreadable), _opened(self.items[row]) as source:
                if _is_deep(source):
                    ranges.append(_range_of(np.asarray(source)))
        if not ranges:
            return None
        lows, highs = np.transpose(ranges)
        # Not the very extremes: one wild picture would leave the others no contrast.
        return [float(np.quantile(lows, 0.05, method="higher")), float(np.quantile(highs, 0.95, method="lower"))]

    def identity(self, row: int) -> Hashable:
        """Equal only for the same file, unchanged. None for a picture that is no file."""
        with suppress(OSError):
            if isinstance(path := self.items[row], Path):
                state = path.stat()
                return str(path), state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
        return None


def holds_pictures(data: Any) -> bool:
    if isinstance(data, Pictures | Image.Image):
        return True
    if _is_array_file(data):
        with suppress(OSError, ValueError, EOFError):
            return np.load(data, mmap_mode="r").ndim > 2
        return False
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | PathLike):
        return holds_images(data[0])
    return holds_images(data)


def open_pictures(data: Any) -> Pictures:
    """From a folder, an array or its .npy file, one picture, or a list of paths, arrays or Pillow images."""
    if isinstance(data, Pictures):
        return data
    if _is_array_file(data) or hasattr(data, "ndim"):
        # The codecs that come with it are slow to import, and a folder needs none of them.
        from unsmudge.files.images.sets import open_images

        checked = open_images(data)
        return Pictures(checked.label, np.load(data, mmap_mode="r") if _is_array_file(data) else np.asarray(data))
    if isinstance(data, str | PathLike) and Path(data).is_dir():
        names = contents_of(Path(data)).images
        return Pictures(printable(data), [Path(data, name) for name in names], list(map(printable, names)))
    if isinstance(data, str | PathLike) and not Path(data).is_file():
        raise UnsmudgeError(f"{data}: no such file.")
    given = data if isinstance(data, list | tuple) else [data]
    items = [Path(item) if isinstance(item, str | PathLike) else item for item in given]
    are_files = all(isinstance(item, Path) for item in items)
    label = printable(data) if isinstance(data, str | PathLike) else "The list"
    return Pictures(label, items, list(map(printable, items)) if are_files else None)


@contextmanager
def _opened(item: Any) -> Iterator[Any]:
    """A Pillow image that may not be decoded yet, or an array. What goes wrong in the block makes it unreadable."""
    try:
        if not isinstance(item, Path):
            yield item if isinstance(item, Image.Image) else np.asarray(item)
        elif not item.is_file():
            raise Unreadable("the file is missing")
        elif _is_array_file(item):
            yield np.load(item)
        else:
            with Image.open(item) as image:
                yield image
    except Image.UnidentifiedImageError:
        raise Unreadable("not a picture in a known format") from None
    except Exception as error:  # Decoders answer a damaged file with errors of every type.
        raise Unreadable(getattr(error, "strerror", None) or str(error) or type(error).__name__) from None


def _is_deep(source: Any) -> bool:
    return source.mode.startswith(_DEEP_MODES) if isinstance(source, Image.Image) else source.dtype != np.uint8


def _range_of(values: np.ndarray) -> tuple[float, float]:
    if not np.isfinite(values).all():
        raise Unreadable("holds NaN or infinity")
    black, white, _ = value_range(values[None])
    return min(black, 0.0), white


def _in_eight_bits(values: np.ndarray, levels: Levels) -> np.ndarray:
    own = _range_of(values)
    black, white = levels or own
    return np.rint(((values.astype(float) - black) / (white - black or 1)).clip(0, 1) * 255).astype(np.uint8)


def _opaque(source: Any) -> Image.Image:
    if isinstance(source, np.ndarray):
        if source.ndim not in (2, 3) or not source.size:
            raise Unreadable(f"has shape {source.shape}, not (height, width) or (height, width, channels)")
        is_grey = source.ndim == 3 and source.shape[2] not in (3, 4)
        source = Image.fromarray(source.mean(axis=2).astype(np.uint8) if is_grey else source)
    if source.has_transparency_data:
        drawing, source = source.convert("RGBA"), Image.new("RGB", source.size, _BACKDROP)
        source.paste(drawing, mask=drawing)
    return source if source.mode in ("L", "RGB") else source.convert("L" if source.mode == "1" else "RGB")


def _is_array_file(data: Any) -> bool:
    return isinstance(data, str | PathLike) and Path(data).suffix.lower() == ".npy"
