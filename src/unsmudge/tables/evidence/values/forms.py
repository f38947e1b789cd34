"""How usual a value is in its column: itself, its shape and its runs of characters. Its own cells never count."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import polars as pl

from unsmudge.columns.labels import shape_of
from unsmudge.schema import Schema, each
from unsmudge.tables.hashes import COUNTS, LONGEST, Counts, NearTexts, code_points, hash_of_each, hash_of_rows, runs_in

MOST_REPEATED = 3_000
_SHAPES = ("shape", "layout", "outline", "length", "marks")
_RUNS = ("character", "pair", "triple")


@dataclass(frozen=True)
class Forms:
    cells: int
    values: Counts
    shapes: list[Counts]
    runs: list[Counts]
    """Empty for a column of numbers or dates, whose digits follow no spelling."""
    repeated: list[str]
    """Commonest first."""
    usual_length: float

    @classmethod
    def fit(cls, texts: pl.Series, counts: np.ndarray, is_text: bool) -> Self:
        """From the distinct `texts`."""
        points, commonest = (
            code_points(texts),
            np.argsort(-counts, kind="stable")[: min(MOST_REPEATED, (counts > 1).sum())],
        )
        return cls(
            int(counts.sum()),
            Counts.of(hash_of_each(texts), counts),
            [Counts.of(keys, counts) for keys in _shapes(points)],
            [Counts.of(keys, counts[owners]) for owners, keys in runs_in(points)] if is_text else [],
            texts.gather(commonest).to_list() if is_text else [],
            float(np.quantile(texts.str.len_chars().to_numpy(), 0.5, weights=counts, method="inverted_cdf")),
        )

    def count(self, texts: pl.Series) -> np.ndarray:
        return self.values[hash_of_each(texts)]

    def measure(self, texts: pl.Series) -> dict[str, np.ndarray]:
        points, seen, length = code_points(texts), self.count(texts), texts.str.len_chars().to_numpy()
        count, others = np.maximum(seen, 1), self.cells - seen + 1
        measured = {
            "count": np.log(count),
            "single": count == 1,
            "share": np.log(count / self.cells),
            "length": np.log1p(length),
            "longer than usual": np.arcsinh(length - self.usual_length),
            "digits": ((points >= ord("0")) & (points <= ord("9"))).sum(1) / length.clip(1, LONGEST),
            "precision": np.log1p(((points >= ord("1")) & (points <= ord("9"))).sum(1)),
        }
        for name, counts, keys in zip(_SHAPES, self.shapes, _shapes(points), strict=True):
            measured[f"same {name}"] = np.log(((counts[keys] - seen).clip(0) + 0.3) / others)
        for name, counts, (owners, keys) in zip(_RUNS, self.runs, runs_in(points), strict=False):
            elsewhere, least = (counts[keys] - seen[owners]).clip(0), np.full(len(texts), self.cells)
            np.minimum.at(least, owners, elsewhere)
            new = np.bincount(owners, elsewhere == 0, len(texts))
            measured |= {f"rarest {name}": np.log1p(least), f"new {name}s": np.log1p(new)}
        if self.runs:
            near = self.nearest(texts)
            theirs = np.where(near.is_null(), 0, self.count(near.fill_null("")))
            only_digits = texts.str.replace_all(r"\d", "").eq_missing(near.str.replace_all(r"\d", "")).to_numpy()
            measured |= {
                "near value": np.log1p(theirs),
                "near value is commoner": np.log(np.maximum(theirs / count, 1)),
                "near value differs in digits": only_digits,
            }
        return measured

    def nearest(self, texts: pl.Series) -> pl.Series:
        """The commonest other value that is one slip from each, or null."""
        return self._near.texts.gather(pl.Series(self._near.first_near(texts)).replace(-1, None))

    @cached_property
    def _near(self) -> NearTexts:
        return NearTexts(pl.Series(self.repeated, dtype=pl.String))


FORMS = Schema(
    Forms, "cells values shapes runs repeated usual_length", values=COUNTS, shapes=each(COUNTS), runs=each(COUNTS)
)


@cache
def _classes() -> np.ndarray:
    """The shape of each character up to the scripts of Asia, whose letters have no case."""
    return np.array([0, *map(ord, shape_of(pl.Series(["".join(map(chr, range(1, 0x900)))]))[0]), ord("a")], np.uint32)


def _shapes(points: np.ndarray) -> Iterator[np.ndarray]:
    """At falling levels of detail: `Aaa-99`, `xxx-xx`, `Aa-9`, six characters, and `-9`."""
    classes = _classes()[points.clip(max=0x900)]
    starts = np.diff(classes, prepend=0) != 0
    yield hash_of_rows(classes)
    yield hash_of_rows(np.where((classes == 57) | (classes == 65), 97, classes))
    yield hash_of_rows(np.take_along_axis(classes * starts, np.argsort(~starts, 1, kind="stable"), 1))
    yield (points > 0).sum(1).astype(np.uint32)
    yield np.bitwise_or.reduce((np.uint32(1) << classes % 32) * ~np.isin(classes, [0, 32, 65, 97], kind="table"), 1)
