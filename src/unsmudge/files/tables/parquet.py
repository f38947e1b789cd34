"""Parquet files, read and written in batches, with their types, compression and partition columns."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.arrow import ArrowTable, Batches, damage_named, empty_table

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "LZ4_HADOOP": "LZ4"}
"""Where the writer's name for one is not the reader's."""


class ParquetFiles(Batches):
    """One table, which may be spread over several files with the same columns, in folders such as `year=2024`."""

    def __init__(self, label: str, paths: list[Path], root: Path) -> None:
        self._int96_unit = "ns" if all(map(_fits_nanoseconds, paths)) else "us"
        schemas, rows = [], 0
        for path in paths:
            with _opened(path, self._int96_unit) as file:
                schemas.append(file.schema_arrow)
                rows += file.metadata.num_rows
        self._stored = _common_schema(paths, schemas)
        self._partitions = _partitions(paths, root, self._stored.names)
        self.schema = pyarrow.schema([*self._stored, *self._partitions.schema], self._stored.metadata)
        details: dict[str, Any] = {"format": "Parquet"}
        if self._partitions.num_columns:
            details["partitions"] = ", ".join(self._partitions.column_names)
        storage = ArrowTable(empty_table(self.schema)).storage if self.schema.names else []
        super().__init__(label, self.schema.names, storage, details, paths, ".parquet", rows)

    def content(self) -> Iterator[bytes]:
        yield from super().content()
        yield from (repr(column.to_pylist()).encode() for column in self._partitions.columns)

    def batches(self) -> Iterator[Any]:
        for part, path in enumerate(self.paths):
            with _opened(path, self._int96_unit) as file:
                for batch in file.iter_batches(self.rows_a_chunk):
                    batch.validate(full=True)
                    same = (pyarrow.repeat(column[part], len(batch)) for column in self._partitions.columns)
                    yield pyarrow.Table.from_arrays([*batch.columns, *same], schema=self.schema)

    def writer_options(self) -> dict[str, Any]:
        """As the first file with rows was written."""
        for path in self.paths:
            with _opened(path) as file:
                if file.metadata.num_row_groups:
                    group, legacy = file.metadata.row_group(0), _int96_columns(file)
                    codecs = [group.column(at).compression for at in range(group.num_columns)]
                    # The writer can't mix the two ways to store a moment, and the old one has no time zone.
                    moments = sum(str(field.type).count("timestamp[") for field in self.schema)
                    return {
                        "compression": _compression(self.schema, [_CODECS.get(codec, codec) for codec in codecs]),
                        "use_deprecated_int96_timestamps": 0 < len(legacy) == moments,
                    }
        return {}


@contextmanager
def _opened(path: Path, int96_unit: str = "ns") -> Iterator[Any]:
    options = {"pre_buffer": False, "buffer_size": 1 << 20, "page_checksum_verification": True}
    with (
        damage_named(path, "a Parquet"),
        pyarrow.parquet.ParquetFile(path, coerce_int96_timestamp_unit=int96_unit, **options) as file,
    ):
        yield file


def _int96_columns(file: Any) -> list[str]:
    return [column.path for column in file.schema if column.physical_type == "INT96"]


def _fits_nanoseconds(path: Path) -> bool:
    """Spark's INT96 moments can be finer than microseconds, or outside the years 1677 to 2262, which wrap round."""
    with _opened(path, "us") as file:
        for batch in file.iter_batches(columns=legacy) if (legacy := _int96_columns(file)) else ():
            for moments in (leaf for column in batch.columns for leaf in _leaves(column)):
                largest = pyarrow.compute.max(pyarrow.compute.abs(moments.cast(pyarrow.int64()))).as_py()
                if (largest or 0) >= 2**63 // 1_000:
                    return False
    return True


def _leaves(column: Any) -> Iterator[Any]:
    """The moments in a column, however deep."""
    if pyarrow.types.is_timestamp(column.type):
        yield column
    elif pyarrow.types.is_nested(column.type):
        for child in column.flatten() if pyarrow.types.is_struct(column.type) else [column.values]:
            yield from _leaves(child)


def _common_schema(paths: list[Path], schemas: list[Any]) -> Any:
    """A part in which a column is empty, or has fewer categories, may give it a narrower type."""
    common = schemas[0]
    for path, schema in zip(paths, schemas, strict=True):
        if not schema.equals(common):
            pairs = zip(common.types, schema.types, strict=False)
            alike = all(
                a == b or pyarrow.null() in (a, b) or all(map(pyarrow.types.is_dictionary, (a, b))) for a, b in pairs
            )
            try:
                common = pyarrow.unify_schemas([common, schema], promote_options="permissive")
            except pyarrow.ArrowException:
                alike = False
            if not alike or schema.names != schemas[0].names:
                raise UnsmudgeError(f"{path} has other columns or types than {paths[0]}. Clean them separately.")
    return common


def _partitions(paths: list[Path], root: Path, stored: list[str]) -> Any:
    """A row for each file, with what its folders' names say. A value is a number only if it is written as one."""
    folders = [path.relative_to(root).parent for path in paths]
    names = dict.fromkeys(part.partition("=")[0] for folder in folders for part in folder.parts if "=" in part)
    hive = pyarrow.dataset.HivePartitioning(pyarrow.schema((name, pyarrow.string()) for name in names))
    keys = [pyarrow.dataset.get_partition_keys(hive.parse(f"/{folder.as_posix()}/")) for folder in folders]
    columns = {name: [key.get(name) for key in keys] for name in names if name not in stored}

    def typed(values: list[str | None]) -> Any:
        are_numbers = all(re.fullmatch(r"0|-?[1-9]\d{0,8}", value) for value in values if value is not None)
        return pyarrow.array(values, pyarrow.string()).cast(pyarrow.int32() if are_numbers else pyarrow.string())

    return pyarrow.table({name: typed(values) for name, values in columns.items()})


def _compression(schema: Any, codecs: list[str]) -> str | dict[str, str]:
    """`codecs` are those of the stored columns in order, which the writer wants by the paths that it gives them."""
    if len({*codecs}) == 1:
        return codecs[0]
    pyarrow.parquet.write_table(empty_table(schema), sample := pyarrow.BufferOutputStream())
    leaves = pyarrow.parquet.ParquetFile(sample.getvalue()).schema
    return {leaf.path: codecs[min(at, len(codecs) - 1)] for at, leaf in enumerate(leaves)}
