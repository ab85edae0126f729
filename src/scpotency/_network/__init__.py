"""Edge tables, and the place of a data set's genes on them."""

from .edges import NetworkInput
from .matched_bulk import common_walks, rows_of_groups
from .matching import place_on_network
from .node_genes import describe_columns, first_columns, named_columns
from .on_network import MIN_GENES, NoRibosomeError, OnNetwork, read_on_network
