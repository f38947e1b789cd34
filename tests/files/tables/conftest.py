from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from unsmudge.files.tables.source import CHANGES


@pytest.fixture
def parcels():
    """A header and rows, as text."""
    rng = np.random.default_rng(0)
    towns, services = ["Leeds", "Bristol", "Derby"], ["road", "rail"]
    rows = [[str(rng.choice(towns)), str(rng.choice(services)), f"{n % 17}.5", str(n + 100)] for n in range(60)]
    return SimpleNamespace(names=["town", "service", "weight", "miles"], rows=rows)


@pytest.fixture
def changes():
    return lambda *cells: pl.DataFrame(sorted(cells, key=lambda cell: cell[:2]), CHANGES, orient="row")


@pytest.fixture
def rows_of():
    return lambda table: [list(row) for chunk in table.chunks() for row in chunk.text.rows()]
