import subprocess
import sys

import polars as pl
import pyarrow.parquet as pq
import pytest

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.files.databases.address import without_password
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import CHANGES, ReadOptions
from unsmudge.review.session import Session

WITHOUT_A_NETWORK = """
from unsmudge.cli import main
from unsmudge.models.masked.model import MaskedVAE

MaskedVAE.fit = lambda *_: None
main()
"""
TOWNS = ["Leeds", "Derby", "Bristol"] * 40
ODD_TEXTS = ["O'Neill", "'); DROP TABLE orders; --", "C:\\new\\'", "two\r\nlines", "$$ :name \\q %s ?", "Łódź", ""]


@pytest.fixture
def shop(database):
    """Its orders are stored backwards, and those numbered 7 and 8 have their town in capitals."""
    towns = [town.upper() if n in (7, 8) else town for n, town in enumerate(TOWNS)]
    rows = ", ".join(f"({n}, '{town}', {n % 9}.5)" for n, town in reversed(list(enumerate(towns))))
    database.run(f"""
        CREATE TABLE orders (id integer, town text, weight real); INSERT INTO orders VALUES {rows};
        CREATE TABLE depots (id integer);
    """)
    return database


def read(database, **options):
    return open_table(database.address, ReadOptions(**options))


def stored(database, table="orders"):
    return read(database, table=table, key="id").patched(pl.DataFrame(schema=CHANGES))


def repair(database, table, folder, *cells):
    """Run the script for `cells`, and give the table that was written beside it."""
    table.write_output(folder, pl.DataFrame(sorted(cells, key=lambda cell: cell[:2]), CHANGES, orient="row"))
    database.run((folder / "repairs.sql").read_bytes().decode())
    return pq.read_table(folder / "cleaned.parquet")


def test_the_script_repairs_only_the_cells_that_still_hold_their_old_value(shop, by_text, tmp_path):
    by_text(shop.address, table="ORDERS", key="id", output=tmp_path / "run")
    assert pl.read_parquet(tmp_path / "run" / "cleaned.parquet")["town"].to_list() == TOWNS
    assert stored(shop)["town"][7] == "DERBY"
    shop.run("UPDATE orders SET town = 'Hull' WHERE id = 8")
    shop.run((tmp_path / "run" / "repairs.sql").read_text())
    assert stored(shop)["town"].to_list() == [*TOWNS[:8], "Hull", *TOWNS[9:]]


def test_a_run_is_reviewed_refitted_and_applied_without_the_database(shop, by_text, tmp_path):
    by_text(shop.address, table="orders", key="id", output=(folder := tmp_path / "run"))
    shop.run("DROP TABLE orders")
    session = Session(folder)
    session.record(session.decision("edit", session.ledger.filter(row=7), "Hull"))
    session.record(session.label("clean", 0), session.label("dirty", 8))
    session.refit()
    assert unsmudge.apply(folder).cleaned["town"][7:9].to_list() == ["Hull", "Bristol"]
    assert """SET "town" = 'Hull' WHERE "id" = """ in (folder / "repairs.sql").read_text()


def test_names_and_values_stay_text(database, tmp_path):
    name = '"a ""b""; --\'"'
    rows = ", ".join(f"({n}, NULL)" for n in range(len(ODD_TEXTS)))
    database.run(f"CREATE TABLE {name} (id integer, {name} text); INSERT INTO {name} VALUES {rows}")
    for texts in (ODD_TEXTS, ODD_TEXTS[::-1], [None] * len(ODD_TEXTS)):
        repair(database, read(database, key="id"), tmp_path, *((row, 1, text) for row, text in enumerate(texts)))
        assert stored(database, None)[:, 1].to_list() == texts


@pytest.mark.parametrize("database", ["duck", "postgres"], indirect=True)
def test_every_type_is_repaired_or_carried(database, tmp_path):
    columns = {
        "smallint": ("1", "2"),
        "real": ("0.1", "0.7"),
        "double precision": ("NaN", "1e-7"),
        "numeric(20, 4)": ("1234567890123456.7891", "-0.5"),
        "boolean": ("true", "false"),
        "varchar(9)": ("", "b"),
        "size": ("small", "large"),
        "date": ("0001-01-01", "2024-02-29"),
        "timestamp(3)": ("infinity", "infinity"),
        "time": ("01:02:03.5", "04:05:06"),
        "timestamp": ("2024-01-02 03:04:05.678901", "9999-12-31"),
        "timestamptz": ("2024-01-02 03:04:05+05:30", "2024-07-01 00:00:00Z"),
        "interval": ("1 month", "2 days"),
        "json": ('{"a": 1}', "[]"),
        "bytea": ("ab", "cd"),
        "integer[]": (None, None),
    }
    values = [
        ", ".join("NULL" if pair[row] is None else f"'{pair[row]}'" for pair in columns.values()) for row in (0, 1)
    ]
    database.run(f"""
        CREATE TYPE size AS ENUM ('small', 'large');
        CREATE TABLE t (id uuid, part date, {", ".join(f"c{at} {kind}" for at, kind in enumerate(columns))});
        INSERT INTO t VALUES ('{"0" * 32}', '2024-01-01', {values[0]}), ('{"0" * 32}', '2024-01-02', {values[1]});
    """)
    table = read(database, key="id, part")
    judged = [at for at, storage in enumerate(table.storage) if at > 1 and storage != "opaque"]
    assert len(judged) == len(columns) - 5
    second = next(table.chunks()).text.row(1)
    cleaned = repair(database, table, tmp_path, *((0, at, second[at]) for at in judged))
    assert pq.read_table((now := read(database, key=["id", "part"])).copy).to_pylist() == cleaned.to_pylist()
    assert len(next(now.chunks()).text[:, judged].unique()) == 1


def test_sqlite_columns_of_mixed_types_are_read_and_repaired_as_they_are_stored(sqlite, tmp_path):
    sqlite.run("""
        CREATE TABLE t (id BLOB, typed INTEGER, untyped, twice AS (typed * 2));
        INSERT INTO t VALUES (X'00', 1, 1.5), (X'01', '72 kg', 9007199254740993), (X'02', 3, '007');
    """)
    table = read(sqlite, key="id")
    chunk = next(table.chunks())
    assert chunk.text["2"].to_list() == ["1.5", "9007199254740993", "007"]
    assert chunk.computed[0].tolist() == [True, False, False, True]
    repair(sqlite, table, tmp_path, (1, 1, "72"), (0, 2, "2"), (1, 2, "4"), (2, 2, "7"))
    assert stored(sqlite, "t").drop("id").rows() == [(1, 2, 2), (72, 4, 144), (3, 7, 6)]


def test_a_query_gives_the_rows_and_its_own_columns_are_never_updated(shop):
    query = "SELECT id, town, upper(town) AS loud FROM orders WHERE id < 30 -- a few\n;"
    assert read(shop, query=query).output_names == ["cleaned.parquet"]
    chunk = next(read(shop, query=query, table="orders", key="id").chunks())
    assert len(chunk.text) == 30 and chunk.computed[0].tolist() == [True, False, True]


@pytest.mark.parametrize(
    "query", ["DELETE FROM orders RETURNING id", "SELECT 1) AS q; DELETE FROM orders; SELECT * FROM (SELECT 1"]
)
def test_a_query_cannot_write(shop, query):
    with pytest.raises(UnsmudgeError, match="Cannot read"):
        read(shop, query=query)
    assert len(stored(shop)) == 120


def test_a_function_cannot_write_to_postgres(postgres):
    (database := postgres()).run("CREATE SEQUENCE tickets")
    with pytest.raises(UnsmudgeError, match="read-only"):
        read(database, query="SELECT nextval('tickets')")


def test_bad_options_say_what_would_work(shop):
    for options, says in (
        ({}, "Name one with --table: .*depots"),
        ({"table": "sales"}, "no table 'sales'.*orders"),
        ({"table": "orders", "key": "number"}, "no column 'number'.*id, town"),
        ({"table": "orders", "key": "weight"}, r"weight is not unique, as 1\d rows have \d\.5"),
        ({"query": "SELECT * FROM orders", "key": "id"}, "Add --table"),
        ({"query": "SELECT nothing_here FROM orders"}, "nothing_here"),
    ):
        with pytest.raises(UnsmudgeError, match=says):
            read(shop, **options)
    shop.run("UPDATE orders SET id = NULL WHERE id = 3")
    with pytest.raises(UnsmudgeError, match="some rows have none"):
        stored(shop)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_no_password_reaches_a_file_or_a_message(shop, tmp_path):
    def command(address):
        arguments = [sys.executable, "-c", WITHOUT_A_NETWORK, "clean", address, "--table", "orders", "--key", "id"]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True)

    done, refused = command(shop.address), command(shop.address.replace(":x@", ":y@"))
    assert (done.returncode, refused.returncode, len(refused.stderr.splitlines())) == (0, 2, 1)
    assert b"password authentication failed" in refused.stderr
    files = [path.read_bytes() for path in (tmp_path / "orders.unsmudge").iterdir()]
    assert not any(
        b"hun@" in text or b"hun%40" in text or b"ter/2" in text for text in (*files, done.stdout, refused.stderr)
    )


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://me:a@b/c?d#e@127.0.0.1:5432/shop", "postgresql://me@127.0.0.1:5432/shop"),
        ("postgres://127.0.0.1/shop?password=a@b&sslmode=require", "postgres://127.0.0.1/shop?sslmode=require"),
        ("postgresql://127.0.0.1:5432/shop?user=me@work", "postgresql://127.0.0.1:5432/shop?user=me@work"),
        ("mysql:/me:secret@127.0.0.1/shop", "mysql:/me@127.0.0.1/shop"),
        ("host=127.0.0.1 password='a b' dbname=shop", "host=127.0.0.1 dbname=shop"),
        ("C:/data/me:you@home.csv", "C:/data/me:you@home.csv"),
    ],
)
def test_an_address_is_shown_without_its_password(address, shown):
    assert without_password(address) == shown
