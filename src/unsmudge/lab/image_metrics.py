"""How well images were cleaned, given the truth."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score

from unsmudge.errors import UnsmudgeError
from unsmudge.lab.image_corruption import white


@dataclass(frozen=True)
class ImageScores:
    """Errors are mean squares on a scale from 0 to 1. A figure with nothing to measure is NaN."""

    avpr: float
    """The average precision of the row score, for telling damaged images from the rest."""
    damaged_error: float
    """Over the pixels that the damage changed."""
    other_error: float
    gain_db: float
    """How much smaller the error on the damaged pixels has become."""
    clean_images_changed: int


def score_images(
    truth: np.ndarray, dirty: np.ndarray, cleaned: np.ndarray, row_score: np.ndarray, damaged: np.ndarray | None = None
) -> ImageScores:
    """`damaged` is (images, height, width). It is needed where compression has changed the other pixels too."""
    if not truth.shape == dirty.shape == cleaned.shape or len(row_score) != len(truth):
        raise UnsmudgeError(
            f"The truth has shape {truth.shape}, the dirty images {dirty.shape}, the cleaned ones {cleaned.shape} and "
            f"the scores {row_score.shape}. Give the same images in the same order."
        )
    truth, dirty, cleaned = (images.reshape(*images.shape[:3], -1) for images in (truth, dirty, cleaned))
    damaged = (truth != dirty).any(-1) if damaged is None else damaged
    is_damaged = damaged.any((1, 2))

    def errors(images: np.ndarray) -> np.ndarray:
        totals = np.zeros(2)
        for image, true, where in zip(images, truth, damaged, strict=True):
            squares = np.square((image.astype(float) - true) / white(truth)).mean(-1)
            totals += np.bincount(where.ravel(), squares.ravel(), 2)
        return totals / [(~damaged).sum(), damaged.sum()]

    with np.errstate(divide="ignore", invalid="ignore"):
        (other, after), (_, before) = errors(cleaned), errors(dirty)
        return ImageScores(
            float(average_precision_score(is_damaged, row_score)) if is_damaged.any() else np.nan,
            float(after),
            float(other),
            float(10 * np.log10(before / after)),
            int((cleaned != dirty).any((1, 2, 3))[~is_damaged].sum()),
        )
