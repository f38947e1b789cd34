"""Holds a table's findings compressed, at about 30 bytes each, and ranks them without unpacking them all at once."""

import io
from collections import defaultdict

import numpy as np
import polars as pl

PIECE = 250_000
"""About this many findings are unpacked at a time."""
FEW = 1_000
"""Fewer are not worth packing."""


class Store:
    def __init__(self, empty: pl.DataFrame) -> None:
        self._waiting = [empty]
        self._pieces: list[pl.LazyFrame] = []

    def add(self, found: pl.DataFrame) -> None:
        self._waiting.append(found)
        if sum(map(len, self._waiting)) >= PIECE:
            self._pack()

    def ranked(self) -> pl.LazyFrame:
        """Most suspect first, and otherwise in the order added. This empties the store."""
        if not self._pieces and sum(map(len, self._waiting)) < FEW:
            return pl.concat(self._waiting).sort("probability", descending=True, maintain_order=True).lazy()
        self._pack()
        shelves = self._shelves() if len(self._pieces) > 1 else [[self._pieces.pop()]]
        ranked = []
        while shelves:
            shelf = pl.concat(shelves.pop(0)).sort("probability", descending=True, maintain_order=True)
            ranked.append(_packed(shelf.collect()))
        return pl.concat(ranked)

    def _pack(self) -> None:
        self._pieces.append(_packed(pl.concat(self._waiting)))
        self._waiting = [self._waiting[0]]

    def _shelves(self) -> list[list[pl.LazyFrame]]:
        """The findings dealt out by rank: the first shelf has the most suspect `PIECE` of them."""
        order = np.argsort(-pl.concat(self._pieces).select("probability").collect().to_numpy()[:, 0], kind="stable")
        shelf_of = np.empty(len(order), np.int32)
        shelf_of[order] = np.arange(len(order), dtype=np.uint32) // PIECE
        shelves = defaultdict(list)
        while self._pieces:
            piece = self._pieces.pop(0).collect()
            own, shelf_of = np.split(shelf_of, [len(piece)])
            for (shelf,), part in piece.with_columns(shelf=own).partition_by("shelf", as_dict=True).items():
                shelves[shelf].append(_packed(part.drop("shelf")))
        return [shelves[shelf] for shelf in sorted(shelves)]


def _packed(frame: pl.DataFrame) -> pl.LazyFrame:
    packed = io.BytesIO()
    frame.write_parquet(packed, compression_level=1, statistics=False, row_group_size=50_000)
    return pl.scan_parquet(packed.getvalue())
