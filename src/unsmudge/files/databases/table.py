"""A table or a query's result, as it was when it was read. The database itself is never written to."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow
import pyarrow.parquet

from unsmudge.errors import UnsmudgeError
from unsmudge.files.databases import sql
from unsmudge.files.databases.address import without_password
from unsmudge.files.databases.connections import AS_TEXT, Connection, connection_for
from unsmudge.files.databases.repairs import REPAIRS_FILE, Target, script, updates
from unsmudge.files.tables.arrow import ArrowTable, Batches, damage_named, empty_table, patched_table
from unsmudge.files.tables.copies import from_copy
from unsmudge.files.tables.source import Chunk, ReadOptions, Source, distinct_names, within


class DatabaseTable(Batches):
    """It reads its `copy`: a Parquet file of the rows, whose metadata says where they came from."""

    def __init__(self, copy: Path, address: str) -> None:
        with damage_named(copy.name, "a Parquet"), pyarrow.parquet.ParquetFile(copy) as file:
            self._marked, rows = file.schema_arrow, file.metadata.num_rows
        details, target = json.loads(self._marked.metadata[b"unsmudge"])
        self.target = target and Target(**target)
        self.schema = pyarrow.schema(field.remove_metadata() for field in self._marked)
        storage = ArrowTable(empty_table(self.schema)).storage
        storage = [
            "opaque" if field.metadata == AS_TEXT else own for field, own in zip(self._marked, storage, strict=True)
        ]
        super().__init__(address, self.schema.names, storage, details, [], ".parquet", rows, address=address, copy=copy)
        if not self.target:
            self.note(f"The database is unchanged. Give --key to also get {REPAIRS_FILE}, which repairs it.")
        else:
            self.note(f"The database is unchanged. To repair it, read {REPAIRS_FILE} and run it there.")

    @property
    def output_names(self) -> list[str]:
        return super().output_names + [REPAIRS_FILE] * bool(self.target)

    def batches(self) -> Iterator[Any]:
        with damage_named(self.copy, "a Parquet"), pyarrow.parquet.ParquetFile(self.copy, pre_buffer=False) as file:
            for batch in file.iter_batches(self.rows_a_chunk, use_threads=False):
                yield pyarrow.Table.from_arrays(batch.columns, schema=self.schema)

    def chunks(self) -> Iterator[Chunk]:
        fixed = np.isin(self.names, self.target.fixed if self.target else [])
        return (replace(chunk, computed=np.broadcast_to(fixed, chunk.text.shape)) for chunk in super().chunks())

    def write_output(self, folder: Path, changes: pl.DataFrame) -> None:
        super().write_output(folder, changes)
        if self.target:
            with (folder / REPAIRS_FILE).open("w", encoding="utf-8", newline="") as file:
                file.writelines(script(self.target, self._updates(changes)))

    def _updates(self, changes: pl.DataFrame) -> Iterator[str]:
        for start, batch in self._numbered():
            own = within(changes, start, len(batch))
            yield from updates(self.target, self._marked, batch, patched_table(batch, own), own)


def read_database(address: str, kind: str, options: ReadOptions) -> Source:
    """`kind` is what a file's first bytes show it to be, or empty for a server."""
    label, connection = without_password(address), connection_for(address, kind)

    def saved(folder: Path) -> Source:
        try:
            with closing(connection):
                connection.open(address)
                _save(connection, label, options, folder / "input.parquet")
        except connection.errors as error:
            cause = re.sub(r"^[A-Z_]+: |\[libpq\] |\s*(\nLINE \d|Query was:|SQLSTATE).*", "", str(error), flags=re.S)
            raise UnsmudgeError(f"Cannot read {label}: {' '.join(cause.split())[:300].rstrip('.')}.") from None
        return DatabaseTable(folder / "input.parquet", label)

    source = from_copy(saved)
    source.address = str(Path(address).absolute()) if kind else label
    return source


def _save(connection: Connection, label: str, options: ReadOptions, path: Path) -> None:
    if options.query and options.key and not options.table:
        raise UnsmudgeError(
            f"With --query, {REPAIRS_FILE} needs to know what to update. Add --table, or leave out --key."
        )
    table = () if options.query and not options.table else _find_table(connection, label, options.table)
    whole = f"(SELECT * FROM {sql.name(*table)}) AS q"
    # The line break ends a comment at the end of the query.
    source = f"({options.query.strip().rstrip('; ')}\n) AS q" if options.query else whole
    columns = connection.columns(source)
    if columns != distinct_names(columns):
        raise UnsmudgeError("The query gives two columns the same name. Rename one with AS.")
    target, key = None, _find_key(label, columns, options.key)
    if key:
        for rows in dict.fromkeys((source, whole)):
            _require_unique(connection, label, rows, key)
        updatable = set(connection.columns(whole)) - {*key, *connection.generated(table)}
        target = Target(connection.engine, table, key, [name for name in columns if name not in updatable])
    details = {"format": connection.engine, "table": ".".join(table), "query": options.query, "key": ", ".join(key)}
    about = json.dumps([{name: value for name, value in details.items() if value}, target and target._asdict()])
    # In the key's order, a row keeps its number from one run to the next.
    order = "ORDER BY " + ", ".join(f"q.{sql.name(name)}" for name in key) if key else ""
    schema, batches = connection.read(source, order)
    with pyarrow.parquet.ParquetWriter(
        path, schema := schema.with_metadata({"unsmudge": about}), compression="zstd"
    ) as writer:
        for batch in batches:
            writer.write_table(pyarrow.Table.from_arrays(batch.columns, schema=schema))


def _find_table(connection: Connection, label: str, wanted: str | None) -> tuple[str, ...]:
    tables = connection.tables()
    if wanted is None and len(tables) == 1:
        return tables[0]
    for fold in (str, str.casefold) if wanted else ():
        for table in tables:
            if fold(str(wanted)) in (fold(table[-1]), fold(".".join(table)), fold(sql.name(*table))):
                return table
    names = [table[-1] if table[:-1] == tables[0][:-1] else ".".join(table) for table in tables]
    listed = (
        f"Name one with --table: {', '.join(names[:20])}{' …' * (len(names) > 20)}."
        if names
        else "It has none to read."
    )
    raise UnsmudgeError(f"{label} has no {f'table {wanted!r}' if wanted else 'single table'}. {listed}")


def _find_key(label: str, columns: list[str], given: Any) -> list[str]:
    listed = [given] if isinstance(given, str) else list(given or ())
    wanted = [part.strip() for name in listed for part in ([name] if name in columns else name.split(","))]
    known = {name.casefold(): name for name in columns} | {name: name for name in columns}
    if lacking := [name for name in wanted if name not in known and name.casefold() not in known]:
        raise UnsmudgeError(
            f"{label} has no column {lacking[0]!r} to be the key. Its columns are: {', '.join(columns)}."
        )
    return [known.get(name) or known[name.casefold()] for name in wanted]


def _require_unique(connection: Connection, label: str, source: str, key: list[str]) -> None:
    texts = ", ".join(f"CAST(q.{sql.name(name)} AS text)" for name in key)
    columns = [f"q.{sql.name(name)}" for name in key]
    empty = " OR ".join(f"{column} IS NULL" for column in columns)
    grouped = f"SELECT {texts}, count(*) FROM {source} GROUP BY {', '.join(columns)}"
    for *values, rows in connection.rows(f"{grouped} HAVING count(*) > 1 OR {empty} LIMIT 1"):
        problem = "some rows have none" if None in values else f"{rows:,} rows have {', '.join(values)[:60]}"
        raise UnsmudgeError(
            f"{label}: the key {', '.join(key)} is not unique, as {problem}. Give columns that tell every row apart."
        )
