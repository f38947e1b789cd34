"""Turns all claims and measurements about a cell into one probability, suggestion and reason."""
