"""A set of images, read a few at a time: a folder of files, an array, or an array in a .npy file."""

import os
import shutil
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images import formats as image_formats
from unsmudge.files.images.formats import PixelFormat, Unusable
from unsmudge.files.input import Input, file_bytes, fingerprint_of

OUTPUT_NAMES = ("cleaned", "masks", "cleaned.npy", "masks.npy")


class Repairs(NamedTuple):
    """New pixels for some of a run of images."""

    run: np.ndarray
    rows: np.ndarray
    pixels: np.ndarray
    changed: np.ndarray
    """(rows, height, width)."""


class ImageSet(Input):
    count: int
    layout: PixelFormat
    names: list[str] | None = None
    skipped: dict[int, str]
    """Why each unusable image is so. A file that is damaged past its header is added when it is first read."""
    passed_over: int = 0
    """The number of files that are not images."""

    @abstractmethod
    def read(self, rows: np.ndarray) -> np.ndarray:
        """(rows, height, width, channels), without alpha. A skipped image is all zeros."""

    @abstractmethod
    def write(self, folder: Path, repairs: Iterable[Repairs]) -> None:
        """Write the whole set with `repairs`, whose runs cover it in order, and the masks of the changed pixels."""

    def as_given(self, pixels: np.ndarray, alpha: Any = None) -> np.ndarray:
        """All the images' `pixels` in the shape that the caller knows, with their own alpha or else `alpha`."""
        return pixels[..., 0] if self.layout.channels == 1 else pixels

    def output_name(self, row: int) -> str | None:
        """The name of the image's file if it is repaired."""
        return None

    def digest(self, row: int) -> str:
        """Of one image's content, whatever its row or name."""
        return fingerprint_of(iter([self.read(np.array([row])).tobytes()]))

    def confirm_image(self, row: int) -> None:
        """Refuse an image that is no longer what it was."""
        self.confirm()

    def path_of(self, row: int) -> Path | None:
        return None

    def usable(self, rows: np.ndarray) -> np.ndarray:
        return np.array([row not in self.skipped for row in rows.tolist()], bool)


def holds_images(data: Any) -> bool:
    """Whether `data` is meant as images rather than as a table."""
    if isinstance(data, str | PathLike):
        path = Path(data)
        if path.is_dir():
            return next(path.rglob("*.parquet"), None) is None or any(_is_image(each.name) for each in path.iterdir())
        return path.suffix.lower() in image_formats.SUFFIXES
    if isinstance(data, list | tuple):
        return len(data) > 0 and (isinstance(data[0], Image.Image) or getattr(data[0], "ndim", 0) >= 2)
    return getattr(data, "ndim", 0) >= 3


def open_images(data: Any, layout: PixelFormat | None = None) -> ImageSet:
    """`layout` is what a fitted model needs. Without it, the commonest layout in a folder is taken."""
    if isinstance(data, ImageSet):
        images = data
    elif isinstance(data, str | PathLike) and Path(data).is_dir():
        images = ImageFolder(Path(data), layout)
    else:
        images = ImageArray(data)
    if layout not in (None, images.layout):
        raise UnsmudgeError(f"These images are {images.layout}, but the model is for {layout}. Fit a new model.")
    return images


class ImageArray(ImageSet):
    def __init__(self, data: Any) -> None:
        try:
            self._data = Path(data) if isinstance(data, str | PathLike) else np.asarray(data)
        except ValueError:
            raise UnsmudgeError("The images differ in size. Give images of one size, or a folder.") from None
        self.paths = [self._data] if isinstance(self._data, Path) else []
        name = self.label = str(data) if isinstance(self._data, Path) else "The array"
        array = self._array()
        if array.ndim not in (3, 4) or not len(array):
            raise UnsmudgeError(f"{name} has shape {array.shape}. Images need (n, height, width[, channels]).")
        if array.ndim == 4 and array.shape[1] <= 4 < min(array.shape[2:]):
            raise UnsmudgeError(f"{name} has shape {array.shape}. Put the channels last, as in (n, height, width, 3).")
        try:
            self.layout = PixelFormat.of_array(array.shape[1:], array.dtype)
        except Unusable as problem:
            raise UnsmudgeError(f"{name}: each image {problem}.") from None
        self.count, self.skipped = len(array), {}

    def content(self) -> Iterator[bytes]:
        if self.paths:
            return file_bytes(self.paths[0])
        pixels = (self.read(np.array([row])).tobytes() for row in range(self.count))
        return chain([str(self.layout).encode()], pixels)

    def read(self, rows: np.ndarray) -> np.ndarray:
        pixels = self._whole(rows)[..., : self.layout.channels].astype(self.layout.dtype, copy=False)
        if pixels.dtype.kind == "f":
            broken = ~np.isfinite(pixels).all((1, 2, 3))
            self.skipped |= dict.fromkeys(rows[broken].tolist(), "holds NaN or infinity")
            pixels[broken] = 0
        return pixels

    def write(self, folder: Path, repairs: Iterable[Repairs]) -> None:
        shape, dtype = self._array().shape, self._array().dtype
        with (folder / "cleaned.npy").open("wb") as cleaned, (folder / "masks.npy").open("wb") as masks:
            for file, whole, kind in ((cleaned, shape, dtype), (masks, shape[:3], np.dtype(bool))):
                np.lib.format.write_array_header_1_0(file, {"descr": kind.str, "fortran_order": False, "shape": whole})
            for run, rows, pixels, changed in repairs:
                block, mask = self._whole(run), np.zeros((len(run), *shape[1:3]), bool)
                block[rows - run[0], ..., : self.layout.channels], mask[rows - run[0]] = pixels, changed
                cleaned.write(block.tobytes())
                masks.write(mask.tobytes())

    def as_given(self, pixels: np.ndarray, alpha: Any = None) -> np.ndarray:
        array = self._array()
        if pixels.size < array.size:
            rest = array[..., 3:] if alpha is None else np.full((*array.shape[:3], 1), alpha, pixels.dtype)
            pixels = np.concatenate([pixels, rest], -1)
        pixels = pixels.reshape(array.shape)
        if alpha is None:
            pixels[list(self.skipped)] = array[list(self.skipped)]
        return pixels

    def _whole(self, rows: np.ndarray) -> np.ndarray:
        array = self._array()
        return np.array(array[rows]).reshape(len(rows), *np.atleast_3d(array[0]).shape)

    def _array(self) -> np.ndarray:
        if not isinstance(self._data, Path):
            return self._data
        try:
            # Mapped afresh each time, so that the pages read don't stay in memory.
            return np.lib.format.open_memmap(self._data, mode="r")
        except OSError as error:
            raise UnsmudgeError(f"Cannot read {self._data}: {error.strerror}.") from None
        except ValueError:
            raise UnsmudgeError(f"{self._data} is not a whole .npy file. Give one, or a folder of images.") from None


class ImageFolder(ImageSet):
    """Every image file is a row, in the order of their paths, whether or not it can be used."""

    names: list[str]

    def __init__(self, root: Path, layout: PixelFormat | None) -> None:
        self.label = str(root)
        self.root, self.paths, self.skipped = root, [root], {}
        files = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if not path.is_dir())
        self.names = [name for name in files if _is_image(name)]
        self.count, self.passed_over = len(self.names), len(files) - len(self.names)
        if not self.names:
            raise UnsmudgeError(f"{root} holds no PNG, JPEG, TIFF, BMP, WebP or .npy images.")
        layouts, self._suffixes = {}, {}
        for row, name in enumerate(self.names):
            try:
                layouts[row], self._suffixes[row] = image_formats.peek(root / name)
            except Unusable as problem:
                self.skipped[row] = str(problem)
        if not layouts:
            raise UnsmudgeError(f"No image in {root} can be used: {self.names[0]} {self.skipped[0]}.")
        kinds = Counter(layouts.values())
        fitting = {kind: sum(kinds[other] for other in kinds if _fits(other, kind)) for kind in kinds}
        # Colour can hold grey too, but a few colour files shouldn't make a grey set three times the work.
        commonest = max(kinds, key=lambda kind: fitting[kind] if 10 * kinds[kind] >= fitting[kind] else 0)
        self.layout = layout if layout and any(_fits(kind, layout) for kind in kinds) else commonest
        for row, own in layouts.items():
            if not _fits(own, self.layout):
                self.skipped[row] = f"is {own}, not {self.layout}"
        self._stems = Counter(_stem(name).casefold() for name in self.names)
        self._seen = [_stamp(root / name) for name in self.names]

    def content(self) -> Iterator[bytes]:
        for row, name in enumerate(self.names):
            yield os.fsencode(name) + b"\0"
            yield from self._bytes(row)

    def digest(self, row: int) -> str:
        return fingerprint_of(self._bytes(row))

    def confirm_image(self, row: int) -> None:
        if (stamp := _stamp(self.path_of(row))) != self._seen[row]:
            if stamp is None:
                raise UnsmudgeError(
                    f"{self.names[row]} is gone from {self.root}. Put it back, or clean the folder again."
                )
            self.confirm()
            self._seen[row] = stamp

    def path_of(self, row: int) -> Path:
        return self.root / self.names[row]

    def _bytes(self, row: int) -> Iterator[bytes]:
        return file_bytes(path) if _can_open(path := self.path_of(row)) else iter(())

    def read(self, rows: np.ndarray) -> np.ndarray:
        height, width, channels, dtype = self.layout
        images = np.zeros((len(rows), height, width, channels), dtype)
        for image, row in zip(images, rows.tolist(), strict=True):
            if row not in self.skipped:
                try:
                    pixels = image_formats.read_pixels(self.root / self.names[row])
                    if pixels.shape[:2] != (height, width) or not np.isfinite(pixels).all():
                        raise Unusable("holds NaN or infinity, or is not the size that its header says")
                    image[:] = pixels[..., : channels if pixels.shape[-1] >= channels else 1]
                except Unusable as problem:
                    self.skipped[row] = str(problem)
        return images

    def output_name(self, row: int) -> str:
        name, suffix = self.names[row], self._suffixes[row]
        if name.endswith(suffix):
            return name
        # Beside a.png, the repair of a.jpg is a.jpg.png.
        output = _stem(name) if self._stems[_stem(name).casefold()] == 1 else name
        while output != _stem(name) and output.casefold() in self._stems:
            output += suffix
        return output + suffix

    def write(self, folder: Path, repairs: Iterable[Repairs]) -> None:
        def place(part: str, name: str) -> Path:
            (folder / part / name).parent.mkdir(parents=True, exist_ok=True)
            return folder / part / name

        for run, rows, pixels, changed in repairs:
            repaired = {row: index for index, row in enumerate(rows.tolist()) if changed[index].any()}
            for row in run.tolist():
                name, source = self.names[row], self.root / self.names[row]
                if row in repaired:
                    new, mask = pixels[repaired[row]], changed[repaired[row]]
                    try:
                        image_formats.write_repaired(source, place("cleaned", self.output_name(row)), new, mask)
                    except Unusable as problem:
                        raise UnsmudgeError(f"{source} changed during the run, and {problem}. Run again.") from None
                    Image.fromarray(mask).save(place("masks", f"{name}.png"))
                elif row not in self.skipped or _can_open(source):
                    shutil.copyfile(source, place("cleaned", name))


def _is_image(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in image_formats.SUFFIXES and not any(part.startswith(".") for part in path.parts)


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _fits(own: PixelFormat, wanted: PixelFormat) -> bool:
    return own == wanted or (own.channels == 1 and own._replace(channels=3) == wanted)


def _stamp(path: Path) -> tuple[int, int] | None:
    return ((state := path.stat()).st_size, state.st_ctime_ns) if path.is_file() else None


def _can_open(path: Path) -> bool:
    return path.is_file() and os.access(path, os.R_OK)
