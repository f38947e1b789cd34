from pathlib import Path

import numpy as np
import pytest

from unsmudge.errors import UnsmudgeError
from unsmudge.files.labels import read_labels, read_trusted

NAMES = ["a/one.png", "a/same.png", "b/café.png", "b/same.png"]


def saved(folder: Path, content: str | bytes) -> Path:
    path = folder / "labels.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        "row,label\n0,clean\n2,dirty\n",
        "\ufeffRow;Label\r\n0;Clean\r\n2;DIRTY\r\n;\r\n",
        "row\tlabel\n0\tclean\n2\tdirty".encode("utf-16"),
        '\n,label, row ,note\n0, clean ,0.0,"fine, really"\n1,dirty,2.0,\n2,,3,not seen yet\n3,dirty,2,\n',
        "file,label\rone.png,clean\rb\\café.png,dirty\r".encode("cp1252"),
        "file,label\n./a/one.png,clean\n/home/me/scans/b/cafe\u0301.png,dirty\n",
    ],
)
def test_reads_files_as_people_save_them(tmp_path, content):
    assert read_labels(saved(tmp_path, content), 4, NAMES) == {0: False, 2: True}


def test_reads_a_dict_of_rows_or_names():
    assert read_labels({np.int64(3): "dirty", 1: "clean"}, 4) == {1: False, 3: True}
    assert read_labels({"b/same.png": "dirty", Path("one.png"): "clean"}, 4, NAMES) == {0: False, 3: True}
    assert read_labels(None, 4) == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("row,label\n", "no labels"),
        ("", "is empty"),
        ("0,clean\n1,dirty\n", "needs the columns"),
        ("row,label\n0,clean\n4,dirty\n", "line 3: there is no row 4"),
        ("row,label\n0,clean\n-1,dirty\n", "there is no row -1"),
        ("row,label\n0,clean\n1.5,dirty\n", "there is no row 1.5"),
        ("row,label\n,clean\n", "not a row number"),
        ("row,label\n0,clean\n1,bad\n", "line 3: the label of 1 is 'bad'"),
        ("file,label\none.png,clean\na/one.png,dirty\n", "both clean and dirty"),
        ("file,label\ntwo.png,clean\n", "there is no image two.png"),
        ("file,label\nc/one.png,clean\n", "there is no image c/one.png"),
        ("file,label\nsame.png,clean\n", "may be a/same.png or b/same.png"),
    ],
)
def test_bad_labels_name_their_cause(tmp_path, content, message):
    with pytest.raises(UnsmudgeError, match=message):
        read_labels(saved(tmp_path, content), 4, NAMES)


def test_images_take_labels_of_one_kind_and_a_table_says_why_dirty_ones_are_not_enough():
    assert read_labels({0: "dirty"}, 4) == {0: True} and read_labels({1: "clean"}, 4) == {1: False}
    with pytest.raises(UnsmudgeError, match=r"only dirty labels.*beside clean ones"):
        read_trusted({0: "dirty"}, 4)


def test_labels_of_the_wrong_sort_are_refused(tmp_path):
    with pytest.raises(UnsmudgeError, match="this data has rows"):
        read_labels(saved(tmp_path, "file,label\none.png,clean\n"), 4)
    with pytest.raises(UnsmudgeError, match="Cannot read the labels"):
        read_labels(tmp_path / "absent.csv", 4)
    with pytest.raises(UnsmudgeError, match="is a list"):
        read_labels([1, 2], 4)
