"""Plots of stored results."""

from ._coexpression_clusters import coexpression_clusters
from ._compare_potency import compare_potency
from ._decompose_potency import decompose_potency
from ._enrichment import enrichment
from ._entropy_sort_markers import combinatorial_markers, rank_genes_entropy_sort
from ._entropy_sort_scores import entropy_sort_curve, entropy_sort_scores
from ._esfw import esfw, esfw_accuracy
from ._ffaves import ffaves, ffaves_accuracy, ffaves_impute, ffaves_thresholds
from ._gene_modules import gene_modules
from ._gene_scores import cell_cycle_scores, pluripotency_score, score_signature
from ._gene_trends import gene_trends
from ._landmark_graph import landmark_graph
from ._landmarks import landmark_heatmap, landmarks
from ._local_entropy import local_entropy
from ._map_genes import map_genes
from ._network_permutation_test import network_permutation_test
from ._potency import explain_potency
from ._potency_diagnostics import potency_diagnostics
from ._potency_landscape import potency_landscape
from ._potency_states import potency_heterogeneity, potency_states
from ._random_matrix_genes import random_matrix_genes
from ._rank_genes import rank_genes_entropy, rank_genes_potency
from ._recipe_landscent import recipe_landscent
from ._regulated_heterogeneity import regulated_heterogeneity
from ._signature_survival import signature_survival
from ._signatures import potency_signature, signature_test
from ._trajectory import potency_pseudotime, potency_root
from ._workflows import landscent, scent

__all__ = [
    "cell_cycle_scores",
    "coexpression_clusters",
    "combinatorial_markers",
    "compare_potency",
    "decompose_potency",
    "enrichment",
    "entropy_sort_curve",
    "entropy_sort_scores",
    "esfw",
    "esfw_accuracy",
    "explain_potency",
    "ffaves",
    "ffaves_accuracy",
    "ffaves_impute",
    "ffaves_thresholds",
    "gene_modules",
    "gene_trends",
    "landmark_graph",
    "landmark_heatmap",
    "landmarks",
    "landscent",
    "local_entropy",
    "map_genes",
    "network_permutation_test",
    "pluripotency_score",
    "potency_diagnostics",
    "potency_heterogeneity",
    "potency_landscape",
    "potency_pseudotime",
    "potency_root",
    "potency_signature",
    "potency_states",
    "random_matrix_genes",
    "rank_genes_entropy",
    "rank_genes_entropy_sort",
    "rank_genes_potency",
    "recipe_landscent",
    "regulated_heterogeneity",
    "scent",
    "score_signature",
    "signature_survival",
    "signature_test",
]
