"""The default table model's network: visible cells → latent code → a distribution for every cell.

It is small, so it runs in NumPy: importing and compiling JAX would take longer than most fits do. Arrays have a line
for each feature or unit, and rows run along their last axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unsmudge.models.core.layers import Weights, new_dense
from unsmudge.models.masked import distributions
from unsmudge.models.masked.distributions import COMPONENTS, Fit

RAMPS = 10
NUMBER_INPUTS, NUMBER_OUTPUTS = RAMPS + 3, 3 * COMPONENTS
LEAST_ACTIVITY = 5e-4
_RAMP_STARTS = np.linspace(-2.2, 2.2, RAMPS, endpoint=False, dtype=np.float32)[:, None]


@dataclass(frozen=True)
class Wiring:
    """Which of the network's inputs and outputs belong to each column."""

    sizes: np.ndarray
    """Each column's number of categories. The columns of numbers have 0, and come first."""

    @cached_property
    def numbers(self) -> int:
        return int((self.sizes == 0).sum())

    @cached_property
    def input_edges(self) -> np.ndarray:
        return np.cumsum([0, *np.where(self.sizes, self.sizes, NUMBER_INPUTS)])

    @cached_property
    def output_edges(self) -> np.ndarray:
        return np.cumsum([0, *np.where(self.sizes, self.sizes, NUMBER_OUTPUTS)])

    @cached_property
    def input_owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.input_edges))

    @cached_property
    def output_owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.output_edges))

    def outputs_of(self, column: int) -> slice:
        return slice(*self.output_edges[column : column + 2])

    def inputs(self, features: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """(inputs, rows): ramps for a number and a one for a category, or zeros where the cell isn't `visible`."""
        count, rows = self.numbers, len(features)
        inputs = np.zeros((self.input_edges[-1], rows), np.float32)
        numbers = inputs[: count * NUMBER_INPUTS].reshape(count, NUMBER_INPUTS, rows)
        place, standardised = (np.ascontiguousarray(features[:, :count, at].T) for at in (0, 2))
        numbers[:, 0], numbers[:, 1], numbers[:, 2] = 1, 0.7 * place.clip(-4, 4), 0.7 * standardised.clip(-6, 6)
        numbers[:, 3:] = ((place[:, None] - _RAMP_STARTS) * (RAMPS / 4.4)).clip(0, 1) - (_RAMP_STARTS < 0)
        numbers *= visible.T[:count, None]
        ones = self.input_edges[count:-1, None] + features[:, count:, 0].T.astype(int)
        inputs[ones, np.arange(rows)] = visible.T[count:]
        return inputs

    def fits(self, outputs: np.ndarray, features: np.ndarray) -> tuple[Fit, Fit]:
        """How well the numbers, and the categories, fit the distributions that `outputs` describe."""
        count, edge = self.numbers, self.numbers * NUMBER_OUTPUTS
        middle, width = (np.ascontiguousarray(features[:, :count, at].T) for at in (0, 1))
        return (
            distributions.logistic_mixture(middle, width, outputs[:edge].reshape(count, 3, COMPONENTS, len(features))),
            distributions.categorical(features[:, count:, 0].T.astype(int), outputs[edge:], self.sizes[count:]),
        )


def new_network(
    rng: np.random.Generator, wiring: Wiring, shares: Sequence[np.ndarray], width: int, latent: int
) -> Weights:
    """A network that starts out predicting `shares`, each categorical column's share of each category."""
    weights = new_dense(rng, "hidden", width, width) | new_dense(rng, "latent", width, 2 * latent, gain=2.0)
    weights |= new_dense(rng, "decoder", latent, width, gain=2.0)
    weights["latent.bias"][latent:] = -5.0
    spread = 0.7 / np.sqrt(len(wiring.sizes) * np.where(wiring.sizes, 1, 2))[wiring.input_owners, None]
    of_a_number = np.concatenate([np.zeros(COMPONENTS), np.linspace(-0.5, 0.5, COMPONENTS), -np.ones(COMPONENTS)])
    weights |= {
        "input.kernel": spread * rng.standard_normal((len(spread), width)),
        "input.bias": np.zeros(width),
        "output.kernel": 0.003 * rng.standard_normal((wiring.output_edges[-1], width)),
        "output.bias": np.concatenate([np.log(share) if len(share) else of_a_number for share in shares]),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


class Encoding(NamedTuple):
    """The encoder's layers. After pruning, the residual one adds to the first few units only."""

    first: np.ndarray
    residual: np.ndarray
    second: np.ndarray


def _dense(weights: Weights, name: str, inputs: np.ndarray) -> np.ndarray:
    outputs = weights[f"{name}.kernel"].T @ inputs
    outputs += weights[f"{name}.bias"][:, None]
    return outputs


def relu(units: np.ndarray) -> np.ndarray:
    return units.clip(np.float32(0), np.float32(np.inf), out=units)  # twice as quick as `maximum` with a scalar


def encode(weights: Weights, inputs: np.ndarray) -> Encoding:
    first = relu(_dense(weights, "input", inputs))
    residual, second = relu(_dense(weights, "hidden", first)), first.copy()
    second[: len(residual)] += residual
    return Encoding(first, residual, second)


def posterior(weights: Weights, encoding: Encoding) -> np.ndarray:
    """(2, code, rows): the mean and log variance of the latent code."""
    return _dense(weights, "latent", encoding.second).reshape(2, len(weights["decoder.kernel"]), -1)


def decode(weights: Weights, code: np.ndarray) -> np.ndarray:
    return relu(_dense(weights, "decoder", code))


def outputs_from(weights: Weights, decoded: np.ndarray) -> np.ndarray:
    return weights["output.kernel"] @ decoded + weights["output.bias"][:, None]


def pruned(weights: Weights, inputs: np.ndarray) -> Weights:
    """Without the residual units that hardly ever fire on these rows. Training leaves most of them so."""
    activity = (encode(weights, inputs).residual > 0).mean(1)
    order = np.argsort(-activity, kind="stable")
    kept = order[: 16 * (1 + (activity > LEAST_ACTIVITY).sum() // 16)]
    return weights | {
        "input.kernel": weights["input.kernel"].take(order, 1),
        "input.bias": weights["input.bias"][order],
        "hidden.kernel": weights["hidden.kernel"][np.ix_(order, kept)],
        "hidden.bias": weights["hidden.bias"][kept],
        "latent.kernel": weights["latent.kernel"][order],
    }
