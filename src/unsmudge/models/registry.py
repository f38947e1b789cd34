"""Every model by name, and how `--set` changes its settings."""

import dataclasses
import importlib
import json
from collections.abc import Mapping
from typing import Any, Literal

from unsmudge.errors import UnsmudgeError

Job = Literal["tables", "images", "rows"]


@dataclasses.dataclass(frozen=True)
class Entry:
    name: str
    job: Job
    module: str
    class_name: str

    def load(self) -> Any:
        return getattr(importlib.import_module(f"unsmudge.models.{self.module}"), self.class_name)


MODELS = (
    Entry("auto", "tables", "masked", "MaskedVAE"),
    Entry("rvae", "tables", "rvae", "RVAE"),
    Entry("auto", "images", "marks.model", "MarkModel"),
    Entry("clsvae", "images", "clsvae_images", "ImageCLSVAE"),
    # rows
    Entry("auto", "rows", "trimmed_vae", "TrimmedVAE"),
    Entry("woe", "rows", "woe", "WOE"),
)


def resolve(model: Any, job: Job, settings: Mapping[str, Any] | None = None) -> Any:
    """The configured model for a name or a model object, with `settings` laid over its own."""
    entry = entry_of(model, job)
    configured = entry.load()() if isinstance(model, str) else model
    known = dataclasses.asdict(configured)
    changes = {}
    for key, value in (settings or {}).items():
        if key not in known:
            raise UnsmudgeError(f"Model {entry.name} has no setting {key!r}. Its settings are: {', '.join(known)}.")
        changes[key] = _like(known[key], key, value)
    return dataclasses.replace(configured, **changes)


def entry_of(model: Any, job: Job) -> Entry:
    """The registry line of a name or a model object."""
    wanted = model.lower() if isinstance(model, str) else type(model).__name__
    matches = [entry for entry in MODELS if wanted in (entry.name, entry.class_name)]
    for entry in matches:
        if entry.job == job:
            return entry
    usable = ", ".join(entry.name for entry in MODELS if entry.job == job)
    problem = f"Model {wanted!r} is for {matches[0].job}" if matches else f"There is no model {wanted!r}"
    raise UnsmudgeError(f"{problem}. The models for {job} are: {usable}.")


def device() -> str:
    """Where models run: "cpu", or the name of an accelerator."""
    import jax

    return str(jax.devices()[0].device_kind)


def _like(default: Any, key: str, given: Any) -> Any:
    """`given`, which may be command-line text, in the type of the setting's default. None stands for a number."""
    value = given
    if isinstance(given, str) and not isinstance(default, str):
        try:
            value = json.loads(given.lower())
        except ValueError:
            value = given
    if isinstance(default, tuple) and isinstance(value, list | tuple):
        return tuple(value)
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    fits = type(value) is type(default) or (default is None and type(value) is int)
    if not fits or (type(value) in (int, float) and not value >= 0):
        example = 100 if default is None else json.dumps(default)
        raise UnsmudgeError(f"Setting {key} cannot be {given!r}. Give a value like {example}.")
    return value
