"""Runs the judging of chunks in this process or on a Dask cluster. Both give the same results, in the same order."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.tables.checker import Checker
from unsmudge.tables.judge.weighing import Judgement

MOST_THREADS = 4
"""Each holds a chunk in memory."""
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


def check_scheduler(address: str) -> None:
    """Fail now, before any training, if the cluster could not be used."""
    with connected(address):
        pass


def judge_all(
    checker: Checker, work: Iterable[tuple[Tag, list[pl.Series]]], every_cell: bool, scheduler: str | None
) -> Iterator[tuple[Tag, list[pl.Series], Judgement]]:
    """Judge each piece of `work`, on the cluster of a `scheduler` or else here."""
    if scheduler is None:
        # With several chunks under way, the network runs on some while Python works on another.
        count = min(max(pl.thread_pool_size(), 2), MOST_THREADS)
        work = iter(work)
        if len(first := list(islice(work, 2))) < 2:
            yield from ((tag, text, checker.judge(text, every_cell)) for tag, text in first)
            return
        work = chain(iter(first), work)
        del first
        with ThreadPoolExecutor(count) as threads:
            yield from _in_order(lambda text: threads.submit(checker.judge, text, every_cell), work, count)
        return
    with connected(scheduler) as client:
        # Tasks carry their own input, so that the scheduler can run them again if a worker dies.
        shared = client.submit(_restore, _Sealed(checker.state()), key=f"unsmudge-model-{uuid.uuid4().hex}")
        ahead = len(client.nthreads()) + 1
        yield from _in_order(
            lambda text: client.submit(_judge, shared, _Sealed(text), every_cell, pure=False), work, ahead
        )


def _in_order(
    submit: Callable[[list[pl.Series]], Any], work: Iterable[tuple[Tag, list[pl.Series]]], ahead: int
) -> Iterator[tuple[Tag, list[pl.Series], Judgement]]:
    """Only `ahead` pieces are read before their turn, which bounds the memory."""
    waiting: deque[tuple[Tag, list[pl.Series], Any]] = deque()
    for piece in chain(work, [None] * ahead):
        if piece:
            waiting.append((*piece, submit(piece[1])))
        if len(waiting) > (ahead if piece else 0):
            tag, text, future = waiting.popleft()
            yield tag, text, future.result()


class _Sealed:
    """Keeps Dask from searching a value for tasks, which is slow and would take some texts for the names of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _restore(state: _Sealed) -> Checker:
    return Checker.from_state(state.value)


def _judge(checker: Checker, text: _Sealed, every_cell: bool) -> Judgement:
    return checker.judge(text.value, every_cell)
