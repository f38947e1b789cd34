"""Fits an image model on a bounded sample, and applies it to any number of images."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.formats import PixelFormat
from unsmudge.files.images.sets import ImageSet, open_images
from unsmudge.files.labels import Labels, Trusted, read_labels
from unsmudge.findings import Repair
from unsmudge.images import policy
from unsmudge.images.outcome import ImageOutcome
from unsmudge.images.reading import Reader, fingerprint, runs
from unsmudge.images.scale import Scale
from unsmudge.models import registry
from unsmudge.models.core.imagery import ImageModel, ImageSample
from unsmudge.schema import Schema

LEAST_IMAGES = 10
LEAST_SAMPLE = 32
SAMPLE_VALUES = 100_000_000
"""A model learns from this many pixel values at most, unless `LEAST_SAMPLE` images hold more."""
_SCALE = Schema(Scale, "low high step")


def fit(
    data: Any,
    *,
    model: Any = "auto",
    settings: Mapping[str, Any] | None = None,
    trusted: Trusted | None = None,
    seed: int = 0,
) -> "ImageCleaner":
    """Learn from a folder, a .npy file, or an (n, height, width[, channels]) array."""
    images = open_images(data)
    labels = read_labels(trusted, images.count, images.names)
    configured: ImageModel = registry.resolve(model, "images", settings)
    registry.check_labels(configured, "images", labels)
    rows, pixels = _draw_sample(images, labels, configured.most_images, np.random.default_rng(seed))
    scale = Scale.of(pixels)
    # Half precision still tells all 8-bit values apart.
    sample = np.empty(pixels.shape, np.float32 if pixels.size <= SAMPLE_VALUES else np.float16)
    for run in runs(np.arange(len(rows)), images.layout):
        sample[run] = scale.to_unit(pixels[run])
    in_sample = {index: labels[row] for index, row in enumerate(rows.tolist()) if row in labels}
    by_content = {fingerprint(pixels[index]): dirty for index, dirty in in_sample.items()}
    dirty = pixels[[index for index, is_dirty in in_sample.items() if is_dirty]]
    del pixels
    fitted = configured.fit(ImageSample(sample, scale.step, in_sample), seed)
    reader = Reader(images.layout, scale, fitted, [], by_content)
    confirmed = policy.confirmed_by(expit(reader.judge(dirty)[0]), fitted.causes) if len(dirty) else []
    return ImageCleaner(configured, replace(reader, confirmed=confirmed))


def check_repair(repair: Repair) -> None:
    if repair not in ("sure", "tidy", "likely", "none"):
        raise UnsmudgeError(f"Images can't be repaired with {repair!r}. Use sure, tidy, likely or none.")


@dataclass(frozen=True)
class ImageCleaner:
    model: Any
    """The model's settings."""
    reader: Reader

    @property
    def model_name(self) -> str:
        return registry.entry_of(self.model, "images").name

    def clean(self, data: Any, repair: Repair = "sure") -> ImageOutcome:
        check_repair(repair)
        return ImageOutcome(self.reader, open_images(data, self.reader.layout), repair, self.model_name)

    def embed(self, data: Any) -> np.ndarray:
        """(images, code size): the latent code of each image once it is repaired. NaN for a skipped image."""
        return self.clean(data).codes

    def state(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "settings": asdict(self.model),
            "layout": list(self.reader.layout),
            "scale": _SCALE.dump(self.reader.scale),
            "fitted": self.reader.fitted.state(),
            "confirmed": self.reader.confirmed,
            "labels": self.reader.labels,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "ImageCleaner":
        model = registry.resolve(state["model"], "images", state["settings"])
        fitted = model.restore(state["fitted"])
        return cls(
            model,
            Reader(
                PixelFormat(*state["layout"]), _SCALE.load(state["scale"]), fitted, state["confirmed"], state["labels"]
            ),
        )


def _draw_sample(
    images: ImageSet, labels: Labels, most_images: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and pixels of a random sample, in random order, that includes the labelled images."""
    size = max(LEAST_SAMPLE, min(most_images, SAMPLE_VALUES // math.prod(images.layout[:3])))
    order = rng.permutation(images.count)
    order = order[images.usable(order) | np.isin(order, list(labels))]
    rows = rng.permutation(order[np.argsort(~np.isin(order, list(labels)), kind="stable")][:size])
    pixels = images.read(rows)
    for row in labels.keys() & images.skipped.keys():
        name = images.names[row] if images.names else f"Image {row}"
        raise UnsmudgeError(f"{name} has a label, but {images.skipped[row]}. Take it out of the labels.")
    usable = images.usable(rows)
    if usable.sum() < LEAST_IMAGES:
        raise UnsmudgeError(
            f"There are only {usable.sum()} usable images of {images.layout}. Learning needs {LEAST_IMAGES} of one "
            "size, or give a saved model with --using."
        )
    return (rows, pixels) if usable.all() else (rows[usable], pixels[usable])
