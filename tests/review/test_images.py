import io
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import ExifTags, Image, ImageOps

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.lab.image_corruption import Stamp, stamp_at_random
from unsmudge.lab.image_demo import landscapes
from unsmudge.review.session import Session

QUICK = {"steps": 40, "width": 32}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """A folder of images, a third with a dead line, and a run on it that has repaired none."""
    place, rng = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)
    damage = stamp_at_random(landscapes(200, 16, rng), [Stamp(1.0 * (np.indices((16, 16))[0] == 9), 0)], 0.35, rng)
    (place / "scans").mkdir()
    for row, image in enumerate(damage.dirty):
        Image.fromarray(image).save(place / "scans" / f"<i>{row:03}.png")
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(damage.dirty[199])).save(place / "scans" / "<i>199.png", exif=turned)
    unsmudge.clean(place / "scans", repair="none", settings=QUICK, output=place / "run")
    return place, damage


@pytest.fixture
def run(scans, tmp_path):
    return shutil.copytree(scans[0] / "run", tmp_path / "run")


def repaired(run, damage):
    cleaned = np.stack([ImageOps.exif_transpose(Image.open(path)) for path in sorted((run / "cleaned").iterdir())])
    rows = np.flatnonzero((cleaned != damage.dirty).any((1, 2, 3))).tolist()
    assert len(list(run.glob("masks/*"))) == len(rows)
    return rows


def test_the_report_shows_the_mark_and_a_gallery(page, run):
    page.goto((run / "report.html").as_uri())
    assert page.locator("#marks img").count() == 1 and page.locator("#rows img").count() == 72
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth == 16)")
    assert "<i>" in page.inner_text("#rows")
    small = page.locator("#rows img").first.bounding_box()["width"]
    page.click("#rows img >> nth=0")
    assert page.locator("#rows img").first.bounding_box()["width"] > 3 * small > 400


def test_a_mark_is_previewed_and_confirmed_and_clean_labels_that_would_drop_it_are_warned_of(page, run, scans, serve):
    damage, first = scans[1], pl.read_csv(run / "findings.csv")["row"][0]
    marked = [row for row in np.flatnonzero(damage.error >= 0) if row != first]
    page.goto(serve(run))
    assert page.locator("#chosen img").count() == 3
    page.keys("r", "1")
    assert page.inner_text("#preview").startswith(f"It changes {len(marked)} images")
    page.keys("a", "w")
    assert repaired(run, damage) == marked and page.inner_text("#labels") == "0 clean, 1 dirty"

    page.keys("4")
    page.press("#labelled >> text=Clean")
    assert f"may drop it, and with it {len(marked) - 1} repairs" in page.said()
    page.keys("f")
    assert "may drop it" in page.inner_text("#objection")
    page.press("#save")
    assert f"left as found: {len(marked) - 1}, since the model no longer finds" in page.inner_text("#learned")
    page.keys("2")
    assert repaired(run, damage) == [] and "0 of" in page.inner_text("#counts")
    assert "accepted" not in page.inner_text(".list") and "no repair" in page.inner_text(".list")


def test_the_gallery_finds_zooms_turns_and_labels_any_image(page, run, scans, serve):
    damage = scans[1]

    def pixels(selector):
        address = page.locator(selector).evaluate("(image) => image.src")
        return np.array(Image.open(io.BytesIO(page.request.get(address).body())))

    page.goto(url := serve(run, "data"))
    assert page.inner_text("#matches") == "1–24 of 200 images"
    page.keys("/", *"199", "Enter")
    page.press(".tiles button")
    assert (pixels(".tiles img") == damage.dirty[199]).all()
    page.keys("d")
    page.press("text=Show all")
    page.select_option("#state", "labelled dirty")
    page.keys()
    assert page.inner_text("#matches").startswith("1–1 of 1 image")

    row = np.flatnonzero(damage.error >= 0)[0]
    page.goto(f"{url}&row={row}")
    page.keys("z")
    assert (pixels("#viewer img") == damage.dirty[row]).all()
    page.keys("b")
    assert np.flatnonzero((pixels("#viewer img") != damage.dirty[row]).any((1, 2))).tolist() == [9]
    page.keys("z")
    page.wait_for_selector("#viewer.full")
    page.locator("#viewer img").evaluate("(image) => image.decode()")
    assert page.locator("#viewer img").bounding_box()["width"] == 16


def test_an_image_that_is_removed_during_a_review_is_named(page, run, scans, serve, tmp_path):
    own = shutil.copytree(scans[0] / "scans", tmp_path / "own")
    page.goto(serve(run, data=own))
    file = own / page.inner_text("#chosen .name")
    file.rename(tmp_path / "away")
    page.keys("a")
    assert "is gone" in page.said() and "is gone" in page.inner_text("#chosen")
    assert page.locator("#chosen img").count() == 0 and not (run / "decisions.jsonl").exists()
    (tmp_path / "away").rename(file)
    page.keys("a")
    assert "Accepted" in page.said()


def test_decisions_and_dirty_labels_follow_their_files_and_what_has_no_repair_is_refused(
    page, run, scans, serve, tmp_path
):
    own, (marked, plain) = (
        shutil.copytree(scans[0] / "scans", tmp_path / "own"),
        map(np.flatnonzero, (scans[1].error >= 0, scans[1].error < 0)),
    )
    session = Session(run, own)
    for row in marked[3:5].tolist():
        session.record(session.decision("reject", session.ledger.filter(row=row)))
    for row in (marked[5], plain[5], plain[6]):
        session.record(session.label("dirty", int(row)))
    (own / f"<i>{min(marked[0], plain[0]):03}.png").unlink()
    (own / f"<i>{plain[6]:03}.png").unlink()
    (own / f"<i>{marked[4]:03}.png").rename(own / "renamed.png")
    result = unsmudge.clean(own, settings=QUICK, output=run)
    findings, unexplained = result.findings, f"<i>{plain[5]:03}.png"
    assert set(findings.filter(applied=False)["file"]) == {f"<i>{marked[3]:03}.png", "renamed.png", unexplained}
    assert result.summary["decisions"] == {"accepted": 0, "edited": 0, "rejected": 2, "labels": 2, "set_aside": 1}

    page.goto(serve(run) + f"&row={findings.filter(file=unexplained)['row'].item()}")
    counts = page.inner_text("#counts")
    page.keys("a")
    assert "no repair is known" in page.said() and page.inner_text("#counts") == counts


def test_an_edited_findings_csv_chooses_the_images_to_repair(run, scans, tmp_path):
    findings = pl.read_csv(run / "findings.csv")
    findings.with_columns(applied=pl.int_range(pl.len()) < 3).write_csv(run / "findings.csv")
    other = shutil.copytree(scans[0] / "scans", tmp_path / "other")
    shutil.copyfile(other / "<i>000.png", other / "<i>001.png")
    with pytest.raises(UnsmudgeError, match="has changed"):
        unsmudge.apply(run, other)
    assert unsmudge.apply(run).summary["applied"] == 3
    assert repaired(run, scans[1]) == sorted(findings["row"][:3])
