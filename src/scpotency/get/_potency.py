"""The table of what explains a difference in potency."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import check_choice


def explain_potency(
    adata: AnnData,
    *,
    key: str = "explain_potency",
    table: Literal["genes", "gene_sets"] = "genes",
    group: str | None = None,
) -> pd.DataFrame:
    """Return the shares from :func:`scpotency.tl.explain_potency`, the largest first.

    Parameters
    ----------
    {holder}
    {key}
    table
        Which table.
    group
        Which group, if they were explained separately. By default the first.

    Returns
    -------
    A `share` is in units of potency, and is positive where it raises the group above the reference.
    `attrs` holds the names of the `"group"` and the `"reference"`, and the `"difference"` between their means.
    `expression_group` and `expression_reference` are the mean part that the gene or set has among the genes drawn from
    a cell.

    `"genes"`
        `gene`, `symbol`, `entrez`, `share`, and `weight`, which is above 0 for a gene of potent cells.
    `"gene_sets"`
        `gene_set`, `n_genes`, and `share`, the sum over its genes. Sets overlap, so `split_share` divides each gene
        evenly among its sets: with the row `"other genes"`, these add up to the difference.

    {examples_on_intestine}
    >>> scp.tl.explain_potency(adata, "label", group="Crypt")
    >>> genes = scp.get.explain_potency(adata)
    >>> bool(abs(genes["share"].sum() - genes.attrs["difference"]) < 1e-6)
    True
    """
    check_choice("table", table, ("genes", "gene_sets"))
    result = stored(adata, key, "explain_potency")
    shares = result["table" if table == "genes" else table]
    comparisons = result["compared"].to_dict("records") if "compared" in result else [{**result["params"], **result}]
    by_group = {comparison["group"]: comparison for comparison in comparisons}
    group = next(iter(by_group)) if group is None else str(group)
    check_choice("group", group, tuple(by_group))
    if "compared" in result:
        shares = shares[shares["group"] == group].drop(columns="group")
    shares = shares.reset_index(drop=True)
    chosen = by_group[group]
    shares.attrs = {"group": group, "reference": str(chosen["reference"]), "difference": float(chosen["difference"])}
    return shares
