"""The plain VAE for tables, and VAE-L2, which resists errors only by weight decay (Eduardo 2022, 2.5.1 and 2.5.2.1)."""

from dataclasses import dataclass

from jax import Array

from unsmudge.models.core.layers import Weights
from unsmudge.models.thesis.table_vae import Columns, Observed, Scores, TableVAE, likelihood_scores


@dataclass(frozen=True)
class VAE(TableVAE):
    def loss(self, columns: Columns, weights: Weights, rows: Observed, noise: Array) -> Array:
        """The negative ELBO (eq. 2.6)."""
        likelihood, divergence = self.elbo_terms(columns, weights, rows, noise)
        return divergence - likelihood.sum(1)

    def score(self, columns: Columns, weights: Weights, rows: Observed) -> Scores:
        return likelihood_scores(columns, rows, self.decode(columns, weights, self.code(columns, weights, rows)))


@dataclass(frozen=True)
class VAEL2(VAE):
    l2: float = 10.0
