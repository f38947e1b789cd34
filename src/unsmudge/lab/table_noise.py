"""The thesis's random errors for tables (Eduardo 2022, section 3.6.1)."""

from collections.abc import Callable, Collection

import numpy as np
import polars as pl

from unsmudge.columns.infer import infer_columns
from unsmudge.columns.quantity import Quantity
from unsmudge.errors import UnsmudgeError


def _two_gaussians(rng: np.random.Generator, deviation: float, size: int) -> np.ndarray:
    return np.where(rng.random(size) < 0.6, -0.5, 0.5) + rng.normal(0, deviation, size)


NOISES: dict[str, tuple[float, Callable[[np.random.Generator, float, int], np.ndarray]]] = {
    "gaussian": (5.0, lambda rng, scale, size: rng.normal(0, scale, size)),
    "laplace": (4.0, lambda rng, scale, size: rng.laplace(0, scale, size)),
    # The scale sits in an exponent, so it is capped to keep the noise finite in columns of large numbers.
    "log-normal": (0.75, lambda rng, scale, size: np.exp(rng.normal(0, scale, size).clip(max=50))),
    "mixture": (3.0, _two_gaussians),
}
"""Each with its scale in the thesis, in standard deviations of the column."""


def add_noise(
    text: pl.DataFrame,
    *,
    rows: float = 0.1,
    cells: float = 0.2,
    noise: str = "gaussian",
    scale: float | None = None,
    temper: float = 0.0,
    real: Collection[str] | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """In a share of `rows`, hit each cell of a table of text with chance `cells`.

    A number in one of the `real` columns gets noise and is rounded to its column's step. Any other value becomes
    another of its column, drawn in proportion to its share raised to `temper`.
    """
    if noise not in NOISES:
        raise UnsmudgeError(f"There is no noise {noise!r}. The noises are: {', '.join(NOISES)}.")
    rng = np.random.default_rng(seed)
    usual_scale, draw = NOISES[noise]
    hit = (rng.permutation(len(text)) < round(rows * len(text)))[:, None] & (rng.random(text.shape) < cells)
    columns = infer_columns(text, text.columns, ["text"] * text.width, dict.fromkeys(real or (), "real"))
    dirty = []
    for column, values, chosen in zip(columns, text, hit.T, strict=True):
        at = np.flatnonzero(chosen & ~column.is_missing(values).to_numpy())
        if isinstance(column, Quantity) and (not column.levels if real is None else column.name in real):
            numbers = column.read(values)
            at = at[~np.isnan(numbers[at])]
            noisy = column.snap(numbers[at] + draw(rng, (scale or usual_scale) * np.nanstd(numbers), len(at)))
            at, noisy = at[noisy != numbers[at]], noisy[noisy != numbers[at]]
            values = values.clone().scatter(at, column.write(noisy))
        elif column.kind not in ("identifier", "text") and len(at):
            values = values.clone().scatter(
                at, _others(values.filter(~column.is_missing(values)), values.gather(at), temper, rng)
            )
        dirty.append(values)
    return pl.DataFrame(dirty)


def _others(present: pl.Series, own: pl.Series, temper: float, rng: np.random.Generator) -> pl.Series:
    levels, counts = np.unique(present.to_numpy().astype(str), return_counts=True)
    drawn = own.to_numpy().astype(levels.dtype)
    again = np.full(len(own), len(levels) > 1)
    while again.any():
        drawn[again] = rng.choice(levels, again.sum(), p=counts**temper / (counts**temper).sum())
        again = drawn == own.to_numpy()
    return pl.Series(drawn)
