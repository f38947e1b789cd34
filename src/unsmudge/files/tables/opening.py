"""Chooses the reader for a table."""

import glob
import os
import re
import shutil
import sys
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from narwhals import dependencies as libraries

from unsmudge.errors import UnsmudgeError
from unsmudge.files.databases.address import is_address, without_password
from unsmudge.files.tables.copies import from_copy
from unsmudge.files.tables.dask_frame import DaskTable
from unsmudge.files.tables.delimited import DelimitedFile
from unsmudge.files.tables.frames import NumPyTable, PandasTable, PolarsTable
from unsmudge.files.tables.json_file import JsonFile
from unsmudge.files.tables.source import ReadOptions, Source
from unsmudge.files.tables.text_file import TextFile
from unsmudge.models import devices

STANDARD_INPUT = "-"
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
ARROW = (".arrow", ".arrows", ".feather", ".ipc")
JSON = (".jsonl", ".ndjson", ".json")
_DATABASES = (".sqlite", ".duckdb")
_SIGNATURES = {
    rb"SQLite format 3\0": ".sqlite",
    rb".{8}DUCK..\0\0": ".duckdb",
    rb"PAR1[^ -~]": ".parquet",
    rb"ARROW1\0|FEA1\0|\xff{4}": ".arrow",
    rb"PK\x03\x04.{26}mimetype": ".ods",
    rb"PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/)": ".xlsx",
    rb"PK\x03\x04": ".zip",
    rb"\xd0\xcf\x11\xe0": ".xls",
    rb"\x1f\x8b": ".csv.gz",
    rb"BZh.1AY": ".csv.bz2",
    rb"\xfd7zXZ": ".csv.xz",
    rb"\x28\xb5\x2f\xfd": ".csv.zst",
    rb'(\xef\xbb\xbf)?\s*\{\s*"': ".jsonl",
    rb"(\xef\xbb\xbf)?\s*\[\s*\{": ".json",
}
"""For what has no name to go by: standard input, and databases, which are called anything."""


def open_table(data: Any, options: ReadOptions | None = None) -> Source:
    """A path, a database's address, a pandas, Polars or Dask frame, an Arrow table, or a 2-D array."""
    devices.claim_process()
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return _open_named(os.fspath(data), options or ReadOptions())
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return PolarsTable(data.lazy().collect())
    if libraries.is_dask_dataframe(data):
        return DaskTable(data)
    if libraries.is_pandas_like_dataframe(data):
        return PandasTable(data)
    if libraries.is_pyarrow_table(data):
        from unsmudge.files.tables.arrow import ArrowTable

        return ArrowTable(data)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return NumPyTable(np.asarray(data))
    given = f"an array of shape {data.shape}" if isinstance(data, np.ndarray) else f"a {type(data).__name__}"
    raise UnsmudgeError(f"Expected a path, a pandas or Polars frame, an Arrow table or a 2-D array, but got {given}.")


def open_copy(copy: Path, address: str, options: ReadOptions) -> Source:
    """The `Source.copy` that a run has kept of the table at `address`."""
    if address == STANDARD_INPUT:
        with copy.open("rb") as file:
            return _open_stream(file, options)
    from unsmudge.files.databases.table import DatabaseTable

    return from_copy(lambda folder: DatabaseTable(Path(shutil.copy(copy, folder)), address))


def parquet_parts(path: Path) -> list[Path]:
    """The Parquet files that a file, folder or glob pattern stands for, with part-2 before part-10."""
    if path.is_file():
        return [path] * (path.suffix.lower() in PARQUET)
    found = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    root = _root(path)
    # Writers keep their drafts and their own records under such names.
    parts = [
        part
        for part in found
        if part.suffix.lower() in PARQUET and part.is_file()
        if not any(re.match(r"\.|_[^=]*$", name) for name in part.relative_to(root).parts)
    ]
    return sorted(parts, key=lambda part: [_in_numeric_order(name) for name in part.parts])


def _in_numeric_order(name: str) -> str:
    """Its numbers padded to one length. The digits of a random id are no number."""
    return re.sub(r"[0-9a-f]{8}(?:-?[0-9a-f]){24}|(\d+)", lambda found: found[0].zfill(20 * bool(found[1])), name)


def _root(path: Path) -> Path:
    """The folder below which a pattern looks."""
    if path.exists():
        return path if path.is_dir() else path.parent
    return Path(*takewhile(lambda name: not re.search(r"[*?[]", name), path.parts))


def _open_named(name: str, options: ReadOptions) -> Source:
    if is_address(name):
        return _open_database(name, "", options)
    if name == STANDARD_INPUT:
        return _open_stream(sys.stdin.buffer, options)
    path = Path(name)
    if path.is_fifo():
        with path.open("rb") as file:
            return _open_stream(file, options)
    if not path.is_file() and not parquet_parts(path):
        problem = "this folder holds no Parquet files." if path.is_dir() else "no such file."
        raise UnsmudgeError(f"{without_password(name)}: {problem}")
    if path.is_file() and not os.access(path, os.R_OK):
        raise UnsmudgeError(f"{path}: no permission to read it.")
    return _open_path(path, str(path), options)


def _open_stream(stream: IO[bytes], options: ReadOptions) -> Source:
    def saved(folder: Path) -> Source:
        with (path := folder / "input").open("wb") as file:
            shutil.copyfileobj(stream, file)
        path = path.rename(path.with_suffix(_signature(path) or ".csv"))
        source = _open_path(path, "Standard input", options)
        if not source.copy:
            source.address, source.copy = STANDARD_INPUT, path
        return source

    return from_copy(saved)


def _signature(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(200)
    return next((suffix for pattern, suffix in _SIGNATURES.items() if re.match(pattern, start, re.S)), None)


def _open_path(path: Path, label: str, options: ReadOptions) -> Source:
    if path.is_file() and not path.stat().st_size:
        raise UnsmudgeError(f"{label} is empty.")
    suffix = path.suffix.lower() if path.is_file() else ".parquet"
    if path.is_file() and (kind := _signature(path)) in _DATABASES:
        return _open_database(str(path), kind, options)
    options.refuse(label, "a database", "query", *["table"] * (suffix != ".zip"))
    if suffix in WORKBOOKS:
        from unsmudge.files.tables.workbook import Workbook

        return Workbook(path, label, options)
    options.refuse(label, "a workbook", "sheet", "range")
    if suffix in PARQUET:
        from unsmudge.files.tables.parquet import ParquetFiles

        return ParquetFiles(label, parquet_parts(path), _root(path))
    if suffix in ARROW:
        from unsmudge.files.tables.arrow import ArrowFile

        return ArrowFile(path, label)
    if suffix == ".npy":
        return _open_array(path)
    file = TextFile(path, label, options)
    is_json = file.format in JSON or re.match(r'(\[\s*)?\{\s*"[^"]*"\s*:', file.start)
    return JsonFile(file) if is_json else DelimitedFile(file, options)


def _open_database(address: str, kind: str | None, options: ReadOptions) -> Source:
    from unsmudge.files.databases.table import read_database

    options.refuse(without_password(address), "a workbook", "sheet", "range")
    return read_database(address, kind or "", options)


def _open_array(path: Path) -> Source:
    try:
        array = np.load(path, allow_pickle=False)
    except (ValueError, EOFError):
        raise UnsmudgeError(f"{path} is truncated, holds Python objects, or is not a NumPy file.") from None
    source = open_table(array)
    source.label, source.paths = str(path), [path]
    return source
