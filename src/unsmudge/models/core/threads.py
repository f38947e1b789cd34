"""Keeps small matrix products on the thread that asks for them.

Handing them to other threads gains little on an idle machine. On a busy one, those threads spin while they wait.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def products_on_one_thread() -> Iterator[None]:
    """The limit is one for the whole process, so it is lifted when the last block that asked for it ends."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
