"""The report on gene identifiers, as a table."""

import pandas as pd
from anndata import AnnData

from .._genes import count_matches
from .._results import stored
from .._utils import in_memory


def map_genes(adata: AnnData, *, key: str = "map_genes", summary: bool = False) -> pd.DataFrame:
    """Return the report of :func:`scpotency.pp.map_genes`.

    Parameters
    ----------
    adata
        An object on which `pp.map_genes` has run.
    {key}
    summary
        Count the features for each kind of match.

    Returns
    -------
    A row for each feature, with its human gene's `entrez` and `symbol`, the kind of `match`, and `in_network`.
    With `summary`, a row for each `match`, with `n_features` and `n_in_network`.

    {examples_on_intestine}
    >>> scp.pp.map_genes(adata)
    >>> scp.get.map_genes(adata).loc["Gnb2l1", ["symbol", "match"]].tolist()
    ['RACK1', 'human gene of the same name']
    """
    columns = {f"{key}_{name}": name for name in ("entrez", "symbol", "match", "in_network")}
    var = in_memory(adata.var)
    if not set(columns) <= set(var.columns):
        stored(adata, key, "map_genes")
        raise KeyError(f"adata.var has lost the columns of {key!r}. Run scp.pp.map_genes again.")
    table = var[list(columns)].rename(columns=columns)
    table["entrez"] = table["entrez"].astype("Int64").where(table["entrez"] >= 0)
    return count_matches(table) if summary else table
