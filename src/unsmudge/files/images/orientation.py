"""Between pixels as they are stored and as they are shown. Orientations are numbered as in EXIF; 1 is upright."""

from contextlib import suppress

import numpy as np
from PIL import Image

TAG = 274
_STEPS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}
"""Whether lines become columns, and then the direction of each axis."""


def of(image: Image.Image) -> int:
    with suppress(Exception):  # A picture with broken EXIF data is shown as it is stored.
        # The PNG reader's own method would decode the whole file, in search of EXIF data after the pixels.
        return int(Image.Image.getexif(image).get(TAG, 1))
    return 1


def swaps_axes(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def as_shown(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view, so that writing to it changes `stored`."""
    swapped, down, across = _STEPS.get(orientation, (0, 1, 1))
    return stored.swapaxes(0, swapped)[::down, ::across]


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    return as_shown(shown, {6: 8, 8: 6}.get(orientation, orientation))
