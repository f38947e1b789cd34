"""Changes to a judgement by those who know better than its model."""

import numpy as np
import polars as pl

from unsmudge.tables.claims import CELL, marked
from unsmudge.tables.judge.weighing import Judgement


def spared(judgement: Judgement, mask: np.ndarray) -> Judgement:
    """With nothing against the cells of the `mask`. Half a move would lose a text, so its other half goes too."""
    if not mask.any():
        return judgement
    moves = judgement.cells.filter("moved")
    broken = moves.filter(mask[moves["row"], moves["position"]])["row"]
    mask = mask | marked(moves.filter(pl.col("row").is_in(broken.implode())), mask.shape)
    return rescored(judgement.sparing(mask), judgement)


def overruled(judgement: Judgement, cells: pl.DataFrame) -> Judgement:
    """With these `cells` in place of its own. They have at least a `probability`, a `cause` and a `why`."""
    if cells.is_empty():
        return judgement
    rest = spared(judgement, marked(cells, judgement.probability.shape))
    probability = rest.probability.copy()
    probability[cells["row"], cells["position"]] = cells["probability"]
    filled = pl.concat([rest.cells.clear(), cells], how="diagonal_relaxed").cast(rest.cells.schema)
    filled = filled.with_columns(pl.col(pl.Boolean).fill_null(False), pl.col("confidence").fill_null(0))
    return rescored(rest._replace(cells=pl.concat([rest.cells, filled]).sort(CELL), probability=probability), rest)


def surprise(probability: np.ndarray) -> np.ndarray:
    """Minus the log of the chance that a cell is right, which is what it adds to its row's score."""
    return -np.log1p(-probability.clip(max=1 - 1e-9))


def rescored(new: Judgement, old: Judgement) -> Judgement:
    """With the `old` scores of its rows, moved by as much as their cells' probabilities have."""
    change = (surprise(new.probability) - surprise(old.probability)).sum(1)
    return new._replace(row_score=np.where(change, (old.row_score + change).clip(0), old.row_score))
