"""The pictures that the page shows of a run's images."""

import io
import threading
from functools import lru_cache

from PIL import Image, ImageOps

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.pixels import MOST_PIXELS
from unsmudge.images import ImageOutcome
from unsmudge.report.image_exhibits import shrunk

KINDS = ("before", "mask", "after")
SIDES = {"small": 256, "medium": 900, "full": MOST_PIXELS}
_drawing = threading.Lock()


def is_photographic(outcome: ImageOutcome | None) -> bool:
    """Whether its images are so large that they are drawn smoothly, and not as squares of pixels."""
    return outcome is not None and max(outcome.images.layout[:2]) > SIDES["small"]


def picture(outcome: ImageOutcome | None, row: int, kind: int, side: int) -> bytes:
    """As a PNG file. `kind` counts among the `KINDS`."""
    if outcome is None or not 0 <= row < outcome.images.count:
        raise UnsmudgeError(f"There is no image {row}.")
    outcome.images.confirm_image(row)
    # One at a time, so that the three pictures of an image come from one repair.
    with _drawing:
        return (_small if side == SIDES["small"] else _large)(outcome, row, side)[kind]


def _encoded(outcome: ImageOutcome, row: int, side: int) -> list[bytes]:
    pictures = [_unchecked(outcome, row)] * 3 if row in outcome.images.skipped else outcome.before_mask_after(row)
    files = [io.BytesIO() for _ in pictures]
    for each, file in zip(shrunk(pictures, side), files, strict=True):
        each.save(file, "PNG", compress_level=1)
    return [file.getvalue() for file in files]


_small, _large = lru_cache(maxsize=256)(_encoded), lru_cache(maxsize=4)(_encoded)


def _unchecked(outcome: ImageOutcome, row: int) -> Image.Image:
    """An image that the model can't take, as for its size, can still be looked at."""
    try:
        with Image.open(outcome.images.path_of(row) or io.BytesIO()) as image:
            return ImageOps.exif_transpose(image).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise UnsmudgeError(f"This image {outcome.images.skipped[row]}.") from None
