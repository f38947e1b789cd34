"""Adapts the judge to one table, from the cells that a person has checked, and says which rows are worth checking.

The judge's log odds are the prior. To them comes a logistic regression on what its network saw in each cell, with one
set of weights for the table and one for each column.
"""

import numpy as np
from scipy.special import expit

# How far each weight is expected to move: for the hidden layer, for the chance that the judge gave, and for the bias.
IN_THE_TABLE = (0.6, 2.0, 1.0)
IN_A_COLUMN = (1.0, 2.0, 1.0)
SUREST, HEED = 7.0, 0.5
ANCHOR_ROWS, ANCHORS = 100, 6.0
"""That many unchecked rows, as the judge sees them, count as this many checked ones."""
BANDS = (0.0003, 0.003, 0.02, 0.1, 0.3, 0.6, 0.9)


def tempered(log_odds: np.ndarray) -> np.ndarray:
    """However sure the judge is, a few corrections must be able to overrule it."""
    return SUREST * np.tanh(log_odds / SUREST)


def described(hidden: np.ndarray, telling: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(hidden, axis=1, keepdims=True) + 1
    return np.column_stack([4 * hidden / length, HEED * telling, np.tanh((log_odds + 2) / 4), np.ones(len(hidden))])


def learn(
    features: np.ndarray, log_odds: np.ndarray, positions: np.ndarray, wrong: np.ndarray, columns: int
) -> np.ndarray:
    """(columns, features): what to add to the log odds of each column's cells.

    `wrong` is NaN for the cells of `ANCHOR_ROWS` unchecked rows. People mostly correct what is wrong, so without
    those, three corrections in a column would say that all of it is.
    """
    counts_as = np.where(np.isnan(wrong), ANCHORS / ANCHOR_ROWS, 1)
    wrong = np.where(np.isnan(wrong), expit(log_odds), wrong)
    table, column = (np.repeat(scales, [features.shape[1] - 2, 1, 1]) for scales in (IN_THE_TABLE, IN_A_COLUMN))
    checked, slots = np.unique(positions, return_inverse=True)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(len(checked) + 1, -1)
        adapted = log_odds + (features * (weights[-1] * table + weights[slots] * column)).sum(1)
        pulls, gradient = features * (counts_as * (expit(adapted) - wrong))[:, None], weights.copy()
        np.add.at(gradient, slots, pulls * column)
        gradient[-1] += pulls.sum(0) * table
        return float(counts_as @ (np.logaddexp(0, adapted) - wrong * adapted) + flat @ flat / 2), gradient.ravel()

    from scipy.optimize import minimize

    start = np.zeros((len(checked) + 1) * features.shape[1])
    weights = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(len(checked) + 1, -1)
    added = np.tile(weights[-1] * table, (columns, 1))
    added[checked] += weights[:-1] * column
    return added


def worth_checking(probability: np.ndarray, count: int, known: np.ndarray) -> list[int]:
    """Up to `count` rows that aren't `known`, which between them show each column at each level of doubt."""
    levels = len(BANDS) + 1
    kinds = np.searchsorted(BANDS, probability) + levels * np.arange(probability.shape[1])
    doubt = np.bincount(
        kinds.ravel(), np.sqrt(probability * (1.02 - probability)).ravel() * (probability > BANDS[0]).ravel()
    )
    worth, shown = np.sqrt(doubt), np.bincount(kinds[known].ravel(), minlength=len(doubt))
    chosen: list[int] = []
    open_ = ~known
    for _ in range(min(count, int(open_.sum()))):
        gains = (worth / (1 + shown))[kinds].sum(1)
        chosen.append(int(np.where(open_, gains, -1).argmax()))
        open_[chosen[-1]] = False
        shown[kinds[chosen[-1]]] += 1
    return chosen
