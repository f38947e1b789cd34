"""What is slow to prepare and the same in every run: word lists and templates. None of it comes from a user's data."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import safetensors.numpy
from platformdirs import user_cache_path

MOST_BYTES = 100_000_000
Arrays = dict[str, np.ndarray]


@cache
def folder() -> Path | None:
    """None unless there is one that only this user can write to."""
    try:
        (path := user_cache_path("unsmudge", appauthor=False)).mkdir(0o700, parents=True, exist_ok=True)
        state = path.stat()
    except (OSError, RuntimeError):
        return None
    is_private = os.name == "nt" or (state.st_uid == os.getuid() and not state.st_mode & 0o022)
    return path if is_private and os.access(path, os.W_OK) else None


def remembered(recipe: str, make: Callable[[], Arrays]) -> Arrays:
    """What `make` gave for this `recipe` before, or gives now. The recipe must name all that the result depends on."""
    if (place := folder()) is None:
        return make()
    path = place / f"{zlib.crc32(recipe.encode()):08x}.safetensors"
    with suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(path, "numpy") as file:
        if file.metadata() == {"recipe": recipe}:
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    arrays = make()
    with suppress(OSError):
        with NamedTemporaryFile(dir=place, delete=False) as draft:
            draft.write(safetensors.numpy.save(arrays, {"recipe": recipe}))
        Path(draft.name).replace(path)
        _trim(place)
    return arrays


def _trim(place: Path) -> None:
    """The oldest files go first."""
    total = 0
    for path in sorted(place.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
        if (total := total + path.stat().st_size) > MOST_BYTES:
            path.unlink()
