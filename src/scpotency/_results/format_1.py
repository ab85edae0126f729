"""Read records of format 1, which release 0.1 wrote without a kind or a fingerprint."""

from collections.abc import Mapping
from typing import Any

from .._utils import loaded
from .kinds import SCORES

# A field or parameter that each kind always had. The first that is found decides.
_KIND_BY_FIELD = {
    "bic": "potency_states",
    "quantiles": "compare_potency",
    "combined_pvalue": "regulated_heterogeneity",
    "null_auc": "network_permutation_test",
    "summary": "potency_diagnostics",
    "shares": "potency_heterogeneity",
    "prior_df": "rank_genes_entropy",
    "expressed_only": "rank_genes_potency",
    "n_background": "enrichment",
    "curves": "signature_survival",
    "alternative": "signature_test",
    "n_genes_dropped": "recipe_landscent",
    "edge": "random_matrix_genes",
    "min_fraction": "landmarks",
    "landmarks": "landmark_graph",
    "n_connected": "potency_root",
    "n_unreached": "potency_pseudotime",
    "max_cycles": "ffaves",
    "n_filled": "ffaves_impute",
    "has_structure": "esfw",
    "sign": "entropy_sort_scores",
    "error_potentials": "rank_genes_entropy_sort",
    "objective": "combinatorial_markers",
    "min_size": "gene_modules",
    "key": "potency_signature",
}
_KIND_BY_METHOD = {
    **{name: name for name in (*SCORES, "cell_cycle_scores", "pluripotency_score")},
    **dict.fromkeys(("correlation", "mean"), "score_signature"),
    **dict.fromkeys(("pam", "hdbscan", "dbscan"), "coexpression_clusters"),
}
_INPUT_PARAMETERS = ("score", "states", "state_key", "groupby", "landmarks", "key", "ffaves_key", "layer")
_UNNAMED_INPUTS: dict[str | None, tuple[str, ...]] = {
    "scent": ("landmark",),
    "landscent": ("landmark", "dpt_pseudotime"),
    "potency_pseudotime": ("potency_root",),
}


def kind_of(entry: Mapping[str, Any]) -> str | None:
    """Tell a record's kind from what it holds."""
    params = entry["params"]
    for field, kind in _KIND_BY_FIELD.items():
        if field in entry or field in params:
            return kind
    if "method" in params:
        return _KIND_BY_METHOD.get(str(params["method"]))
    if "made_from" in entry:
        return "landscent" if "basis" in params else "scent"
    if "network_hash" in params:
        return "local_entropy" if "matrix" in params else "map_genes"
    return None


def inputs_of(entry: Mapping[str, Any]) -> list[str]:
    """Name the columns and records that a record was made from."""
    if kind_of(entry) == "potency_signature":  # It outlives its ranking.
        return []
    names = [str(entry["params"][name]) for name in _INPUT_PARAMETERS if name in entry["params"]]
    return [*names, *_UNNAMED_INPUTS.get(kind_of(entry), ())]


def cells_counted(entry: Mapping[str, Any]) -> int:
    """Return how many cells a summary is known to have counted. The object may have had more."""
    params = entry["params"]
    tables = [loaded(entry[name]) for name in ("table", "groups", "nodes") if name in entry]
    in_tables = [table["n_cells"].sum() for table in tables if "n_cells" in table]
    in_groups = params.get("n_group", 0) + params.get("n_reference", 0)
    return int(max(params.get("n_cells", 0), params.get("n_samples", 0), in_groups, *in_tables))
