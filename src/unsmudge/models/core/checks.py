"""Checks on a model's settings and labels, with errors that say what would work."""

from typing import Any

from unsmudge.errors import UnsmudgeError


def check_positive(model: Any, *names: str) -> None:
    for name in names:
        if not getattr(model, name) > 0:
            raise UnsmudgeError(f"Setting {name} cannot be {getattr(model, name)}. Give a value above 0.")


def check_chance(model: Any, name: str) -> None:
    if not 0 < getattr(model, name) < 1:
        raise UnsmudgeError(f"Setting {name} cannot be {getattr(model, name)}. Give a value between 0 and 1.")


def check_choice(model: Any, name: str, *choices: str) -> None:
    if getattr(model, name) not in choices:
        raise UnsmudgeError(f"Setting {name} cannot be {getattr(model, name)!r}. Give one of: {', '.join(choices)}.")
