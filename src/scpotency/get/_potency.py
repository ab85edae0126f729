"""The table of what explains a difference in potency."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import check_choice


def explain_potency(
    adata: AnnData, *, key: str = "explain_potency", table: Literal["genes", "gene_sets"] = "genes"
) -> pd.DataFrame:
    """Return the shares from :func:`scpotency.tl.explain_potency`, the largest first.

    Parameters
    ----------
    {holder}
    {key}
    table
        Which table.

    Returns
    -------
    A `share` is in units of potency, and is positive where it raises the group above the reference.
    `attrs["difference"]` is the difference between their means. `expression_group` and `expression_reference` are the
    mean part that the gene or set has among the genes drawn from a cell.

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
    shares = result["table" if table == "genes" else table].reset_index(drop=True)
    shares.attrs["difference"] = float(result["difference"])
    return shares
