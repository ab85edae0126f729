"""Preprocessing: gene identifiers, filters and gene selection."""

from ._esfw import esfw
from ._ffaves import ffaves, ffaves_impute, ffaves_thresholds
from ._map_genes import map_genes
from ._random_matrix_genes import random_matrix_genes
from ._recipe_landscent import recipe_landscent

__all__ = [
    "esfw",
    "ffaves",
    "ffaves_impute",
    "ffaves_thresholds",
    "map_genes",
    "random_matrix_genes",
    "recipe_landscent",
]
