"""A run: findings with their data and their decisions, and the output folder that keeps them."""
