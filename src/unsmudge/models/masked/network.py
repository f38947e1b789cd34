"""The default table model's network: visible cells → latent code → a distribution for every cell.

Columns of like size form a block and share one matrix product, so the compiled graph stays small however wide the
table is.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core import likelihoods
from unsmudge.models.core.layers import Weights, dense, new_dense
from unsmudge.models.devices import compiled

COMPONENTS = 3
RAMPS = 10
FEW_CATEGORIES = 20
LOG_SCALE_RANGE = (-5.0, 2.0)
IMPOSSIBLE = -30.0
LEAST_ACTIVITY = 5e-4


class Block(NamedTuple):
    start: int
    stop: int
    categories: int
    """The most that any of its columns has, or 0 for numbers."""

    @property
    def columns(self) -> slice:
        return slice(self.start, self.stop)


def size_class(sizes: np.ndarray) -> np.ndarray:
    return np.digitize(sizes, [1, FEW_CATEGORIES + 1])


def blocks_of(sizes: np.ndarray) -> tuple[Block, ...]:
    """The blocks of columns that are sorted by `size_class`."""
    members = (np.flatnonzero(size_class(sizes) == kind) for kind in np.unique(size_class(sizes)))
    return tuple(Block(int(found[0]), int(found[-1]) + 1, int(sizes[found].max())) for found in members)


def new_network(
    rng: np.random.Generator, blocks: Sequence[Block], shares: Sequence[np.ndarray], width: int, latent: int
) -> Weights:
    """A network that starts out predicting `shares`, each categorical column's share of each category."""
    weights = new_dense(rng, "hidden", width, width) | new_dense(rng, "latent", width, 2 * latent, gain=2.0)
    weights |= new_dense(rng, "decoder", latent, width, gain=2.0) | {"input.bias": np.zeros(width, np.float32)}
    weights["latent.bias"][latent:] = -5.0
    for block in blocks:
        count, outputs = block.stop - block.start, block.categories or 3 * COMPONENTS
        spread = 0.7 / np.sqrt(blocks[-1].stop * (1 if block.categories else 2))
        bias = np.full((count, outputs), IMPOSSIBLE, np.float32)
        if block.categories:
            for row, share in zip(bias, shares[block.columns], strict=True):
                row[: len(share)] = np.log(share)
        else:
            bias[:] = np.concatenate([np.zeros(COMPONENTS), np.linspace(-0.5, 0.5, COMPONENTS), -np.ones(COMPONENTS)])
        shape = (count, block.categories or RAMPS + 3, width)
        weights[f"in{block.start}.kernel"] = spread * rng.standard_normal(shape, np.float32)
        weights[f"out{block.start}.kernel"] = 0.003 * rng.standard_normal((count, outputs, width), np.float32)
        weights[f"out{block.start}.bias"] = bias
    return weights


def smoothers(blocks: Sequence[Block], shares: Sequence[np.ndarray], ordered: np.ndarray) -> Weights:
    """Matrices that tie together the weights of neighbouring levels, so that ordered columns learn from less data."""

    def smoother(share: np.ndarray, size: int, is_ordered: bool) -> np.ndarray:
        matrix, levels = np.eye(size), np.arange(len(share))
        if is_ordered:
            centred = levels - share @ levels
            place = (centred / np.sqrt(share @ centred**2)).clip(-4, 4)
            nearness = np.exp(-((levels[:, None] - levels) ** 2) / 8)
            variances, axes = np.linalg.eigh(np.eye(len(share)) + 0.4 * nearness + 0.4 * np.outer(place, place))
            matrix[: len(share), : len(share)] = (axes * np.sqrt(variances)) @ axes.T
        return matrix

    return {
        f"{side}{block.start}.kernel": np.array(
            [smoother(shares[column], block.categories, ordered[column]) for column in range(block.start, block.stop)],
            np.float32,
        )
        for block in blocks
        if block.categories and ordered[block.columns].any()
        for side in ("in", "out")
    }


def smoothed(weights: Weights, matrices: Weights) -> Weights:
    return weights | {name: matrix @ weights[name] for name, matrix in matrices.items()}


def _inputs(block: Block, features: Array, visible: Array) -> Array:
    cells = features[:, block.columns]
    if block.categories:
        expanded = jax.nn.one_hot(cells[..., 0].astype(int), block.categories)
    else:
        place, starts = cells[..., :1], np.linspace(-2.2, 2.2, RAMPS, endpoint=False)
        ramps = ((place - starts) * (RAMPS / 4.4)).clip(0, 1) - (starts < 0)
        parts = [jnp.ones_like(place), 0.7 * place.clip(-4, 4), 0.7 * cells[..., 2:].clip(-6, 6), ramps]
        expanded = jnp.concatenate(parts, -1)
    return expanded * visible[:, block.columns, None]


def _encode(weights: Weights, summed: Array) -> Array:
    """After pruning, the residual layer adds to the first few units only."""
    hidden = jax.nn.relu(summed + weights["input.bias"])
    residual = jax.nn.relu(dense(weights, "hidden", hidden))
    return hidden + jnp.pad(residual, ((0, 0), (0, hidden.shape[1] - residual.shape[1])))


def _decode(weights: Weights, code: Array) -> Array:
    return jax.nn.relu(dense(weights, "decoder", code))


def _log_likelihood(block: Block, outputs: Array, features: Array) -> Array:
    cells = features[:, block.columns]
    if block.categories:
        return likelihoods.categorical(cells[..., 0], outputs)
    logits, means, log_scales = jnp.split(jnp.moveaxis(outputs, -1, 0), 3)
    return likelihoods.logistic_mixture(cells[..., 0], cells[..., 1], logits, means, log_scales.clip(*LOG_SCALE_RANGE))


def _summed(blocks: tuple[Block, ...], weights: Weights, features: Array, visible: Array) -> Array:
    width = len(weights["input.bias"])
    parts = [
        _inputs(block, features, visible).reshape(len(features), -1)
        @ weights[f"in{block.start}.kernel"].reshape(-1, width)
        for block in blocks
    ]
    return sum(parts[1:], parts[0])


def posterior(blocks: tuple[Block, ...], weights: Weights, features: Array, visible: Array) -> list[Array]:
    """The mean and log variance of the latent code, given the visible cells."""
    return jnp.split(dense(weights, "latent", _encode(weights, _summed(blocks, weights, features, visible))), 2, -1)


def log_likelihood(blocks: tuple[Block, ...], weights: Weights, code: Array, features: Array) -> Array:
    """Of every cell, given its row's latent code."""
    hidden = _decode(weights, code)
    parts = []
    for block in blocks:
        kernel, bias = weights[f"out{block.start}.kernel"], weights[f"out{block.start}.bias"]
        outputs = (hidden @ kernel.reshape(bias.size, -1).T).reshape(-1, *bias.shape) + bias
        parts.append(_log_likelihood(block, outputs, features))
    return jnp.concatenate(parts, 1)


def _shares(blocks: tuple[Block, ...], weights: Weights, features: Array, visible: Array) -> Array:
    """(columns, rows, width): what each cell adds to the first layer."""
    return jnp.concatenate(
        [
            jnp.einsum("rcf,cfw->crw", _inputs(block, features, visible), weights[f"in{block.start}.kernel"])
            for block in blocks
        ]
    )


def _each_without(weights: Weights, shares: Array) -> Array:
    """The decoder's hidden layer, with each of the `shares` left out in turn."""
    latent = len(weights["decoder.kernel"])
    encoded = _encode(weights, (shares.sum(0) - shares).reshape(-1, shares.shape[-1]))
    mean = encoded @ weights["latent.kernel"][:, :latent] + weights["latent.bias"][:latent]
    return _decode(weights, mean).reshape(shares.shape)


def _predict(blocks: tuple[Block, ...], weights: Weights, hidden: Array, features: Array) -> tuple[Array, list[Array]]:
    outputs = [
        jnp.einsum("crw,cow->rco", hidden[block.columns], weights[f"out{block.start}.kernel"])
        + weights[f"out{block.start}.bias"]
        for block in blocks
    ]
    parts = [_log_likelihood(block, output, features) for block, output in zip(blocks, outputs, strict=True)]
    return jnp.concatenate(parts, 1), outputs


@partial(compiled, static_argnums=0)
def each_hidden(
    blocks: tuple[Block, ...], weights: Weights, features: Array, visible: Array
) -> tuple[Array, list[Array]]:
    """Every cell's log likelihood and distribution, given the other visible cells of its row."""
    return _predict(blocks, weights, _each_without(weights, _shares(blocks, weights, features, visible)), features)


@partial(compiled, static_argnums=0)
def each_group_hidden(
    blocks: tuple[Block, ...], weights: Weights, members: Array, features: Array, visible: Array
) -> Array:
    """Every cell's log likelihood, given the visible cells outside its group. `members` is (groups, columns)."""
    shares = jnp.einsum("gc,crw->grw", members, _shares(blocks, weights, features, visible))
    return _predict(blocks, weights, _each_without(weights, shares)[members.argmax(0)], features)[0]


def pruned(blocks: tuple[Block, ...], weights: Weights, features: np.ndarray, visible: np.ndarray) -> Weights:
    """Without the residual units that hardly ever fire on these rows. Training leaves most of them so."""
    activity = np.asarray(_activity(blocks, weights, features, visible))
    order = np.argsort(-activity, kind="stable")
    kept = order[: 16 * (1 + (activity > LEAST_ACTIVITY).sum() // 16)]
    first_layer = {
        name: weights[name][..., order] for name in ("input.bias", *(f"in{one.start}.kernel" for one in blocks))
    }
    return (
        weights
        | first_layer
        | {
            "hidden.kernel": weights["hidden.kernel"][np.ix_(order, kept)],
            "hidden.bias": weights["hidden.bias"][kept],
            "latent.kernel": weights["latent.kernel"][order],
        }
    )


@partial(compiled, static_argnums=0)
def _activity(blocks: tuple[Block, ...], weights: Weights, features: Array, visible: Array) -> Array:
    hidden = jax.nn.relu(_summed(blocks, weights, features, visible) + weights["input.bias"])
    return (dense(weights, "hidden", hidden) > 0).mean(0)
