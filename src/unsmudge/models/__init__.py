"""Arrays in, arrays out: likelihoods, networks and the one training loop.

A model is a frozen dataclass of settings, available here by its class name, as in `unsmudge.models.RVAE(epochs=20)`.
"""

from typing import Any

from unsmudge.models import registry


def __getattr__(name: str) -> Any:
    # Looked up on demand, because importing a model imports JAX.
    for entry in registry.MODELS:
        if entry.class_name == name:
            return entry.load()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
