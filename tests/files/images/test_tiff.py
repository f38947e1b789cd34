import numpy as np
import pytest
import tifffile
from PIL import Image

from unsmudge.files.images.formats import peek, read_pixels, write_repaired

RNG = np.random.default_rng(0)
CHANGED = np.eye(40, 50, dtype=bool)
MOVING = {"StripOffsets", "StripByteCounts", "TileOffsets", "TileByteCounts"}


def tags_of(path):
    with tifffile.TiffFile(path) as file:
        return {tag.name: str(tag.value) for tag in file.pages.first.tags if tag.name not in MOVING}


def painted(source):
    """With the diagonal taken from the last pixel."""
    header = peek(source)
    wanted = read_pixels(source, header)
    wanted[CHANGED, : header.layout.channels] = wanted[-1, -1, : header.layout.channels]
    write_repaired(source, target := source.with_name("b.tif"), wanted[..., : header.layout.channels], CHANGED)
    np.testing.assert_array_equal(read_pixels(target, peek(target)), wanted)
    return target


@pytest.mark.parametrize(
    ("dtype", "shape", "options"),
    [
        ("uint16", (40, 50, 3), {"compression": "lzw", "predictor": True, "rowsperstrip": 7}),
        (">u2", (40, 50), {"compression": "lzw", "photometric": "miniswhite"}),
        ("int16", (40, 50), {"compression": "zlib", "tile": (16, 16), "bigtiff": True}),
        ("float64", (40, 50), {"compression": "zlib", "predictor": True}),
        ("uint8", (40, 50), {"photometric": "miniswhite"}),
        ("uint8", (3, 40, 50), {"photometric": "rgb", "planarconfig": "separate", "compression": "packbits"}),
        ("uint8", (40, 50, 4), {"photometric": "separated"}),
        ("uint8", (40, 50, 4), {"photometric": "rgb", "extrasamples": ["unassalpha"]}),
        ("uint8", (40, 50), {"colormap": np.arange(768).reshape(3, 256) % 256 * 257}),
        ("bool", (40, 50), {"photometric": "miniswhite"}),
    ],
)
def test_a_repair_keeps_every_tag_and_every_other_sample(tmp_path, dtype, shape, options):
    samples = RNG.integers(0, 2 if dtype == "bool" else 250, shape).astype(dtype)
    extra = [(274, "H", 1, 6, True), (315, "s", 0, "Ada", True)]
    tifffile.imwrite(tmp_path / "a.tif", samples, description="plate 7", extratags=extra, **options)
    target = painted(tmp_path / "a.tif")
    assert tags_of(target) == tags_of(tmp_path / "a.tif")
    before, after = (np.moveaxis(each, 0, -1) if shape[0] == 3 else each for each in (samples, tifffile.imread(target)))
    np.testing.assert_array_equal(after[~CHANGED], before[~CHANGED])
    assert target.stat().st_size < 1.25 * (tmp_path / "a.tif").stat().st_size


@pytest.mark.parametrize(
    ("mode", "compression", "after"),
    [("1", "group4", "group4"), ("1", "group3", "group4"), ("RGB", "tiff_lzw", "tiff_lzw")]
    + [(mode, "jpeg", "tiff_adobe_deflate") for mode in ("RGB", "YCbCr")],
)
def test_libtiff_reads_the_repair_of_its_own_files(tmp_path, mode, compression, after):
    picture = Image.fromarray(RNG.integers(0, 255, (40, 50, 3), np.uint8)).convert(mode)
    picture.save(tmp_path / "a.tif", compression=compression)
    with Image.open(target := painted(tmp_path / "a.tif")) as image:
        assert image.info["compression"] == after
        shown = np.atleast_3d(image.convert("L" if mode == "1" else "RGB"))
    np.testing.assert_array_equal(shown, read_pixels(target, peek(target)))
