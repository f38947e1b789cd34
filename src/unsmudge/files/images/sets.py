"""A set of images, read a few at a time: a folder of files, a list, an array, or an array in a .npy file."""

import os
import shutil
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images import formats as image_formats
from unsmudge.files.images import orientation
from unsmudge.files.images.pixels import ANY_SIZE, PixelFormat, Unusable, converted
from unsmudge.files.images.recognising import contents_of
from unsmudge.files.input import Input, file_bytes, fingerprint_of
from unsmudge.models.core.side_by_side import side_by_side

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
    """How its images are read. If they differ in size, this has the commonest."""
    names: list[str] | None = None
    skipped: dict[int, str]
    """Why each unusable image is so. A file that is damaged past its header is added when it is first read."""
    others: Sequence[str] = ()
    """The files that are not images."""

    @abstractmethod
    def read(self, rows: np.ndarray) -> np.ndarray:
        """(rows, height, width, channels) of images of one size, upright and without alpha. A skipped one is zeros."""

    @abstractmethod
    def write(self, folder: Path, repairs: Iterable[Repairs]) -> list[str]:
        """Write the whole set with `repairs`, whose runs cover it in order, and the masks of the changed pixels.

        Returns a note on each file that could not be written so.
        """

    def as_given(self, pixels: Any, alpha: Any = None) -> Any:
        """All the images' `pixels` in the shape that the caller knows, with their own alpha or else `alpha`.

        They are one array, or a list if the images differ in size.
        """
        if self.layout.channels > 1:
            return pixels
        return [each[..., 0] for each in pixels] if isinstance(pixels, list) else pixels[..., 0]

    def size_of(self, row: int) -> tuple[int, int]:
        return self.layout.size

    @property
    def sizes(self) -> Counter[tuple[int, int]]:
        """How many usable images have each size."""
        return Counter({self.layout.size: self.count - len(self.skipped)})

    @property
    def most_pixels(self) -> int:
        return max((height * width for height, width in self.sizes), default=1)

    def read_as(self, layout: PixelFormat, upright: bool = True) -> None:
        """From now on, skip the images that don't fit `layout`."""
        if layout not in (self.layout, self.layout.sized(ANY_SIZE)):
            raise UnsmudgeError(f"These images are {self.layout}, but the model is for {layout}. Fit a new model.")

    def shown(self, row: int, pixels: np.ndarray) -> np.ndarray:
        """What was read of one image, the way up that it is shown."""
        return pixels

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


def open_images(data: Any, one_size: bool = False) -> ImageSet:
    """With `one_size`, all sizes but the commonest are skipped."""
    if isinstance(data, ImageSet):
        images = data
    elif isinstance(data, str | PathLike) and Path(data).is_dir():
        images = ImageFolder(Path(data))
    elif isinstance(data, list | tuple) and len({getattr(each, "shape", None) or np.shape(each) for each in data}) > 1:
        images = ImageList(data)
    else:
        images = ImageArray(data)
    if one_size:
        images.read_as(images.layout)
    return images


class ImageArray(ImageSet):
    def __init__(self, data: Any) -> None:
        self._data = Path(data) if isinstance(data, str | PathLike) else np.asarray(data)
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

    def write(self, folder: Path, repairs: Iterable[Repairs]) -> list[str]:
        shape, dtype = self._array().shape, self._array().dtype
        with (folder / "cleaned.npy").open("wb") as cleaned, (folder / "masks.npy").open("wb") as masks:
            for file, whole, kind in ((cleaned, shape, dtype), (masks, shape[:3], np.dtype(bool))):
                np.lib.format.write_array_header_1_0(file, {"descr": kind.str, "fortran_order": False, "shape": whole})
            for run, rows, pixels, changed in repairs:
                block, mask = self._whole(run), np.zeros((len(run), *shape[1:3]), bool)
                block[rows - run[0], ..., : self.layout.channels], mask[rows - run[0]] = pixels, changed
                cleaned.write(block.tobytes())
                masks.write(mask.tobytes())
        return []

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


class _Separate(ImageSet):
    """Images that each have a layout of their own."""

    def __init__(self, layouts: dict[int, PixelFormat], unusable: dict[int, str]) -> None:
        self._layouts, self.skipped = layouts, unusable
        kinds = Counter(layout.sized(ANY_SIZE) for layout in layouts.values())
        fitting = {kind: sum(kinds[other] for other in kinds if other.fits(kind)) for kind in kinds}
        # Colour can hold grey too, but a few colour files shouldn't make a grey set three times the work.
        kind = max(kinds, key=lambda kind: (fitting[kind] * (10 * kinds[kind] >= fitting[kind]), kinds[kind]))
        self._misfits: dict[int, str] = {}
        self.layout = kind
        self.read_as(kind)

    @abstractmethod
    def _pixels(self, row: int) -> np.ndarray:
        """(height, width, channels), with any alpha last."""

    def size_of(self, row: int) -> tuple[int, int]:
        return self._layouts[row].size if row in self._layouts and row not in self._misfits else self.layout.size

    @property
    def sizes(self) -> Counter[tuple[int, int]]:
        return Counter(layout.size for row, layout in self._layouts.items() if row not in self.skipped)

    def read_as(self, layout: PixelFormat, upright: bool = True) -> None:
        sizes = Counter(own.size for own in self._layouts.values() if own.fits(layout))
        if not sizes:
            raise UnsmudgeError(f"These images are {self.layout}, but the model is for {layout}. Fit a new model.")
        self.layout = layout.sized(sizes.most_common(1)[0][0])
        unusable = {row: why for row, why in self.skipped.items() if row not in self._misfits}
        self._misfits = {row: f"is {own}, not {layout}" for row, own in self._layouts.items() if not own.fits(layout)}
        self.skipped = self._misfits | unusable

    def read(self, rows: np.ndarray) -> np.ndarray:
        sizes = {self.size_of(row) for row in rows.tolist()} or {self.layout.size}
        if len(sizes) > 1:
            raise UnsmudgeError(f"The images of {self.label} differ in size, so they don't make one array.")
        images = np.zeros((len(rows), *sizes.pop(), self.layout.channels), self.layout.dtype)
        for image, row in zip(images, rows.tolist(), strict=True):
            if row not in self.skipped:
                try:
                    pixels = self._pixels(row)[..., : self._layouts[row].channels]
                    if pixels.shape[:2] != image.shape[:2]:
                        raise Unusable("is not the size that its header says")
                    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
                        raise Unusable("holds NaN or infinity")
                    pixels = converted(pixels, *self.layout[2:])
                    if pixels.shape == images.shape[1:] and len(rows) == 1:
                        # A picture that is stored on its side stays so in memory, since turning it is slow.
                        return np.require(pixels[None], requirements="W")
                    image[:] = pixels
                except Unusable as problem:
                    self.skipped[row] = str(problem)
        return images


class ImageList(_Separate):
    """Arrays or Pillow images of several shapes."""

    def __init__(self, images: Sequence[Any]) -> None:
        self._images = [np.asarray(image) for image in images]
        self.label, self.paths, self.count = "the list", [], len(images)
        try:
            layouts = [PixelFormat.of_array(image.shape, image.dtype) for image in self._images]
        except Unusable as problem:
            raise UnsmudgeError(f"An image of the list {problem}.") from None
        super().__init__(dict(enumerate(layouts)), {})

    def content(self) -> Iterator[bytes]:
        return (str(image.shape).encode() + image.tobytes() for image in self._images)

    def as_given(self, pixels: Any, alpha: Any = None) -> Any:
        return [self._with(row, new, alpha) for row, new in enumerate(pixels)]

    def write(self, folder: Path, repairs: Iterable[Repairs]) -> list[str]:
        for part in ("cleaned", "masks"):
            (folder / part).mkdir()
        for run, rows, pixels, changed in repairs:
            for row in run.tolist():
                name, image = f"{row:0{len(str(self.count))}}.npy", self._images[row]
                for at in np.flatnonzero(rows == row):
                    image = self._with(row, pixels[at], None)
                    np.save(folder / "masks" / name, changed[at])
                np.save(folder / "cleaned" / name, image)
        return []

    def _pixels(self, row: int) -> np.ndarray:
        return np.atleast_3d(self._images[row]).copy()

    def _with(self, row: int, new: np.ndarray, alpha: Any) -> np.ndarray:
        """In the image's own shape: its `new` pixels or, with `alpha`, a number for each of its values."""
        own, (_, _, channels, dtype) = self._pixels(row), self._layouts[row]
        whole = own.copy() if alpha is None else np.full(own.shape, alpha, new.dtype)
        if row not in self.skipped and alpha is None:
            changed = image_formats.differing(self.read(np.array([row]))[0], new)
            whole[changed, :channels] = converted(new[changed], channels, dtype)
        elif row not in self.skipped:
            whole[..., :channels] = new[..., :channels]
        return whole.reshape(self._images[row].shape)


class ImageFolder(_Separate):
    """Every image file is a row, in the order of their paths, whether or not it can be used."""

    names: list[str]

    def __init__(self, root: Path) -> None:
        self.label, self.root, self.paths = str(root), root, [root]
        self.names, self.others, self._folders = contents_of(root)
        self.count, self._headers, unusable = len(self.names), {}, {}
        for row, name in enumerate(self.names):
            try:
                self._headers[row] = image_formats.peek(root / name)
            except Unusable as problem:
                unusable[row] = str(problem)
        if not self._headers:
            raise UnsmudgeError(f"No image in {root} can be used: {self.names[0]} {unusable[0]}.")
        self._upright = True
        super().__init__(self._turned_layouts(), unusable)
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

    def read_as(self, layout: PixelFormat, upright: bool = True) -> None:
        if upright != self._upright:
            self._upright = upright
            self._layouts = self._turned_layouts()
        super().read_as(layout)

    def shown(self, row: int, pixels: np.ndarray) -> np.ndarray:
        return orientation.as_shown(orientation.as_stored(pixels, self._turn(row)), self._headers[row].orientation)

    def write(self, folder: Path, repairs: Iterable[Repairs]) -> list[str]:
        cleaned, notes = folder / "cleaned", []

        def copy(name: str) -> list[str]:
            if not _can_open(self.root / name):
                return [f"{name} can't be opened, so the cleaned folder lacks it."]
            shutil.copyfile(self.root / name, cleaned / name)
            return []

        def write_run(part: Repairs) -> list[str]:
            (run, rows, pixels, changed), notes = part, []
            repaired = {row: index for index, row in enumerate(rows.tolist()) if changed[index].any()}
            for row in run.tolist():
                try:
                    if row in repaired:
                        self._write_repaired(folder, row, pixels[repaired[row]], changed[repaired[row]])
                        continue
                except Unusable as problem:
                    notes.append(f"{self.names[row]} {problem}, so it is copied without its repair.")
                notes += copy(self.names[row])
            return notes

        for name in ("", *self._folders):
            (cleaned / name).mkdir(parents=True, exist_ok=True)
            if name and (self.root / name).is_symlink():
                notes.append(f"{name} is a link to a folder, whose files are neither checked nor copied.")
        return list(chain(notes, *map(copy, self.others), *side_by_side(write_run, repairs, self.most_pixels)))

    def _write_repaired(self, folder: Path, row: int, pixels: np.ndarray, changed: np.ndarray) -> None:
        source, target = self.path_of(row), folder / "cleaned" / self.names[row]
        stored = (orientation.as_stored(each, self._turn(row)) for each in (pixels, changed))
        changed = image_formats.write_repaired(source, target, *stored)
        (mask := folder / "masks" / f"{self.names[row]}.png").parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        if (turn := self._headers[row].orientation) in range(2, 9):
            exif[orientation.TAG] = turn
        Image.fromarray(changed).save(mask, exif=exif or None)

    def _turn(self, row: int) -> int:
        """The orientation in which the image is read. Models of format 1 know only TIFF files upright."""
        header = self._headers[row]
        return header.orientation if self._upright or header.format == "TIFF" else 1

    def _turned_layouts(self) -> dict[int, PixelFormat]:
        return {
            row: layout.sized(layout.size[::-1]) if orientation.swaps_axes(self._turn(row)) else layout
            for row, (layout, *_) in self._headers.items()
        }

    def _pixels(self, row: int) -> np.ndarray:
        return orientation.as_shown(image_formats.read_pixels(self.path_of(row), self._headers[row]), self._turn(row))


def _stamp(path: Path) -> tuple[int, int] | None:
    return ((state := path.stat()).st_size, state.st_ctime_ns) if path.is_file() else None


def _can_open(path: Path) -> bool:
    return path.is_file() and os.access(path, os.R_OK)
