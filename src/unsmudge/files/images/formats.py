"""One image file: its header, its pixels, and a lossless copy with some pixels changed and all else kept."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import png
import tifffile
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from scipy.spatial import KDTree

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".npy"})
MOST_PIXELS = 4096 * 4096

_MODES = {
    **dict.fromkeys(("1", "L", "LA"), (1, "uint8")),
    **dict.fromkeys(("P", "RGB", "RGBA"), (3, "uint8")),
    **dict.fromkeys(("I;16", "I;16B", "I;16L"), (1, "uint16")),
    "CMYK": (4, "uint8"),
    "I": (1, "int32"),
    "F": (1, "float32"),
}
_TIFF_BITS = 258
_TIFF_LAYOUT = frozenset(
    {256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, 330, 338, 339, 347}
    | {*range(322, 326), *range(512, 522), *range(529, 533)}
)
"""Tags that describe how the pixels are stored, and so belong to the writer."""
_TIFF_SUBDIRECTORIES = frozenset({34665, 34853})
_LOSSLESS_TIFF = ("raw", "packbits", "tiff_lzw", "tiff_adobe_deflate", "group3", "group4")


class Unusable(Exception):
    """A file can't be cleaned. The message says why, and follows the file's name."""


class PixelFormat(NamedTuple):
    height: int
    width: int
    channels: int
    """Not counting alpha, which is neither judged nor changed."""
    dtype: str

    def __str__(self) -> str:
        kind = {1: "grey", 3: "colour"}.get(self.channels, f"{self.channels}-channel")
        return f"{self.width}x{self.height} {kind} {self.dtype}"

    @classmethod
    def of_array(cls, shape: tuple[int, ...], dtype: np.dtype) -> "PixelFormat":
        """For one image of (height, width) or (height, width, channels). Four channels of bytes are RGBA."""
        if len(shape) not in (2, 3) or 0 in shape or dtype.kind not in "buif":
            raise Unusable(f"holds {dtype} of shape {shape}, not (height, width) or (height, width, channels) numbers")
        channels = shape[2] if len(shape) == 3 else 1
        return cls(shape[0], shape[1], 3 if channels == 4 and dtype == np.uint8 else channels, dtype.name).checked()

    def checked(self) -> "PixelFormat":
        if self.height * self.width > MOST_PIXELS:
            raise Unusable(f"is {self.width}x{self.height}, past the limit of {MOST_PIXELS:,} pixels")
        return self


def peek(path: Path) -> tuple[PixelFormat, str]:
    """The layout, and the suffix under which a lossless copy can be saved. Decodes nothing."""
    with _reading():
        if path.suffix.lower() == ".npy":
            array = np.load(path, mmap_mode="r")
            return PixelFormat.of_array(array.shape, array.dtype), path.suffix
        with Image.open(path) as image:
            if image.mode not in _MODES:
                raise Unusable(f"is in colour mode {image.mode}, which is not supported")
            channels, dtype = _MODES[image.mode]
            if depth := _deep_channels(image, path):
                channels, dtype = depth, "uint16"
            layout = PixelFormat(image.height, image.width, channels, dtype).checked()
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise Unusable("has several frames")
            if image.format in ("PNG", "TIFF"):
                return layout, path.suffix
            return layout, ".tif" if image.mode == "CMYK" else ".png"


def read_pixels(path: Path) -> np.ndarray:
    """(height, width, channels), with any alpha last. Call `peek` first: this has no limit on size."""
    with _reading():
        if path.suffix.lower() == ".npy":
            return np.atleast_3d(np.load(path))
        with Image.open(path) as image:
            if not _deep_channels(image, path):
                return np.atleast_3d(np.array(image.convert({"1": "L", "P": "RGBA"}.get(image.mode, image.mode))))
            if image.format == "TIFF":
                with tifffile.TiffFile(path) as file:
                    return np.moveaxis(file.asarray(), file.series[0].axes.index("S"), -1)
            width, height, lines, _ = png.Reader(bytes=path.read_bytes()).read()
            return np.array(list(lines), np.uint16).reshape(height, width, -1)


def write_repaired(source: Path, target: Path, colour: np.ndarray, changed: np.ndarray) -> None:
    """Save `source` as `target`, with the pixels `changed` taken from `colour`."""
    pixels, channels = read_pixels(source), peek(source)[0].channels
    pixels[changed, :channels] = colour[changed] if channels == colour.shape[-1] else _grey(colour[changed])
    if source.suffix.lower() == ".npy":
        with target.open("wb") as file:
            np.save(file, pixels.reshape(np.load(source, mmap_mode="r").shape))
        return
    with Image.open(source) as original:
        is_deep = _deep_channels(original, source)
        if original.format == "PNG":
            fresh = io.BytesIO()
            if is_deep:
                has_alpha = pixels.shape[-1] > channels
                writer = png.Writer(*original.size, greyscale=channels == 1, alpha=has_alpha, bitdepth=16)
                writer.write(fresh, pixels.reshape(len(pixels), -1))
            else:
                depth = {"bits": _png_depth(source)} if original.mode == "P" else {}
                _like(original, pixels, changed).save(fresh, "PNG", **depth)
            _graft_png(source.read_bytes(), fresh.getvalue(), target)
        elif is_deep:
            _write_deep_tiff(source, target, pixels)
        elif original.format == "TIFF" or original.mode == "CMYK":
            _like(original, pixels, changed).save(target, "TIFF", **_tiff_metadata(original))
        else:
            _like(original, pixels, changed).save(target, "PNG", **_png_metadata(original))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Unusable:
        raise
    except Image.DecompressionBombError:
        raise Unusable(f"is past the limit of {MOST_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise Unusable("is not a readable image") from None
    except Exception as error:  # Decoders answer a damaged file with errors of every type.
        raise Unusable(f"cannot be read ({getattr(error, 'strerror', None) or error})") from None


def _deep_channels(image: Any, path: Path) -> int:
    """The colour channels of a 16-bit file that Pillow would cut to 8 bits, or 0."""
    if image.mode not in ("RGB", "RGBA", "CMYK"):
        return 0
    if image.format == "PNG" and _png_depth(path) == 16:
        return 1 if image.tile[0].args.startswith("LA") else 3
    return _MODES[image.mode][0] if image.format == "TIFF" and max(image.tag_v2[_TIFF_BITS]) == 16 else 0


def _png_depth(path: Path) -> int:
    with path.open("rb") as file:
        return file.read(25)[24]


def _grey(colour: np.ndarray) -> np.ndarray:
    return np.rint(colour.mean(-1, keepdims=True)) if colour.dtype.kind != "f" else colour.mean(-1, keepdims=True)


def _like(original: Image.Image, pixels: np.ndarray, changed: np.ndarray) -> Image.Image:
    """`pixels` in the mode of `original`."""
    if original.mode == "1":
        return Image.fromarray(pixels[..., 0] > 127)
    if original.mode != "P":
        return Image.frombytes(original.mode, original.size, pixels.astype(np.asarray(original).dtype).tobytes())
    indices = np.array(original)
    swatch = original.resize((len(original.getpalette() or ()) // 3, 1))
    swatch.frombytes(bytes(range(swatch.width)))
    # Alpha weighs most, so that a repaired pixel keeps its transparency.
    weights = np.array([1, 1, 1, 1000])
    indices[changed] = KDTree(np.array(swatch.convert("RGBA"))[0] * weights).query(pixels[changed] * weights)[1]
    image = original.copy()
    image.frombytes(indices.tobytes())
    return image


def _graft_png(original: bytes, fresh: bytes, target: Path) -> None:
    """The original's chunks, known or not, round the fresh file's pixels."""
    old, new = (list(png.Reader(bytes=content).chunks()) for content in (original, fresh))
    same_depth = old[0][1][8:10] == new[0][1][8:10]
    dropped = (b"IDAT",) if same_depth else (b"IDAT", b"tRNS", b"bKGD", b"sBIT")
    first = next(index for index, (kind, _) in enumerate(old) if kind == b"IDAT")
    before, after = ([chunk for chunk in part if chunk[0] not in dropped] for part in (old[1:first], old[first:]))
    with target.open("wb") as file:
        png.write_chunks(file, [new[0], *before, *(chunk for chunk in new if chunk[0] == b"IDAT"), *after])


def _png_metadata(original: Image.Image) -> dict[str, Any]:
    text = PngInfo()
    for key, keyword in (("comment", "Comment"), ("xmp", "XML:com.adobe.xmp")):
        if key in original.info:
            text.add_itxt(keyword, original.info[key].decode(errors="replace"))
    return {"pnginfo": text} | {
        key: original.info[key] for key in ("dpi", "exif", "icc_profile") if key in original.info
    }


def _tiff_metadata(original: Image.Image) -> dict[str, Any]:
    tags = original.getexif()
    for tag in _TIFF_LAYOUT & set(tags):
        del tags[tag]
    compression = original.info.get("compression")
    if _TIFF_SUBDIRECTORIES & set(tags):
        compression = "raw"  # libtiff, which does the compressing, can't write them.
    kept = {key: original.info[key] for key in ("dpi", "icc_profile") if key in original.info}
    if original.format == "TIFF":
        kept.pop("dpi", None)
    return kept | {"exif": tags, "compression": compression if compression in _LOSSLESS_TIFF else "tiff_adobe_deflate"}


def _write_deep_tiff(source: Path, target: Path, pixels: np.ndarray) -> None:
    with tifffile.TiffFile(source) as file:
        page = file.pages.first
        own = _TIFF_LAYOUT | _TIFF_SUBDIRECTORIES | {254, 270, 282, 283, 296, 305}
        tifffile.imwrite(
            target,
            pixels,
            photometric=page.photometric,
            extrasamples=page.extrasamples,
            compression="zlib",
            resolution=page.resolution,
            resolutionunit=page.resolutionunit,
            description=page.description or None,
            software=page.software or False,
            metadata=None,
            extratags=[tag.astuple() for tag in page.tags if tag.code not in own],
        )
