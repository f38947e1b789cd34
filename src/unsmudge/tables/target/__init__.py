"""A column of labels, ranked by how likely each is wrong. It is never changed, and never evidence for another."""
