"""How the network learns: the gradient of its loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unsmudge.models.core.layers import Weights
from unsmudge.models.masked import network
from unsmudge.models.masked.distributions import sigmoid
from unsmudge.models.masked.network import Wiring


class Batch(NamedTuple):
    """Each part has a line for each row."""

    shown: np.ndarray
    visible: np.ndarray
    features: np.ndarray
    asked: np.ndarray
    log_error: np.ndarray
    noise: np.ndarray


def gradient(wiring: Wiring, weights: Weights, batch: Batch, kl_weight: float) -> tuple[Weights, np.ndarray]:
    """Of the loss, and each cell's log likelihood if it is clean.

    A row's loss is kl_weight · KL(code ‖ N(0, 1)) − Σ log(clean + error), over its asked cells.
    """
    inputs, rows = wiring.inputs(batch.shown, batch.visible), len(batch.shown)
    encoding = network.encode(weights, inputs)
    mean, log_variance = network.posterior(weights, encoding)
    deviation = np.exp(0.5 * log_variance.clip(-30, 30))
    jitter = deviation * batch.noise.T
    decoded = network.decode(weights, code := mean + jitter)
    numbers, categories = wiring.fits(network.outputs_from(weights, decoded), batch.features)
    log_clean = np.concatenate([numbers.log_likelihood, categories.log_likelihood])

    # A cell teaches as much as it is believed to be clean.
    belief = sigmoid((log_clean - batch.log_error.T).clip(-20)) * batch.asked.T / np.float32(-rows)
    at_output = np.concatenate([numbers.slopes(belief[: wiring.numbers]), categories.slopes(belief[wiring.numbers :])])
    at_decoder = (weights["output.kernel"].T @ at_output) * (decoded > 0)
    at_code, pull = weights["decoder.kernel"] @ at_decoder, kl_weight / rows
    at_latent = np.concatenate([at_code + pull * mean, (at_code * jitter + pull * (deviation**2 - 1)) / 2])
    at_second = weights["latent.kernel"] @ at_latent
    at_hidden = at_second * (encoding.residual > 0)
    at_input = (at_second + weights["hidden.kernel"] @ at_hidden) * (encoding.first > 0)

    slopes = {"output.kernel": at_output @ decoded.T, "output.bias": at_output.sum(1)}
    for name, before, after in (
        ("decoder", code, at_decoder),
        ("latent", encoding.second, at_latent),
        ("hidden", encoding.first, at_hidden),
        ("input", inputs, at_input),
    ):
        slopes |= {f"{name}.kernel": before @ after.T, f"{name}.bias": after.sum(1)}
    return slopes, log_clean.T


class Smoother:
    """Ties together the weights of neighbouring levels, so that ordered columns learn from less data.

    Its matrices are symmetric, so it also carries a gradient back.
    """

    def __init__(self, wiring: Wiring, shares: Sequence[np.ndarray], ordered: np.ndarray) -> None:
        self._edges = {"input.kernel": wiring.input_edges, "output.kernel": wiring.output_edges}
        self._matrices = {at: _smoothing(shares[at]) for at in np.flatnonzero(ordered & (wiring.sizes > 0)).tolist()}

    def __call__(self, weights: Weights) -> Weights:
        smoothed = dict(weights)
        for name, edges in self._edges.items() if self._matrices else ():
            smoothed[name] = weights[name].copy()
            for at, matrix in self._matrices.items():
                own = slice(edges[at], edges[at + 1])
                np.matmul(matrix, weights[name][own], out=smoothed[name][own])
        return smoothed


def _smoothing(share: np.ndarray) -> np.ndarray:
    levels = np.arange(len(share))
    centred = levels - share @ levels
    place = (centred / np.sqrt(share @ centred**2)).clip(-4, 4)
    nearness = np.exp(-((levels[:, None] - levels) ** 2) / 8)
    variances, axes = np.linalg.eigh(np.eye(len(share)) + 0.4 * nearness + 0.4 * np.outer(place, place))
    return ((axes * np.sqrt(variances)) @ axes.T).astype(np.float32)
