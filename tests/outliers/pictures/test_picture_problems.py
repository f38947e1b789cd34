import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits, load_sample_images
from sklearn.metrics import roc_auc_score

import unsmudge
from unsmudge import OutlierDetector, UnsmudgeError
from unsmudge.lab.picture_faults import FAULTS
from unsmudge.outliers.pictures.faults import Norms, faults_of
from unsmudge.outliers.pictures.survey import RECORD


def explain(pictures, **parameters):
    return OutlierDetector(**parameters).fit(pictures).explain(pictures)


def problems(pictures):
    return dict(explain(pictures).filter("flagged")["row", "problems"].rows())


def page(rng, lines=14):
    pen = ImageDraw.Draw(image := Image.new("L", (150, 200), 250))
    for line in range(lines):
        words = ("".join(rng.choice(list("etaoinshr"), rng.integers(2, 8))) for _ in range(rng.integers(2, 5)))
        pen.text((10, 10 + 13 * line), " ".join(words), fill=0)
    return image


@pytest.mark.parametrize("seed", range(3))
def test_each_planted_fault_is_named_and_no_sound_picture_is(scenes, seed):
    rng, pictures, planted = np.random.default_rng(seed), list(scenes), {}
    for at, (name, fault) in zip(rng.permutation(len(scenes)).tolist(), FAULTS.items(), strict=False):
        if "duplicate" in name:
            pictures.append(scenes[at])
            at = len(pictures) - 1
        pictures[at], planted[at] = fault(pictures[at], rng), name
    found = problems(pictures)
    assert found.keys() == planted.keys()
    assert all(name in found[at].split(", ") for at, name in planted.items())


def test_faults_are_named_in_real_photographs():
    rng = np.random.default_rng(0)
    china = Image.fromarray(load_sample_images().images[0])
    tiles = [china.crop((x, y, x + 105, y + 80)) for x in range(0, 530, 105) for y in (180, 260, 340)]
    names = ["blank", "dark", "blurred", "noisy"]
    found = problems(tiles[4:] + [FAULTS[name](tile, rng) for name, tile in zip(names, tiles, strict=False)])
    assert [found.pop(len(tiles) - 4 + at) for at in range(4)] == names
    assert len(found) <= 2  # dense foliage can pass for noise


def test_blur_must_be_greater_where_sound_pictures_differ_much_in_softness():
    records = np.zeros(100, RECORD)
    records["width"] = records["height"] = 100
    records["ink"] = records["content"] = records["brightest"] = 1

    def blurred(sound):
        records["softness"] = [*sound, *[9.5] * 10, *[14] * 10]
        return faults_of(records, Norms.fit(records))["blurred"].sum()

    assert blurred(np.full(80, 2.8)) == 20 and blurred(np.geomspace(1.1, 5.5, 80)) == 10


def test_a_copy_stored_on_its_side_is_a_duplicate_and_one_changed_pixel_is_not(scenes, folder):
    turned = Image.Exif()
    turned[274] = 6
    scenes[50].save(folder / "a.png")
    for name in ("b.png", "c.tif"):
        scenes[50].transpose(Image.Transpose.ROTATE_90).save(folder / name, exif=turned)
    (touched := scenes[50].copy()).putpixel((1, 0), (1, 2, 3))
    touched.save(folder / "d.png")
    assert problems(folder) == {41: "duplicate", 42: "duplicate", 43: "near duplicate"}


def test_what_the_whole_set_does_is_no_fault(scenes):
    rng = np.random.default_rng(0)
    assert not problems([Image.eval(scene, lambda level: level // 5) for scene in scenes[:40]])
    pages = [page(rng) for _ in range(40)]
    assert not problems(pages)
    found = problems([*pages, page(rng, 0), Image.eval(page(rng), lambda level: 215 + level // 7), scenes[0]])
    assert (found[40], found[41]) == ("blank", "bright")
    assert "off topic" in found[42]


def test_forms_that_differ_only_in_their_entries_are_not_duplicates():
    rng = np.random.default_rng(0)
    form, forms = page(rng, 10), []
    for _ in range(40):
        forms.append(form.copy())
        ImageDraw.Draw(forms[-1]).text((10, 160), f"{rng.integers(10**15)}\n{rng.integers(10**15)}", fill=0)
    assert not problems(forms)


@pytest.mark.parametrize(("model", "least"), [("auto", 0.95), ("woe", 0.85)])
def test_other_digits_rank_first_among_threes(model, least):
    digits = load_digits()
    chosen = (digits.target == 3) | (np.arange(len(digits.target)) < 12)
    scores = OutlierDetector(model).fit(digits.images[chosen]).score_samples(digits.images[chosen])
    assert roc_auc_score(digits.target[chosen] != 3, -scores) > least


def test_the_largest_sound_copy_is_kept_however_many_there_are(scenes):
    def saved(quality):
        scenes[0].save(file := io.BytesIO(), "JPEG", quality=quality)
        return Image.open(file)

    larger = scenes[0].resize((scenes[0].width + 20, scenes[0].height + 20))
    found = explain([*scenes, larger, *map(saved, range(88, 100)), *[scenes[1]] * 200])
    assert found["duplicate_of"].to_list() == [80, *[None] * 80, *[80] * 12, *[1] * 200]
    assert set(found["problems"][-200:]) == {"duplicate"}


@pytest.mark.parametrize(
    "form", [lambda x: x / 255, lambda x: x.astype(np.uint16) * 16, lambda x: x / 127.5 - 1, lambda x: x[..., None]]
)
def test_the_scale_of_an_array_changes_no_verdict(scenes, form):
    pixels = np.stack([scene.convert("L").resize((48, 48)) for scene in scenes])
    pixels[5] //= 8
    pixels[:, 0, :2] = np.where(np.arange(80)[:, None] == 5, 0, [0, 255])
    assert (found := problems(form(pixels))) == problems(pixels)
    assert found[5] == "dark"


@pytest.mark.parametrize("seed", range(4))
def test_any_shapes_get_finite_scores_that_agree_with_the_flags(seed):
    rng = np.random.default_rng(seed)
    shapes = [(*rng.choice([1, 2, 7, 9, 70], 2), *[(), (1,), (2,), (3,), (4,)][rng.integers(5)]) for _ in range(25)]
    pictures = [rng.integers(0, rng.integers(1, 257), shape, np.uint8) for shape in shapes] + [np.full((5, 5), np.nan)]
    pictures = pictures if seed else [np.zeros((4, 4), np.uint8)] * 12
    detector = OutlierDetector().fit(pictures)
    found = detector.explain(pictures)
    assert np.isfinite(found["score"].to_numpy()).all()
    assert ((detector.predict(pictures) == -1) == found["flagged"].to_numpy()).all()
    assert found["problems"][-1] == ("unreadable" if seed else "blank, duplicate")
    assert detector.explain([np.full((5, 5), np.inf)])["problems"].to_list() == ["unreadable"]


@pytest.mark.parametrize("model", ["auto", "woe"])
def test_a_saved_detector_judges_one_picture_as_it_did_among_many(scenes, tmp_path, model):
    detector = OutlierDetector(model, contamination=0.1).fit(scenes)
    detector.save(tmp_path / "model")
    loaded, found = unsmudge.load(tmp_path / "model"), detector.explain(scenes)
    assert loaded.explain(scenes).equals(found)
    assert found["problems"].drop_nulls().to_list() == ["off topic"] * 8
    assert loaded.score_samples(scenes[7]) == pytest.approx([-found["score"][7]], abs=0.01)
    np.testing.assert_array_equal(loaded.embed(scenes), detector.embed(scenes))


def test_mistakes_are_named(scenes):
    table = np.random.default_rng(0).normal(size=(30, 3))
    for mistake, message in [
        (lambda: OutlierDetector().fit(scenes[:9]), "too few readable pictures"),
        (lambda: OutlierDetector(ignore="id").fit(scenes), "ignore is for tables"),
        (lambda: OutlierDetector().fit(scenes, sheet="a"), "sheet is for tables"),
        (lambda: OutlierDetector(settings={"steps": 3}).fit(scenes), "no settings"),
        (lambda: OutlierDetector().fit(scenes).predict(table), "fitted on pictures, and was given a table"),
        (lambda: OutlierDetector().fit(scenes).fit(table).predict(scenes), "fitted on a table, and was given pictures"),
        (lambda: OutlierDetector().fit(np.zeros((20, 3, 32, 32))), "channels last"),
        (lambda: OutlierDetector().fit("nothing.png"), "no such file"),
    ]:
        with pytest.raises(UnsmudgeError, match=message):
            mistake()
