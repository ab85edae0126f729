"""Tables of gene weights."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._matrix import Mask, read_mask
from .._results import stored
from .._utils import in_memory


def esfw(adata: AnnData, *, key: str = "esfw") -> pd.DataFrame:
    """Return the genes that :func:`~scpotency.pp.esfw` weighed, best first.

    {parameters_holder_and_key}

    Returns
    -------
    `gene`, `weight`, `selected` and `rank`, from 1.

    {examples_on_synthetic}
    >>> scp.pp.esfw(adata)
    >>> table = scp.get.esfw(adata)
    """
    stored(adata, key, "esfw")
    var = in_memory(adata.var)
    columns = {name: var[f"{key}_{name}"].array for name in ("weight", "selected")}
    table = pd.DataFrame({"gene": var.index, **columns}).dropna(subset="weight")
    table = table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)
    return table.assign(rank=table.index + 1)


def esfw_accuracy(adata: AnnData, *, truth: Mask = "structured", key: str = "esfw") -> pd.DataFrame:
    """Score the weights of :func:`~scpotency.pp.esfw` against genes known to be structured.

    Parameters
    ----------
    {holder}
    truth
        Those genes: a boolean array, or a column of `var`.
    {key}

    Returns
    -------
    For each distinct `weight`, the `n_genes` that reach it, and their `precision` and `recall`.

    {examples_on_synthetic}
    >>> scp.pp.esfw(adata, flavor="binary", threshold="threshold")
    >>> table = scp.get.esfw_accuracy(adata)
    """
    stored(adata, key, "esfw")
    var = in_memory(adata.var)
    true = read_mask(var, truth, argument="truth")
    genes = pd.DataFrame({"weight": var[f"{key}_weight"].array, "n_genes": np.ones(len(var), int), "right": true})
    table = genes.groupby("weight").sum()[::-1].cumsum().reset_index()
    right = table.pop("right")
    return table.assign(precision=right / table["n_genes"], recall=right / true.sum())
