"""CLSVAE for tables: from a few labelled rows, it finds and undoes a fault that recurs."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unsmudge.models.core.layers import Weights, mlp
from unsmudge.models.core.tabular import Layout
from unsmudge.models.devices import compiled
from unsmudge.models.thesis import clsvae, rvae
from unsmudge.models.thesis.table_vae import Columns, FittedTableVAE, Observed, Scores, ThesisModel

CLEAN_SHARE_OF_A_DIRTY_ROW = 0.7
OUTLIER_DEVIATION = 2.0


@dataclass(frozen=True)
class TableCLSVAE(clsvae.CLSVAE, ThesisModel):
    """A row has far fewer values than an image, so the terms beside its likelihood weigh less."""

    hidden: tuple[int, ...] = (100, 50)
    epochs: int = 200
    beta: float = 100.0
    correlation_penalty: float = 10.0
    clean_deviation: float = 0.5

    def fit(self, cells: np.ndarray, layout: Layout, rng: np.random.Generator, labels: np.ndarray) -> FittedTableVAE:
        columns = Columns.fit(cells, layout)
        flat = np.asarray(compiled(columns.one_hot)(columns.rows(cells)))
        trusted = {int(row): bool(labels[row]) for row in np.flatnonzero(~np.isnan(labels))}
        return FittedTableVAE(self, columns, self.learn(columns.observation, flat, trusted, int(rng.integers(2**32))))

    def score(self, columns: Columns, weights: Weights, rows: Observed) -> Scores:
        """A cell is wrong if its row is dirty and it doesn't fit the row's repair, which is judged as in RVAE."""
        clean, dirty = (clsvae.encode(weights, part, columns.one_hot(rows))[0] for part in ("clean", "dirty"))
        row_logit = clsvae.clean_logit(weights, clean, dirty)
        output = mlp(weights, "decoder", jnp.hstack([clean, jnp.zeros_like(dirty)]))
        repair = columns.prediction(output, weights["log_variance"])
        outlier = rvae.log_outlier(columns, rows, OUTLIER_DEVIATION)
        cell_logit = rvae.clean_logit(repair.log_likelihood(rows), outlier, CLEAN_SHARE_OF_A_DIRTY_ROW)
        for_row = row_logit[:, None]
        # The odds against two independent events are a + b + ab, given the odds against each.
        log_odds = -jnp.logaddexp(jnp.logaddexp(for_row, cell_logit), for_row + cell_logit)
        return log_odds, -jax.nn.log_sigmoid(row_logit), repair

    def code(self, columns: Columns, weights: Weights, rows: Observed) -> Array:
        return clsvae.encode(weights, "clean", columns.one_hot(rows))[0]
