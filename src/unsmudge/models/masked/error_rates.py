"""How often cells are wrong, and what wrong numbers look like. Both are learned by expectation maximisation.

A cell's evidence is a ratio: how much likelier its value is as an error than as a clean value, given its row.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

NOISE_SCALES = np.array([2.5, 5.0, 10.0])
"""In deviations of the clean values. Narrower noise can't be told from a column's own tails."""
NOISE_SHAPES = len(NOISE_SCALES) + 2
LEAST_RATE = 1e-4
SCEPTICISM = 1.0


@dataclass(frozen=True)
class ErrorRates:
    """Errors cluster: a share of rows is careless and has one rate of wrong cells, and the rest have another."""

    careless_share: float = 0.1
    careful_rate: float = 0.005
    careless_rate: float = 0.2

    def _by_class(self, ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's log likelihood in a careful and in a careless row, relative to its being clean."""
        return np.log1p(self.careful_rate * (ratios - 1)), np.log1p(self.careless_rate * (ratios - 1))

    def _careless_logit(self, ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log odds of being careless, and each cell's part in them."""
        careful, careless = self._by_class(ratios)
        parts = careless - careful
        return parts.sum(1, keepdims=True) + np.log(self.careless_share / (1 - self.careless_share)), parts

    def prior_odds(self, ratios: np.ndarray) -> np.ndarray:
        """The odds that each cell is wrong, from the other cells of its row alone."""
        logit, parts = self._careless_logit(ratios)
        rate = self.careful_rate + expit(logit - parts) * (self.careless_rate - self.careful_rate)
        return rate / (1 - rate)

    def probability(self, ratios: np.ndarray) -> np.ndarray:
        odds = self.prior_odds(ratios) * ratios
        return odds / (1 + odds)

    def row_score(self, ratios: np.ndarray) -> np.ndarray:
        """Minus the log of the chance that no cell of the row is wrong."""

        def mixed(careful: np.ndarray, careless: np.ndarray) -> np.ndarray:
            share = self.careless_share
            return np.logaddexp(np.log1p(-share) + careful.sum(1), np.log(share) + careless.sum(1))

        return mixed(*self._by_class(ratios)) - mixed(*self._by_class(np.zeros_like(ratios[:1])))

    def refit(self, ratios: np.ndarray, rounds: int) -> "ErrorRates":
        """Rates that explain `ratios` better.

        Where the network can predict little, any rate fits. Each count therefore loses its own standard error, so that
        a rate which the data doesn't insist on fades away.
        """
        rates, (rows, columns) = self, ratios.shape

        def wrong_cells(members: np.ndarray, rate: float) -> float:
            return float(members @ (rate * ratios / (1 + rate * (ratios - 1))).sum(1))

        def sceptical(count: float) -> float:
            return count / (1 + SCEPTICISM / np.sqrt(count + 1e-9))

        for _ in range(rounds):
            careless = expit(rates._careless_logit(ratios)[0][:, 0])
            count = float(careless.sum())
            careful_rate = sceptical(wrong_cells(1 - careless, rates.careful_rate)) / (columns * (rows - count + 1))
            careless_rate = (wrong_cells(careless, rates.careless_rate) / columns + 1) / (count + 5)
            rates = ErrorRates(
                float(np.clip(sceptical(count) / rows, LEAST_RATE, 0.9)),
                float(np.clip(careful_rate, LEAST_RATE, 0.1)),
                min(careless_rate, 0.35),
            )
        return rates


def noise_shapes(standardised: np.ndarray, step: float, span: float) -> np.ndarray:
    """The chance of each value under each shape of noise: Gaussians, a Cauchy, and uniform over the column's span.

    All three arguments are in deviations of the column's clean values.
    """
    gaussians = np.exp(-0.5 * (standardised[:, None] / NOISE_SCALES) ** 2) / (NOISE_SCALES * np.sqrt(2 * np.pi))
    cauchy = 1 / (np.pi * NOISE_SCALES[-1] * (1 + (standardised / NOISE_SCALES[-1]) ** 2))
    return step * np.column_stack([gaussians, cauchy, np.full(len(cauchy), 1 / max(span, step))])


def refit_noise(shares: np.ndarray, shapes: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Each shape's share of a column's errors, given how many `wrong` cells hold each value."""
    for _ in range(10):
        counts = shares * ((wrong / (shapes @ shares)) @ shapes) + 0.5
        shares = counts / counts.sum()
    return shares
