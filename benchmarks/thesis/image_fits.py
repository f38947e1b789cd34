"""One model on one set of dirty images."""

import time

import numpy as np

from benchmarks.images import fashion_file, load_case, load_clean
from unsmudge import images
from unsmudge.lab import image_corruption as corruption
from unsmudge.lab.image_metrics import score_images
from unsmudge.models import registry

CLASSES = {"shapes": 4, "frey": 1}
"""Their files don't say which class an image has, so as many labels are drawn from all the clean images."""


def damaged(data, name, sample, share, labels_each, seed):
    """Clean images, their damage and trusted labels. Without a `share`, the stored ones."""
    if share is None:
        return load_case(data, name)
    clean, rng = load_clean(data, name)[:sample], np.random.default_rng(seed + 1)
    lines = corruption.lines(clean.shape[1:], rng, (1,) if name == "shapes" else (0, 1))
    squares = corruption.squares(clean.shape[1:], rng)
    stamps = {"shapes": lines, "frey": squares, "fashion": lines + squares}[name]
    damage = corruption.stamp_at_random(clean, stamps, share, rng)
    if name in CLASSES:
        classes = np.arange(len(clean)) % CLASSES[name]
    else:
        classes = fashion_file("train-labels-idx1-ubyte.gz", 8)[:sample]
    return clean, damage, damage.trusted(labels_each, rng, classes)


def fit_images(data, name, sample, share, labels_each, seed, model, settings):
    """The thesis's models are scored as it does: every image is redrawn, and nothing is rounded."""
    clean, damage, trusted = damaged(data, name, sample, share, labels_each, seed)
    if model == "cvae":
        trusted = {row: "dirty" if error >= 0 else "clean" for row, error in enumerate(damage.error)}
    uses_labels = model == "auto" or registry.entry_of(model, "images").needs_labels
    started = time.perf_counter()
    cleaner = images.fit(
        damage.dirty, model=model, settings=settings, trusted=trusted if uses_labels else None, seed=seed
    )
    truth, dirty = (cleaner.reader.scale.to_unit(each[..., None]) for each in (clean, damage.dirty))
    if model == "auto":
        outcome = cleaner.clean(damage.dirty)
        row_score, repaired = outcome.row_score, cleaner.reader.scale.to_unit(outcome.cleaned[..., None])
    else:
        # The model's own score: `clean` would let a label overrule it, and CVAE has them all.
        row_score = cleaner.reader.fitted.log_odds(dirty)[:, 0]
        repaired = cleaner.reader.fitted.repair(dirty, np.ones((len(dirty), 1)), 0.5).clip(0, 1)
    seconds, scores = time.perf_counter() - started, score_images(truth, dirty, repaired, row_score)
    return {"avpr": scores.avpr, "damaged": scores.damaged_error, "other": scores.other_error, "seconds": seconds}


def fit_entropy(data, name, sample, share, seed, settings):
    """A plain VAE's estimate of the entropy, in nats an image, for pixels on a scale from 0 to 1."""
    pixels = damaged(data, name, sample, share, 1, seed)[1].dirty
    reader = images.fit(pixels, model="vae", settings=settings, seed=seed).reader
    model, coding, weights = reader.fitted.model, reader.fitted.coding, reader.fitted.weights
    rows = coding.rows(reader.scale.to_unit(pixels[:2_000]))
    evidence = model.log_evidence(coding.observation, weights, rows, np.random.default_rng(seed))
    # Clean and dirty images are standardised differently, which this undoes.
    return {"entropy": float(coding.size * np.log(coding.deviation) - evidence.mean(dtype=float))}
