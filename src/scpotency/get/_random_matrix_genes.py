"""Tables of SCENT's choice of genes."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import stored
from .._utils import check_choice


def random_matrix_genes(
    adata: AnnData, *, key: str = "random_matrix_genes", table: Literal["genes", "components"] = "genes"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.pp.random_matrix_genes`.

    Parameters
    ----------
    {holder}
    {key}
    {table}

    Returns
    -------
    For `"genes"`, a row per chosen `gene`. For `"components"`, each `component`, its `eigenvalue` and `significant`.

    {examples_on_intestine}
    >>> scp.pp.random_matrix_genes(adata)
    >>> components = scp.get.random_matrix_genes(adata, table="components")
    """
    check_choice("table", table, ("genes", "components"))
    result = stored(adata, key, "random_matrix_genes")
    if table == "genes":
        return pd.DataFrame({"gene": list(result["genes"])})
    values = np.array(result["eigenvalues"])
    numbers = np.arange(1, len(values) + 1)
    return pd.DataFrame({"component": numbers, "eigenvalue": values, "significant": values > result["edge"]})
