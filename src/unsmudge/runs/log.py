"""`decisions.jsonl`: one line a decision, only ever appended to. No run writes or removes it."""

import io
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import polars as pl

from unsmudge.decisions import CELLS, Action, Decision
from unsmudge.errors import UnsmudgeError

DECISIONS_FILE = "decisions.jsonl"
FORMAT_VERSION = 1

_START = b'{"version": '


class DecisionLog:
    """`standing` holds the decisions that have not been undone, oldest first."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / DECISIONS_FILE
        self.standing: list[Decision] = []
        self._end, self._ends_line = 0, True
        try:
            content = self.path.read_bytes() if self.path.exists() else b""
        except OSError as error:
            raise UnsmudgeError(f"Cannot read {self.path}: {error.strerror}.") from None
        self._size: int | None = len(content)
        for number, line in enumerate(io.BytesIO(content), start=1):
            try:
                if line.strip():
                    self._note(self._parse(line))
            except UnsmudgeError:
                raise
            except (ValueError, LookupError, TypeError, pl.exceptions.PolarsError):
                # A crash can cut the last line short. That decision was never confirmed.
                if not line.endswith(b"\n") and _START.startswith(line.rstrip(b"\0")[: len(_START)]):
                    break
                raise UnsmudgeError(f"{self.path}, line {number}: not a decision. Mend or remove that line.") from None
            self._end, self._ends_line = self._end + len(line), line.endswith(b"\n")

    @property
    def last_step(self) -> list[Decision]:
        """The latest decisions that were made together."""
        start = next((at for at in reversed(range(len(self.standing))) if not self.standing[at].joined), 0)
        return self.standing[start:]

    def append(self, decisions: Sequence[Decision]) -> None:
        """Return only once they are on disk."""
        if not decisions:
            return
        content = b"\n" * (not self._ends_line) + b"".join(map(_line, decisions))
        try:
            with self.path.open("ab") as file:
                if self._size not in (None, file.tell()):
                    raise UnsmudgeError(f"{self.path} has changed meanwhile. The decision is not saved. Start again.")
                self._size = None  # if this write fails, what it leaves behind is ours to cut off
                file.truncate(self._end)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise UnsmudgeError(f"Cannot write {self.path}: {error.strerror}. The decision is not saved.") from None
        if not self._end:
            _sync_folder(self.path.parent)
        self._size = self._end = self._end + len(content)
        self._ends_line = True
        for decision in decisions:
            self._note(decision)

    def _note(self, decision: Decision) -> None:
        if decision.action == "undo":
            self.standing.pop()
        else:
            self.standing.append(decision)

    def _parse(self, line: bytes) -> Decision:
        entry = json.loads(line)
        if entry["version"] > FORMAT_VERSION:
            raise UnsmudgeError(
                f"{self.path} has format {entry['version']}, newer than the {FORMAT_VERSION} "
                "that this unsmudge reads. Upgrade unsmudge."
            )
        if entry["action"] not in get_args(Action):
            raise ValueError
        fields = {name: entry.get(name) for name in CELLS}
        lists = {name: one if isinstance(one, list) else [one] * len(entry["row"]) for name, one in fields.items()}
        cells, digests = pl.DataFrame(lists, CELLS), entry.get("digest", ())
        if len(digests) not in (0, len(cells)):
            raise ValueError
        return Decision(
            entry["action"], entry["input"], cells, entry.get("joined", False), digests, entry.get("recipe")
        )


def _line(decision: Decision) -> bytes:
    time = datetime.now(UTC).isoformat(timespec="seconds")
    about = {"version": FORMAT_VERSION, "time": time, "action": decision.action, "input": decision.fingerprint}
    more = {"joined": decision.joined, "digest": list(decision.digests), "recipe": decision.recipe}
    head = json.dumps(about | {name: value for name, value in more.items() if value})
    fields = [pl.col("row").implode()]
    for field in decision.cells.drop("row"):
        if field.null_count() < len(field):
            fields.append(pl.first(field.name) if field.eq_missing(field[0]).all() else pl.col(field.name).implode())
    lists = decision.cells.select(fields).write_ndjson()
    return f"{head[:-1]}, {lists[1:]}".encode()


def _sync_folder(folder: Path) -> None:
    """A new file's name is safe only once its folder is on disk. Windows can't open a folder, and needn't."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
