"""The models that score whole rows."""
