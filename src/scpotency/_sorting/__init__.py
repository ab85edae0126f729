"""Matrices, options and stored results as Entropy Sorting needs them."""

from .adjusted import MIN_CELLS_ADJUSTED, weigh_adjusted
from .corrections import (
    ffaves_behind,
    ffaves_layers,
    fit_thresholds,
    impute,
    precision_and_recall,
    read_corrections,
    read_gains,
    read_imputed,
    sparse_layer,
)
from .modules import cluster_genes, embed_genes
from .options import Genes, SortingOptions, Threshold, gene_positions, source_records
from .pairs import stored_pairs
from .reading import of_all_genes, read_bits_and_strata, read_genes, read_group_masses, read_thresholds
from .source import SortingSource, on_measured_genes, sorting_source, source_of_ffaves
from .weights import MIN_CELLS_BINARY, binary_weigher, continuous_weigher, select_genes, within_batches
