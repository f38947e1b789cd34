"""The image job: a folder or an array in, findings and repairs out."""

from unsmudge.images.cleaner import ImageCleaner, check_repair, fit
from unsmudge.images.outcome import OUTPUT_NAMES, ImageOutcome

__all__ = ["OUTPUT_NAMES", "ImageCleaner", "ImageOutcome", "check_repair", "fit"]
