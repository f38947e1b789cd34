"""The judge's two small networks. They were trained on errors planted in real tables, and ship with the package.

The first reads a cell's measurements. The second corrects it by what the first made of the cell's column, its row and
its table, since an odd value is likelier an error where there are others.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from unsmudge.files.model_file import read_model, write_model
from unsmudge.schema import Schema

SHIPPED = Path(__file__).with_name("weights.safetensors")
Layers = dict[str, Any]


def forward(layers: Layers, inputs: Any) -> tuple[Any, Any]:
    """The last hidden layer, and the log odds that each cell is wrong and that its suggestion is then right.

    It is written for NumPy and for JAX alike.
    """
    hidden = inputs
    for name in ("first", "second"):
        hidden = (hidden @ layers[f"{name}.kernel"] + layers[f"{name}.bias"]).clip(0)
    return hidden, hidden @ layers["out.kernel"] + layers["out.bias"] + inputs @ layers["direct.kernel"]


@dataclass(frozen=True)
class JudgeWeights:
    names: list[str]
    """Of the measurements."""
    centre: np.ndarray
    spread: np.ndarray
    alone: Layers
    in_context: Layers

    def standardised(self, measurements: np.ndarray) -> np.ndarray:
        # In double precision, so that a cell's result doesn't depend on where in a product it stands.
        return ((measurements.astype(float) - self.centre) / self.spread).clip(-8, 8)

    def save(self, path: Path) -> None:
        write_model(path, "judge", _SCHEMA.dump(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return _SCHEMA.load(read_model(path)[1])  # type: ignore[return-value]


_SCHEMA = Schema(JudgeWeights, "names centre spread alone in_context")


@cache
def shipped() -> JudgeWeights:
    return JudgeWeights.load(SHIPPED)
