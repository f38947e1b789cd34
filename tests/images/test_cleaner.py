import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from unsmudge import images
from unsmudge.errors import UnsmudgeError
from unsmudge.files.model_file import read_model, write_model
from unsmudge.lab.image_corruption import Stamp, salt_and_pepper, stamp, stamp_at_random
from unsmudge.lab.image_demo import landscapes
from unsmudge.lab.image_metrics import score_images

QUICK = {"steps": 150, "width": 32}
ROWS, COLUMNS = np.indices((16, 16))
LINE, VEIL = Stamp(1.0 * (ROWS == 9), 0), Stamp(0.5 * ((abs(ROWS - 4) < 3) & (abs(COLUMNS - 9) < 4)), 1)


@pytest.fixture(scope="module")
def clean():
    return landscapes(300, 16, np.random.default_rng(0))


@pytest.fixture(scope="module")
def damage(clean):
    return stamp_at_random(clean, [LINE, VEIL], 0.35, np.random.default_rng(1))


def confirming(damage):
    """One label for each kind of image."""
    return damage.trusted(1, np.random.default_rng(0))


@pytest.fixture(scope="module")
def cleaner(damage):
    return images.fit(damage.dirty, settings=QUICK, trusted=confirming(damage))


def reloaded(cleaner, folder):
    write_model(folder / "model", "images", cleaner.state())
    return images.ImageCleaner.from_state(read_model(folder / "model")[1])


def test_marks_are_repaired_and_nothing_else_changes(clean, damage, cleaner):
    given = damage.dirty.copy()
    outcome = cleaner.clean(given)
    scores, wrong = score_images(clean, given, outcome.cleaned, outcome.row_score), given != clean
    np.testing.assert_array_equal(given, damage.dirty)
    assert (scores.avpr, scores.clean_images_changed) == pytest.approx((1, 0))
    assert scores.gain_db > 20
    assert scores.other_error < 1e-6
    assert sorted(outcome.findings["row"]) == np.flatnonzero(damage.error >= 0).tolist()
    assert outcome.findings["probability"].is_sorted(descending=True)
    assert outcome.cell_probability[wrong].mean() > 0.95 > 0.01 > outcome.cell_probability[~wrong].mean()
    assert np.abs(outcome.suggested.astype(int) - clean)[wrong].mean() < 8


def test_marks_are_shown_and_described(damage, cleaner):
    outcome = cleaner.clean(damage.dirty, repair="none")
    np.testing.assert_array_equal(outcome.cleaned, damage.dirty)
    row = int(np.flatnonzero(damage.error == 0)[0])
    finding = outcome.findings.filter(row=row).row(0, named=True)
    assert finding["reason"].endswith("16 pixels, opaque, at x 0-15 and y 9-9")
    assert not finding["applied"]
    np.testing.assert_array_equal(outcome.marks[finding["mark"]].getchannel("A"), 255 * LINE.opacity)
    before, mask, after = map(np.array, outcome.before_mask_after(row))
    np.testing.assert_array_equal(before, damage.dirty[row])
    np.testing.assert_array_equal(mask, LINE.opacity == 1)
    np.testing.assert_array_equal(after, cleaner.clean(damage.dirty).cleaned[row])


def test_an_image_with_two_marks_loses_both(clean, cleaner):
    both = stamp(stamp(clean[:20], [LINE], np.zeros(20)).dirty, [VEIL], np.zeros(20)).dirty
    outcome = cleaner.clean(both)
    assert set(outcome.findings["mark"]) == {"mark 1, mark 2"}
    assert score_images(clean[:20], both, outcome.cleaned, outcome.row_score).gain_db > 20


def test_a_result_depends_on_neither_company_nor_saving_nor_the_run(tmp_path, damage, cleaner):
    whole, rows = cleaner.clean(damage.dirty), np.random.default_rng(0).permutation(300)[:37]
    for other in (reloaded(cleaner, tmp_path), images.fit(damage.dirty, settings=QUICK, trusted=confirming(damage))):
        part = other.clean(damage.dirty[rows])
        np.testing.assert_array_equal(part.cleaned, whole.cleaned[rows])
        np.testing.assert_array_equal(part.row_score, whole.row_score[rows])


def test_a_code_describes_the_picture_and_not_its_mark(clean, damage, cleaner):
    nearest = cdist(cleaner.embed(damage.dirty), cleaner.embed(clean)).argmin(1)
    assert (nearest == np.arange(300))[damage.error >= 0].mean() > 0.9


def test_a_folder_is_mirrored(tmp_path, damage, cleaner):
    source, names = tmp_path / "in", [f"{row % 2}/{row:02}.png" for row in range(30)]
    for name, image in zip(names, damage.dirty, strict=False):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(source / name, compress_level=1)
    Image.new("RGB", (5, 5)).save(source / "small.png")
    (source / "cut.png").write_bytes((source / names[0]).read_bytes()[:80])
    (source / "notes.txt").write_text("not an image")
    outcome = cleaner.clean(source)
    outcome.write(tmp_path)

    expected = cleaner.clean(damage.dirty).cleaned
    for row, name in enumerate(names):
        np.testing.assert_array_equal(Image.open(tmp_path / "cleaned" / name), expected[row])
        if damage.error[row] >= 0:
            changed = (expected[row] != damage.dirty[row]).any(-1)
            np.testing.assert_array_equal(Image.open(tmp_path / "masks" / f"{name}.png"), changed)
    for name in ["small.png", "cut.png", *np.array(names)[damage.error[:30] < 0]]:
        assert (tmp_path / "cleaned" / name).read_bytes() == (source / name).read_bytes()
    assert sorted(outcome.findings["file"]) == sorted(np.array(names)[damage.error[:30] >= 0])
    assert [each["image"] for each in outcome.summary["skipped"]] == ["cut.png", "small.png"]
    assert sorted(path.name for path in (tmp_path / "marks").iterdir()) == ["mark-1.png", "mark-2.png"]
    assert (tmp_path / "cleaned" / "notes.txt").read_text() == "not an image"

    with pytest.raises(UnsmudgeError, match=r"cut\.png has a label, but cannot be read"):
        images.fit(source, trusted={"cut.png": "dirty", names[0]: "clean"})
    shutil.rmtree(source / "0")
    shutil.rmtree(source / "1")
    with pytest.raises(UnsmudgeError, match="Learning needs 10"):
        images.fit(source)


@pytest.mark.parametrize("convert", [lambda a: a.astype(np.uint16) * 16, lambda a: a > 110])
def test_other_depths_keep_their_type_and_their_clean_pixels(clean, damage, convert):
    truth, dirty = convert(clean[..., 1]), convert(stamp(clean, [Stamp(LINE.opacity.T, 0)], damage.error).dirty[..., 1])
    differs = (dirty != truth).any((1, 2))
    trusted = dict.fromkeys(np.flatnonzero(differs)[:10], "dirty") | {int(differs.argmin()): "clean"}
    # Thresholding grainy pictures leaves lone pixels, which are noise too.
    cleaned = images.fit(dirty, settings=QUICK | {"speckle": False}, trusted=trusted).clean(dirty).cleaned
    assert cleaned.dtype == dirty.dtype
    np.testing.assert_array_equal(np.delete(cleaned, 9, axis=2), np.delete(dirty, 9, axis=2))
    assert np.square(cleaned.astype(float) - truth).sum() < 0.3 * np.square(dirty.astype(float) - truth).sum()


def test_noise_on_top_of_a_mark_hides_neither(clean, damage):
    dirty = salt_and_pepper(damage.dirty, 0.5, 0.04, np.random.default_rng(2)).dirty
    outcome = images.fit(dirty, settings=QUICK).clean(dirty, "likely")
    assert [cause["name"] for cause in outcome.summary["causes"]] == ["mark 1", "mark 2", "noise"]
    assert score_images(clean, dirty, outcome.cleaned, outcome.row_score).gain_db > 12


def test_without_a_mark_nothing_changes_and_labels_are_proposed(clean):
    given = clean / np.float32(255)
    given[7, 0, 0] = np.nan
    outcome = images.fit(given, settings=QUICK).clean(given, repair="likely")
    np.testing.assert_array_equal(outcome.cleaned, given)
    assert outcome.findings.is_empty()
    assert outcome.summary["skipped"] == [{"image": 7, "reason": "holds NaN or infinity"}]
    assert len(set(outcome.summary["to_label"]) - {7}) == 12
    assert "--trusted" in outcome.summary["notes"][-1]


def test_labels_have_the_last_word_on_their_own_images(damage):
    kept, odd = np.flatnonzero(damage.error == 0)[0], np.flatnonzero(damage.error < 0)[0]
    trusted = dict.fromkeys(np.flatnonzero(damage.error == 0)[:4], "dirty") | {kept: "clean", odd: "dirty"}
    outcome = images.fit(damage.dirty, settings=QUICK, trusted=trusted).clean(damage.dirty[::-1])
    np.testing.assert_array_equal(outcome.cleaned[::-1][[kept, odd]], damage.dirty[[kept, odd]])
    assert outcome.findings.filter(applied=False)["row"].to_list() == [299 - odd]
    assert outcome.findings["applied"].sum() == (damage.error >= 0).sum() - 1
    proposed = {299 - row for row in outcome.propose_labels(30)}
    assert len(proposed - set(trusted)) == 30


def test_clsvae_redraws_flagged_images_only_when_asked(tmp_path, clean, damage):
    trusted, settings = damage.trusted(10, np.random.default_rng(0)), {"epochs": 100, "hidden": [64], "batch_size": 64}
    cleaner = reloaded(images.fit(damage.dirty, model="clsvae", settings=settings, trusted=trusted), tmp_path)
    np.testing.assert_array_equal(cleaner.clean(damage.dirty).cleaned, damage.dirty)
    outcome = cleaner.clean(damage.dirty, repair="likely")
    scores = score_images(clean, damage.dirty, outcome.cleaned, outcome.row_score)
    assert scores.avpr > 0.95
    assert scores.gain_db > 4
    assert np.flatnonzero((outcome.cleaned != damage.dirty).any((1, 2, 3))).tolist() == sorted(outcome.findings["row"])


def test_bad_requests_are_refused(damage, cleaner):
    with pytest.raises(UnsmudgeError, match="Use sure, tidy, likely or none"):
        cleaner.clean(damage.dirty, repair="blank")
    with pytest.raises(UnsmudgeError, match="the model is for 16x16 colour"):
        cleaner.clean(damage.dirty[:, :8])
    with pytest.raises(UnsmudgeError, match="too large for a model that redraws"):
        images.fit(np.zeros((10, 256, 256)), model="clsvae", trusted={0: "clean", 1: "dirty"})
