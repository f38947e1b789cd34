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
    needs_labels: bool = False

    @property
    def as_published(self) -> bool:
        """A paper's model runs alone, so that its figures are its own. Any other gets help from all the evidence."""
        return self.module.startswith("thesis.")

    def load(self) -> Any:
        return getattr(importlib.import_module(f"unsmudge.models.{self.module}"), self.class_name)


MODELS = (
    Entry("auto", "tables", "masked.model", "MaskedVAE"),
    Entry("vae", "tables", "thesis.vae", "VAE"),
    Entry("vae-l2", "tables", "thesis.vae", "VAEL2"),
    Entry("rvae", "tables", "thesis.rvae", "RVAE"),
    Entry("rvae-avi", "tables", "thesis.rvae_avi", "RVAEAVI"),
    Entry("deep-rpca", "tables", "thesis.deep_rpca", "DeepRPCA"),
    Entry("condpred", "tables", "thesis.condpred", "CondPred"),
    Entry("clsvae", "tables", "thesis.clsvae_tables", "TableCLSVAE", needs_labels=True),
    Entry("auto", "images", "marks.model", "MarkModel"),
    Entry("clsvae", "images", "thesis.clsvae_images", "ImageCLSVAE", needs_labels=True),
    Entry("clsvae-nodc", "images", "thesis.clsvae_images", "ImageCLSVAENoDC", needs_labels=True),
    Entry("vae", "images", "thesis.vae_images", "ImageVAE"),
    Entry("vae-l2", "images", "thesis.vae_images", "ImageVAEL2"),
    Entry("rvae", "images", "thesis.rvae_images", "ImageRVAE"),
    Entry("cvae", "images", "thesis.cvae", "CVAE", needs_labels=True),
    Entry("m2", "images", "thesis.m2", "M2", needs_labels=True),
    Entry("vaegmm", "images", "thesis.m2", "VAEGMM", needs_labels=True),
    Entry("ccvae", "images", "thesis.ccvae", "CCVAE", needs_labels=True),
    Entry("auto", "rows", "outliers.trimmed_vae", "TrimmedVAE"),
    Entry("woe", "rows", "outliers.woe", "WOE"),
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


def check_labels(model: Any, job: Job, labels: Mapping[int, bool]) -> None:
    """Refuse a model that learns from trusted labels, if there are none."""
    entry = entry_of(model, job)
    if entry.needs_labels and len(set(labels.values())) < 2:
        usable = ", ".join(other.name for other in MODELS if other.job == job and not other.needs_labels)
        raise UnsmudgeError(
            f"Model {entry.name} needs clean and dirty labels. Pass --trusted, or use one that needs none: {usable}."
        )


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
