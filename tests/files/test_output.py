import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.files.output import publishing

# No network is trained, so that each process takes a second or two.
CLEAN = """
import os, resource, signal, sys
from unsmudge.cli import main
from unsmudge.report import pages
from unsmudge.tables import fitting

fitting._learn_model = lambda *_: None
fate = sys.argv.pop(1)
if fate.isdigit():
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(fate), int(fate)))
elif fate != "well":
    pages.report = lambda *_: os.kill(os.getpid(), getattr(signal, fate))
main()
"""


def clean(fate, *arguments):
    command = [sys.executable, "-B", "-c", CLEAN, fate, "clean", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize(
    ("fate", "extension"),
    [("SIGKILL", "csv"), ("SIGINT", "csv"), ("500", "csv"), ("500", "parquet"), ("40000", "csv")],
    ids=["killed", "interrupted", "no room for the table", "no room for Parquet", "no room for the findings"],
)
def test_a_run_that_dies_leaves_the_earlier_output_and_the_next_leaves_no_litter(tmp_path, fate, extension):
    sizes = np.random.default_rng(0).choice(["small", "large", "small ", "LARGE"], 4_000, p=[0.4, 0.4, 0.1, 0.1])
    path, folder = tmp_path / f"sizes.{extension}", tmp_path / "out"
    getattr(pl.DataFrame({"size": sizes}), f"write_{extension}")(path)
    assert clean("well", path, "-o", folder, "--repair", "none").returncode == 0
    before, died = visible(folder), clean(fate, path, "-o", folder)
    assert died.returncode and visible(folder) == before
    assert "Traceback" not in died.stderr and (not fate.isdigit() or "Cannot write to" in died.stderr)
    if fate == "SIGKILL":
        assert clean("well", path, "-o", folder).returncode == 0
        assert visible(folder) != before
    assert not list(folder.glob(".unsmudge-draft-*"))


def publish(folder, names):
    with publishing(folder) as draft:
        (draft / "cleaned").mkdir()
        for name in names:
            (draft / "cleaned" / name).write_text(names)


def test_a_folder_is_never_seen_half_filled(tmp_path, monkeypatch):
    publish(tmp_path, "abc")
    seen, move = [], os.replace

    def watched(*paths):
        move(*paths)
        seen.append([path.read_text() for path in tmp_path.glob("cleaned/*")])

    monkeypatch.setattr(os, "replace", watched)
    publish(tmp_path, "bcde")
    assert all(state in (["abc"] * 3, [], ["bcde"] * 4) for state in seen) and len(seen[-1]) == 4


def test_other_files_in_an_output_folder_and_drafts_in_use_are_kept(tmp_path):
    publish(tmp_path, "ab")
    (tmp_path / "cleaned" / "notes").write_text("mine")
    with publishing(tmp_path) as in_use:
        publish(tmp_path, "bc")
        assert in_use.is_dir()
        assert visible(tmp_path / "cleaned") == {"b": b"bc", "c": b"bc", "notes": b"mine"}


def test_a_replaced_folder_keeps_its_permissions_and_empty_subfolders(tmp_path):
    publish(tmp_path, "ab")
    (tmp_path / "cleaned").chmod(0o700)
    publish(tmp_path, "bc")
    (tmp_path / "cleaned" / "mine").mkdir()
    publish(tmp_path, "cd")
    assert (tmp_path / "cleaned").stat().st_mode & 0o777 == 0o700 and (tmp_path / "cleaned" / "mine").is_dir()


def test_the_old_folder_comes_back_if_the_new_one_cannot_take_its_place(tmp_path, monkeypatch):
    publish(tmp_path, "ab")
    move = os.replace

    def refusing(source, target):
        if source.parent.name == "new":
            raise PermissionError(13, "In use")
        move(source, target)

    monkeypatch.setattr(os, "replace", refusing)
    with pytest.raises(UnsmudgeError, match="In use"):
        publish(tmp_path, "bc")
    assert visible(tmp_path / "cleaned") == {"a": b"ab", "b": b"ab"}


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("in_use", ["a", "b", "c", "gone"])
def test_if_one_file_cannot_be_replaced_none_is(tmp_path, monkeypatch, in_use):
    def write(names):
        with publishing(tmp_path) as draft:
            (draft / "cleaned").mkdir()
            for name in (*names, "cleaned/x"):
                (draft / name).write_text(str(names))

    write(["a", "b", "c", "gone"])
    (tmp_path / "a").write_text("edited")
    before, move = everything(tmp_path), os.replace

    def as_on_windows(source, target):
        if tmp_path / in_use in (source, target):
            raise PermissionError(13, "Access is denied", str(tmp_path / in_use))
        move(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(UnsmudgeError, match=f"If {in_use} is open in another program, close it"):
        write(["a", "added", "b", "c"])
    assert everything(tmp_path) == before


@pytest.mark.parametrize("content", ["", '["a", 1]', '{"a": 1}', "7"])
def test_a_damaged_manifest_is_named(tmp_path, content):
    (tmp_path / ".unsmudge-files.json").write_text(content)
    with pytest.raises(UnsmudgeError, match=r"files\.json is damaged"):
        publish(tmp_path, "a")
