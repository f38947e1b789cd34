"""Opens text files, packed or not, so that what is read can be written back byte for byte."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import ReadOptions

BYTE_ORDER_MARK = "\ufeff"
SAMPLE_BYTES = 1 << 24
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030", "big5"),
)
"""Those that spreadsheets write. Given every encoding, the detector takes short Western text for rarer ones."""
TABLES = (".csv", ".tsv", ".tab", ".psv", ".json", ".jsonl", ".ndjson")


def _zstandard(path: Path, mode: str) -> Any:
    import pyarrow

    return (pyarrow.input_stream if mode == "rb" else pyarrow.output_stream)(path, "zstd")


_PACKERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": partial(gzip.open, compresslevel=4),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _zstandard,
}
PACKED = (*_PACKERS, ".zip")
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


class TextFile:
    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        self.path, self.label = path, label
        self.packing = path.suffix.lower() if path.suffix.lower() in PACKED else ""
        self.member = self._choose_member(options.table) if self.packing == ".zip" else None
        inner = PurePath(self.member or (path.stem if self.packing else path.name)).suffix
        self.format, self.extension = inner.lower(), inner + path.suffix * bool(self.packing)
        with self._bytes() as file:
            sample = file.read(SAMPLE_BYTES)
        self.encoding = self._encoding(sample, options.encoding)
        self.start = sample[:1_000].decode(self.encoding, "ignore").removeprefix(BYTE_ORDER_MARK).lstrip()

    @property
    def details(self) -> dict[str, Any]:
        return {"encoding": self.encoding} | ({"member": self.member} if self.member else {})

    @contextmanager
    def lines(self) -> Iterator[IO[str]]:
        """The text, in lines that keep their own endings."""
        try:
            with self._bytes() as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
                yield text
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 30, 0) : error.end + 10].decode(self.encoding, "replace")
            raise UnsmudgeError(
                f"{self.label} is not all {self.encoding}, as in {near!r}. Give its encoding with --encoding."
            ) from None

    def write(self, path: Path, pieces: Iterator[str]) -> None:
        """Save text to `path`, encoded and packed as this file is."""
        with self._packed(path) as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            text.writelines(pieces)

    def _encoding(self, sample: bytes, given: str | None) -> str:
        """An encoding that reads a byte order mark as a character, and so keeps it when the text is written."""
        found = given or _detected(sample)
        if found is None:
            raise UnsmudgeError(f"{self.label} is not text, nor a kind of table that its name tells. Save it as CSV.")
        try:
            "".encode(found)
        except LookupError:
            raise UnsmudgeError(f"There is no encoding {given!r}. Try utf-8, utf-16 or cp1252.") from None
        name = codecs.lookup(found).name.removesuffix("-sig")
        if name in ("utf-16", "utf-32"):
            return name + ("-le" if sample.startswith(codecs.BOM_LE) else "-be")
        return name

    @contextmanager
    def _bytes(self) -> Iterator[Any]:
        with self._damage_named():
            if self.member:
                with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as file:
                    yield file
            else:
                with _PACKERS.get(self.packing, open)(self.path, "rb") as file:
                    yield file

    @contextmanager
    def _packed(self, path: Path) -> Iterator[Any]:
        if not self.member:
            with _PACKERS.get(self.packing, open)(path, "wb") as file:
                yield file
            return
        with zipfile.ZipFile(self.path) as original, zipfile.ZipFile(path, "w") as archive:
            for member in original.infolist():
                with original.open(member) as old, archive.open(member, "w") as new:
                    if member.filename == self.member:
                        yield new
                    else:
                        shutil.copyfileobj(old, new)

    def _choose_member(self, wanted: str | None) -> str:
        with self._damage_named(), zipfile.ZipFile(self.path) as archive:
            members = archive.infolist()
        if any(member.flag_bits & 1 for member in members):
            raise UnsmudgeError(f"{self.label} is encrypted. Unpack it first.")
        names = [one.filename for one in members if not re.search(r"(^|/)(\.|__MACOSX)|/$", one.filename)]
        tables = [name for name in names if name.lower().endswith(TABLES)] or names
        chosen = [name for name in names if wanted in (name, PurePath(name).name)] if wanted else tables
        if len(chosen) != 1:
            problem = f"has no single file {wanted!r}" if wanted else f"holds {len(tables)} files"
            raise UnsmudgeError(f"{self.label} {problem}. Name one with --table: {', '.join(tables[:20])}.")
        return chosen[0]

    @contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            if reason := getattr(error, "strerror", None):
                raise UnsmudgeError(f"Cannot read {self.label}: {reason}.") from None
            raise UnsmudgeError(f"{self.label} is truncated, damaged or not a {self.packing} file.") from None


def _detected(sample: bytes) -> str | None:
    import chardet

    # ASCII is the same in every encoding of one byte, and a table has so much of it that it would drown the rest.
    if sample.count(0) * 10 < len(sample):
        lines = [] if sample.isascii() else sample.splitlines()[: -1 if len(sample) == SAMPLE_BYTES else None]
        words = re.split(rb"[\s,;]+", b" ".join(islice((line for line in lines if not line.isascii()), 2_000)))
        sample = b" ".join(word for word in dict.fromkeys(words) if not word.isascii())
    found = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    # The name is part of the fingerprint, so it must not hang on a toss-up between encodings that read alike.
    alike = found and found != "utf-8" and sample.decode(found, "replace") == sample.decode("cp1252", "replace")
    return "cp1252" if alike else found
