"""The default table model: a VAE that predicts hidden cells from visible ones."""
