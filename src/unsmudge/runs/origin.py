"""Where a run's findings came from: which input, under which options."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from unsmudge.files.labels import Labels
from unsmudge.files.tables.source import ReadOptions
from unsmudge.models import registry


@dataclass(frozen=True)
class Origin:
    input: str | None
    """An absolute path, a server's address without its password, "-" for standard input, or None for data in memory."""
    options: dict[str, Any] = field(default_factory=dict)
    """The keywords that make `clean` do the same again."""

    @property
    def labels(self) -> Labels:
        """Those given to the run. A corrected row counts as one that was looked through and is now clean."""
        return {int(row): label == "dirty" for row, label in self.options.get("trusted", {}).items()}

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{name: self.options.get(name) for name in ReadOptions.__annotations__})


def recorded(
    keywords: Mapping[str, Any], trusted: Mapping[int, Any], job: registry.Job, address: str | None = None
) -> Origin:
    """The input and the options of a call to `clean` as JSON values that depend on no other file."""
    # A refit must not reach for a scheduler that the user hasn't named again.
    options = {name: value for name, value in keywords.items() if name not in ("data", "output", "scheduler")}
    options["trusted"] = trusted
    options["using"] = options["using"] is not None
    options["kinds"] = {str(name): kind for name, kind in (options["kinds"] or {}).items()}
    if not isinstance(model := options["model"], str):
        options["model"] = registry.entry_of(model, job).name
        options["settings"] = asdict(model) | dict(options["settings"] or {})
    plain = json.loads(json.dumps(options, default=_plain))
    data = keywords["data"]
    path = str(Path(data).absolute()) if isinstance(data, str | os.PathLike) else None
    return Origin(address or path, {name: value for name, value in plain.items() if value or type(value) is int})


def in_words(labels: Labels) -> dict[int, str]:
    return {row: "dirty" if dirty else "clean" for row, dirty in labels.items()}


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)
