"""Tools: scores, states, lineages and statistics."""

from ._coexpression_clusters import coexpression_clusters
from ._compare_potency import compare_potency
from ._decompose_potency import decompose_potency
from ._enrichment import enrichment
from ._entropy_sort_markers import combinatorial_markers, rank_genes_entropy_sort
from ._entropy_sort_scores import entropy_sort_scores
from ._expression_entropy import expression_entropy
from ._gene_modules import gene_modules
from ._gene_scores import cell_cycle_scores, pluripotency_score, score_signature
from ._landmarks import landmark_graph, landmarks
from ._local_entropy import local_entropy
from ._network_permutation_test import network_permutation_test
from ._potency import explain_potency, potency
from ._potency_diagnostics import potency_diagnostics
from ._potency_kernel import potency_kernel
from ._potency_states import potency_heterogeneity, potency_states
from ._rank_genes import rank_genes_entropy, rank_genes_potency
from ._regulated_heterogeneity import regulated_heterogeneity
from ._signalling_entropy import ccat, signalling_entropy
from ._signatures import potency_signature, signature_survival, signature_test
from ._trajectory import potency_pseudotime, potency_root
from ._workflows import landscent, scent

__all__ = [
    "ccat",
    "cell_cycle_scores",
    "coexpression_clusters",
    "combinatorial_markers",
    "compare_potency",
    "decompose_potency",
    "enrichment",
    "entropy_sort_scores",
    "explain_potency",
    "expression_entropy",
    "gene_modules",
    "landmark_graph",
    "landmarks",
    "landscent",
    "local_entropy",
    "network_permutation_test",
    "pluripotency_score",
    "potency",
    "potency_diagnostics",
    "potency_heterogeneity",
    "potency_kernel",
    "potency_pseudotime",
    "potency_root",
    "potency_signature",
    "potency_states",
    "rank_genes_entropy",
    "rank_genes_entropy_sort",
    "rank_genes_potency",
    "regulated_heterogeneity",
    "scent",
    "score_signature",
    "signalling_entropy",
    "signature_survival",
    "signature_test",
]
