"""Finds copies and near copies, in time that grows only a little faster than the number of pictures."""

from collections.abc import Iterator

import numpy as np

from unsmudge.models.core.linking import linked_groups

_FARTHEST, _SURELY = 0.45, 0.03
"""Distances between signatures, which are about 1.4 apart for unrelated pictures."""
_CROWD, _MUCH_CLOSER = 8, 0.4
"""Near copies are this much closer to each other than to their eighth neighbours. Pages of one form are all alike."""
_MOST_COMPARED, _SEARCHES = 600, 5


def originals(records: np.ndarray, spoiled: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """For each record, the one to keep of its copies and near copies: a sound one, the largest, and then the first.

    An exact copy gets its first occurrence instead. Blank pictures have nothing to be alike in, and no near copies.
    """
    _, distinct, copy_of = np.unique(records["digest"], return_index=True, return_inverse=True)
    compared = np.flatnonzero(~blank[distinct])
    pairs = compared[_near_pairs(records["signature"][distinct[compared]])]
    group = linked_groups(pairs, len(distinct))[copy_of]
    best_first = np.lexsort((-records["width"].astype(np.int64) * records["height"], spoiled))
    best, first = best_first[np.unique(group[best_first], return_index=True)[1]][group], distinct[copy_of]
    return np.where(first == np.arange(len(records)), best, first)


def _near_pairs(signatures: np.ndarray) -> np.ndarray:
    """(2, pairs)."""
    crowd = np.full(len(signatures), np.inf)
    pairs, distances = [np.empty((2, 0), int)], [np.empty(0)]
    rng, everything = np.random.default_rng(0), np.arange(len(signatures))
    for _ in range(_SEARCHES if len(signatures) > _MOST_COMPARED else 1):
        for rows in _neighbourhoods(signatures, everything, rng) if len(signatures) > 1 else ():
            vectors = signatures[rows].astype(np.float32)
            lengths = np.square(vectors).sum(axis=1)
            squares = (lengths[:, None] + lengths - 2 * vectors @ vectors.T).clip(0)
            np.fill_diagonal(squares, np.inf)
            if len(rows) > _CROWD:
                eighth = np.partition(squares, _CROWD - 1, axis=1)[:, _CROWD - 1]
                crowd[rows] = np.minimum(crowd[rows], np.sqrt(eighth))
            # Links to the nearest join most of a group, and to the first of the rest those that would be left out.
            is_close = squares < np.square(_limit(crowd[rows], crowd[rows, None]))
            for others in (squares.argmin(axis=1), is_close.argmax(axis=1)):
                pairs.append(np.stack([rows, rows[others]]))
                distances.append(np.sqrt(squares[np.arange(len(rows)), others]))
    found = np.hstack(pairs)
    return found[:, np.concatenate(distances) < _limit(*crowd[found])]


def _limit(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (_MUCH_CLOSER * np.minimum(one, other)).clip(_SURELY, _FARTHEST)


def _neighbourhoods(signatures: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halves `rows` along the line between two of them, again and again. Near copies seldom get parted."""
    if len(rows) <= _MOST_COMPARED:
        yield rows
        return
    one, other = signatures[rng.choice(rows, 2, replace=False)].astype(np.float32)
    for half in np.array_split(rows[np.argsort(signatures[rows] @ (one - other))], 2):
        yield from _neighbourhoods(signatures, half, rng)
