"""Rows in batches of one size: at random for training, and in order for scoring."""

from collections.abc import Iterator

import numpy as np


def shuffled_batches(rng: np.random.Generator, rows: int, size: int) -> Iterator[np.ndarray]:
    """Endless batches of `size` row numbers, which visit every row once before any twice."""
    waiting = np.empty(0, np.int64)
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(rows)])
        yield waiting[:size]
        waiting = waiting[size:]


def padded_chunks(size: int, *arrays: np.ndarray) -> Iterator[list[np.ndarray]]:
    """`size` rows of each array at a time, padded with zeros. One shape gives a row one result, wherever it is."""
    for start in range(0, max(len(arrays[0]), 1), size):
        chunks = [array[start : start + size] for array in arrays]
        lacking = size - len(chunks[0])
        yield [
            np.concatenate([one, np.zeros((lacking, *one.shape[1:]), one.dtype)]) if lacking else one for one in chunks
        ]
