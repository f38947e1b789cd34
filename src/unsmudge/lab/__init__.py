"""Tools for measuring cleaners: corruption, metrics and generated data."""
