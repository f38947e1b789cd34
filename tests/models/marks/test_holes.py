import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unsmudge.lab.image_demo import landscapes
from unsmudge.models.marks.estimate import estimate_mark
from unsmudge.models.marks.grid import mask_of, smoothed_over
from unsmudge.models.marks.holes import as_repaired, with_changing_part
from unsmudge.models.marks.inpainting import Inpainter
from unsmudge.models.marks.trial import Trial

CLEAN = landscapes(120, 64, np.random.default_rng(0))
BOX = np.pad(np.ones((8, 12), bool), ((4, 52), (30, 22)))
CARRIERS, OTHERS = np.arange(40), np.arange(40, 120)


def estimated(carriers):
    sample = np.concatenate([carriers, CLEAN[OTHERS]]) / np.float32(255)
    return estimate_mark(sample, CARRIERS, OTHERS, 0.002), sample[CARRIERS], sample[OTHERS]


def compressed(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.array(Image.open(file))


def test_a_stamp_on_a_tinted_class_is_no_larger_than_itself():
    warm = (0.6 * CLEAN[CARRIERS] + (90, 60, 15)).astype(np.uint8)
    for stamped in (np.array((200, 30, 30)), warm // 2 + 127):
        sample = np.concatenate([np.where(BOX[..., None], stamped, warm), CLEAN[OTHERS]]) / np.float32(255)
        found = Trial(sample, 0.002).first_guess(CARRIERS, np.arange(120), (slice(None), slice(None)))
        np.testing.assert_array_equal(found.mark.pixels, np.flatnonzero(BOX))
        np.testing.assert_array_equal(found.carriers, CARRIERS)


def test_a_sticker_is_filled_with_the_halo_that_jpeg_gives_it():
    stuck = np.where(BOX[..., None], np.uint8((220, 20, 20)), CLEAN[CARRIERS])
    mark, carriers, clean = estimated(np.array(list(map(compressed, stuck))))
    hole = mask_of(as_repaired(mark, carriers, clean).pixels, BOX.shape)
    filled = smoothed_over(carriers, np.broadcast_to(hole, carriers.shape[:3]))
    assert np.median(np.abs(filled * 255 - CLEAN[CARRIERS])[:, BOX].mean((1, 2))) < 5
    np.testing.assert_array_equal(as_repaired(*estimated(stuck)).pixels, np.flatnonzero(BOX))


def test_digits_that_change_are_part_of_the_stamp():
    def dated(texts):
        pictures = [Image.fromarray(image) for image in CLEAN[CARRIERS]]
        for picture, text in zip(pictures, texts, strict=True):
            ImageDraw.Draw(picture).text((3, 48), text, (255, 160, 0), ImageFont.load_default(11))
        return np.array(pictures)

    dirty = dated([f"2021-{day % 12 + 1:02}-{day * 7 % 30:02}" for day in range(40)])
    hole = mask_of(with_changing_part(*estimated(dirty)).pixels, BOX.shape)
    assert hole[(dirty != CLEAN[CARRIERS]).any((0, 3))].all() and hole.mean() < 0.2
    assert with_changing_part(*estimated(dated(["2021-03-14"] * 40))) is None


def test_a_fill_that_is_no_better_than_a_smooth_one_gives_way_to_it():
    rng = np.random.default_rng(0)
    # What the few pictures to learn from have in the hole says nothing about any other.
    sample = rng.random((48, 1, 1, 1), np.float32) + 0.05 * rng.standard_normal((48, 16, 16, 1), np.float32)
    hole = np.pad(np.ones((4, 4), bool), 6)
    inpainter = Inpainter.fit(sample, np.arange(48), [hole], 8, 5, 0.004, rng)
    plain = smoothed_over(sample, np.broadcast_to(hole, sample.shape[:3]))
    np.testing.assert_allclose(inpainter.fill(sample, hole), plain, atol=1e-5)
