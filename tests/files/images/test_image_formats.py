import struct
import zlib

import numpy as np
import png
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from unsmudge.files.images.formats import peek, read_pixels, write_repaired
from unsmudge.files.images.pixels import PixelFormat, Unusable

RNG = np.random.default_rng(0)
CHANGED = np.eye(6, 9, dtype=bool)


def noise(*shape, dtype=np.uint8):
    return RNG.integers(0, np.iinfo(dtype).max, (6, 9, *shape), dtype, endpoint=True)


def repaired(source, value):
    layout, target = peek(source).layout, source.with_stem("repaired")
    write_repaired(source, target, np.full(layout[:3], value, layout.dtype), CHANGED)
    return target


@pytest.mark.parametrize(
    ("name", "pixels", "value"),
    [
        ("a.png", noise() > 127, 255),
        ("a.png", noise(), 7),
        ("a.png", noise(2), 7),
        ("a.PNG", noise(3), 7),
        ("a.png", noise(4), 7),
        ("a.png", noise(dtype=np.uint16), 40_000),
        ("a.tif", noise() > 127, 255),
        ("a.tif", noise(4), 7),
        ("a.tiff", noise(dtype=np.uint16), 40_000),
        ("a.tif", noise(dtype=np.uint16).astype(">u2"), 40_000),
        ("a.tif", noise().astype(np.float32), 0.5),
        ("a.webp", noise(3), 7),
        ("a.webp", noise(4), 7),
        ("a.bmp", noise(), 7),
        ("a.bmp", noise(3), 7),
    ],
)
def test_a_repair_changes_only_its_pixels_and_keeps_depth_and_alpha(tmp_path, name, pixels, value):
    Image.fromarray(pixels).save(tmp_path / name)
    with Image.open(tmp_path / name) as before, Image.open(repaired(tmp_path / name, value)) as after:
        expected = np.atleast_3d(np.array(before))
        expected[CHANGED, : 3 if expected.shape[-1] >= 3 else 1] = value
        assert after.format == before.format
        assert np.array(after).dtype.name == expected.dtype.name
        np.testing.assert_array_equal(np.atleast_3d(after), expected)


@pytest.mark.parametrize("planes", [2, 3, 4])
def test_sixteen_bit_png_with_several_channels_keeps_every_bit(tmp_path, planes):
    pixels = noise(planes, dtype=np.uint16)
    with (tmp_path / "a.png").open("wb") as file:
        png.Writer(9, 6, greyscale=planes == 2, alpha=planes != 3, bitdepth=16).write(file, pixels.reshape(6, -1))
    lines = png.Reader(bytes=repaired(tmp_path / "a.png", 12345).read_bytes()).read()[2]
    pixels[CHANGED, : 1 if planes == 2 else 3] = 12345
    np.testing.assert_array_equal(list(lines), pixels.reshape(6, -1))


def test_a_palette_image_keeps_its_palette_and_transparency(tmp_path):
    indices = noise() % 3
    image = Image.frombytes("P", (9, 6), indices.tobytes())
    image.putpalette([0, 0, 0, 200, 200, 200, 190, 190, 190])
    image.save(tmp_path / "a.png", transparency=2)
    with Image.open(repaired(tmp_path / "a.png", 191)) as after:
        assert (after.mode, after.info["transparency"]) == ("P", 2)
        np.testing.assert_array_equal(after, np.where(CHANGED & (indices != 2), 1, indices))


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", "RGB"), ("a.jpg", "RGB"), ("a.tif", "RGB"), ("a.webp", "RGB"), ("a.jpg", "CMYK")]
)
def test_metadata_survives(tmp_path, name, mode):
    exif = Image.Exif()
    exif[315] = "Ada"
    exif.get_ifd(34665)[36867] = "2020:01:02 03:04:05"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    image = Image.fromarray(noise(3)).convert(mode)
    image.save(tmp_path / name, exif=exif.tobytes(), icc_profile=profile, dpi=(300, 300))
    with Image.open(repaired(tmp_path / name, 0)) as after:
        assert after.mode == mode
        assert after.getexif()[315] == "Ada"
        assert after.getexif().get_ifd(34665)[36867] == "2020:01:02 03:04:05"
        assert after.info["icc_profile"] == profile
        assert name == "a.webp" or round(after.info["dpi"][0]) == 300


def test_png_text_and_private_chunks_survive(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Title", "Plate 7")
    chunks.add(b"scAn", b"lamp 2")
    Image.fromarray(noise()).save(tmp_path / "a.png", pnginfo=chunks)
    with Image.open(repaired(tmp_path / "a.png", 0)) as after:
        assert (after.text, after.private_chunks) == ({"Title": "Plate 7"}, [(b"scAn", b"lamp 2")])


def test_one_image_in_a_npy_file(tmp_path):
    pixels = noise(dtype=np.uint16)
    np.save(tmp_path / "a.npy", pixels)
    assert peek(tmp_path / "a.npy")[0] == PixelFormat(6, 9, 1, "uint16")
    np.testing.assert_array_equal(np.load(repaired(tmp_path / "a.npy", 5)), np.where(CHANGED, 5, pixels))


@pytest.mark.parametrize("side", [7_300, 12_000, 100_000])
def test_a_huge_image_is_refused_from_its_header_alone(tmp_path, side):
    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    with (tmp_path / "a.png").open("wb") as file:
        png.write_chunks(file, [(b"IHDR", header), (b"IDAT", zlib.compress(b"")), (b"IEND", b"")])
    with pytest.raises(Unusable, match="limit of 52,428,800 pixels"):
        peek(tmp_path / "a.png")


def test_damaged_and_many_framed_files_are_unusable(tmp_path):
    image = Image.fromarray(noise(3))
    image.save(tmp_path / "pages.tif", save_all=True, append_images=[image])
    with pytest.raises(Unusable, match="several frames"):
        peek(tmp_path / "pages.tif")
    image.save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:100])
    with pytest.raises(Unusable, match="cannot be read"):
        read_pixels(tmp_path / "cut.png", peek(tmp_path / "cut.png"))
