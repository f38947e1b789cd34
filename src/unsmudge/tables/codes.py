"""Values as small whole numbers, with -1 for none, so that rows can be grouped and counted in arrays."""

import numpy as np


def combined(codes: list[np.ndarray], sizes: list[int]) -> np.ndarray:
    """One number for each combination of codes, or -1 where any is missing or out of range."""
    number, known = np.zeros(len(codes[0]), np.int64), np.ones(len(codes[0]), bool)
    for code, size in zip(codes, sizes, strict=False):
        number, known = number * size + code, known & (code >= 0) & (code < size)
    return np.where(known, number, -1)


def find(haystack: np.ndarray, needles: np.ndarray) -> np.ndarray:
    """Each needle's place in the sorted haystack, or -1."""
    if not len(haystack):
        return np.full(needles.shape, -1)
    at = np.searchsorted(haystack, needles).clip(max=len(haystack) - 1)
    return np.where(haystack[at] == needles, at, -1)


def next_in_group(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that another of their group follows, and those others."""
    order = np.argsort(group, kind="stable")
    same = np.flatnonzero((np.diff(group[order]) == 0) & (group[order[1:]] >= 0))
    return order[same], order[same + 1]
