import numpy as np
import polars as pl
import pytest

from unsmudge.tables.sample import _Lowest


@pytest.mark.parametrize("seed", range(5))
def test_the_lowest_tickets_and_the_last_row_are_kept_however_the_rows_come(seed):
    rng = np.random.default_rng(seed)
    count, kept = int(rng.integers(30, 900)), _Lowest(50)
    tickets = rng.random(count)
    for rows in np.split(np.arange(count), np.unique(rng.integers(1, count, 12))):
        kept.add(pl.DataFrame({"0": rows.astype(str)}), rows, tickets[rows])
    text, rows, _ = kept.drawn()
    assert rows.tolist() == np.union1d(np.argsort(tickets)[:50], [count - 1]).tolist()
    assert text["0"].to_list() == list(map(str, rows))
