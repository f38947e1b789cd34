"""The optimiser of the models that run in NumPy."""

import numpy as np

from unsmudge.models.core.layers import Weights

MOMENTUM, MEMORY = 0.9, 0.98
_TINY = np.float32(1e-13)
"""Added to each gradient, so that the averages of idle weights don't decay into the floats that are slow."""


class AdamW:
    """Changes its own copy of the `weights` in place. Only kernels decay."""

    def __init__(self, weights: Weights, decay: float) -> None:
        names = sorted(weights, key=lambda name: name.endswith("bias"))
        self._flat = np.concatenate([weights[name].ravel() for name in names])
        parts = np.split(self._flat, np.cumsum([weights[name].size for name in names[:-1]]))
        self.weights = {name: part.reshape(weights[name].shape) for name, part in zip(names, parts, strict=True)}
        self._kernels = self._flat[: sum(weights[name].size for name in names if name.endswith("kernel"))]
        self._slopes, self._sum, self._squares = np.zeros((3, len(self._flat)), self._flat.dtype)
        self._decay, self._steps = decay, 0

    def step(self, slopes: Weights, rate: float) -> None:
        self._steps += 1
        work = np.concatenate([slopes[name].ravel() for name in self.weights], out=self._slopes)
        work += _TINY
        self._sum *= MOMENTUM
        self._sum += work
        self._squares *= MEMORY
        self._squares += np.square(work, out=work)
        # What turns each decaying sum into a mean.
        first, second = ((1 - kept) / (1 - kept**self._steps) for kept in (MOMENTUM, MEMORY))
        np.sqrt(self._squares, out=work)
        work += 1e-8 / second**0.5
        np.divide(self._sum, work, out=work)
        work *= rate * first / second**0.5
        self._kernels *= 1 - rate * self._decay
        self._flat -= work
