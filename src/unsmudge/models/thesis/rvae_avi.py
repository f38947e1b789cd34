"""RVAE-AVI: RVAE with a second encoder that predicts π, in place of its exact optimum (Eduardo 2022, 3.5.2)."""

from dataclasses import dataclass

import numpy as np
from jax import Array

from unsmudge.models.core.layers import Weights, mlp, new_mlp
from unsmudge.models.thesis.rvae import RobustVAE, log_outlier, mixture_bound, pi_scores
from unsmudge.models.thesis.table_vae import Columns, Observed, Scores, embedded, likelihood_scores


@dataclass(frozen=True)
class RVAEAVI(RobustVAE):
    def new_weights(self, rng: np.random.Generator, columns: Columns) -> Weights:
        sizes = [columns.inputs(self.embedding), self.hidden, len(columns.layout.sizes)]
        return super().new_weights(rng, columns) | new_mlp(rng, "pi", sizes)

    def loss(self, columns: Columns, weights: Weights, rows: Observed, noise: Array) -> Array:
        clean, divergence = self.elbo_terms(columns, weights, rows, noise)
        outlier = log_outlier(columns, rows, self.outlier_deviation)
        bound = mixture_bound(clean, outlier, mlp(weights, "pi", embedded(weights, rows)), self.alpha)
        return divergence - (bound * rows.present).sum(1)

    def score(self, columns: Columns, weights: Weights, rows: Observed) -> Scores:
        prediction = self.decode(columns, weights, self.code(columns, weights, rows))
        if self.scoring == "likelihood":
            return likelihood_scores(columns, rows, prediction)
        return pi_scores(mlp(weights, "pi", embedded(weights, rows)), rows, prediction)
