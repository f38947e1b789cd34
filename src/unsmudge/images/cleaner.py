"""Fits an image model on a bounded sample, and applies it to any number of images."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.pixels import ANY_SIZE, PixelFormat
from unsmudge.files.images.sets import ImageSet, open_images
from unsmudge.files.labels import Labels, Trusted, read_labels
from unsmudge.findings import Repair
from unsmudge.images import policy
from unsmudge.images.outcome import ImageOutcome
from unsmudge.images.reading import PhotographReader, Reader, StackReader, fingerprint, runs
from unsmudge.images.scale import Scale
from unsmudge.models import registry
from unsmudge.models.core.imagery import ImageModel, ImageSample
from unsmudge.models.marks.photographs.model import Photographs, fit_photographs
from unsmudge.models.marks.photographs.picture import Picture
from unsmudge.schema import Schema

LEAST_IMAGES = 10
LEAST_SAMPLE = 32
SAMPLE_VALUES = 100_000_000
"""A model of one size learns from this many pixel values at most, unless `LEAST_SAMPLE` images hold more."""
MOST_STACKED = 128 * 128
ONE_SIZE = 0.95
"""The default model stacks images if this share of them have one size, of at most `MOST_STACKED` pixels."""
KEPT_BYTES = 150_000_000
_SCALE = Schema(Scale, "low high step")


def fit(
    data: Any,
    *,
    model: Any = "auto",
    settings: Mapping[str, Any] | None = None,
    trusted: Trusted | None = None,
    seed: int = 0,
) -> "ImageCleaner":
    """Learn from a folder, a .npy file, a list of images, or an (n, height, width[, channels]) array."""
    images = open_images(data)
    labels = read_labels(trusted, images.count, images.names)
    configured: ImageModel = registry.resolve(model, "images", settings)
    registry.check_labels(configured, "images", labels)
    sizes, size = images.sizes, images.layout.size
    is_stack = math.prod(size) <= MOST_STACKED and sizes[size] >= ONE_SIZE * sizes.total()
    takes_any_size = registry.entry_of(configured, "images").name == "auto"
    reader = (_fit_photographs if takes_any_size and not is_stack else _fit_stack)(images, labels, configured, seed)
    by_content: dict[str, bool] = {}
    chances = []
    for run in runs(np.array(list(labels), int), images):
        pixels, is_dirty = images.read(run), np.array([labels[row] for row in run.tolist()])
        own = dict(zip(map(fingerprint, pixels), is_dirty.tolist(), strict=True))
        by_content |= own
        chances.append(expit(replace(reader, labels=own).judge(pixels)[0][is_dirty]))
    confirmed = policy.confirmed_by(np.concatenate(chances), reader.fitted.causes) if chances else []
    return ImageCleaner(configured, replace(reader, confirmed=confirmed, labels=by_content))


def _fit_stack(images: ImageSet, labels: Labels, model: ImageModel, seed: int) -> Reader:
    images.read_as(images.layout)
    rng = np.random.default_rng(seed)
    size = max(LEAST_SAMPLE, min(model.most_images, SAMPLE_VALUES // math.prod(images.layout[:3])))
    rows = rng.permutation(_labelled_first(images, labels, rng)[:size])
    pixels = images.read(rows)
    usable = _check_sample(images, labels, rows)
    rows, pixels = (rows, pixels) if usable.all() else (rows[usable], pixels[usable])
    scale = Scale.of(pixels)
    # Half precision still tells all 8-bit values apart.
    sample = np.empty(pixels.shape, np.float32 if pixels.size <= SAMPLE_VALUES else np.float16)
    for run in runs(np.arange(len(rows)), images):
        sample[run] = scale.to_unit(pixels[run])
    del pixels
    return StackReader(
        images.layout, scale, model.fit(ImageSample(sample, scale.step, _within(rows, labels)), seed), [], {}
    )


def _fit_photographs(images: ImageSet, labels: Labels, model: Any, seed: int) -> Reader:
    rows = _labelled_first(images, labels, np.random.default_rng(seed))[: max(LEAST_SAMPLE, model.most_images)]
    kept: dict[int, np.ndarray] = {}

    def pixels_of(row: int) -> np.ndarray:
        """The first pictures are read several times, so some are kept."""
        if (pixels := kept.get(row)) is None:
            pixels = images.read(np.array([row]))[0]
            if sum(each.nbytes for each in (*kept.values(), pixels)) <= KEPT_BYTES:
                kept[row] = pixels
        return pixels

    # Damage past a file's header shows only on reading, so enough are read now to know that learning can start.
    glimpses: list[np.ndarray] = []
    for at, row in enumerate(rows.tolist()):
        if len(glimpses) >= LEAST_IMAGES and at >= len(labels):
            break
        image = pixels_of(row)
        if row not in images.skipped:
            glimpses.append(np.append(image.ravel()[:: image.size // 10_000 + 1], [image.min(), image.max()]))
    rows = rows[_check_sample(images, labels, rows)]
    scale = Scale.of(np.concatenate(glimpses)[None])

    def read(at: int) -> Picture:
        return Picture(pixels_of(int(rows[at])), scale.to_unit, scale.to_pixels)

    fitted = fit_photographs(read, list(map(images.size_of, rows.tolist())), _within(rows, labels), model.speckle)
    return PhotographReader(images.layout.sized(ANY_SIZE), scale, fitted, [], {})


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
        return ImageOutcome(self.reader, self.open(data), repair, self.model_name)

    def open(self, data: Any) -> ImageSet:
        """The images as the model needs them."""
        images = open_images(data)
        images.read_as(self.reader.layout, self.reader.upright)
        return images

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
            "upright": self.reader.upright,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "ImageCleaner":
        model, layout = registry.resolve(state["model"], "images", state["settings"]), PixelFormat(*state["layout"])
        scale, rest = _SCALE.load(state["scale"]), (state["confirmed"], state["labels"], state["upright"])
        if layout.size == ANY_SIZE:
            return cls(model, PhotographReader(layout, scale, Photographs.restore(state["fitted"]), *rest))
        return cls(model, StackReader(layout, scale, model.restore(state["fitted"]), *rest))


def _labelled_first(images: ImageSet, labels: Labels, rng: np.random.Generator) -> np.ndarray:
    """The rows that are labelled or seem usable, otherwise in random order."""
    order = rng.permutation(images.count)
    order = order[images.usable(order) | np.isin(order, list(labels))]
    return order[np.argsort(~np.isin(order, list(labels)), kind="stable")]


def _check_sample(images: ImageSet, labels: Labels, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` are usable. Refuses too few, and a label on any other."""
    for row in labels.keys() & images.skipped.keys():
        name = images.names[row] if images.names else f"Image {row}"
        raise UnsmudgeError(f"{name} has a label, but {images.skipped[row]}. Take it out of the labels.")
    if (usable := images.usable(rows)).sum() < LEAST_IMAGES:
        raise UnsmudgeError(
            f"There are only {usable.sum()} usable images. Learning needs {LEAST_IMAGES}. "
            "Add more, or give a saved model with --using."
        )
    return usable


def _within(rows: np.ndarray, labels: Labels) -> dict[int, bool]:
    return {at: labels[row] for at, row in enumerate(rows.tolist()) if row in labels}
