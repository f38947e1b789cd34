"""Output that appears whole or not at all, and never destroys what someone else has written."""

import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self

from unsmudge.errors import UnsmudgeError
from unsmudge.files.input import file_bytes, fingerprint_of

MANIFEST = ".unsmudge-files.json"
"""Lists the files in an output folder that the latest run wrote, with their digests."""
EDITED = "edited-by-hand"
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
def publishing(
    folder: Path, disposable: Container[str] = (), tell: Callable[[str], object] | None = None
) -> Iterator[Path]:
    """An empty draft folder, whose files replace those of the last run in `folder` if the block ends well.

    A file that someone has edited since is kept unless it is `disposable`, and `tell` hears where.
    """
    try:
        with _workshop(folder) as workshop:
            (draft := workshop / "new").mkdir()
            yield draft
            old, new = _written(folder), {name: [_digest(draft / name)] for name in _files(draft, draft)}
            _refuse_strangers(folder, (name for name in new if (folder / name).exists()), old)
            edited = [
                name
                for name in old
                if name not in disposable and _is_edited(folder, name, old[name], new.get(name, []))
            ]
            keep = next(path for n in count(1) if not (path := folder / f"{EDITED}-{n}").exists())
            with _Moves(workshop / "old") as moves:
                for name in edited:
                    moves.put(_twin(folder / name, workshop / "edited" / name), keep / name)
                # Claim the new files first, so that a rerun still owns them if this run dies halfway through the moves.
                claimed = {name: old.get(name, []) + new.get(name, []) for name in old | new}
                moves.put(_manifest(workshop, claimed), folder / MANIFEST)
                # Folders go first, since they are the likeliest to be in use.
                for source in sorted(draft.iterdir(), key=lambda path: (path.is_file(), path)):
                    _move_in(source, folder, moves, set(old))
                for name in old.keys() - new.keys():
                    moves.remove(folder / name)
                moves.put(_manifest(workshop, new), folder / MANIFEST)
    except OSError as error:
        stuck = Path(error.filename2 or error.filename or folder).name
        advice = f" If {stuck} is open in another program, close it." * isinstance(error, PermissionError)
        raise UnsmudgeError(f"Cannot write to {folder}: {error.strerror or error}.{advice}") from None
    if edited and tell:
        more = f" and {len(edited) - 1:,} more" * (len(edited) > 1)
        tell(f"Your edits of {edited[0]}{more} are not in the new output. What you edited is kept in {keep}.")


class _Moves:
    """Changes to a folder, which are all taken back if one of them fails."""

    def __init__(self, aside: Path) -> None:
        self._spares, self._undoing = (aside / str(number) for number in count()), ExitStack()
        aside.mkdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._undoing.close()

    def put(self, source: Path, target: Path) -> None:
        """A file is replaced in one step, so that it is never seen missing."""
        if target.is_dir():
            self.remove(target)
        for parent in reversed([parent for parent in target.parents if not parent.exists()]):
            parent.mkdir()
            self._undoing.callback(parent.rmdir)
        spare = _twin(target, next(self._spares)) if target.exists() else None
        source.replace(target)
        self._undoing.callback(lambda: spare.replace(target) if spare else target.replace(source))

    def remove(self, target: Path) -> None:
        if target.exists():
            self._undoing.callback(target.replace(next(self._spares)).replace, target)


def _twin(file: Path, name: Path) -> Path:
    """The same file under a second `name`: a link or, where the disk has none, a copy."""
    name.parent.mkdir(parents=True, exist_ok=True)
    try:
        name.hardlink_to(file)
    except OSError:
        shutil.copy2(file, name)
    return name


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


def _move_in(source: Path, folder: Path, moves: _Moves, ours: set[str]) -> None:
    """A folder moves as a whole, so that it is never seen half filled, unless someone keeps other things in it."""
    target = folder / source.name
    if source.is_dir() and target.is_dir():
        if not _is_all_ours(folder, target, ours):
            for name in _files(source, source):
                moves.put(source / name, target / name)
            return
        shutil.copymode(target, source)
    elif target.is_dir():
        raise UnsmudgeError(f"{target} is a folder. Move it, or choose another output folder.")
    moves.put(source, target)


def _is_all_ours(folder: Path, part: Path, ours: set[str]) -> bool:
    known = ours | {name.rsplit("/", up)[0] for name in ours for up in range(1, name.count("/") + 1)}
    return all(
        path.relative_to(folder).as_posix() in known and not path.is_symlink() for path in (part, *part.rglob("*"))
    )


def _files(root: Path, path: Path) -> list[str]:
    found = path.rglob("*") if path.is_dir() else [path]
    return [file.relative_to(root).as_posix() for file in found if file.is_file()]


def _written(folder: Path) -> dict[str, list[str]]:
    """For each file of the last run, the digests that it may have as it was written."""
    manifest, inside = folder / MANIFEST, folder.resolve()
    try:
        stored = json.loads(manifest.read_bytes()) if manifest.is_file() else {}
        # The first format is a list of names alone.
        written = dict.fromkeys(stored, ()) if isinstance(stored, list) else stored
        return {
            name: [*digests] for name, digests in written.items() if (folder / name).resolve().is_relative_to(inside)
        }
    except (OSError, ValueError, TypeError, AttributeError):
        raise UnsmudgeError(
            f"{manifest} is damaged, so the files that unsmudge wrote there can't be told from yours. "
            "Choose another output folder, and copy decisions.jsonl into it if there is one."
        ) from None


def _is_edited(folder: Path, name: str, written: list[str], new: list[str]) -> bool:
    file = folder / name
    if name.startswith(".") or not file.is_file():
        return False
    # Without a digest, its time must tell: a run writes the manifest last.
    may_be = written or file.stat().st_mtime_ns > (folder / MANIFEST).stat().st_mtime_ns
    return bool(may_be) and _digest(file) not in (*written, *new)


def _digest(file: Path) -> str:
    return fingerprint_of(file_bytes(file))


def _manifest(workshop: Path, written: dict[str, list[str]]) -> Path:
    with replacing(workshop / MANIFEST) as draft:
        draft.write_text(json.dumps(written, sort_keys=True))
    return workshop / MANIFEST


def _refuse_strangers(folder: Path, existing: Iterable[str], ours: Container[str]) -> None:
    for name in existing:
        if name not in ours:
            raise UnsmudgeError(f"{folder / name} was not written by unsmudge. Move it, or choose another folder.")
