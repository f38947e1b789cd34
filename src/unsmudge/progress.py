"""Lets long loops report progress without knowing who, if anyone, is watching."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int | None], None]
"""Called with the task's name, the steps done, and the steps in all where that is known."""

_listener: ContextVar[Listener | None] = ContextVar("unsmudge_progress", default=None)


@contextmanager
def watching(listener: Listener) -> Iterator[None]:
    """Send the progress of everything run inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[Item], task: str, total: int | None) -> Iterator[Item]:
    """Yield `items`, counting each as one step of `task`."""
    report(task, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        report(task, done, total)


def report(task: str, done: int = 0, total: int | None = None) -> None:
    if listener := _listener.get():
        listener(task, done, total)
