"""The training loop of the models that run in JAX, and its counterpart for scoring.

Batches, with any noise that they need, are drawn in NumPy. That keeps random number generation, which is slow to
compile, out of the compiled step, and makes the step's shape independent of the size of the data.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice
from typing import Any

import jax
import numpy as np
import optax
from jax import Array

from unsmudge.errors import DIVERGED, UnsmudgeError
from unsmudge.models.core.batches import padded_chunks
from unsmudge.models.core.layers import Weights
from unsmudge.models.devices import compiled
from unsmudge.progress import track

Loss = Callable[[Weights, Any], tuple[Array, Any]]
"""From the weights and a batch to the loss, and whatever else `observe` wants to see."""


def train(
    weights: Weights,
    loss: Loss,
    batches: Iterable[Any],
    optimiser: optax.GradientTransformation,
    steps: int,
    observe: Callable[[Any], None] | None = None,
) -> Weights:
    """Take `steps` gradient steps, one a batch. All batches must have one shape, so that the step compiles once.

    `observe` gets each step's second result one step late, so that the next batch is drawn while a step runs.
    """

    def settle(value: Array, extra: Any) -> None:
        if not np.isfinite(np.asarray(value)):
            raise UnsmudgeError(DIVERGED)
        if observe:
            observe(jax.tree.map(np.asarray, extra))

    take_step = _compiled_step(loss, optimiser)
    # Every optimiser in use starts from zeros; asking only for shapes spares a compilation.
    state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(optimiser.init, weights))
    weights, state = jax.device_put((weights, state), may_alias=False)
    previous = None
    for batch in track(islice(batches, steps), "Learning", steps):
        weights, state, *latest = take_step(weights, state, batch)
        if previous:
            settle(*previous)
        previous = latest
    if previous:
        settle(*previous)
    return {name: np.array(array) for name, array in weights.items()}


@lru_cache(maxsize=2)
def _compiled_step(loss: Loss, optimiser: optax.GradientTransformation) -> Callable[..., Any]:
    """Kept for the next fit, which compiles nothing if its loss, optimiser and shapes are the same."""

    def step(weights: Weights, state: Any, batch: Any) -> tuple[Any, Any, Array, Any]:
        (value, extra), gradient = jax.value_and_grad(loss, has_aux=True)(weights, batch)
        updates, state = optimiser.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state, value, extra

    return compiled(step, donate_argnums=(0, 1))


def penalised_adam(learning_rate: float, l2: float, batch_size: int) -> optax.GradientTransformation:
    """Adam with an ℓ2 penalty on the scale of a batch's summed loss, as the thesis's values assume."""
    return optax.chain(optax.add_decayed_weights(l2 / batch_size), optax.adam(learning_rate))


def in_chunks(function: Callable[..., Any], size: int, *arrays: np.ndarray) -> Any:
    """Apply a compiled row-wise `function` to `size` rows at a time, and join its results as NumPy arrays."""
    results = [function(*chunks) for chunks in padded_chunks(size, *arrays)]
    return jax.tree.map(lambda *parts: np.concatenate([np.asarray(part) for part in parts])[: len(arrays[0])], *results)
