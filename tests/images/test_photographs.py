"""Pictures that are large, or differ in size."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

import unsmudge
from unsmudge import images
from unsmudge.lab.image_corruption import salt_and_pepper, stamp, watermark
from unsmudge.models.marks.photographs.model import fit_photographs
from unsmudge.models.marks.photographs.outline import basis
from unsmudge.models.marks.photographs.picture import Picture


def scenes(count, seed=0, size=None):
    """Smooth blotches with a little grain, as landscapes and portraits."""
    rng, pictures = np.random.default_rng(seed), []
    for _ in range(count):
        blotches = ndimage.gaussian_filter(rng.normal(size=(12, 12, 3)), (1.5, 1.5, 0))
        small = Image.fromarray((blotches * 130 + rng.uniform(60, 170, 3)).clip(10, 245).astype(np.uint8))
        pixels = np.array(small.resize(size or rng.integers(110, 190, 2).tolist(), Image.Resampling.BICUBIC))
        pictures.append((pixels + rng.normal(0, 1, pixels.shape)).clip(0, 255).round().astype(np.uint8))
    return pictures


def lettered(pixels, text="PROOF", anchor=(1, 1), width=None, ink=(255, 255, 255, 110)):
    sheet = Image.new("RGBA", (280, 80), (*ink[:3], 0))
    ImageDraw.Draw(sheet).text((10, 0), text, ink, ImageFont.load_default(72 if len(text) < 7 else 50))
    sheet, picture = sheet.resize((width or 84, round((width or 84) * 2 / 7))), Image.fromarray(pixels)
    corner = [round(at * (whole - own)) for at, whole, own in zip(anchor, picture.size, sheet.size, strict=True)]
    picture.paste(sheet, tuple(corner), sheet)
    return np.array(picture)


def every_third(clean, mark):
    return [each if at % 3 else mark(each) for at, each in enumerate(clean)]


def gain(clean, dirty, cleaned):
    before, after = (
        sum(
            np.square(one.astype(float) - truth)[was != truth].sum()
            for one, was, truth in zip(each, dirty, clean, strict=True)
        )
        for each in (dirty, cleaned)
    )
    return 10 * np.log10(before / after)


def changed(before, after):
    return [at for at, pair in enumerate(zip(before, after, strict=True)) if not np.array_equal(*pair)]


@pytest.mark.parametrize(
    ("anchor", "share", "words"),
    [((0, 1), None, "by the bottom left corner"), ((0.5, 0), None, "by the top edge"), ((0.5, 0.5), 0.7, "width")],
)
def test_an_overlay_comes_off_pictures_of_any_size_and_off_new_ones(anchor, share, words, tmp_path):
    def mark(pixels):
        return lettered(pixels, anchor=anchor, width=share and round(share * pixels.shape[1]))

    dirty = every_third(clean := scenes(21), mark)
    result = unsmudge.clean(dirty)
    assert changed(dirty, result.cleaned) == list(range(0, 21, 3))
    assert gain(clean, dirty, result.cleaned) > 15
    assert words in result.findings["reason"][0]
    assert result.cell_probability[0][dirty[0] != clean[0]].mean() > 0.95 > 0.01 > result.cell_probability[1].max()

    result.cleaner.save(tmp_path / "model")
    dirty = every_third(clean := scenes(4, seed=1, size=(230, 120)), mark)
    cleaned = unsmudge.load(tmp_path / "model").clean(dirty).cleaned
    assert changed(dirty, cleaned) == [0, 3] and gain(clean, dirty, cleaned) > 12


def test_a_cleaned_folder_can_replace_the_original(tmp_path):
    (source := tmp_path / "in" / "sub").mkdir(parents=True)
    dirty = every_third(clean := scenes(24), lettered)
    turned = Image.Exif()
    turned[274] = 6
    names = [f"{at:02}.{('jpg', 'png', 'webp', 'tif', 'bmp')[at % 5]}" for at in range(24)]
    for at, name in enumerate(names):
        if name.endswith(("tif", "bmp")):
            Image.fromarray(dirty[at]).save(source / name)
        else:
            Image.fromarray(np.rot90(dirty[at])).save(source / name, quality=95, exif=turned)
    (source / "06.png").write_bytes((source / "06.png").read_bytes()[:-12])
    for name, content in (("labels.txt", b"00.jpg,cat"), (".hidden", b"1"), ("cut.png", b"\x89PNG")):
        (source / name).write_bytes(content)
    result = unsmudge.clean(tmp_path / "in", output=tmp_path / "out")

    output = tmp_path / "out" / "cleaned" / "sub"
    assert sorted(path.name for path in output.iterdir()) == sorted(path.name for path in source.iterdir())
    rewritten = [
        path.name for path in sorted(source.iterdir()) if path.read_bytes() != (output / path.name).read_bytes()
    ]
    assert rewritten == names[::3] and sorted(result.findings["file"]) == [f"sub/{name}" for name in rewritten]
    for name in rewritten:
        with Image.open(source / name) as old, Image.open(output / name) as new:
            assert (new.format, new.size, new.getexif().get(274)) == (old.format, old.size, old.getexif().get(274))
            mask = Image.open(tmp_path / "out" / "masks" / "sub" / f"{name}.png")
            np.testing.assert_array_equal(mask, (np.array(old) != np.array(new)).any(-1))
    shown = [np.array(ImageOps.exif_transpose(Image.open(output / name))) for name in names]
    assert gain(clean, dirty, shown) > 15


def test_text_that_is_typed_at_each_size_behind_a_fixed_margin_comes_off():
    def mark(pixels):
        picture = Image.fromarray(pixels)
        font, corner = ImageFont.load_default(picture.width // 12), np.subtract(picture.size, 20).tolist()
        ImageDraw.Draw(picture, "RGBA").text(corner, "Studio North", (255, 255, 255, 120), font, "rd")
        return np.array(picture)

    sizes = [(width, 140 + width % 70) for width in range(200, 440, 16)]
    clean = [scenes(1, seed, size)[0] for seed, size in enumerate(sizes)]
    cleaned = unsmudge.clean(dirty := every_third(clean, mark)).cleaned
    assert changed(dirty, cleaned) == [0, 3, 6, 9, 12] and gain(clean, dirty, cleaned) > 15


def test_three_carriers_are_enough():
    clean = scenes(10, seed=2, size=(180, 140))
    dirty = [lettered(each) if at < 3 else each for at, each in enumerate(clean)]
    cleaned = unsmudge.clean(dirty).cleaned
    assert changed(dirty, cleaned) == [0, 1, 2] and gain(clean, dirty, cleaned) > 15


def test_print_on_papers_of_many_shades_is_no_overlay():
    rng = np.random.default_rng(0)
    papers = [rng.normal(shade, 1, (140, 160, 3)).round().astype(np.uint8) for shade in range(130, 250, 8)]
    result = unsmudge.clean(pages := every_third(papers, lambda each: lettered(each, ink=(0, 0, 0, 128))))
    assert sorted(result.findings["row"]) == [0, 3, 6, 9, 12] and not changed(pages, result.cleaned)


def test_a_solid_box_waits_for_a_label_and_only_its_pixels_change():
    def mark(pixels):
        pixels = pixels.copy()
        pixels[40:60, 100:140] = 128
        return pixels

    dirty = every_third(clean := scenes(12, size=(200, 150)), mark)
    result = unsmudge.clean(np.array(dirty))
    assert sorted(result.findings["row"]) == [0, 3, 6, 9] and not changed(dirty, result.cleaned)
    cleaned = unsmudge.clean(np.array(dirty), trusted={3: "dirty"}).cleaned
    np.testing.assert_array_equal(list(map(mark, cleaned[::3])), dirty[::3])
    assert gain(clean, dirty, cleaned) > 15


def test_a_date_is_removed_whole():
    rng = np.random.default_rng(0)

    def mark(pixels):
        return lettered(
            pixels, f"2019-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}", width=105, ink=(255, 160, 0, 255)
        )

    dirty = every_third(clean := scenes(21), mark)
    cleaned = images.fit(dirty).clean(dirty, "likely").cleaned
    assert max(np.abs(one.astype(int) - truth).max() for one, truth in zip(cleaned, clean, strict=True)) < 30


def test_what_all_the_pictures_have_stays_and_so_do_near_copies():
    pictures = [lettered(each) for each in scenes(12)]
    pictures += [np.minimum(pictures[0], 250 - at) + at for at in range(4)]
    assert images.fit(pictures).clean(pictures, "likely").findings.is_empty()


def test_a_watermark_across_plain_pictures_does_not_make_them_near_copies():
    clean = np.array(scenes(14, size=(140, 140)))
    dirty = stamp(clean, [watermark((140, 140), "SAMPLE")], -(np.arange(14) % 3)).dirty
    assert gain(clean, dirty, unsmudge.clean(dirty).cleaned) > 15


def test_scattered_noise_is_found_at_any_size():
    rng = np.random.default_rng(0)
    dirty = every_third(clean := scenes(12), lambda each: salt_and_pepper(each[None], 1, 0.03, rng).dirty[0])
    cleaned = images.fit(dirty).clean(dirty, "likely").cleaned
    assert changed(dirty, cleaned) == [0, 3, 6, 9] and gain(clean, dirty, cleaned) > 20


def test_a_scaled_mark_is_believed_less_away_from_its_place_and_leaves_white_as_it_is():
    def mark(pixels, anchor=(1, 1)):
        return lettered(pixels, anchor=anchor, width=round(0.55 * pixels.shape[1]))

    def picture(pixels):
        return Picture(pixels / np.float32(255), np.asarray, lambda values, _: values)

    dirty = [picture(each) for each in every_third(scenes(21), mark)]
    model = fit_photographs(dirty.__getitem__, [each.size for each in dirty], {}, False)
    (found,), (scene,) = model.marks, scenes(1, seed=1, size=(200, 150))
    usual, astray = (picture(mark(scene, anchor)) for anchor in ((1, 1), (0.82, 1)))
    costs = [found.finder.find(each)[0] - model.log_odds(each)[0] for each in (usual, astray)]
    assert costs[0] < 2 and costs[1] > 8
    assert "by the bottom right corner" in model.causes[0].reason
    assert (found.matte.ink @ basis(3)[0] <= found.matte.opacity + 1e-5)[found.matte.opacity > 0].all()
