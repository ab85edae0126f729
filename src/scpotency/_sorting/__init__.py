"""Matrices, options and stored results as Entropy Sorting needs them."""
