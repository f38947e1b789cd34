"""Runs the judging of chunks in this process or on a Dask cluster. Both give the same results, in the same order."""

import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.models.core.side_by_side import in_order, side_by_side
from unsmudge.tables.checker import Checker
from unsmudge.tables.judge.weighing import Judgement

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
    waiting: deque[tuple[Tag, list[pl.Series]]] = deque()

    def texts() -> Iterator[list[pl.Series]]:
        for piece in work:
            waiting.append(piece)
            yield piece[1]

    for judgement in _judgements(checker, texts(), every_cell, scheduler):
        yield *waiting.popleft(), judgement


def _judgements(
    checker: Checker, texts: Iterable[list[pl.Series]], every_cell: bool, scheduler: str | None
) -> Iterator[Judgement]:
    if scheduler is None:
        # With several chunks under way, the network runs on some while Python works on another.
        yield from side_by_side(partial(checker.judge, every_cell=every_cell), texts)
        return
    with connected(scheduler) as client:
        # Tasks carry their own input, so that the scheduler can run them again if a worker dies.
        shared = client.submit(_restore, _Sealed(checker.state()), key=f"unsmudge-model-{uuid.uuid4().hex}")
        ahead = len(client.nthreads()) + 1
        yield from in_order(
            lambda text: client.submit(_judge, shared, _Sealed(text), every_cell, pure=False), texts, ahead
        )


class _Sealed:
    """Keeps Dask from searching a value for tasks, which is slow and would take some texts for the names of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _restore(state: _Sealed) -> Checker:
    return Checker.from_state(state.value)


def _judge(checker: Checker, text: _Sealed, every_cell: bool) -> Judgement:
    return checker.judge(text.value, every_cell)
