"""Networks, gene sets and example data."""

from ._examples import breast_potency, esc_chu, intestine, pbmc_sorted
from ._fetch import fetch
from ._gene_sets import gene_sets
from ._networks import ppi_network
from ._synthetic import entropy_sorting_synthetic

__all__ = [
    "breast_potency",
    "entropy_sorting_synthetic",
    "esc_chu",
    "fetch",
    "gene_sets",
    "intestine",
    "pbmc_sorted",
    "ppi_network",
]
