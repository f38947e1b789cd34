import numpy as np
import pytest
from PIL import Image, ImageOps

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.pixels import PixelFormat
from unsmudge.files.images.sets import Repairs, open_images


def save(folder, name, shape=(8, 10, 3), value=9):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.full(shape, value, np.uint8)).save(folder / name)


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_folder_is_read_at_every_size_or_at_its_commonest(tmp_path):
    for name, shape in {
        "a.png": (8, 10, 3),
        "b/c.tif": (8, 10, 4),
        "grey.png": (8, 10),
        "small.png": (4, 4, 3),
    }.items():
        save(tmp_path, name, shape)
    for name in ("fake.jpg", "notes.txt", "._a.png"):
        (tmp_path / name).write_text("hello")
    assert open_images(tmp_path).read(np.array([4])).shape == (1, 4, 4, 3)
    images = open_images(tmp_path, one_size=True)
    assert images.names == ["a.png", "b/c.tif", "fake.jpg", "grey.png", "small.png"]
    assert images.skipped == {2: "is not a readable image", 4: "is 4x4 colour uint8, not 10x8 colour uint8"}
    assert images.others == ["._a.png", "notes.txt"]
    assert images.read(np.arange(5)).mean((1, 2, 3)).tolist() == [9, 9, 0, 9, 0]


@pytest.mark.parametrize("orientation", range(10))
def test_a_picture_is_read_and_repaired_the_way_up_that_it_is_shown(tmp_path, orientation):
    (tmp_path / "in").mkdir()
    exif, row = Image.Exif(), np.arange(1)
    exif[274] = orientation
    stored = np.arange(1, 13, dtype=np.uint8).reshape(3, 4)
    Image.fromarray(stored).save(tmp_path / "in/a.png", exif=exif)
    images, shown = open_images(tmp_path / "in"), np.array(ImageOps.exif_transpose(Image.open(tmp_path / "in/a.png")))
    np.testing.assert_array_equal(images.read(row)[0, ..., 0], shown)
    images.write(tmp_path, [Repairs(row, row, 0 * shown[None, ..., None], shown[None] == 2)])
    np.testing.assert_array_equal(Image.open(tmp_path / "cleaned/a.png"), stored * (stored != 2))
    np.testing.assert_array_equal(ImageOps.exif_transpose(Image.open(tmp_path / "masks/a.png.png")), shown == 2)

    # A model of the first format knows its marks in the pixels as stored.
    images.read_as(PixelFormat(3, 4, 1, "uint8"), upright=False)
    np.testing.assert_array_equal(images.read(row)[0, ..., 0], stored)
    np.testing.assert_array_equal(images.shown(0, stored), shown)


def test_a_deep_file_among_bytes_keeps_its_depth(tmp_path):
    for name in ("a.png", "b.png"):
        save(tmp_path / "in", name, (2, 2))
    Image.fromarray(np.full((2, 2), 9 * 257 + 5, np.uint16)).save(tmp_path / "in/c.png")
    images, rows = open_images(tmp_path / "in"), np.arange(3)
    assert (images.read(rows) == 9).all()
    images.write(tmp_path, [Repairs(rows, rows[2:], np.ones((1, 2, 2, 1), np.uint8), np.eye(2, dtype=bool)[None])])
    assert np.array(Image.open(tmp_path / "cleaned/c.png")).tolist() == [[257, 2318], [2318, 257]]


def test_files_that_cannot_be_repaired_or_copied_are_named_and_end_nothing(tmp_path):
    save(tmp_path / "in", "a.png")
    (tmp_path / "in/gone.txt").symlink_to(tmp_path / "nowhere")
    images, row = open_images(tmp_path / "in"), np.arange(1)
    repairs = Repairs(row, row, images.read(row), np.ones((1, 8, 10), bool))
    (tmp_path / "in/a.png").write_bytes(b"spoiled since")
    notes = images.write(tmp_path, [repairs])
    assert [note.split()[0] for note in notes] == ["gone.txt", "a.png"] and files(tmp_path / "cleaned") == ["a.png"]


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
        (np.broadcast_to(np.uint8(0), (2, 8000, 8000)), "past the limit"),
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
        open_images(tmp_path).read_as(PixelFormat(5, 5, 1, "uint8"))
