"""What all models share: their interfaces, layers, likelihoods and the one training loop."""
