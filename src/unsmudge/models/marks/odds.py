"""Logistic regression of pasted images against real ones, some of which are carriers too.

Nobody says which. Each real image counts as clean only as far as the fit so far doubts that it is a carrier.
"""

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

STEPS = 16
SETTLING_STEPS = 3
SHARPENING = 1.4


def fit_coefficients(
    pasted: np.ndarray,
    real: np.ndarray,
    chance: np.ndarray,
    possible: np.ndarray,
    certain: np.ndarray,
    counts_as: np.ndarray,
    shared: int,
    exact: bool,
) -> np.ndarray:
    """Coefficients that turn features into log odds. None is negative but the last, which is the intercept.

    Of each real image: a first guess at its `chance`, whether it is `possible` or `certain`, and how many images it
    `counts_as`. The last `shared` features are hardly penalised. For an `exact` mark, pasted images are just like
    real carriers.
    """
    features, fakes = np.vstack([pasted, real]), len(pasted)
    carriers = max(1.0, chance @ counts_as)
    # Pasted examples are plentiful even where carriers are few, and that should count against the penalty.
    boost = max(1, 500 / carriers)
    penalty = np.repeat([max(3, 3000 / carriers), 0.1, 0.001], [features.shape[1] - shared, shared - 1, 1])
    from_real = 0.0 if exact else 0.5
    coefficients = np.zeros(features.shape[1], np.float32)
    for step in range(STEPS):
        each_fake = (1 - from_real) * carriers / max(fakes, 1)
        yes = boost * np.concatenate([np.full(fakes, each_fake), from_real * chance * counts_as])
        no = boost * np.concatenate([np.zeros(fakes), (1 - chance) * counts_as])
        coefficients = _newton_step(coefficients, features, yes, no, penalty)
        if step >= SETTLING_STEPS and fakes:
            on_pasted, on_real = np.split(features @ coefficients, [fakes])
            # Sharpened, because otherwise the doubt about plain carriers takes hundreds of steps to die away.
            chance = np.maximum(expit(SHARPENING * on_real) * possible, certain)
            # Hardly a clean image scores like the plainer half of the pasted ones, so this counts the carriers.
            counted = 2 * counts_as @ (possible & (on_real >= np.median(on_pasted)))
            carriers = max(1.0, counted, counts_as @ certain)
    return coefficients


def _newton_step(
    coefficients: np.ndarray, features: np.ndarray, yes: np.ndarray, no: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    fitted = expit(features @ coefficients)
    gradient = (yes * (1 - fitted) - no * fitted).astype(np.float32) @ features - penalty * coefficients
    scaled = features * np.sqrt((yes + no) * (fitted * (1 - fitted) + 1e-3), dtype=np.float32)[:, None]
    curvature = scaled.T @ scaled + np.diag(penalty)
    # A sharper edge never speaks against the mark. Without that bound, the fit learns to excuse missed carriers.
    root = np.linalg.cholesky(curvature + 1e-5 * np.diag(curvature.diagonal()))
    target = root.T @ coefficients + np.linalg.solve(root, gradient)
    return _bounded_solution(root.T, target).astype(np.float32)


def _bounded_solution(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Least squares, with every unknown but the last at least 0. The last is the difference of two that are."""
    solution = nnls(np.column_stack([matrix, -matrix[:, -1]]), target, maxiter=50 * len(target))[0]
    return np.append(solution[:-2], solution[-2] - solution[-1])
