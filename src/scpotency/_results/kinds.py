"""The kinds of result. Each is named after the function that makes it."""

from typing import NamedTuple


class Kind(NamedTuple):
    """What holds for all results of one function."""

    module: str
    survives_subsetting: bool  # It is about each cell or gene, and no summary of the cells that were there.


def _kinds(module: str, names: str, *, survives_subsetting: bool) -> dict[str, Kind]:
    return dict.fromkeys(names.split(), Kind(module, survives_subsetting))


KINDS = {
    **_kinds(
        "pp",
        "esfw ffaves ffaves_impute ffaves_thresholds map_genes random_matrix_genes recipe_landscent",
        survives_subsetting=True,
    ),
    **_kinds(
        "tl",
        """ccat cell_cycle_scores coexpression_clusters entropy_sort_scores expression_entropy
        gene_modules landmarks landscent local_entropy pluripotency_score potency potency_pseudotime potency_root
        potency_signature potency_states scent score_signature signalling_entropy""",
        survives_subsetting=True,
    ),
    **_kinds(
        "tl",
        """combinatorial_markers compare_potency enrichment explain_potency landmark_graph network_permutation_test
        potency_diagnostics potency_heterogeneity rank_genes_entropy rank_genes_entropy_sort rank_genes_potency
        potency_kernel regulated_heterogeneity signature_survival signature_test decompose_potency""",
        survives_subsetting=False,
    ),
}
WORKFLOWS = ("scent", "landscent")


class ScoreKind(NamedTuple):
    """One of our potency scores."""

    label: str  # As it stands within a sentence.
    transform: str  # What maps its range onto the whole line.


SCORES = {
    "potency": ScoreKind("potency", "logit"),
    "signalling_entropy": ScoreKind("signalling entropy", "logit"),
    "ccat": ScoreKind("CCAT", "fisher"),
    "expression_entropy": ScoreKind("expression entropy", "none"),
}


def function_of(kind: str) -> str:
    """Name the call that makes a kind of result."""
    return f"scp.{KINDS[kind].module}.{kind}"
