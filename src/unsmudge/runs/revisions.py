"""The revisions of `findings.csv`, so that a copy that was open for a while is compared with what it was opened as."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from unsmudge.decisions import CELLS
from unsmudge.errors import UnsmudgeError
from unsmudge.findings import KEY

LINE = pl.Schema({**CELLS, "suggestion": pl.String(), "applied": pl.Boolean(), "decision": pl.String()})
"""What a line of the list said. Where `applied` is null, the list had no such line."""
OVERRULING = "latest"
"""As a line's revision, it says that the line stands whatever was decided meanwhile."""

_EARLIER = pl.Schema({**LINE, "first": pl.Int64(), "last": pl.Int64()})


@dataclass(frozen=True)
class Revisions:
    fingerprint: str
    """Of the input. Another input starts the count afresh."""
    latest: int
    """Revision 0 is a list of the first release, which doesn't say what revision it is."""
    earlier: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_EARLIER))
    """Lines as they read in the revisions from `first` to `last`. The first one that applies holds."""

    def stamped(self, listing: pl.LazyFrame) -> pl.LazyFrame:
        # The letter keeps a spreadsheet from taking it for a number or a date.
        return (
            listing.with_columns(revision=pl.lit(f"r{self.latest}-{self.fingerprint[:6]}")) if self.latest else listing
        )

    def source_of(self, lines: pl.DataFrame, ledger: pl.LazyFrame) -> tuple[int, pl.DataFrame]:
        """The revision that `lines` were copied from, and its own lines. `ledger` is the latest."""
        number = self._number(lines)
        earlier = self.earlier.filter(pl.col("first") <= number, pl.col("last") >= number).select(LINE.names())
        then = pl.concat([earlier, ledger.select(LINE.names()).cast(LINE).collect()])
        return number, then.unique(KEY, keep="first", maintain_order=True).drop_nulls("applied")

    def advanced(self, old: pl.LazyFrame, new: pl.LazyFrame, taken: tuple[int, pl.DataFrame] | None) -> Self:
        """Once the list goes from the `old` ledger to the `new`.

        The edits `taken` from a copy become part of its revision. So if that copy is edited and saved again, only
        what is new counts, be it the taking back of an edit.
        """
        old, new = (ledger.select(LINE.names()).cast(LINE) for ledger in (old, new))
        changed = old.join(new, LINE.names(), "anti", nulls_equal=True, maintain_order="left")
        unlisted = new.select(KEY).join(old, KEY, "anti", nulls_equal=True, maintain_order="left")
        retired = pl.concat([changed, unlisted], how="diagonal").with_columns(first=0, last=self.latest).collect()
        number, lines = taken or (0, pl.DataFrame(schema=LINE))
        parts = [lines.with_columns(first=number, last=number), self.earlier, retired]
        return replace(
            self, latest=self.latest + bool(len(retired)), earlier=pl.concat([part.cast(_EARLIER) for part in parts])
        )

    def _number(self, lines: pl.DataFrame) -> int:
        named = lines.filter(pl.col("revision") != OVERRULING)
        if named.is_empty():
            # A list that a program wrote is about how things stand. One with all its columns is a list of revision 0.
            had_none = (self.earlier["last"] == 0).any() and lines["reason"].is_not_null().any()
            return 0 if had_none else self.latest
        commonest = named["revision"].mode().min()
        parts = re.fullmatch(rf"r(\d+)-{self.fingerprint[:6]}", str(commonest))
        if not parts or not 0 < int(parts[1]) <= self.latest:
            raise UnsmudgeError(
                f"{named.filter(revision=commonest)['place'][0]}: revision {commonest!r} is not one of this run, so "
                "the list is of another input. Move it away, and `unsmudge apply` writes this run's list again."
            )
        return int(parts[1])
