"""What each column means, how its values are written, and how they are encoded for a model."""
