"""Output that appears whole or not at all, and never replaces a file that unsmudge didn't write."""

import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unsmudge.errors import UnsmudgeError

MANIFEST = ".unsmudge-files.json"
"""Lists the files in an output folder that the latest run wrote."""
_WORKSHOP = ".unsmudge-draft-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if the block ends well."""
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise UnsmudgeError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)


def check_output(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Fail now, before any work, if a run could not write the files and folders `names` into `folder`."""
    ours = _written(folder)
    for source in inputs:
        for name in {*names, *ours}:
            target = (folder / name).resolve()
            if source.resolve().is_relative_to(target) or target.is_relative_to(source.resolve()):
                raise UnsmudgeError(f"The output in {folder} would overlap the input {source}. Choose another folder.")
    _refuse_strangers(folder, (file for name in names for file in _files(folder, folder / name)), ours)
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UnsmudgeError(f"Cannot write to {folder}: {error.strerror}. Choose another output folder.") from None


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """An empty draft folder, whose files replace those of the last run in `folder` if the block ends well."""
    try:
        with _workshop(folder) as workshop:
            (draft := workshop / "new").mkdir()
            yield draft
            old, new = _written(folder), set(_files(draft, draft))
            _refuse_strangers(folder, (name for name in new if (folder / name).exists()), old)
            # Claim the new names first, so that a rerun still owns them if this run dies halfway through the moves.
            _record(folder, old | new)
            # Folders go first, since they are the likeliest to be in use.
            for source in sorted(draft.iterdir(), key=lambda path: (path.is_file(), path)):
                _move_in(source, folder, workshop / "old", old)
            for name in old - new:
                (folder / name).unlink(missing_ok=True)
            _record(folder, new)
    except OSError as error:
        raise UnsmudgeError(f"Cannot write to {folder}: {error.strerror or error}.") from None


@contextmanager
def _workshop(folder: Path) -> Iterator[Path]:
    """A hidden folder to work in. Those that killed runs left behind, which nobody has locked, are removed."""
    from filelock import FileLock, Timeout

    for lock in folder.glob(f"{_WORKSHOP}*/lock"):
        with suppress(Timeout), FileLock(lock, blocking=False):
            shutil.rmtree(lock.parent, ignore_errors=True)
    workshop = folder / f"{_WORKSHOP}{uuid.uuid4().hex[:8]}"
    try:
        workshop.mkdir(parents=True)
        with FileLock(workshop / "lock"):
            yield workshop
    finally:
        shutil.rmtree(workshop, ignore_errors=True)


def _move_in(source: Path, folder: Path, aside: Path, ours: set[str]) -> None:
    """A folder moves as a whole, so that it is never seen half filled, unless someone keeps other things in it."""
    target = folder / source.name
    if not (source.is_dir() and target.is_dir()):
        source.replace(target)
    elif _is_all_ours(folder, target, ours):
        shutil.copymode(target, source)
        aside.mkdir(exist_ok=True)
        try:
            target.replace(aside / source.name)
            source.replace(target)
        finally:
            if not target.exists():
                (aside / source.name).replace(target)
    else:
        for name in _files(source, source):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).replace(target / name)


def _is_all_ours(folder: Path, part: Path, ours: set[str]) -> bool:
    known = ours | {name.rsplit("/", up)[0] for name in ours for up in range(1, name.count("/") + 1)}
    return all(
        path.relative_to(folder).as_posix() in known and not path.is_symlink() for path in (part, *part.rglob("*"))
    )


def _files(root: Path, path: Path) -> list[str]:
    found = path.rglob("*") if path.is_dir() else [path]
    return [file.relative_to(root).as_posix() for file in found if file.is_file()]


def _written(folder: Path) -> set[str]:
    manifest = folder / MANIFEST
    names = json.loads(manifest.read_text()) if manifest.is_file() else []
    return {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}


def _record(folder: Path, names: set[str]) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(sorted(names)))


def _refuse_strangers(folder: Path, existing: Iterable[str], ours: set[str]) -> None:
    for name in existing:
        if name not in ours:
            raise UnsmudgeError(f"{folder / name} was not written by unsmudge. Move it, or choose another folder.")
