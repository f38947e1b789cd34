"""Read-only connections to each kind of database, which give a query's rows as Arrow batches."""

import importlib
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import pyarrow

from unsmudge.errors import UnsmudgeError
from unsmudge.files.databases import sql
from unsmudge.files.databases.address import for_the_driver, without_password
from unsmudge.files.tables.source import CELLS_A_CHUNK

CONNECT_SECONDS = 10
AS_TEXT, MIXED = {b"unsmudge": b"as text"}, {b"unsmudge": b"mixed"}
"""What a field's metadata says of a column that is only carried as text, and of one with both numbers and text."""

_TABLES = """
    SELECT table_schema::text, table_name::text FROM information_schema.tables
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY table_schema <> current_schema(), 1, 2
"""
_GENERATED = """
    SELECT column_name::text FROM information_schema.columns
    WHERE table_schema = {} AND table_name = {} AND is_generated = 'ALWAYS'
"""


class Connection(ABC):
    """All that it reads is from one moment. A `source` is a query in brackets, with a name."""

    engine: ClassVar[sql.Engine]
    errors: tuple[type[Exception], ...]
    _connection: Any

    @abstractmethod
    def open(self, address: str) -> None: ...

    @abstractmethod
    def read(self, source: str, order: str) -> tuple[Any, Iterator[Any]]:
        """The schema, in types that Parquet holds, and the batches."""

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._run(query).fetchall()

    def columns(self, source: str) -> list[str]:
        return [column[0] for column in self._run(f"SELECT * FROM {source} LIMIT 0").description]

    def tables(self) -> list[tuple[str, ...]]:
        """Each one's schema and name, with those first that need no schema."""
        return self.rows(_TABLES)

    def generated(self, table: tuple[str, ...]) -> list[str]:
        """The columns that the database computes, which no update may set."""
        return [row[0] for row in self.rows(_GENERATED.format(*(sql.literal(part, self.engine) for part in table)))]

    def close(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    def _survey(self, source: str, names: list[str], aggregate: str) -> dict[str, Any]:
        """For each of these columns, an `aggregate` that has {0} in place of the column's name."""
        wanted = ", ".join(aggregate.format(f"q.{sql.name(name)}") for name in names)
        return dict(zip(names, self.rows(f"SELECT {wanted} FROM {source}")[0] if names else (), strict=True))

    def _with_infinity(self, source: str, moments: list[str]) -> set[str]:
        """Arrow has no such date."""
        return {name for name, has in self._survey(source, moments, "bool_or(NOT isfinite({0}))").items() if has}

    def _run(self, query: str) -> Any:
        return self._connection.execute(query)


class Sqlite(Connection):
    """Through Python's own driver. ADBC's fixes a column's type by its first rows, and stops at a value of another."""

    engine, errors = "SQLite", (sqlite3.Error,)

    def open(self, address: str) -> None:
        self._connection = sqlite3.connect(f"{Path(address).absolute().as_uri()}?mode=ro", uri=True)
        self._run("BEGIN")

    def tables(self) -> list[tuple[str, ...]]:
        return self.rows("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'")

    def generated(self, table: tuple[str, ...]) -> list[str]:
        return [row[1] for row in self.rows(f"PRAGMA table_xinfo({sql.name(*table)})") if row[6]]

    def read(self, source: str, order: str) -> tuple[Any, Iterator[Any]]:
        names = self.columns(source)
        # Any column can hold a value of any type. An integer is "long" if a float would round it.
        kind = "CASE WHEN typeof({0}) = 'integer' AND {0} NOT BETWEEN -9e15 AND 9e15 THEN 'long' ELSE typeof({0}) END"
        kinds = self._survey(source, names, f"group_concat(DISTINCT {kind})")
        schema = pyarrow.schema(
            _sqlite_field(name, set((kinds[name] or "null").split(",")) - {"null"}) for name in names
        )
        return schema, self._batches(self._run(f"SELECT * FROM {source} {order}"), schema)

    def _batches(self, cursor: Any, schema: Any) -> Iterator[Any]:
        while rows := cursor.fetchmany(CELLS_A_CHUNK // 2 // len(schema) + 1):
            columns = [
                [value if isinstance(value, bytes | None) else str(value) for value in column]
                if field.metadata
                else column
                for field, column in zip(schema, zip(*rows, strict=True), strict=True)
            ]
            yield pyarrow.record_batch(list(map(pyarrow.array, columns, schema.types)), schema=schema)


def _sqlite_field(name: str, kinds: set[str]) -> Any:
    if "blob" in kinds:
        return pyarrow.field(name, pyarrow.large_binary(), metadata=MIXED)
    if kinds <= {"text"}:
        return pyarrow.field(name, pyarrow.string())
    if kinds <= {"integer", "long"}:
        return pyarrow.field(name, pyarrow.int64())
    if kinds <= {"integer", "real"}:
        return pyarrow.field(name, pyarrow.float64())
    return pyarrow.field(name, pyarrow.string(), metadata=MIXED)


class DuckDb(Connection):
    engine = "DuckDB"

    def __init__(self) -> None:
        self._driver = _driver("duckdb", self.engine)
        self.errors = (self._driver.Error, pyarrow.ArrowException)

    def open(self, address: str) -> None:
        self._connection = self._driver.connect(address, read_only=True, config={"autoinstall_known_extensions": False})
        self._run("SET TimeZone = 'UTC'")

    def read(self, source: str, order: str) -> tuple[Any, Iterator[Any]]:
        kinds = {name: str(kind) for name, kind, *_ in self._run(f"SELECT * FROM {source} LIMIT 0").description}
        # Parquet has no type for these, or Arrow's would round the longest integers or drop a time's zone.
        odd = re.compile(r"(?!ENUM).*\b(INTERVAL|UNION|U?HUGEINT|BIT|VARINT|BIGNUM|TIME WITH|JSON)\b")
        moments = [name for name, kind in kinds.items() if re.fullmatch(r"DATE|TIMESTAMP[\w ]*", kind)]
        as_text = {name for name, kind in kinds.items() if odd.match(kind)} | self._with_infinity(source, moments)
        rows = self._connection.sql(_select(kinds, as_text, source, order))
        reader = rows.to_arrow_reader(CELLS_A_CHUNK // len(kinds) + 1)
        fields = [field.with_metadata(AS_TEXT) if field.name in as_text else field for field in reader.schema]
        return pyarrow.schema(fields), reader


class Postgres(Connection):
    engine = "PostgreSQL"
    _MOMENTS = ("date", "timestamp", "timestamptz")
    _KEPT = (
        *_MOMENTS,
        "time",
        "bool",
        "int2",
        "int4",
        "int8",
        "float4",
        "float8",
        "text",
        "varchar",
        "bpchar",
        "bytea",
    )
    """The types that the driver gives as they are. The others are read as text."""

    def __init__(self) -> None:
        self._driver = _driver("adbc_driver_postgresql.dbapi", self.engine)
        self.errors = (self._driver.Error, pyarrow.ArrowException, OSError)

    def open(self, address: str) -> None:
        address = for_the_driver(address)
        settings = {"connect_timeout": CONNECT_SECONDS, "client_encoding": "UTF8"}
        for name, value in settings.items():
            address += f"{'&' if '?' in address else '?'}{name}={value}" * (f"{name}=" not in address)
        self._connection = self._driver.connect(address)
        self._cursor = self._connection.cursor()
        self._run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def read(self, source: str, order: str) -> tuple[Any, Iterator[Any]]:
        names = self.columns(source)
        typed = ", ".join(f"pg_typeof(q.{sql.name(name)})" for name in names)
        # The join gives one row of nulls, which have their columns' types.
        described = self.rows(f"""
            SELECT coalesce(base.typname, own.typname)::text, own.typcategory::text, element.typname::text
            FROM (SELECT ARRAY[{typed}]::oid[] AS kinds FROM (SELECT) one LEFT JOIN {source} ON false) found,
                unnest(kinds) WITH ORDINALITY AS each(kind, place)
            JOIN pg_type own ON own.oid = kind LEFT JOIN pg_type base ON base.oid = own.typbasetype
            LEFT JOIN pg_type element ON element.oid = own.typelem ORDER BY place
        """)
        kinds = {name: kind for name, (kind, _, _) in zip(names, described, strict=True)}
        decimals = self._decimals(source, [name for name in names if kinds[name] == "numeric"])
        endless = self._with_infinity(source, [name for name in names if kinds[name] in self._MOMENTS])
        as_text, unjudged = set(endless), set(endless)
        for name, (kind, category, element) in zip(names, described, strict=True):
            if kind not in self._KEPT and element not in self._KEPT:
                as_text.add(name)
                if category not in "ES" and name not in decimals:  # an enum or a string is judged as its text
                    unjudged.add(name)
        reader = self._run(_select(names, as_text, source, order)).fetch_record_batch()
        schema = pyarrow.schema(
            pyarrow.field(name, decimals.get(name, kind), metadata=AS_TEXT if name in unjudged else None)
            for name, kind in zip(names, reader.schema.types, strict=True)
        )
        return schema, (batch.cast(schema) for batch in reader)

    def close(self) -> None:
        if hasattr(self, "_cursor"):
            self._cursor.close()
        super().close()

    def _decimals(self, source: str, names: list[str]) -> dict[str, Any]:
        """For each numeric column that has one, the Arrow type that holds all its values. NaN fits none."""
        whole = "max(CASE WHEN {0}::text ~ '[NI]' THEN 99 ELSE length(trunc(abs({0}))::text) END)"
        scales = self._survey(
            source, names, f"CASE WHEN {whole} + coalesce(max(scale({{0}})), 0) <= 38 THEN max(scale({{0}})) END"
        )
        return {name: pyarrow.decimal128(38, scale) for name, scale in scales.items() if scale is not None}

    def _run(self, query: str) -> Any:
        self._cursor.execute(query)
        return self._cursor


def _select(names: Iterable[str], as_text: set[str], source: str, order: str) -> str:
    chosen = ", ".join(f"q.{sql.name(name)}{'::text' * (name in as_text)} AS {sql.name(name)}" for name in names)
    return f"SELECT {chosen} FROM {source} {order}"


def connection_for(address: str, kind: str) -> Connection:
    """`kind` is what a file's first bytes show it to be. The connection is not yet open."""
    if kind:
        return Sqlite() if kind == ".sqlite" else DuckDb()
    if not address.lower().startswith("postgres"):
        raise UnsmudgeError(
            f"Cannot read {without_password(address)}. Give a file, such as an SQLite or DuckDB database, "
            "or a postgresql:// address."
        )
    return Postgres()


def _driver(module: str, engine: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UnsmudgeError(f'{engine} needs a driver. Install unsmudge with its extra "database".') from None
