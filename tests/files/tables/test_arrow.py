import json
from datetime import datetime
from decimal import Decimal

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from unsmudge import UnsmudgeError
from unsmudge.files.tables import source
from unsmudge.files.tables.opening import open_table

ROWS = 40


def any_columns(rng):
    """By name, a column of each type. Each has gaps."""
    small = pa.array(rng.integers(0, 100, ROWS), mask=rng.random(ROWS) < 0.2)
    large, words = pa.array(rng.integers(-(2**55), 2**55, ROWS)), small.cast(pa.string())
    decimals = pa.array([Decimal(int(n)) / 100 for n in rng.integers(-999, 999, ROWS)])
    columns = [
        *(small.cast(kind) for kind in ("int8", "uint16", "uint64", "float32", "bool", "duration[ns]")),
        *(small.cast("int32").cast(kind) for kind in ("date32", "time32[ms]")),
        *(large.cast(pa.timestamp(*kind)) for kind in (["ns"], ["us", "UTC"], ["ns", "-03:00"], ["us", "+05:30"])),
        *(decimals.cast(kind) for kind in (pa.decimal128(5, 2), pa.decimal256(5, 2), pa.decimal256(60, 2))),
        *(pa.array(words.to_pylist(), kind) for kind in ("string", "large_string", "string_view", "binary")),
        pa.array([*rng.normal(size=ROWS - 3), np.nan, np.inf, -0.0]),
        pa.array([2**63 - 1, *range(ROWS - 1)], pa.timestamp("us")),
        pa.array(rng.integers(0, 86_400 * 10**9, ROWS), pa.time64("ns")),
        pa.DictionaryArray.from_arrays(rng.integers(0, 3, ROWS).astype("int32"), ["c", "b", "a"], ordered=True),
        pa.nulls(ROWS),
        pa.array([[value] for value in decimals.to_pylist()], pa.list_(pa.decimal256(5, 2))),
        pa.array([{"a": [n]} for n in range(ROWS)]),
        pa.array([[("a", n)] for n in range(ROWS)], pa.map_(pa.string(), pa.int8())),
    ]
    return {f"{at} {column.type}": column for at, column in enumerate(columns)}


FORMATS = {
    "parquet": (pq.write_table, pq.read_table),
    "feather": (pyarrow.feather.write_feather, pyarrow.feather.read_table),
}


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("seed", range(6))
def test_any_arrow_type_comes_back_with_just_the_cells_that_were_changed(
    tmp_path, monkeypatch, changes, rows_of, seed, extension
):
    rng, (write, read) = np.random.default_rng(seed), FORMATS[extension]
    monkeypatch.setattr(source, "CELLS_A_CHUNK", 120)
    write(pa.table(any_columns(rng)), path := tmp_path / f"in.{extension}")
    table, before = open_table(path), read(path)
    text, taken = rows_of(table), np.tile(np.arange(ROWS), (before.num_columns, 1))
    moves = [
        (row, int(at), int(rng.integers(1, ROWS - 3)))
        for row in range(1, ROWS)
        for at in rng.permutation(len(taken))[:5]
    ]
    moves = [move for move in moves if table.storage[move[1]] != "opaque"]
    for row, at, origin in moves:
        taken[at, row] = origin
    new = changes(*((row, at, text[origin][at]) for row, at, origin in moves))
    table.write(out := tmp_path / f"out.{extension}", new)
    after = read(out)
    assert after.schema == before.schema and table.patched(new).shape == before.shape
    for old, now, rows in zip(before.columns, after.columns, taken, strict=True):
        expected = pa.concat_arrays([old.combine_chunks()[row : row + 1] for row in rows])
        assert now.combine_chunks().to_string(window=ROWS) == expected.to_string(window=ROWS)


@pytest.mark.parametrize("compression", ["zstd", "none", "lz4", {"a": "gzip", "b.list.element": "brotli"}], ids=str)
def test_parquet_keeps_its_compression(tmp_path, changes, compression):
    pq.write_table(pa.table({"a": [1], "b": [[2]]}), tmp_path / "in.parquet", compression=compression)
    open_table(tmp_path / "in.parquet").write(tmp_path / "out.parquet", changes((0, 0, "3")))
    old, new = (pq.read_metadata(tmp_path / f"{name}.parquet").row_group(0) for name in ("in", "out"))
    assert [new.column(at).compression for at in (0, 1)] == [old.column(at).compression for at in (0, 1)]


@pytest.mark.parametrize(
    ("unit", "moment"), [("us", datetime(9999, 12, 31)), ("us", datetime(1, 1, 2)), ("ns", 10**18 + 1)]
)
@pytest.mark.parametrize("nested", [False, True])
def test_sparks_moments_keep_their_years_and_nanoseconds(tmp_path, changes, unit, moment, nested):
    kind = pa.timestamp(unit)
    spark = pa.table({"n": [1], "until": pa.array([[moment]], pa.list_(kind)) if nested else pa.array([moment], kind)})
    pq.write_table(spark, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    open_table(tmp_path / "in.parquet").write(out := tmp_path / "out.parquet", changes((0, 0, "2")))
    assert pq.read_table(out, coerce_int96_timestamp_unit=unit)["until"].equals(spark["until"])
    assert pq.ParquetFile(out).schema[1].physical_type == "INT96"


def test_a_folder_gives_its_parts_in_numeric_order_with_their_partition_columns(tmp_path, changes):
    shown = ["month=2/shop=007/part-9", "month=2/shop=007/part-10", "month=10/shop=a%2Fb/part-0"]
    shown.append("month=__HIVE_DEFAULT_PARTITION__/shop=x/part-0")
    for n, name in enumerate([*shown, "_temporary/part-0", "month=2/.part-1"]):
        (part := tmp_path / "_sales" / f"{name}.parquet").parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"n": [n], "note": [None if n else "first"]}), part)
    for path in (tmp_path / "_sales", tmp_path / "_sales/**/*.parquet"):
        open_table(path).write(out := tmp_path / "out.parquet", changes((3, 3, "y")))
        assert pl.read_parquet(out).drop("note").rows() == [
            (0, 2, "007"),
            (1, 2, "007"),
            (2, 10, "a/b"),
            (3, None, "y"),
        ]


@pytest.mark.parametrize("extension", FORMATS)
def test_damage_inside_a_file_is_named(tmp_path, rows_of, extension):
    FORMATS[extension][0](pa.table({"n": range(5_000)}), path := tmp_path / f"in.{extension}", compression="zstd")
    content = path.read_bytes()
    path.write_bytes(content[:10] + bytes(600) + content[610:])
    with pytest.raises(UnsmudgeError, match=rf"in\.{extension} is truncated, damaged"):
        rows_of(open_table(path))


@pytest.fixture
def visits():
    return pd.DataFrame(
        {
            "ward": pd.Categorical(["east", "west"] * 2),
            "month": pd.period_range("2024-01", periods=4, freq="M"),
            "wait": pd.to_timedelta([1, 2, 3, 4_000], "min"),
            "came": pd.date_range("2024-03-30", periods=4, tz="Europe/Paris"),
            "left": pd.date_range("2024-03-30", periods=4, tz="+05:30"),
            "tags": [["a", "b"], [], None, {"c": 1}],
        },
        pd.Index([3, 5, 8, 13], name="patient"),
    )


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_written_frame_holds_what_is_never_judged(tmp_path, changes, rows_of, visits, in_parts):
    with dask.config.set({"dataframe.convert-string": False}):
        table = open_table(dask.dataframe.from_pandas(visits, npartitions=2) if in_parts else visits)
        rows_of(table)
        table.write(tmp_path / "out.csv", changes((1, 0, "north")))
    back = pd.read_csv(tmp_path / "out.csv", index_col="patient")
    assert back["ward"].to_dict() == {3: "east", 5: "north", 8: "east", 13: "west"}
    assert pd.PeriodIndex(back["month"], freq="M").tolist() == visits["month"].tolist()
    assert pd.to_timedelta(back["wait"]).tolist() == visits["wait"].tolist()
    assert all(pd.to_datetime(back[name], utc=True).tolist() == visits[name].tolist() for name in ("came", "left"))
    assert back["tags"].dropna().map(json.loads).tolist() == visits["tags"].dropna().tolist()


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
def test_a_written_polars_or_arrow_table_holds_its_lists_and_durations(tmp_path, changes, convert):
    open_table(convert({"n": [1], "tags": [[1, 2]], "wait": [pd.Timedelta(hours=30)]})).write(
        tmp_path / "out.csv", changes()
    )
    _, tags, wait = pl.read_csv(tmp_path / "out.csv").row(0)
    assert (json.loads(tags), pd.Timedelta(wait)) == ([1, 2], pd.Timedelta(hours=30))


def test_a_dask_frame_may_start_with_an_empty_partition_and_hold_categories(by_text):
    towns = ["Leeds", "Derby"] * 100
    frame = pd.DataFrame({"n": range(200), "town": pd.Categorical([*towns[:-1], "DERBY"]), "stop": towns})
    parts = dask.dataframe.from_pandas(frame, npartitions=4).astype({"stop": "category"})
    cleaned = by_text(parts[parts["n"] >= 50]).cleaned.compute()
    assert cleaned["town"].tolist() == cleaned["stop"].tolist() == towns[50:] and cleaned["town"].dtype == "category"
