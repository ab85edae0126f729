"""Networks, gene sets and example data."""

from ._examples import intestine
from ._gene_sets import gene_sets
from ._networks import ppi_network

__all__ = ["gene_sets", "intestine", "ppi_network"]
