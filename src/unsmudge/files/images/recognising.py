"""Tells images from tables and other files. Every run asks, so this imports no library for either."""

from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from unsmudge.errors import UnsmudgeError

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".npy"})


def holds_images(data: Any) -> bool:
    """Whether `data` is meant as images rather than as a table."""
    if isinstance(data, str | PathLike):
        path = Path(data)
        if path.is_dir():
            return next(path.rglob("*.parquet"), None) is None or any(is_image(each.name) for each in path.iterdir())
        return path.suffix.lower() in SUFFIXES
    if isinstance(data, list | tuple):
        return len(data) > 0 and (hasattr(data[0], "getbands") or getattr(data[0], "ndim", 0) >= 2)
    return getattr(data, "ndim", 0) >= 3


class Contents(NamedTuple):
    """The paths within a folder, sorted."""

    images: list[str]
    others: list[str]
    folders: list[str]


def contents_of(root: Path) -> Contents:
    found = Contents([], [], [])
    for name, path in sorted((path.relative_to(root).as_posix(), path) for path in root.rglob("*")):
        (found.folders if path.is_dir() else found.images if is_image(name) else found.others).append(name)
    if not found.images:
        raise UnsmudgeError(f"{root} holds no PNG, JPEG, TIFF, BMP, WebP or .npy images.")
    return found


def printable(name: object) -> str:
    """File names need not be valid Unicode, but the text of a table must be."""
    return str(name).encode(errors="backslashreplace").decode()


def is_image(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in path.parts)
