import numpy as np
import pytest
from PIL import Image

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.formats import PixelFormat
from unsmudge.files.images.sets import Repairs, open_images


def save(folder, name, shape=(8, 10, 3), value=9):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.full(shape, value, np.uint8)).save(folder / name)


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_folder_takes_its_commonest_layout_and_lists_the_rest(tmp_path):
    for name, shape in {
        "a.png": (8, 10, 3),
        "b/c.tif": (8, 10, 4),
        "grey.png": (8, 10),
        "small.png": (4, 4, 3),
    }.items():
        save(tmp_path, name, shape)
    for name in ("fake.jpg", "notes.txt", "._a.png"):
        (tmp_path / name).write_text("hello")
    images = open_images(tmp_path)
    assert images.names == ["a.png", "b/c.tif", "fake.jpg", "grey.png", "small.png"]
    assert images.skipped == {2: "is not a readable image", 4: "is 4x4 colour uint8, not 10x8 colour uint8"}
    assert images.passed_over == 2
    assert images.read(np.arange(5)).mean((1, 2, 3)).tolist() == [9, 9, 0, 9, 0]


def test_repaired_jpegs_get_lossless_names_that_never_collide(tmp_path):
    names = ["a.jpg", "a.jpg.png", "a.png", "b.jpeg", "b.jpg", "c.JPG"]
    for name in names:
        save(tmp_path / "in", name)
    images, rows = open_images(tmp_path / "in"), np.arange(6)
    images.write(tmp_path, [Repairs(rows, rows, np.zeros((6, 8, 10, 3), np.uint8), np.ones((6, 8, 10), bool))])
    assert files(tmp_path / "cleaned") == ["a.jpg.png", "a.jpg.png.png", "a.png", "b.jpeg.png", "b.jpg.png", "c.png"]
    assert files(tmp_path / "masks") == sorted(f"{name}.png" for name in names)


@pytest.mark.parametrize("seed", range(8))
def test_an_array_comes_back_with_only_its_repairs(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = (7, 6, 5, *[(), (1,), (3,), (4,)][seed % 4])
    array = (rng.random(shape) * 200).astype(
        ["u1", ">u2", "f8", "u1", "?", "f4", "i2", "u1"][seed], order="CF"[seed % 2]
    )
    np.save(tmp_path / "in.npy", array)
    images, changed = open_images(tmp_path / "in.npy"), rng.random((1, 6, 5)) < 0.5
    pixels = np.where(changed[..., None], 0, images.read(np.array([5])))
    nothing = Repairs(np.arange(4), np.arange(0), pixels[:0], changed[:0])
    images.write(tmp_path, [nothing, Repairs(np.arange(4, 7), np.array([5]), pixels, changed)])
    expected = array.copy().reshape(7, 6, 5, -1)
    expected[5, changed[0], :3] = 0
    cleaned = np.load(tmp_path / "cleaned.npy")
    assert cleaned.dtype == array.dtype
    np.testing.assert_array_equal(cleaned, expected.reshape(shape))
    np.testing.assert_array_equal(np.argwhere(np.load(tmp_path / "masks.npy"))[:, 1:], np.argwhere(changed[0]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((5, 5)), "Images need"),
        (np.zeros((0, 5, 5)), "Images need"),
        (np.zeros((20, 3, 16, 16)), "channels last"),
        (np.full((5, 5, 5), "a"), "not .* numbers"),
        (np.broadcast_to(np.uint8(0), (2, 5000, 5000)), "past the limit"),
    ],
)
def test_arrays_that_are_not_images_are_refused(data, message):
    with pytest.raises(UnsmudgeError, match=message):
        open_images(data)


def test_paths_without_images_are_refused(tmp_path):
    with pytest.raises(UnsmudgeError, match="holds no PNG"):
        open_images(tmp_path)
    with pytest.raises(UnsmudgeError, match="Cannot read"):
        open_images(tmp_path / "absent.npy")
    np.save(tmp_path / "objects.npy", np.array([{}, None]))
    with pytest.raises(UnsmudgeError, match=r"not a whole \.npy file"):
        open_images(tmp_path / "objects.npy")
    with pytest.raises(UnsmudgeError, match=r"No image .* can be used: objects\.npy"):
        open_images(tmp_path)
    save(tmp_path, "a.png")
    with pytest.raises(UnsmudgeError, match="the model is for 5x5 grey"):
        open_images(tmp_path, PixelFormat(5, 5, 1, "uint8"))
