"""Spreads the judging of chunks over a Dask cluster. The results are those of one process, in the same order."""

import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.tables.cleaner import Judgement, TableCleaner

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
Tag = TypeVar("Tag")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, which has at least one worker."""
    try:
        from distributed import Client
    except ImportError:
        raise UnsmudgeError('A scheduler needs Dask. Install unsmudge with its extra "cluster".') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UnsmudgeError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise UnsmudgeError(f"The scheduler has no workers. Start one with `dask worker {address}`.") from None
        yield client


def judge_on(
    address: str, cleaner: TableCleaner, work: Iterable[tuple[Tag, list[pl.Series]]], every_cell: bool
) -> Iterator[tuple[Tag, list[pl.Series], Judgement]]:
    """Judge each piece of `work`, with only a few on their way at any time."""
    with connected(address) as client:
        # Tasks carry their own input, so that the scheduler can run them again if a worker dies.
        shared = client.submit(_restore, _Sealed(cleaner.state()), key=f"unsmudge-model-{uuid.uuid4().hex}")
        waiting: deque[tuple[Tag, list[pl.Series], Any]] = deque()
        for tag, text in work:
            waiting.append((tag, text, client.submit(_judge, shared, _Sealed(text), every_cell, pure=False)))
            while len(waiting) > len(client.nthreads()) + 1:
                first, first_text, future = waiting.popleft()
                yield first, first_text, future.result()
        for tag, text, future in waiting:
            yield tag, text, future.result()


class _Sealed:
    """Keeps Dask from searching a value for tasks, which is slow and would take some texts for the names of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _restore(state: _Sealed) -> TableCleaner:
    return TableCleaner.from_state(state.value)


def _judge(cleaner: TableCleaner, text: _Sealed, every_cell: bool) -> Judgement:
    return cleaner.judge(text.value, every_cell)
