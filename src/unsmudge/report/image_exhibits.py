"""What a report shows of images, as JSON values: the marks, and a gallery of before, mask and after."""

import base64
import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from scipy import ndimage

from unsmudge.images import ImageOutcome

MOST_MARKS = 24
IMAGES_SHOWN = 24
MARK_SIDE = 192
CLOSE_UP_FROM = 96
GALLERY_SIDE = 800
LOSSLESS_PIXELS = 256 * 256
GALLERY_BYTES = 3_000_000


def image_exhibits(outcome: ImageOutcome) -> dict[str, Any]:
    marks = [
        cause
        | {
            "picture": (picture := outcome.marks.get(cause["name"]))
            and _address(*shrunk([_close_up(picture)], MARK_SIDE))
        }
        for cause in outcome.summary["causes"][:MOST_MARKS]
    ]
    # Each mark in turn, repaired and not, so that a common one doesn't fill the gallery.
    in_turn = outcome.found.ledger.collect().sort(pl.int_range(pl.len()).over("cause", "applied"), maintain_order=True)
    rows, size = [], 0
    for row in in_turn["row"].head(IMAGES_SHOWN):
        exhibit = {"row": row, "pictures": list(map(_address, shrunk(outcome.before_mask_after(row), GALLERY_SIDE)))}
        if (size := size + sum(map(len, exhibit["pictures"]))) > GALLERY_BYTES:
            break
        rows.append(exhibit)
    return {"marks": marks, "rows": rows}


def shrunk(pictures: Iterable[Image.Image], side: int) -> list[Image.Image]:
    """Copies that are at most `side` pixels wide and high."""
    copies = []
    for picture in pictures:
        if picture.mode == "1" and (factor := -(-max(picture.size) // side)) > 1:
            # A dead line one pixel wide would vanish from a shrunken mask.
            picture = Image.fromarray(ndimage.maximum_filter(np.asarray(picture), factor))
        copies.append(picture.copy())
        copies[-1].thumbnail((side, side))
    return copies


def _close_up(mark: Image.Image) -> Image.Image:
    """A small mark would vanish from a shrunken picture of the whole image."""
    if max(mark.size) <= CLOSE_UP_FROM:
        return mark
    left, top, right, bottom = mark.getbbox() or (0, 0, *mark.size)
    margin = max(right - left, bottom - top) // 4 + 2
    return mark.crop(
        (
            max(left - margin, 0),
            max(top - margin, 0),
            min(right + margin, mark.width),
            min(bottom + margin, mark.height),
        )
    )


def _address(picture: Image.Image) -> str:
    content, is_exact = io.BytesIO(), picture.mode == "1" or picture.width * picture.height <= LOSSLESS_PIXELS
    picture.save(content, kind := "png" if is_exact else "webp", quality=85, method=1)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
