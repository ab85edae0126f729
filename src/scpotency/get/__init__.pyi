from ._comparisons import compare_potency, network_permutation_test, regulated_heterogeneity
from ._lineages import coexpression_clusters, landmark_graph, landmarks, landscent, potency_pseudotime, potency_root, random_matrix_genes, recipe_landscent, scent
from ._map_genes import map_genes
from ._potency_states import potency_heterogeneity, potency_landscape, potency_states

__all__ = ["coexpression_clusters", "compare_potency", "landmark_graph", "landmarks", "landscent", "map_genes", "network_permutation_test", "potency_heterogeneity", "potency_landscape", "potency_pseudotime", "potency_root", "potency_states", "random_matrix_genes", "recipe_landscent", "regulated_heterogeneity", "scent"]
