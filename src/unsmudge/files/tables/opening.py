"""Chooses the reader for a table."""

import glob
import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.dask_frame import DaskTable
from unsmudge.files.tables.delimited import DelimitedFile
from unsmudge.files.tables.frames import ArrowTable, NumPyTable, PandasTable, PolarsTable
from unsmudge.files.tables.json_lines import JsonLinesFile
from unsmudge.files.tables.source import ReadOptions, Source
from unsmudge.files.tables.text_file import extension_of

PARQUET = (".parquet", ".pq")
SAVE_AS_XLSX = (".xls", ".xlsb", ".ods", ".numbers")


def open_table(data: Any, options: ReadOptions | None = None) -> Source:
    """A path, a pandas or Polars frame, an Arrow table, or a 2-D array."""
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return _open_path(Path(data), options or ReadOptions())
    library = type(data).__module__.partition(".")[0]
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return PolarsTable(data.lazy().collect())
    if hasattr(data, "npartitions") and hasattr(data, "columns"):
        return DaskTable(data)
    if hasattr(data, "isetitem"):
        return PandasTable(data)
    if library == "pyarrow" and hasattr(data, "set_column"):
        return ArrowTable(data)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return NumPyTable(np.asarray(data))
    given = f"an array of shape {data.shape}" if isinstance(data, np.ndarray) else f"a {type(data).__name__}"
    raise UnsmudgeError(f"Expected a path, a pandas or Polars frame, an Arrow table or a 2-D array, but got {given}.")


def parquet_parts(path: Path) -> list[Path]:
    """The Parquet files that a file, folder or glob pattern stands for."""
    if path.is_dir():
        found = list(path.rglob("*"))
    else:
        found = [path] if path.exists() else [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    return sorted(part for part in found if part.suffix.lower() in PARQUET and part.is_file())


def _open_path(path: Path, options: ReadOptions) -> Source:
    if parts := parquet_parts(path):
        from unsmudge.files.tables.parquet import ParquetFiles

        return ParquetFiles(str(path), parts)
    if not path.is_file():
        raise UnsmudgeError(f"{path}: " + ("this folder holds no Parquet files." if path.is_dir() else "no such file."))
    if not os.access(path, os.R_OK):
        raise UnsmudgeError(f"{path}: no permission to read it.")
    if not path.stat().st_size:
        raise UnsmudgeError(f"{path} is empty.")
    extension = extension_of(path).lower().removesuffix(".gz")
    if extension in SAVE_AS_XLSX:
        raise UnsmudgeError(f"{path}: cannot read {extension} files. Save it as .xlsx or .csv.")
    if extension in (".xlsx", ".xlsm"):
        from unsmudge.files.tables.xlsx import Workbook

        return Workbook(path, options)
    if options.sheet is not None:
        raise UnsmudgeError(f"{path} is not a workbook, so it has no sheet {options.sheet!r}.")
    if extension == ".npy":
        return _open_array(path)
    return JsonLinesFile(path, options) if extension in (".jsonl", ".ndjson", ".json") else DelimitedFile(path, options)


def _open_array(path: Path) -> Source:
    try:
        array = np.load(path, allow_pickle=False)
    except (ValueError, EOFError):
        raise UnsmudgeError(f"{path} is truncated, holds Python objects, or is not a NumPy file.") from None
    source = open_table(array)
    source.label, source.paths = str(path), [path]
    return source
