"""Find and repair the wrong cells, rows and pixels in dirty data.

>>> result = unsmudge.clean(frame)  # doctest: +SKIP
>>> result.findings, result.cleaned  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING, Any

from unsmudge.errors import UnsmudgeError

if TYPE_CHECKING:
    from unsmudge.api.applying import apply
    from unsmudge.api.cleaning import Cleaner, Result, clean
    from unsmudge.api.loading import load
    from unsmudge.api.outliers import OutlierDetector
    from unsmudge.api.transformer import CleaningTransformer
    from unsmudge.lab.corruption import corrupt
    from unsmudge.lab.evaluation import evaluate

__all__ = [
    "Cleaner",
    "CleaningTransformer",
    "OutlierDetector",
    "Result",
    "UnsmudgeError",
    "apply",
    "clean",
    "corrupt",
    "evaluate",
    "load",
]

# Imported on first use, so that `unsmudge --help` doesn't wait for Polars, JAX or scikit-learn.
_HOMES = {
    **dict.fromkeys(("Cleaner", "Result", "clean"), "api.cleaning"),
    "load": "api.loading",
    "apply": "api.applying",
    "CleaningTransformer": "api.transformer",
    "OutlierDetector": "api.outliers",
    "corrupt": "lab.corruption",
    "evaluate": "lab.evaluation",
}


def __getattr__(name: str) -> Any:
    if name in ("lab", "models"):
        return importlib.import_module(f"unsmudge.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'unsmudge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"unsmudge.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
