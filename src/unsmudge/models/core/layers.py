"""Layers as functions of a flat dictionary of weights, which is also how a model file stores them.

Weights start in NumPy: every eager JAX operation would be compiled on its own, which costs more than small fits do.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

Array = Any
"""Of NumPy or of JAX. The default table model must not wait for JAX to be imported."""
Weights = dict[str, Any]


def new_dense(rng: np.random.Generator, name: str, inputs: int, outputs: int, gain: float = 1.0) -> Weights:
    """A dense layer, uniform within gain / sqrt(inputs)."""
    bound = gain / np.sqrt(max(inputs, 1))
    return {
        f"{name}.kernel": rng.uniform(-bound, bound, (inputs, outputs)).astype(np.float32),
        f"{name}.bias": rng.uniform(-bound, bound, outputs).astype(np.float32),
    }


def dense(weights: Weights, name: str, x: Array) -> Array:
    return x @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]


def new_mlp(rng: np.random.Generator, name: str, sizes: Sequence[int]) -> Weights:
    """Dense layers from `sizes[0]` inputs to `sizes[-1]` outputs."""
    weights: Weights = {}
    for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
        weights |= new_dense(rng, f"{name}.{depth}", inputs, outputs)
    return weights


def _relu(x: Array) -> Array:
    return x * (x > 0)


def mlp(weights: Weights, name: str, x: Array, activation: Callable[[Array], Array] = _relu) -> Array:
    """The layers made by `new_mlp`, with no activation after the last."""
    x = dense(weights, f"{name}.0", x)
    depth = 1
    while f"{name}.{depth}.kernel" in weights:
        x = dense(weights, f"{name}.{depth}", activation(x))
        depth += 1
    return x
