"""What a report shows of images, as JSON values: the marks, and a gallery of before, mask and after."""

import base64
import io
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from scipy import ndimage

from unsmudge.images import ImageOutcome

MOST_MARKS = 24
IMAGES_SHOWN = 24
MARK_SIDE = 96
GALLERY_SIDE = 192
GALLERY_BYTES = 3_000_000


def image_exhibits(outcome: ImageOutcome) -> dict[str, Any]:
    marks = [
        cause | {"picture": (picture := outcome.marks.get(cause["name"])) and _address(_close_up(picture), MARK_SIDE)}
        for cause in outcome.summary["causes"][:MOST_MARKS]
    ]
    # Each mark in turn, repaired and not, so that a common one doesn't fill the gallery.
    in_turn = outcome.found.ledger.collect().sort(pl.int_range(pl.len()).over("cause", "applied"), maintain_order=True)
    rows, size = [], 0
    for row in in_turn["row"].head(IMAGES_SHOWN):
        exhibit = image_exhibit(outcome, row, GALLERY_SIDE)
        if (size := size + sum(map(len, exhibit["pictures"]))) > GALLERY_BYTES:
            break
        rows.append(exhibit)
    return {"marks": marks, "rows": rows}


def image_exhibit(outcome: ImageOutcome, row: int, side: int) -> dict[str, Any]:
    before, mask, after = outcome.before_mask_after(row)
    if (shrink := -(-max(mask.size) // side)) > 1:
        # A dead line one pixel wide would vanish from a shrunken mask.
        mask = Image.fromarray(ndimage.maximum_filter(np.asarray(mask), shrink))
    name = outcome.name_of(row)
    pictures = [_address(picture, side) for picture in (before, mask, after)]
    return {"row": row, "file": name if isinstance(name, str) else None, "pictures": pictures}


def _close_up(mark: Image.Image) -> Image.Image:
    """A small mark would vanish from a shrunken picture of the whole image."""
    if max(mark.size) <= MARK_SIDE:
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


def _address(picture: Image.Image, side: int) -> str:
    picture, content = picture.copy(), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(content, "PNG")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
