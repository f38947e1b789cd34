"""The judge's small networks. They were trained on errors planted in real tables, and ship with the package.

A panel of them reads a cell's measurements. One more corrects their mean by the table's own network, and by what the
panel made of the cell's column, row and table, since an odd value is likelier an error where there are others.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from unsmudge.files.model_file import read_model, write_model
from unsmudge.schema import Schema

SHIPPED = Path(__file__).with_name("weights.safetensors")
OF_THE_NETWORK = "network: "
"""Few of the tables that the judge learned from had a network, so the panel does without."""
TELLING = {
    *(f"values: {name}" for name in ("is number", "is missing", "cells", "count", "above", "share beyond")),
    *(f"values: {name}" for name in ("deviations", "deviations in logarithms", "widest gap", "relative distance")),
    *(f"values: {name}" for name in ("same shape", "new triples", "word suspicion", "near value is commoner")),
    *(f"groups: {tie} {share} share" for tie in ("key 1", "key 2", "hub 1") for share in ("own", "rival")),
    *("groups: ties against", "groups: ties for", "groups: hub 1 is usual", "groups: hub 1 near the usual"),
    *("copies: first of its value", "copies: later of its value", "trends: guide 1 off"),
    *("text: typo", "dependencies: broken"),
}
"""The measurements that say what kind of error a cell would be. Context and corrections act on each kind apart."""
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
    """Of the measurements. Those that the panel doesn't read come last."""
    centre: np.ndarray
    spread: np.ndarray
    panel: list[Layers]
    in_context: Layers

    def standardised(self, measurements: np.ndarray) -> np.ndarray:
        # In double precision, so that a cell's result doesn't depend on where in a product it stands.
        return ((measurements.astype(float) - self.centre) / self.spread).clip(-8, 8)

    @cached_property
    def telling(self) -> list[int]:
        return [at for at, name in enumerate(self.names) if name in TELLING or name.startswith(OF_THE_NETWORK)]

    def save(self, path: Path) -> None:
        write_model(path, "judge", _SCHEMA.dump(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return _SCHEMA.load(read_model(path)[1])  # type: ignore[return-value]


_SCHEMA = Schema(JudgeWeights, "names centre spread panel in_context")


@cache
def shipped() -> JudgeWeights:
    return JudgeWeights.load(SHIPPED)
