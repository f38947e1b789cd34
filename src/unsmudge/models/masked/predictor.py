"""Runs a trained network with each group of columns hidden in turn. A large table spends most of its time here."""

import numpy as np

from unsmudge.models.core.batches import padded_chunks
from unsmudge.models.core.layers import Weights
from unsmudge.models.masked.network import Wiring, relu

MANY_GROUPS = 4


class Predictor:
    """Predicts each cell from the visible cells outside its group of columns.

    A pass over a layer costs as much as a product does. So layers that read the same units are joined, and biases
    are folded into a neighbouring product.
    """

    def __init__(self, wiring: Wiring, weights: Weights, groups: np.ndarray) -> None:
        self._wiring = wiring
        self._reading, self._writing = (
            [(own := np.flatnonzero(groups[owners] == group), weights[kernel][own]) for group in np.unique(groups)]
            for kernel, owners in (("input.kernel", wiring.input_owners), ("output.kernel", wiring.output_owners))
        )
        self._input_bias, self._output_bias = weights["input.bias"][:, None], weights["output.bias"][:, None]
        decoder, floor = weights["decoder.kernel"], weights["hidden.bias"]
        to_code = weights["latent.kernel"][:, : len(decoder)]
        self._to_code_and_residual = np.hstack([to_code, weights["hidden.kernel"]]).T.copy()
        # relu(x + bias) is max(x, -bias) + bias.
        self._floor, self._residual_to_code = -floor[:, None], to_code[: len(floor)].T.copy()
        code_bias = weights["latent.bias"][: len(decoder)] + self._residual_to_code @ floor
        self._decoder = np.vstack([decoder, weights["decoder.bias"] + code_bias @ decoder]).T.copy()
        # Each group's first layer is held at once, and should stay near the core.
        self._rows = 128 if len(self._reading) > MANY_GROUPS else 256

    def __call__(self, features: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log likelihoods, and its outputs."""
        parts = [self._predicted(*chunks) for chunks in padded_chunks(self._rows, features, visible)]
        log_likelihood, outputs = (np.hstack(each)[:, : len(features)].T for each in zip(*parts, strict=True))
        return log_likelihood, outputs

    def _predicted(self, features: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs, size = self._wiring.inputs(features, visible), len(self._residual_to_code)
        shares = [kernel.T @ inputs[own] for own, kernel in self._reading]
        summed = shares[0] + self._input_bias
        for share in shares[1:]:
            summed += share
        outputs = np.empty((len(self._output_bias), len(features)), np.float32)
        code = np.ones((size + 1, len(features)), np.float32)
        for units, (own, kernel) in zip(shares, self._writing, strict=True):
            joined = self._to_code_and_residual @ relu(np.subtract(summed, units, out=units))
            np.add(joined[:size], self._residual_to_code @ np.maximum(joined[size:], self._floor), out=code[:size])
            outputs[own] = kernel @ relu(np.matmul(self._decoder, code, out=units))
        outputs += self._output_bias
        return np.concatenate([fit.log_likelihood for fit in self._wiring.fits(outputs, features)]), outputs
