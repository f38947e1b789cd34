"""Tells images from tables. Every run asks, so this imports no library for either."""

from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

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


def is_image(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in path.parts)
