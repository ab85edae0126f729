from ._map_genes import map_genes
from ._random_matrix_genes import random_matrix_genes
from ._recipe_landscent import recipe_landscent

__all__ = ["map_genes", "random_matrix_genes", "recipe_landscent"]
