"""Read records of format 1, which release 0.1 wrote without a kind or a fingerprint."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import in_memory, loaded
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
INPUT_PARAMETERS = ("score", "states", "state_key", "groupby", "landmarks", "key", "ffaves_key", "layer")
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
    names = [str(entry["params"][name]) for name in INPUT_PARAMETERS if name in entry["params"]]
    return [*names, *_UNNAMED_INPUTS.get(kind_of(entry), ())]


def has_lost_cells(adata: AnnData, entry: Mapping[str, Any]) -> bool:
    """Tell whether a summary counts more cells than there are, in all or in any group that it names."""
    record = loaded(entry)
    params = record["params"]
    tables = [record[name] for name in ("table", "groups", "nodes") if isinstance(record.get(name), pd.DataFrame)]
    rows = [params, *(row for table in tables if "group" in table for row in table.to_dict("records"))]
    totals = [table["n_cells"].sum() for table in tables if "n_cells" in table]
    totals += [row.get("n_group", 0) + row.get("n_reference", 0) for row in rows]
    if max(params.get("n_cells", 0), params.get("n_samples", 0), *totals) > adata.n_obs:
        return True
    groupby = params.get("groupby")
    if groupby not in adata.obs.columns:
        return False

    counted = [(row[side], row.get(f"n_{side}", 1)) for row in rows for side in ("group", "reference") if side in row]
    counted += [(row["group"], row["n_cells"]) for row in rows[1:] if "n_cells" in row]
    if isinstance(record.get("names"), np.ndarray):  # Markers have a field for each group.
        counted += [(name, 1) for name in record["names"].dtype.names]
    sizes = in_memory(adata.obs[[groupby]])[groupby].value_counts().rename(str)
    present = (sizes.get(name, sizes.filter(name.split(", ")).sum()) for name, _ in counted)  # Or several, listed.
    return any(size < count and name != "rest" for size, (name, count) in zip(present, counted, strict=True))
