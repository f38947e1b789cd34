"""Where a run's findings came from: which input, in what state, under which options."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import ImageSet
from unsmudge.files.labels import Labels
from unsmudge.files.tables.source import ReadOptions, Source
from unsmudge.images.reading import runs
from unsmudge.models import registry

_BLOCK = 1 << 20


@dataclass(frozen=True)
class Origin:
    input: str | None
    """An absolute path, or None for data in memory."""
    fingerprint: str
    options: dict[str, Any] = field(default_factory=dict)
    """The keywords that make `clean` do the same again."""

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{name: self.options.get(name) for name in ReadOptions.__annotations__})


def recorded(keywords: Mapping[str, Any], labels: Labels, job: registry.Job) -> tuple[str | None, dict[str, Any]]:
    """The input and the options of a call to `clean` as JSON values that depend on no other file."""
    # A refit must not reach for a scheduler that the user hasn't named again.
    options = {name: value for name, value in keywords.items() if name not in ("data", "output", "scheduler")}
    options["trusted"] = in_words(labels)
    options["using"] = options["using"] is not None
    options["kinds"] = {str(name): kind for name, kind in (options["kinds"] or {}).items()}
    if not isinstance(model := options["model"], str):
        options["model"] = registry.entry_of(model, job).name
        options["settings"] = asdict(model) | dict(options["settings"] or {})
    plain = json.loads(json.dumps(options, default=_plain))
    data = keywords["data"]
    path = str(Path(data).absolute()) if isinstance(data, str | os.PathLike) else None
    return path, {name: value for name, value in plain.items() if value or type(value) is int}


def in_words(labels: Labels) -> dict[int, str]:
    return {row: "dirty" if dirty else "clean" for row, dirty in labels.items()}


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)


def fingerprint_of(parts: Iterator[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:32]


def file_bytes(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(_BLOCK), b"")
    except OSError as error:
        raise UnsmudgeError(f"Cannot read {path}: {error.strerror}.") from None


def table_bytes(source: Source) -> Iterator[bytes]:
    """The bytes of its files or, for a table in memory, of its text."""
    # Another sheet or header line makes another table of the same bytes.
    yield json.dumps(source.details, sort_keys=True).encode()
    for path in source.paths:
        yield from file_bytes(path)
    if not source.paths:
        yield repr([str(name) for name in source.names]).encode()
        yield from (chunk.text.write_csv(include_header=False).encode() for chunk in source.chunks())


def image_bytes(images: ImageSet) -> Iterator[bytes]:
    """The names and bytes of a folder's images, the bytes of a .npy file, or the pixels of an array."""
    if images.names:
        for name in images.names:
            path = images.paths[0] / name
            yield os.fsencode(name) + b"\0"
            yield from file_bytes(path) if path.is_file() and os.access(path, os.R_OK) else ()
    elif images.paths:
        yield from file_bytes(images.paths[0])
    else:
        yield str(images.layout).encode()
        yield from (images.read(run).tobytes() for run in runs(np.arange(images.count), images.layout))
