"""The sources of evidence. Each makes claims about cells, and none knows of another."""
