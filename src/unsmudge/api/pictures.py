"""What `OutlierDetector` does with pictures. The command uses it directly, and needn't wait for scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from unsmudge.api.arguments import PathLike
from unsmudge.api.detector_options import checked_share, generator, stored, table_options
from unsmudge.errors import UnsmudgeError
from unsmudge.files.model_file import write_model
from unsmudge.models import registry
from unsmudge.outliers.pictures.inspector import Inspector
from unsmudge.outliers.pictures.reading import open_pictures
from unsmudge.report.gallery import write_gallery


@dataclass(frozen=True)
class PictureDetector:
    parameters: Mapping[str, Any]
    """Those of `OutlierDetector`."""
    inspector: Inspector

    @classmethod
    def fit(cls, data: Any, parameters: Mapping[str, Any], **reading: Any) -> Self:
        _refuse([*table_options(parameters), *reading])
        model, settings = parameters["model"], parameters["settings"]
        is_default = isinstance(model, str) and model.lower() == "auto"
        if is_default and settings:
            raise UnsmudgeError("The default model for pictures has no settings. Leave them out, or use model woe.")
        model = None if is_default else registry.resolve(model, "rows", settings)
        share, rng = checked_share(parameters["contamination"]), generator(parameters["random_state"])
        return cls(parameters, Inspector.fit(open_pictures(data), model, share, rng))

    def explain(self, data: Any, gallery: PathLike | None = None, **reading: Any) -> pl.DataFrame:
        _refuse([*reading])
        found = self.inspector.inspect(pictures := open_pictures(data))
        if gallery is not None:
            write_gallery(Path(gallery), found, pictures, self.inspector.levels)
        return found

    def embed(self, data: Any, **reading: Any) -> np.ndarray:
        _refuse([*reading])
        return self.inspector.embed(open_pictures(data))

    def save(self, path: PathLike) -> None:
        write_model(Path(path), "rows", {"parameters": stored(self.parameters), "pictures": self.inspector.to_state()})

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        inspector = Inspector.from_state(state["pictures"])
        return cls(state["parameters"] | {"model": getattr(inspector.topic, "model", "auto")}, inspector)


def _refuse(options: list[str]) -> None:
    if options:
        raise UnsmudgeError(f"These are pictures, and {options[0]} is for tables. Leave it out.")
