import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import duckdb
import pytest

PASSWORD = "hun@ter/2:x"


@pytest.fixture(scope="session")
def postgres():
    """A server on 127.0.0.1 that asks for a password. Calling this makes a new database on it."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join(folders))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "PostgreSQL is not installed: apt-get install postgresql"
        )
    programs, numbers = Path(initdb).resolve().parent, count()
    owner = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, owner)

        def server(program, *arguments):
            command = [programs / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        def psql(database, script):
            address = f"postgresql://clerk:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/{database}"
            command = [programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", address]
            return subprocess.run(command, input=script.encode(), check=True, stdout=subprocess.PIPE).stdout.decode()

        def database():
            psql("postgres", f"CREATE DATABASE {(name := f'shop{next(numbers)}')}")
            address = f"postgresql://clerk:{PASSWORD}@127.0.0.1:{port}/{name}"
            return SimpleNamespace(address=address, password=PASSWORD, run=lambda script: psql(name, script))

        server(
            "initdb",
            "--username=clerk",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
            "--no-locale",
        )
        server("pg_ctl", "start", "--wait", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield database
        finally:
            server("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def sqlite(tmp_path):
    def run(script):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)

    return SimpleNamespace(address=(path := tmp_path / "my #1 shop?.db"), run=run)


@pytest.fixture
def duck(tmp_path):
    def run(script):
        with duckdb.connect(path) as connection:
            connection.execute(script)

    return SimpleNamespace(address=(path := tmp_path / "shop.db"), run=run)


@pytest.fixture(params=["sqlite", "duck", "postgres"])
def database(request):
    """An empty one of each kind, with its `address` and a way to `run` a script."""
    given = request.getfixturevalue(request.param)
    return given() if request.param == "postgres" else given
