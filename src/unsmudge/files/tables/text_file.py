"""Opens text files, gzipped or not, so that what is read can be written back byte for byte."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from unsmudge.errors import UnsmudgeError

BYTE_ORDER_MARK = "\ufeff"
SAMPLE_BYTES = 1 << 24
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]
"""Those that spreadsheets write. Given every encoding, the detector takes short Western text for rarer ones."""


def extension_of(path: Path) -> str:
    return "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix


def find_encoding(path: Path, given: str | None) -> str:
    """An encoding that reads a byte order mark as a character, and so keeps it when the text is written."""
    with _opened(path, "rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES and b"\0" not in sample:
        sample = sample[: sample.rfind(b"\n") + 1]
    if not given:
        best = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=1.0).best()
        if best is None:
            raise UnsmudgeError(f"{path} is not text in any usual encoding. If it is text, give --encoding.")
        given = best.encoding
    try:
        name = codecs.lookup(given).name.removesuffix("-sig")
    except LookupError:
        raise UnsmudgeError(f"There is no encoding {given!r}. Try utf-8, utf-16 or cp1252.") from None
    if name in ("utf-16", "utf-32"):
        return name + ("-le" if sample.startswith(codecs.BOM_LE) else "-be")
    return name


@contextmanager
def text_lines(path: Path, encoding: str, mode: str = "r") -> Iterator[IO[str]]:
    """The file as lines that keep their own endings."""
    try:
        with _opened(path, mode + "t", encoding=encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise UnsmudgeError(f"{path} is not all {encoding}: {error}. Give its encoding with --encoding.") from None


@contextmanager
def _opened(path: Path, mode: str, **options: Any) -> Iterator[Any]:
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path, mode, compresslevel=4, **options) as zipped:
                yield zipped
        else:
            with path.open(mode, **options) as file:
                yield file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UnsmudgeError(f"{path} is truncated or not a gzip file.") from None
