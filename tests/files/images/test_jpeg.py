import numpy as np
import pytest
from PIL import Image

from unsmudge.files.images.formats import write_repaired
from unsmudge.lab.image_demo import landscapes

PHOTO = landscapes(1, 100, np.random.default_rng(0))[0, :75]
CHANGED = np.pad(np.ones((16, 20), bool), ((32, 27), (80, 0)))


def painted(source, target):
    with Image.open(source) as image:
        before = np.atleast_3d(np.array(image))
    wanted = before.copy()
    wanted[CHANGED] = (30, 160, 90, 40)[: before.shape[-1]]
    mask = write_repaired(source, target, wanted, CHANGED)
    return before, wanted, np.atleast_3d(np.array(Image.open(target))), mask


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"subsampling": 0}),
        ("RGB", {"subsampling": 1, "restart_marker_blocks": 3}),
        ("RGB", {"subsampling": 2, "progressive": True}),
        ("RGB", {"keep_rgb": True}),
        ("L", {"optimize": True}),
        ("CMYK", {}),
    ],
)
def test_only_the_blocks_of_a_repair_change(tmp_path, mode, options):
    Image.fromarray(PHOTO).convert(mode).save(tmp_path / "a.jpg", quality=80, **options)
    before, wanted, after, mask = painted(tmp_path / "a.jpg", tmp_path / "b.jpg")
    # A decoder spreads hue one pixel beyond its block.
    assert not np.delete(mask, np.s_[31:49], axis=0).any() and not mask[:, :79].any()
    np.testing.assert_array_equal(mask, (before != after).any(-1))
    assert np.abs(after.astype(int) - wanted)[34:46, 82:].max() <= 3
    with Image.open(tmp_path / "a.jpg") as old, Image.open(tmp_path / "b.jpg") as new:
        assert (new.format, new.mode, new.quantization, new.layer) == ("JPEG", mode, old.quantization, old.layer)


def test_all_metadata_and_what_follows_the_image_survive(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "plain.jpg", comment="plate 7", dpi=(300, 300))
    content, many = (tmp_path / "plain.jpg").read_bytes(), b"\xff\xe9\x00\x06\xff\xd9ab" * 70
    (tmp_path / "a.jpg").write_bytes(content[:20] + many + content[20:] + b"a film")
    painted(tmp_path / "a.jpg", tmp_path / "b.jpg")
    with Image.open(tmp_path / "a.jpg") as old, Image.open(tmp_path / "b.jpg") as new:
        assert new.applist == old.applist
    assert (tmp_path / "b.jpg").read_bytes().endswith(b"\xff\xd9a film")


def test_a_phones_second_picture_is_still_found(tmp_path):
    first, second = Image.fromarray(PHOTO), Image.fromarray(PHOTO[::-2, ::2])
    first.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[second])
    painted(tmp_path / "a.jpg", tmp_path / "b.jpg")
    with Image.open(tmp_path / "a.jpg") as old, Image.open(tmp_path / "b.jpg") as new:
        old.seek(1)
        new.seek(1)
        np.testing.assert_array_equal(new, old)
