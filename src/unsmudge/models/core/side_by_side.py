"""Works on a few pictures at once, as far as cores and memory allow. Codecs and NumPy let go of Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from unsmudge.models.core.threads import products_on_one_thread

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_THREADS = 4
MOST_PIXELS = 2**25
"""In all the pictures that are in hand at one time."""


def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], pixels: int = 1, ahead: int = 0
) -> Iterator[Result]:
    """As `map`. `pixels` is the most that one item holds. Results that are small can be made further `ahead`."""
    threads = min(os.cpu_count() or 1, MOST_THREADS, MOST_PIXELS // max(pixels, 1))
    if threads < 2:
        yield from map(work, items)
        return
    started: deque[Future[Result]] = deque()
    with products_on_one_thread(), ThreadPoolExecutor(threads) as pool:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > max(threads, ahead):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
