"""What tables and sets of images share: a fingerprint, by which a change to the data is noticed."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from unsmudge.errors import UnsmudgeError

_BLOCK = 1 << 20


class Input(ABC):
    label: str
    """What to call it in messages."""
    paths: list[Path]

    @abstractmethod
    def content(self) -> Iterator[bytes]:
        """All that makes this data what it is. Stored decisions are tied to it, so it must not change for a format."""

    @cached_property
    def fingerprint(self) -> str:
        """As it was first measured."""
        self._measured_at = self._stamps()
        return fingerprint_of(self.content())

    def confirm(self, expected: str | None = None) -> None:
        """Refuse data that has changed since it was first measured, or whose fingerprint is not the `expected` one."""
        first = self.fingerprint
        now = first if self._stamps() == self._measured_at else fingerprint_of(self.content())
        if now != (expected or first):
            raise UnsmudgeError(
                f"{self.label} has changed since the findings were made, so they may point at the wrong places. "
                "Restore it, or clean it again."
            )

    def _stamps(self) -> list[tuple[int, int]]:
        """While no file's size or time changes, there is no need to read it all again."""
        files = (file for path in self.paths for file in (path.rglob("*") if path.is_dir() else [path]))
        return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]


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
