"""Ties decisions to images and not to their rows, so that they hold when other files come, go or are renamed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

import polars as pl

from unsmudge.decisions import Decision
from unsmudge.files.images.recognising import printable
from unsmudge.files.images.sets import ImageSet


def name_of(images: ImageSet, row: int) -> str | None:
    return printable(images.names[row]) if images.names else None


def identified(decisions: Sequence[Decision], images: ImageSet) -> list[Decision]:
    """Those that are being made on these `images` get each one's name and digest."""

    def identify(decision: Decision) -> Decision:
        rows = decision.cells["row"].to_list()
        names = pl.Series([name_of(images, row) for row in rows], dtype=pl.String)
        return decision._replace(cells=decision.cells.with_columns(value=names), digests=list(map(images.digest, rows)))

    return [identify(one) if one.fingerprint == images.fingerprint else one for one in decisions]


def followed(decisions: Sequence[Decision], images: ImageSet) -> list[Decision]:
    """Each decision at the rows that its images have now. What is about no image here keeps its old fingerprint."""
    finder, moved = _Finder(images), []
    for one in decisions:
        if one.fingerprint == images.fingerprint or not (one.digests or one.cells["value"].is_not_null().any()):
            moved.append(one)
            continue
        known = zip_longest(one.cells["value"], one.digests)
        rows = pl.Series([finder.row_of(*each, one.action == "reject") for each in known], dtype=pl.Int64)
        names = pl.Series([name_of(images, row) for row in rows.drop_nulls()], dtype=pl.String)
        found = one.cells.with_columns(row=rows).drop_nulls("row").with_columns(value=names)
        # Below zero, its old row can't be taken for that of another image.
        gone = one.cells.filter(rows.is_null()).with_columns(row=-1 - pl.col("row"))
        moved += [Decision(one.action, images.fingerprint, found), Decision(one.action, one.fingerprint, gone)]
    return [one for one in moved if len(one.cells)]


class _Finder:
    def __init__(self, images: ImageSet) -> None:
        self._images = images

    def row_of(self, name: str | None, digest: str | None, harmless: bool) -> int | None:
        """The image of that name if it is unchanged, or else the only one with that content."""
        named = self._by_name.get(name)
        if digest is None or (named is not None and self._images.digest(named) == digest):
            return named
        alike = self._by_digest.get(digest, ())
        return alike[0] if len(alike) == 1 else named if harmless else None

    @cached_property
    def _by_name(self) -> dict[str | None, int]:
        return {name_of(self._images, row): row for row in range(len(self._images.names or ()))}

    @cached_property
    def _by_digest(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row in range(self._images.count):
            rows[self._images.digest(row)].append(row)
        return rows
