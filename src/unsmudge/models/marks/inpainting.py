"""A masked VAE on patches, which fills in what an opaque mark hides.

It starts from a smooth fill and learns the correction, by hiding the marks' own pixels in images that don't carry
them. One part reads the whole patch, which for small images is the whole picture. The other is convolutional: the
same small network reads the window round each hidden pixel, and so learns to continue edges wherever they lie.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.batches import shuffled_batches
from unsmudge.models.core.layers import Weights, dense, mlp, new_dense, new_mlp
from unsmudge.models.core.training import in_chunks, train
from unsmudge.models.devices import compiled
from unsmudge.models.marks.grid import SmoothFill, blocks, gather, thumbnails

PATCH = 32
BATCH = 128
CODE = 16
REACH = 2
AT_ONCE = 32
"""Hidden pixels that one pass predicts in each patch."""
MOST_VALUES = 48_000_000
"""In all training patches together."""
MOST_EPOCHS = 30
LEAST_HELD_OUT = 5
DRAWING_WEIGHT = 0.05
KL_WEIGHT = 1e-4


class Examples(NamedTuple):
    seen: np.ndarray
    """Patches, less the mean image, with the hole filled smoothly."""
    hole: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class Inpainter:
    mean: np.ndarray
    """The mean image."""
    deviation: float
    weights: Weights
    trust: float = 0.0
    """How much of the network's correction helped on held-out images."""
    is_plain: bool = False
    """Whether a plain smooth fill did as well there as all that was learned, and so is used instead."""

    @classmethod
    def fit(
        cls,
        images: np.ndarray,
        clean: np.ndarray,
        holes: Sequence[np.ndarray],
        width: int,
        steps: int,
        learning_rate: float,
        rng: np.random.Generator,
    ) -> "Inpainter":
        """Learn from the rows `clean` to fill each of the masks `holes`."""
        held_out, rows = np.split(clean, [min(len(clean) // 8, 300)])
        mean = sum(images[block].sum(0, dtype=np.float32) for block in blocks(rows, images[0].size)) / len(rows)
        deviation = np.sqrt(np.mean([np.square(images[row] - mean).mean() for row in clean[:32]]))
        blank = cls(np.asarray(mean), max(float(deviation), 0.01), {})
        plans = []
        for hole in holes:
            patches = [patch for patch, _ in _tiles(hole)]
            count = max(1, MOST_VALUES // (len(holes) * len(patches) * images[0][patches[0]].size))
            plans.append((hole, patches, rng.permutation(rows)[:count]))
        with_holes = sum(len(patches) * len(chosen) for _, patches, chosen in plans)
        # Whole pictures without a hole teach the code, which is what `embed` gives.
        shown = rows[: max(2000, with_holes // 16)]
        smalls = (blank._small(images[block]) for block in blocks(shown, images[0].size))
        whole = (Examples(small, np.zeros(small.shape[:3], bool), small) for small in smalls)
        examples = _joined(chain(whole, *(blank._examples(images, *plan) for plan in plans)), len(shown) + with_holes)

        steps = max(1, min(steps if holes else steps // 5, MOST_EPOCHS * len(examples.seen) // BATCH))
        weights = _new_weights(rng, examples.seen.shape[1:], width)
        optimiser = _optimiser(learning_rate, steps)
        fitted = replace(blank, weights=train(weights, _loss, _batches(examples, rng), optimiser, steps))
        return fitted._tested(images, held_out, holes)

    def fill(self, images: np.ndarray, hole: np.ndarray) -> np.ndarray:
        """Copies of `images` with new values in `hole`."""
        if self.is_plain:
            return _plainly_filled(images, hole)
        filled = self._smoothly_filled(images, hole, SmoothFill(hole))
        seen = filled.copy()
        for patch, core in _tiles(hole) if self.trust else ():
            holes = np.broadcast_to(hole[patch], (len(images), *core.shape))
            pixels = np.flatnonzero(core)
            for at in np.split(pixels, range(AT_ONCE, len(pixels), AT_ONCE)):
                padded = np.broadcast_to(np.resize(at, AT_ONCE), (len(images), AT_ONCE))
                correction = in_chunks(partial(_correct, self._on_device), BATCH, seen[:, *patch], holes, padded)
                lines, columns = np.divmod(at, core.shape[1])
                filled[:, *patch][:, lines, columns] += self.trust * correction[:, : len(at)]
        return np.where(hole[..., None], filled * self.deviation + self.mean, images)

    def embed(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each image's code, and the mean squared error of the thumbnail drawn from it."""
        return in_chunks(partial(_embed, self._on_device), BATCH, self._small(images))

    @cached_property
    def _on_device(self) -> Weights:
        return jax.device_put(self.weights)

    def _small(self, images: np.ndarray) -> np.ndarray:
        return thumbnails(images - self.mean, PATCH) / self.deviation

    def _smoothly_filled(self, images: np.ndarray, hole: np.ndarray, fill: SmoothFill) -> np.ndarray:
        centred = (images - self.mean) / self.deviation
        centred[:, hole] = fill(gather(centred, np.arange(len(images)), fill.rim))
        return centred

    def _examples(
        self, images: np.ndarray, hole: np.ndarray, patches: list[tuple[slice, slice]], rows: np.ndarray
    ) -> Iterator[Examples]:
        fill = SmoothFill(hole)
        for block in blocks(rows, images[0].size):
            seen = self._smoothly_filled(images[block], hole, fill)
            whole = seen, np.broadcast_to(hole, seen.shape[:3]), (images[block] - self.mean) / self.deviation
            yield from (Examples(*(each[:, *patch] for each in whole)) for patch in patches)

    def _tested(self, images: np.ndarray, rows: np.ndarray, holes: Sequence[np.ndarray]) -> "Inpainter":
        """With `trust` and `is_plain` set, from how the held-out `rows` are filled."""
        sums = np.zeros((len(rows), 4))
        for hole in holes if len(rows) else ():
            truth = images[rows].astype(np.float32)
            base, corrected = (replace(self, trust=trust).fill(truth, hole)[:, hole] for trust in (0.0, 1.0))
            change, left, plain = (
                corrected - base,
                truth[:, hole] - base,
                (_plainly_filled(truth, hole) - truth)[:, hole],
            )
            sums += np.stack([each.sum((1, 2)) for each in (change * left, change**2, left**2, plain**2)], 1)
        agreement, size, base_error, plain_error = sums.T
        trust = float(np.clip(agreement.sum() / size.sum(), 0, 1)) if size.any() else 0.0
        gains = plain_error - (base_error - 2 * trust * agreement + trust**2 * size)
        is_better = len(rows) >= LEAST_HELD_OUT and gains.mean() > gains.std() / np.sqrt(len(rows))
        return replace(self, trust=trust, is_plain=not is_better)


def _joined(parts: Iterator[Examples], count: int) -> Examples:
    """In half precision, and without ever holding the parts too."""
    first, at = next(parts), 0
    joined = Examples(
        *(np.empty((count, *each.shape[1:]), bool if each.dtype == bool else np.float16) for each in first)
    )
    for part in chain([first], parts):
        for whole, own in zip(joined, part, strict=True):
            whole[at : at + len(own)] = own
        at += len(part.seen)
    return joined


def _plainly_filled(images: np.ndarray, hole: np.ndarray) -> np.ndarray:
    fill, filled = SmoothFill(hole), images.copy()
    filled[:, hole] = fill(gather(images, np.arange(len(images)), fill.rim))
    return filled


def _tiles(hole: np.ndarray) -> Iterator[tuple[tuple[slice, slice], np.ndarray]]:
    """Patches that cover `hole`, each with a mask of the part that it answers for, away from its own border."""
    cuts = []
    for length in hole.shape:
        stride = PATCH // 2 if length > PATCH else PATCH
        cores = range(0, length, stride)
        cuts.append([(max(0, min(core - PATCH // 4, length - PATCH)), core, core + stride) for core in cores])
    for top, first_row, last_row in cuts[0]:
        for left, first_column, last_column in cuts[1]:
            if hole[first_row:last_row, first_column:last_column].any():
                patch = slice(top, top + PATCH), slice(left, left + PATCH)
                core = np.zeros_like(hole[patch])
                core[first_row - top : last_row - top, first_column - left : last_column - left] = True
                yield patch, core & hole[patch]


@lru_cache(maxsize=2)
def _optimiser(learning_rate: float, steps: int) -> optax.GradientTransformation:
    """The same object for the same settings, so that a refit can reuse the compiled step."""
    schedule = optax.warmup_cosine_decay_schedule(0, learning_rate, steps // 20, steps)
    return optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule, b2=0.99, weight_decay=0.1))


def _new_weights(rng: np.random.Generator, shape: tuple[int, ...], width: int) -> Weights:
    pixels, channels = shape[0] * shape[1], shape[2]
    values, window = pixels * channels, (2 * REACH + 1) ** 2 * (channels + 1)
    return (
        new_dense(rng, "read", values, width)
        | new_dense(rng, "hole", pixels, 16, gain=8)
        | new_dense(rng, "where", 16, 2 * width)
        | new_mlp(rng, "think", (width, width, width))
        | new_dense(rng, "correct", width, values, gain=0.1)
        | new_mlp(rng, "near", (window + 2 * channels, 64, 32, channels))
        | new_dense(rng, "code", width, 2 * CODE)
        | new_mlp(rng, "draw", (CODE, 64, values))
    )


def _features(weights: Weights, seen: Array, hole: Array) -> Array:
    where = dense(weights, "hole", hole.reshape(len(hole), -1).astype(jnp.float32))
    # The hole gates the features, because each mark needs different things read from the same patch.
    gate, offset = jnp.split(dense(weights, "where", where), 2, axis=1)
    read = jax.nn.relu(dense(weights, "read", seen.reshape(len(seen), -1)) * (1 + gate) + offset)
    return read + mlp(weights, "think", read)


def _take(patches: Array, pixels: Array) -> Array:
    """(patches, pixels, channels), for each patch's own pixels."""
    flat = patches.reshape(len(patches), -1, patches.shape[-1])
    return jnp.take_along_axis(flat, pixels[..., None], axis=1, mode="promise_in_bounds")


def _correction(weights: Weights, features: Array, seen: Array, hole: Array, at: Array) -> Array:
    """What to add to the smooth fill at the pixels `at`."""
    from_afar = _take(dense(weights, "correct", features).reshape(seen.shape), at)
    smooth = _take(seen, at)
    both = jnp.concatenate([seen, hole[..., None].astype(seen.dtype)], -1)
    padded = jnp.pad(both, ((0, 0), (REACH, REACH), (REACH, REACH), (0, 0)))
    width, stride = seen.shape[2], padded.shape[2]
    line, column = np.indices((2 * REACH + 1,) * 2).reshape(2, -1)
    near = (at // width * stride + at % width)[..., None] + line * stride + column
    window = _take(padded, near.reshape(len(at), -1)).reshape(*near.shape, -1)
    window -= jnp.pad(smooth, ((0, 0), (0, 0), (0, 1)))[:, :, None]
    return from_afar + mlp(weights, "near", jnp.concatenate([window.reshape(*at.shape, -1), smooth, from_afar], -1))


def _loss(weights: Weights, batch: tuple[Array, ...]) -> tuple[Array, None]:
    """The squared error in the hole, plus a little of the negative ELBO of the patch."""
    seen, hole, truth, noise = (each.astype(jnp.float32) for each in batch[:4])
    at = batch[4]
    features = _features(weights, seen, hole)
    errors = jnp.square(_correction(weights, features, seen, hole, at) - _take(truth - seen, at)).mean(-1)
    hidden = _take(hole[..., None], at)[..., 0]
    in_hole = (errors * hidden).sum() / jnp.maximum(hidden.sum(), 1)
    mean, spread = jnp.split(dense(weights, "code", features), 2, axis=1)
    log_variance = 4 * jnp.tanh(spread / 4) - 4  # bounded, or one large step makes its exponential overflow
    drawn = mlp(weights, "draw", likelihoods.sample_gaussian(mean, log_variance, noise)).reshape(seen.shape)
    divergence = likelihoods.gaussian_kl(mean, log_variance).sum(1).mean()
    return in_hole + DRAWING_WEIGHT * jnp.square(drawn - truth).mean() + KL_WEIGHT * divergence, None


def _batches(examples: Examples, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    for rows in shuffled_batches(rng, len(examples.seen), BATCH):
        seen, hole, truth = (each[rows] for each in examples)
        patch, pixel = np.nonzero(hole.reshape(BATCH, -1))
        counts = np.bincount(patch, minlength=BATCH)
        # Each hole's pixels, evenly spaced from a random start. A patch without a hole gets pixels that don't count.
        spaced = ((np.arange(AT_ONCE) + rng.random((BATCH, 1))) / AT_ONCE * counts[:, None]).astype(int)
        at = np.append(pixel, 0)[(np.cumsum(counts) - counts)[:, None] + spaced]
        yield seen, hole, truth, rng.standard_normal((BATCH, CODE), np.float32), at.astype(np.int32)


@compiled
def _correct(weights: Weights, seen: Array, hole: Array, at: Array) -> Array:
    return _correction(weights, _features(weights, seen, hole), seen, hole, at)


@compiled
def _embed(weights: Weights, small: Array) -> tuple[Array, Array]:
    code = dense(weights, "code", _features(weights, small, jnp.zeros(small.shape[:3])))[:, :CODE]
    return code, jnp.square(mlp(weights, "draw", code) - small.reshape(len(small), -1)).mean(1)
