"""The models of Eduardo, *Data Cleaning with Variational Autoencoders* (2022)."""
