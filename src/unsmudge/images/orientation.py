"""Shows a photograph the way up that its camera noted. Models and repairs work on the pixels as they are stored."""

from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

_TAG = ExifTags.Base.Orientation


def orientation_of(path: Path | None) -> int:
    """As EXIF numbers it; 1 is upright."""
    if path:
        with suppress(OSError, SyntaxError), Image.open(path) as image:
            # Pillow turns a TIFF file as it reads it.
            return 1 if image.format == "TIFF" else image.getexif().get(_TAG, 1)
    return 1


def upright(picture: Image.Image, orientation: int) -> Image.Image:
    picture.getexif()[_TAG] = orientation
    return ImageOps.exif_transpose(picture)
