"""Settings that are one for the whole process, and that several threads may need at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


class SharedSetting:
    """The first block to ask for it enters `setting`, and the last to end leaves it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting, self._lock, self._entered, self._holders = setting, threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._entered.enter_context(self._setting())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._entered.close()


products_on_one_thread = SharedSetting(lambda: _libraries().limit(limits=1, user_api="blas"))
"""Handing small matrix products to other threads gains little on an idle machine. On a busy one, those spin."""
