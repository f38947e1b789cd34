"""Works on a few pictures or chunks at once, as cores and memory allow. Codecs and NumPy let go of Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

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
    threads, items = min(os.cpu_count() or 1, MOST_THREADS, MOST_PIXELS // max(pixels, 1)), iter(items)
    first = list(islice(items, min(threads, 2)))
    is_alone, items = len(first) < 2, chain(iter(first), items)
    del first  # or those items would stay in memory to the end
    if is_alone:
        yield from map(work, items)
        return
    with products_on_one_thread(), ThreadPoolExecutor(threads) as pool:
        yield from in_order(lambda item: pool.submit(work, item), items, threads)


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], ahead: int) -> Iterator[Any]:
    """The results of the futures that `submit` gives. Only `ahead` items are taken before their turn."""
    started: deque[Any] = deque()
    for item in items:
        started.append(submit(item))
        if len(started) > ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()
