import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.lab.image_corruption import Stamp, stamp_at_random
from unsmudge.lab.image_demo import landscapes


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """A folder of images, a third with a dead line, and a run on it that has repaired none."""
    place, rng = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)
    damage = stamp_at_random(landscapes(200, 16, rng), [Stamp(1.0 * (np.indices((16, 16))[0] == 9), 0)], 0.35, rng)
    (place / "scans").mkdir()
    for row, image in enumerate(damage.dirty):
        Image.fromarray(image).save(place / "scans" / f"<i>{row:03}.png")
    unsmudge.clean(place / "scans", repair="none", settings={"steps": 40, "width": 32}, output=place / "run")
    return place, damage


@pytest.fixture
def run(scans, tmp_path):
    return shutil.copytree(scans[0] / "run", tmp_path / "run")


def repaired(run, damage):
    cleaned = np.stack([Image.open(path) for path in sorted((run / "cleaned").iterdir())])
    rows = np.flatnonzero((cleaned != damage.dirty).any((1, 2, 3))).tolist()
    assert len(list(run.glob("masks/*"))) == len(rows)
    return rows


def test_the_report_shows_the_mark_and_a_gallery(page, run):
    page.goto((run / "report.html").as_uri())
    assert page.locator("#marks img").count() == 1 and page.locator("#rows img").count() == 72
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth == 16)")
    assert "<i>" in page.inner_text("#rows")


def test_images_are_accepted_rejected_labelled_and_refitted(page, run, scans, serve):
    damage, first = scans[1], pl.read_csv(run / "findings.csv")["row"][0]
    marked = [row for row in np.flatnonzero(damage.error >= 0) if row != first]
    page.goto(serve(run))
    assert page.locator("#finding img").count() == 3
    page.keys("r", "Shift+A", "w")
    assert repaired(run, damage) == marked
    page.keys("t")
    for _ in range(4):
        row = int(page.inner_text("h2").partition("<i>")[2][:3])
        page.keys("d" if damage.error[row] >= 0 else "c")
    page.keys("f")
    assert "Refitted with 4 labels" in page.inner_text("#message")
    assert len(unsmudge.load(run).fitted.reader.labels) == 4 and repaired(run, damage) == marked


def test_an_edited_findings_csv_chooses_the_images_to_repair(run, scans, tmp_path):
    findings = pl.read_csv(run / "findings.csv")
    findings.with_columns(applied=pl.int_range(pl.len()) < 3).write_csv(run / "findings.csv")
    other = shutil.copytree(scans[0] / "scans", tmp_path / "other")
    shutil.copyfile(other / "<i>000.png", other / "<i>001.png")
    with pytest.raises(UnsmudgeError, match="has changed"):
        unsmudge.apply(run, other)
    assert unsmudge.apply(run).summary["applied"] == 3
    assert repaired(run, scans[1]) == sorted(findings["row"][:3])
