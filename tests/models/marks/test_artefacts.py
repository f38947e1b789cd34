import io

import numpy as np
from PIL import Image

from unsmudge.lab.image_corruption import stamp, watermark
from unsmudge.lab.image_demo import landscapes
from unsmudge.models.marks.artefacts import Artefacts
from unsmudge.models.marks.mark import Mark


def compressed(images):
    files = [io.BytesIO() for _ in images]
    for image, file in zip(images, files, strict=True):
        Image.fromarray(image).save(file, "JPEG", quality=80)
    return np.array([Image.open(file) for file in files])


def test_artefacts_are_removed_from_jpegs_and_not_seen_in_lossless_images():
    clean, text = landscapes(40, 64, np.random.default_rng(0)), watermark((64, 64), "COPY", 0.5, (1, 0, 0))
    pixels = np.flatnonzero(text.opacity)
    opacity = text.opacity.ravel()[pixels]
    mark = Mark(pixels, opacity, np.outer(opacity, text.colour), np.zeros(len(pixels), bool))
    dirty, unit = stamp(clean, [text], np.zeros(40, int)).dirty, np.float32(255)
    assert Artefacts.measure(mark, dirty[:20] / unit, clean[20:] / unit) is None

    images = compressed(dirty[:20]) / unit
    artefacts = Artefacts.measure(mark, images, compressed(clean[20:]) / unit)
    mark.invert(images)
    before = np.square(images - clean[:20] / unit)[:, text.opacity > 0].mean()
    artefacts.remove(images)
    assert np.square(images - clean[:20] / unit)[:, text.opacity > 0].mean() < before / 2
