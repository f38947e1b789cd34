"""Repair by drawing codes and cells in turn (Eduardo 2022, algorithms 2 and 3).

Each chain ends on a distribution rather than on a draw from it. A row's random numbers come from its own cells, so
that its result doesn't depend on where it stands.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtri

from unsmudge.models.core import likelihoods
from unsmudge.models.core.layers import Weights
from unsmudge.models.thesis.table_vae import Columns, Observed, Prediction, TableVAE


def one_stage(model: TableVAE, columns: Columns, weights: Weights, rows: Observed, steps: int) -> Prediction:
    """Start from the row, and redraw all its cells."""
    return _chain(model, columns, weights, rows, jnp.zeros_like(rows.present), steps, _keys(rows, 0))


def two_stage(
    model: TableVAE, columns: Columns, weights: Weights, rows: Observed, steps: int, clean_logit: Array
) -> Prediction:
    """Draw which cells are clean and hold them fixed. The others start as missing, and are redrawn."""
    kept = rows.present & (_uniform(_keys(rows, 1), rows.values.shape[1:]) < jax.nn.sigmoid(clean_logit))
    return _chain(model, columns, weights, Observed(rows.values, kept), kept, steps, _keys(rows, 2))


def _chain(
    model: TableVAE, columns: Columns, weights: Weights, rows: Observed, kept: Array, steps: int, keys: Array
) -> Prediction:
    def step(current: Observed, uniform: Array) -> tuple[Observed, Array]:
        for_code, for_numbers, for_categories = jnp.split(uniform, np.cumsum([model.latent, len(columns.means)]), 1)
        code = likelihoods.sample_gaussian(*model.encode(weights, current), ndtri(for_code))
        means, log_variance, logits = model.decode(columns, weights, code)
        numbers = likelihoods.sample_gaussian(means, log_variance, ndtri(for_numbers))
        categories = (jax.nn.softmax(logits).cumsum(-1) < for_categories[..., None]).sum(-1)
        drawn = jnp.hstack([numbers, categories])
        return Observed(jnp.where(kept, rows.values, drawn), jnp.ones_like(kept)), code

    _, codes = jax.lax.scan(step, rows, _uniform(keys, (steps, model.latent + kept.shape[1])).swapaxes(0, 1))
    return model.decode(columns, weights, codes[-1])


def _keys(rows: Observed, stream: int) -> Array:
    multipliers = np.random.default_rng(stream).integers(2**31, size=rows.values.shape[1], dtype=np.uint32) * 2 + 1
    bits = jax.lax.bitcast_convert_type(rows.values, jnp.uint32)
    # Whole numbers end in zero bits, which a product alone would keep.
    return jax.vmap(jax.random.key)(((bits ^ bits >> 16) * multipliers).sum(1))


def _uniform(keys: Array, shape: tuple[int, ...]) -> Array:
    return jax.vmap(lambda key: jax.random.uniform(key, shape, minval=1e-6, maxval=1 - 1e-6))(keys)
