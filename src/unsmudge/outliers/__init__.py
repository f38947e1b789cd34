"""Finding whole rows that don't belong."""
