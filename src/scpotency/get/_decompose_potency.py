"""Tables of a difference split into composition and shift."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import check_choice


def decompose_potency(
    adata: AnnData, *, key: str = "decompose_potency", table: Literal["parts", "levels", "classes", "samples"] = "parts"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.decompose_potency`.

    Parameters
    ----------
    {holder}
    {key}
    {table}

    Returns
    -------
    For `"parts"`, three rows per comparison, whose `part` is `"total"`, `"composition"` and `"shift"`: the
    `difference` of `group` minus `reference`, its 95% interval (`ci_low`, `ci_high`), `depth_effect` and `pvalue`.
    For `"levels"`, each cell type (`within`) with its share and mean on both sides, and what it adds to `composition`
    and to `shift`. For `"classes"`, each `class` with its shares, their `difference`, its interval, `pvalue` and
    `pvalue_adj` (Benjamini–Hochberg). For `"samples"`, the `share` of each class in each sample.

    {examples_on_experiment}
    >>> scp.tl.decompose_potency(adata, "condition", within="cell_type", reference="control")
    >>> scp.get.decompose_potency(adata)["part"].tolist()
    ['total', 'composition', 'shift']
    """
    result = stored(adata, key, "decompose_potency")
    check_choice("table", table, ("parts", "levels", "classes", "samples"))
    if table in ("classes", "samples") and table not in result:
        lacking, argument = ("samples", "sample_key") if "classes" in result else ("classes", "class_key")
        raise ValueError(f"The cells had no {lacking}. Run scp.tl.decompose_potency with {argument}= first.")
    return result["table" if table == "parts" else table].reset_index(drop=True)
