"""A model file: one safetensors file, whose JSON metadata refers to its arrays by name."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from unsmudge.errors import UnsmudgeError
from unsmudge.files.migrations import migrated
from unsmudge.files.output import replacing

FORMAT_VERSION = 2
_METADATA_KEY = "unsmudge"
_ARRAY = "$array"
_PACKED = "state"


def write_model(path: Path, job: str, state: dict[str, Any]) -> None:
    """Save `state`: JSON values, with NumPy arrays at any depth."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = str(len(arrays))
        arrays[name] = np.asarray(value, order="C")
        return {_ARRAY: name}

    # The state holds the data's values, so it can outgrow the 100 MB that a safetensors header allows.
    packed = json.dumps(state, default=set_aside).encode()
    arrays[_PACKED] = np.frombuffer(packed, np.uint8)
    metadata = {_METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, "job": job})}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, metadata))


def read_model(path: Path) -> tuple[str, dict[str, Any]]:
    """The job that a model file is for, and the state that was saved."""
    if not path.is_file():
        raise UnsmudgeError(f"{path}: no such model file.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {})[_METADATA_KEY])
            if about["format_version"] > FORMAT_VERSION:
                raise UnsmudgeError(
                    f"{path} has model format {about['format_version']}, newer than the {FORMAT_VERSION} "
                    "that this unsmudge reads. Upgrade unsmudge."
                )
            state = json.loads(
                file.get_tensor(_PACKED).tobytes(),
                object_hook=lambda item: file.get_tensor(item[_ARRAY]) if item.keys() == {_ARRAY} else item,
            )
            return about["job"], migrated(about["job"], state, about["format_version"], FORMAT_VERSION)
    except (KeyError, TypeError):
        raise UnsmudgeError(f"{path} is a safetensors file, but not an unsmudge model.") from None
    except (safetensors.SafetensorError, json.JSONDecodeError, UnicodeDecodeError):
        raise UnsmudgeError(f"{path} is truncated, damaged or not a model file. Save the model again.") from None
