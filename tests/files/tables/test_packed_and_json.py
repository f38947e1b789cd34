import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from types import SimpleNamespace

import polars as pl
import pyarrow as pa
import pytest

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import ReadOptions


def zipped(content, **others):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in {
            "readme.txt": b"Hello",
            "data/in.csv": content,
            "__MACOSX/._in.csv": b"",
            **others,
        }.items():
            archive.writestr(name, member)
    return file.getvalue()


PACKERS = {
    "csv.gz": (gzip.compress, gzip.decompress),
    "csv.bz2": (bz2.compress, bz2.decompress),
    "csv.xz": (lzma.compress, lzma.decompress),
    "csv.zst": (
        lambda content: pa.compress(content, "zstd", asbytes=True),
        lambda content: pa.input_stream(pa.py_buffer(content), "zstd").read(),
    ),
    "zip": (zipped, lambda content: zipfile.ZipFile(io.BytesIO(content)).read("data/in.csv")),
}


@pytest.mark.parametrize("extension", PACKERS)
def test_a_packed_file_comes_back_packed_and_a_truncated_one_is_named(tmp_path, changes, rows_of, extension):
    pack, unpack = PACKERS[extension]
    text = "a,b\n" + "".join(f"{n},{n * n}\n" for n in range(500))
    (path := tmp_path / f"in.{extension}").write_bytes(pack(text.encode()))
    table = open_table(path)
    table.write(out := tmp_path / f"out{table.extension}", changes((2, 1, "é")))
    assert out.name.endswith(extension) and unpack(out.read_bytes()).decode() == text.replace("\n2,4\n", "\n2,é\n")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UnsmudgeError, match="truncated"):
        rows_of(open_table(path))


def test_one_of_several_tables_in_a_zip_is_named_and_the_others_are_kept(tmp_path, changes):
    (path := tmp_path / "in.zip").write_bytes(zipped(b"a,b\n1,2\n", **{"more.jsonl": b'{"c": 3}\n'}))
    with pytest.raises(UnsmudgeError, match=r"--table: data/in\.csv, more\.jsonl"):
        open_table(path)
    open_table(path, ReadOptions(table="more.jsonl")).write(tmp_path / "out.zip", changes((0, 0, "4")))
    out = zipfile.ZipFile(tmp_path / "out.zip")
    assert (out.read("more.jsonl"), out.read("data/in.csv")) == (b'{"c": 4}\n', b"a,b\n1,2\n")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_changes_only_in_the_repaired_values(tmp_path, changes, indent):
    records = [{"n": n, "name": "]}," * 150, "tags": [{"n": 1.5}]} for n in range(3_000)]
    (path := tmp_path / "in.json").write_text(json.dumps(records, indent=indent) + "\n")
    table = open_table(path)
    table.write(out := tmp_path / "out.json", changes((0, 0, "7"), (2_999, 1, "last")))
    records[0]["n"], records[-1]["name"] = 7, "last"
    assert out.read_text() == json.dumps(records, indent=indent) + "\n"
    assert json.loads(table.patched(changes())[5, "tags"]) == [{"n": 1.5}]
    assert next(table.chunks()).lines[1] == (11 if indent else 1)


@pytest.mark.parametrize(("text", "says"), [('[{"a": 1},\n{"a": ', "line 2"), ('[{"a": 1}]\n[{"a": 2}]', "more after")])
def test_a_broken_json_array_is_named(tmp_path, text, says):
    (path := tmp_path / "in.json").write_text(text)
    with pytest.raises(UnsmudgeError, match=says):
        open_table(path)


def test_one_bad_json_line_is_listed_and_kept(tmp_path, changes):
    (path := tmp_path / "in.jsonl").write_text(text := '{"a": 1}\n{"a": 2}\n{"a": ')
    table = open_table(path)
    table.write(tmp_path / "out.jsonl", changes((2, 0, "3")))
    assert list(next(table.chunks()).misfits) == [2] and (tmp_path / "out.jsonl").read_text() == text


@pytest.mark.parametrize("kind", ["csv", "ndjson", "json", "parquet", "ipc"])
def test_standard_input_is_cleaned_and_its_run_can_be_applied_later(tmp_path, by_text, monkeypatch, kind):
    towns = pl.DataFrame({"town": ["Leeds", "Derby"] * 50 + ["LEEDS"], "miles": range(101)})
    getattr(towns, f"write_{kind}")(piped := io.BytesIO())
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(piped.getvalue())))
    assert by_text("-", output=tmp_path).cleaned[100, "town"] == "Leeds"
    assert unsmudge.apply(tmp_path).cleaned[100, "town"] == "Leeds"
    assert getattr(pl, f"read_{kind}")(next(tmp_path.glob("cleaned.*")))[100, "town"] == "Leeds"
