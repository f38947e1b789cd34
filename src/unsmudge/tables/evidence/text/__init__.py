"""The ways in which a right value becomes a wrong one. Each says what a cell held before, with odds and a reason."""
