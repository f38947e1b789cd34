"""What tables and sets of images share: a fingerprint, by which a change to the data is noticed."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from unsmudge.errors import UnsmudgeError

_BLOCK = 1 << 20


class Input(ABC):
    label: str
    """What to call it in messages."""
    paths: list[Path]
    _measured: str | None = None
    _measured_at: list[tuple[int, ...]] | None = None

    @abstractmethod
    def content(self) -> Iterator[bytes]:
        """All that makes this data what it is. Stored decisions are tied to it, so it must not change for a format."""

    @property
    def fingerprint(self) -> str:
        return self.measure()

    def measure(self) -> str:
        """The fingerprint of its content when this was first called. From then on, a change is noticed."""
        if self._measured is None:
            self._measured_at, self._measured = self._stamps(), fingerprint_of(self.content())
        return self._measured

    def confirm(self, expected: str | None = None) -> None:
        """Refuse data that has changed since it was measured, or whose fingerprint is not the `expected` one."""
        now = self._stamps()
        changed = self._measured and now != self._measured_at and fingerprint_of(self.content()) != self._measured
        if changed or (expected and expected != self.fingerprint):
            raise UnsmudgeError(
                f"{self.label} has changed since the findings were made, so they may point at the wrong places. "
                "Restore it, or clean it again."
            )
        self._measured_at = now

    def _stamps(self) -> list[tuple[int, ...]]:
        """While no file's size or times change, there is no need to read it all again."""
        files = (file for path in self.paths for file in (path.rglob("*") if path.is_dir() else [path]))
        states = (file.stat() for file in files if file.is_file())
        return [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]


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
