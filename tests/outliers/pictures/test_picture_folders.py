import os
import re
from pathlib import Path
from urllib.parse import unquote_to_bytes

import numpy as np
import polars as pl
import pytest
from PIL import ExifTags, Image
from typer.testing import CliRunner

from unsmudge import OutlierDetector, UnsmudgeError
from unsmudge.cli import app


def run(*arguments):
    return CliRunner().invoke(app, ["outliers", *arguments], catch_exceptions=False).output


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flagged():
    return dict(pl.read_csv("photos.outliers.csv").filter("flagged")["file", "problems"].rows())


@pytest.mark.filterwarnings("error")
def test_odd_files_are_reported_and_nothing_is_changed(folder, scenes):
    (folder / "deep").mkdir()
    (folder / "cut.jpg").write_bytes((folder / "00.jpg").read_bytes()[:900])
    (folder / "empty.png").touch()
    (folder / "gone.png").symlink_to("nowhere")
    (folder / "notes.txt").write_text("not a picture")
    (folder / "deep/copy.jpg").write_bytes((folder / "01.jpg").read_bytes())
    scenes[41].convert("CMYK").save(folder / "print.tif")
    scenes[42].quantize().save(folder / "palette.png")
    scenes[43].convert("RGBA").save(folder / "alpha.webp", lossless=True)
    Image.fromarray(np.asarray(scenes[44].convert("L")).astype(np.uint16) * 257).save(folder / "sixteen.png")
    before = contents(folder)
    assert " of 48 pictures" in run("photos")
    unreadable = dict.fromkeys(("cut.jpg", "empty.png", "gone.png"), "unreadable")
    faults = {name: each.removeprefix("off topic, ") for name, each in flagged().items() if each != "off topic"}
    assert faults == unreadable | {"deep/copy.jpg": "duplicate", "sixteen.png": "grey"}
    assert contents(folder) == before


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png"])
def test_a_picture_stored_rotated_is_seen_upright(folder, scenes, suffix):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    scenes[3].transpose(Image.Transpose.ROTATE_90).save(folder / f"turned.{suffix}", exif=exif, quality=90)
    last = OutlierDetector().fit(folder).explain(folder).row(-1, named=True)
    assert (last["duplicate_of"], last["width"], last["height"]) == (3, *scenes[3].size)


def test_a_large_jpeg_keeps_its_true_size(folder, scenes):
    scenes[3].resize((4101, 3003)).save(folder / "large.jpg")
    last = OutlierDetector().fit(folder).explain(folder).row(-1, named=True)
    assert (last["width"], last["height"]) == (4101, 3003)


def test_a_file_that_changes_after_fitting_is_read_again(folder):
    detector = OutlierDetector().fit(folder)
    Image.new("RGB", (100, 100), "teal").save(folder / "07.jpg")
    assert detector.explain(folder).filter("flagged")["file", "problems"].rows() == [("07.jpg", "blank")]
    assert detector.predict([folder / "07.jpg", folder / "08.jpg"]).tolist() == [-1, 1]


def test_names_stay_text_and_the_gallery_links_to_the_files(folder):
    names = ['=1+1 <img src=x onerror="a()"> #&%.png', os.fsdecode(b"caf\xe9.png")]
    for level, name in enumerate(names):
        Image.new("RGB", (100, 100), (level, 90, 0)).save(folder / name)
    run("photos")
    assert flagged() == {f"'{names[0]}": "blank", "caf\\udce9.png": "blank"}
    page = Path("photos.outliers.html").read_text()
    assert "<img src=x" not in page
    links = [Path(os.fsdecode(unquote_to_bytes(link))) for link in re.findall(r'"frame" href="([^"]*)"', page)]
    assert {link.name for link in links[:2]} == set(names)
    assert all(link.is_file() for link in links)


def test_a_saved_detector_checks_the_next_folder_and_no_other_page_is_replaced(folder, scenes):
    run("photos", "--save", "detector.safetensors")
    np.save("next.npy", np.stack([scenes[50].resize((99, 99)), Image.new("RGB", (99, 99))]))
    assert "picture 1: 100% of it is one colour" in run("next.npy", "--using", "detector.safetensors")
    run("photos")
    Path("photos.outliers.html").write_text("mine")
    with pytest.raises(UnsmudgeError, match="in use for something else"):
        run("photos")
    with pytest.raises(UnsmudgeError, match="options for reading a table"):
        run("photos", "--sheet", "one")
