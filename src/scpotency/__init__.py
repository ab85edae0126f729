"""Cell potency without marker genes, and Entropy Sorting, for scanpy."""

from . import datasets, get, pl, pp, tl

__all__ = ["datasets", "get", "pl", "pp", "tl"]
