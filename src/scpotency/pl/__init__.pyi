from ._clusters import coexpression_clusters, random_matrix_genes, recipe_landscent
from ._comparisons import compare_potency, network_permutation_test, regulated_heterogeneity
from ._landmarks import landmark_graph, landmark_heatmap, landmarks
from ._map_genes import map_genes
from ._potency_landscape import potency_landscape
from ._potency_states import potency_heterogeneity, potency_states
from ._trajectory import potency_pseudotime, potency_root
from ._workflows import landscent, scent

__all__ = ["coexpression_clusters", "compare_potency", "landmark_graph", "landmark_heatmap", "landmarks", "landscent", "map_genes", "network_permutation_test", "potency_heterogeneity", "potency_landscape", "potency_pseudotime", "potency_root", "potency_states", "random_matrix_genes", "recipe_landscent", "regulated_heterogeneity", "scent"]
