"""What determines what: dependencies and arithmetic found in the data, and the rules that a user states."""
