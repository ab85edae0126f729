"""Entropy Sorting (Radley et al. 2022) and its continuous successors."""
