"""Readings in time. Unlike all other evidence, this needs a row's neighbours, so it reads the whole table first."""
