"""The data that decisions are about, and how it comes out under them."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import ImageSet
from unsmudge.files.tables.source import LONGEST_CELL, Source, distinct_names
from unsmudge.files.tables.typed import from_text
from unsmudge.images import ImageOutcome
from unsmudge.runs.origin import fingerprint_of, image_bytes, table_bytes


class Subject(ABC):
    label: str
    paths: list[Path]

    @abstractmethod
    def measure(self) -> str:
        """The fingerprint of the data as it is now."""

    @cached_property
    def fingerprint(self) -> str:
        """The fingerprint as it was first measured."""
        self._measured_at = self._stamps()
        return self.measure()

    def confirm(self, expected: str | None = None) -> None:
        """Refuse data that has changed since it was first measured, or whose fingerprint is not the `expected` one."""
        first = self.fingerprint
        now = first if self._stamps() == self._measured_at else self.measure()
        if now != (expected or first):
            raise UnsmudgeError(
                f"{self.label} has changed since the findings were made, so they may point at the wrong places. "
                "Restore it, or clean it again."
            )

    def _stamps(self) -> list[tuple[int, int]]:
        """While no file's size or time changes, there is no need to read it all again."""
        files = (file for path in self.paths for file in (path.rglob("*") if path.is_dir() else [path]))
        return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]

    @abstractmethod
    def check(self, cells: pl.DataFrame) -> None:
        """Refuse texts that the data cannot hold."""

    def settled(self, ledger: pl.LazyFrame) -> pl.LazyFrame:
        """The ledger with all that follows from which findings are applied."""
        return ledger

    @abstractmethod
    def cleaned(self, ledger: pl.LazyFrame) -> Any: ...

    @abstractmethod
    def write(self, folder: Path, ledger: pl.LazyFrame) -> None: ...


class TableSubject(Subject):
    def __init__(self, source: Source) -> None:
        self.source, self.label, self.paths = source, source.label, source.paths
        self.names = distinct_names(source.names)

    def measure(self) -> str:
        return fingerprint_of(table_bytes(self.source))

    def check(self, cells: pl.DataFrame) -> None:
        encoding = self.source.details.get("encoding", "utf-8")
        texts = cells.drop_nulls("text").unique(["column", "text"], keep="first", maintain_order=True)
        for (name,), part in texts.partition_by("column", as_dict=True).items():
            dtype = self.source.dtype(self.names.index(name))
            for row, text, fits in part.select("row", "text", fits=from_text(part["text"], dtype).is_not_null()).rows():
                problem = None if fits else f"is no {dtype} value"
                if len(text) > LONGEST_CELL or "\0" in text:
                    problem = "is too long, or is not text"
                elif text.encode(encoding, "replace").decode(encoding) != text:
                    problem = f"has letters that the file's encoding, {encoding}, lacks"
                if problem:
                    raise UnsmudgeError(f"Row {row}, column {name!r}: {text[:60]!r} {problem}. Give another value.")

    def cleaned(self, ledger: pl.LazyFrame) -> Any:
        return self.source.patched(self._changes(ledger))

    def write(self, folder: Path, ledger: pl.LazyFrame) -> None:
        self.source.write(folder / f"cleaned{self.source.extension}", self._changes(ledger))

    def _changes(self, ledger: pl.LazyFrame) -> pl.DataFrame:
        position = pl.col("column").replace_strict(self.names, range(len(self.names)), return_dtype=pl.Int64)
        return (
            ledger.filter("applied").select("row", position.alias("position"), "text").sort("row", "position").collect()
        )


class ImageSubject(Subject):
    outcome: ImageOutcome
    """Set once the images are judged, since only a model can repair them."""

    def __init__(self, images: ImageSet) -> None:
        self.images, self.paths = images, images.paths
        self.label = str(self.paths[0]) if self.paths else "The array"

    def measure(self) -> str:
        return fingerprint_of(image_bytes(self.images))

    def check(self, cells: pl.DataFrame) -> None:
        if cells["text"].is_not_null().any():
            raise UnsmudgeError("The repair of an image can be accepted or rejected, but not edited.")

    def settled(self, ledger: pl.LazyFrame) -> pl.LazyFrame:
        outcome, found = self._repairing(ledger), ledger.collect()
        rows = found["row"]
        found = found.with_columns(applied=outcome.is_repaired(rows.to_numpy()))
        return (
            found.with_columns(outcome.saved_as(rows.to_list()), file="value") if self.images.names else found
        ).lazy()

    def cleaned(self, ledger: pl.LazyFrame) -> Any:
        return self._repairing(ledger).cleaned

    def write(self, folder: Path, ledger: pl.LazyFrame) -> None:
        self._repairing(ledger).write(folder)

    def _repairing(self, ledger: pl.LazyFrame) -> ImageOutcome:
        return self.outcome.repairing(ledger.filter("applied").collect()["row"].to_numpy())
